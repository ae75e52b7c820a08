"""What lies around a function: its namesakes, its attributes, and the rest of its module."""

import pytest

import prover
from tests.support import function

SMALL = function("(%a: i32) -> i1", "%k = arith.constant 10 : i32", "%r = arith.cmpi ult, %a, %k : i32", "return %r")
TRUE = function("(%a: i32) -> i1", "%r = arith.constant true", "return %r")
RANGE = "%a: i32 {llvm.range = #llvm.constant_range<i32, 0, 10>}"


def verdicts(before, after=None):
    return [result.verdict for result in prover.check(before, after)]


def layout(bits, text):
    return f"module attributes {{dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<index, {bits}>>}} {{ {text} }}"


@pytest.mark.parametrize(
    "promising",
    [
        SMALL.replace("%a: i32", RANGE),
        SMALL.replace("-> i1", "-> (i1 {llvm.noundef})"),
        SMALL.replace("-> i1", "-> i1 attributes {no_nans_fp_math = true}"),
        f"module attributes {{my.assume}} {{ module {{ {SMALL} }} }}",
    ],
)
def test_a_promise_may_be_kept_or_dropped_but_not_added(promising):
    assert verdicts(SMALL, promising) == ["unsupported"]
    assert verdicts(promising, promising) == verdicts(promising, SMALL) == ["proved"]


def test_an_attribute_that_promises_nothing_may_be_added():
    assert verdicts(SMALL, SMALL.replace("-> i1", "-> i1 attributes {llvm.emit_c_interface}")) == ["proved"]


def test_an_input_that_before_may_rule_out_refutes_nothing():
    assert verdicts(SMALL, TRUE) == ["refuted"]
    assert verdicts(SMALL.replace("%a: i32", RANGE), TRUE) == ["unsupported"]


def test_index_must_have_64_bits():
    assert verdicts(layout(64, SMALL), layout(64, SMALL)) == ["proved"]
    assert verdicts(layout(32, SMALL), layout(32, SMALL)) == verdicts(layout(32, SMALL), SMALL) == ["unsupported"]


def test_a_dead_namesake_does_not_shift_the_pairing():
    before = f"module {{ {TRUE.replace('@f', 'private @f')} }} module {{ {SMALL} }}"
    assert verdicts(before, f"module {{}} module {{ {SMALL} }}") == ["proved"]
    assert verdicts(before, f"module {{}} module {{ {TRUE} }}") == ["refuted"]
    assert verdicts(before, SMALL) == ["unsupported"] * 2


def test_a_public_global_may_not_change_unseen():
    before = f"memref.global constant @g : memref<i32> = dense<1>\n{SMALL}"
    assert verdicts(before, before) == ["proved"]
    assert verdicts(before, before.replace("dense<1>", "dense<2>")) == ["proved", "unsupported"]


def test_a_second_pair_in_one_file_is_not_passed_over():
    text = "\n".join(SMALL.replace("@f", name) for name in ("@src", "@tgt", "@src2"))
    assert verdicts(text) == ["proved", "error"]


@pytest.mark.parametrize(
    "op",
    [
        "linalg.fill ins(%b : i8) outs(%t : tensor<2xi32>) -> tensor<2xi32>",
        "tensor.expand_shape %d [[0, 1]] output_shape [%n, 4] : tensor<?xi32> into tensor<?x?xi32>",
        "tensor.collapse_shape %t [] : tensor<2xi32> into tensor<i32>",
    ],
)
def test_what_only_the_bundled_parser_rejects_is_not_invalid(op):
    signature = "(%b: i8, %t: tensor<2xi32>, %d: tensor<?xi32>, %n: index) -> i8"
    assert verdicts(function(signature, "return %b"), function(signature, f"%r = {op}", "return %b")) == ["unsupported"]
