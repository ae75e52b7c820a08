import io

import pytest

from prover.ir.source import Chunk
from prover.mlir.parser import Parser
from tests.frontends.programs import added_to, hex_of, module, resources, scalar
from tests.frontends.verdicts import verdicts
from tests.support import assert_verdict, check_one, function

SMALL, LARGE = "tensor<2xi32>", "tensor<300x300xi32>"
NUMBERS = list(range(300 * 300))
ELIDED = "arith.constant dense_resource<__elided__>"


def with_resource(type_, numbers, name="w", op="addi"):
    return module(added_to(type_, f"arith.constant dense_resource<{name}>", op), resources(**{name: numbers}))


def with_global(definition, op="addi", type_=SMALL):
    return module(f"util.global private {definition} : {type_}", added_to(type_, "util.global.load @w", op))


@pytest.mark.parametrize(("type_", "numbers"), [(SMALL, [1, 2]), (LARGE, NUMBERS)], ids=["small", "large"])
def test_weights_are_the_same_exactly_if_their_contents_are(type_, numbers):
    before = with_resource(type_, numbers)
    assert_verdict("proved", before, with_resource(type_, numbers, "renamed"))
    assert_verdict("proved", before, added_to(type_, f'arith.constant dense<"0x{hex_of(numbers)}">'))
    assert_verdict("refuted", before, with_resource(type_, [*numbers[:-1], 7]))
    assert_verdict("refuted", before, with_resource(type_, numbers, op="subi"))


def test_a_blob_is_found_under_a_quoted_name_and_in_bytecode():
    before, other = (with_resource(SMALL, [1, last], '"a: b"') for last in (2, 3))
    assert_verdict("refuted", before, other)
    stream = io.BytesIO()
    Parser().parse(Chunk("", before)).operation.write_bytecode(stream)
    assert_verdict("proved", stream.getvalue(), added_to(SMALL, "arith.constant dense<[1, 2]>"))


def test_a_proof_knows_a_weight_only_by_its_digest():
    def element(numbers):
        lines = (f"%w = arith.constant dense_resource<w> : {LARGE}", f"%r = tensor.extract %w[%i, %i] : {LARGE}")
        return module(function("(%i: index) -> i32", *lines, "return %r"), resources(w=numbers))

    other = [*NUMBERS[: 301 * 150], 0, *NUMBERS[301 * 150 + 1 :]]
    assert check_one(element(NUMBERS), element(other)).verdict in ("refuted", "unknown")


def test_a_transpose_that_is_folded_into_a_weight():
    lines = (f"%w = arith.constant dense_resource<w> : {LARGE}", f"%e = tensor.empty() : {LARGE}")
    turned = f"%t = linalg.transpose ins(%w : {LARGE}) outs(%e : {LARGE}) permutation = [1, 0]"
    before = function(f"(%x: {LARGE}) -> {LARGE}", *lines, turned, f"%r = arith.addi %x, %t : {LARGE}", "return %r")
    before = module(before, resources(w=NUMBERS))
    folded = with_resource(LARGE, [number for column in range(300) for number in NUMBERS[column::300]])
    assert_verdict("proved", before, folded)
    assert_verdict("refuted", with_resource(LARGE, NUMBERS), folded)


def test_a_resource_without_a_blob_is_an_input():
    before = added_to(SMALL, "arith.constant dense_resource<w>")
    assert_verdict("proved", before, before.replace("%x, %w", "%w, %x"))
    found = assert_verdict("refuted", before, before.replace("addi", "subi")).counterexample
    assert [argument.name for argument in found.arguments] == ["%x", "dense_resource<w>"]
    assert_verdict("unsupported", before, before.replace("<w>", "<v>"))
    assert_verdict("unsupported", with_resource(SMALL, [1, 2]), before)


def test_two_elided_constants_are_one_only_to_a_compiler_that_read_them_so():
    def difference(*operands):
        lines = [f"{name} = {ELIDED} : {SMALL}" for name in sorted(set(operands))]
        return function(f"() -> {SMALL}", *lines, f"%r = arith.subi {', '.join(operands)} : {SMALL}", "return %r")

    before, zero = (
        difference("%a", "%b"),
        function(f"() -> {SMALL}", f"%r = arith.constant dense<0> : {SMALL}", "return %r"),
    )
    assert_verdict("proved", before, before)
    for after in (zero, difference("%a", "%a"), difference("%b", "%a")):
        assert_verdict("unsupported", before, after)
    assert verdicts(before, zero, is_input=True) == {"f": "proved"}


def test_a_pass_in_a_log_may_have_seen_what_the_log_leaves_out():
    before, after = added_to(SMALL, ELIDED), added_to(SMALL, "arith.constant dense<[1, 2]>")
    assert verdicts(before, after, is_compiled=True) == {"f": "unsupported"}
    assert verdicts(before, after, is_compiled=True, is_input=True) == {"f": "refuted"}


def test_an_immutable_global_is_its_value():
    before = with_global("@w = dense<[1, 2]>")
    assert_verdict("proved", before, added_to(SMALL, "arith.constant dense<[1, 2]>"))
    assert_verdict("refuted", before, with_global("@w = dense<[1, 3]>"))
    other = module(
        f"ml_program.global private @w(dense<[1, 2]> : {SMALL}) : {SMALL}",
        added_to(SMALL, "ml_program.global_load_const @w"),
    )
    assert_verdict("proved", other, before)


def test_a_parameter_goes_by_its_own_name():
    before = with_global('@w = #flow.parameter.named<"model"::"a">')
    assert_verdict("proved", before, before.replace("@w", "@v"))
    assert_verdict("refuted", before, before.replace('"a"', '"b"'))
    assert_verdict("refuted", before, before.replace('"model"', '"other"'))


def test_a_parameter_may_lose_its_unit_dims():
    def program(type_, *lines):
        declared = f'util.global private @w = #flow.parameter.named<"m"::"a"> : {type_}'
        return module(declared, function(f"() -> {SMALL}", f"%w = util.global.load @w : {type_}", *lines))

    collapse = f"%r = tensor.collapse_shape %w [[0, 1]] : tensor<1x2xi32> into {SMALL}"
    assert_verdict("proved", program("tensor<1x2xi32>", collapse, "return %r"), program(SMALL, "return %w"))


def test_a_global_that_can_be_set_is_not_its_first_value():
    folded = added_to(SMALL, "arith.constant dense<[1, 2]>")
    assert_verdict("unsupported", with_global("mutable @w = dense<[1, 2]>"), folded)

    def initialized(number):
        store = f"%v = arith.constant dense<{number}> : {SMALL}\nutil.global.store %v, @w : {SMALL}"
        return module(with_global("@w"), f"util.initializer {{\n{store}\nutil.return\n}}")

    assert verdicts(initialized(1), initialized(1)) == {"f": "proved"}
    assert verdicts(initialized(1), initialized(2))["f"] == "unsupported"


@pytest.mark.parametrize("kind", ["constant", ""])
def test_the_resource_of_a_memref_global_counts_by_its_contents(kind):
    def program(*numbers):
        lines = ("%c = index.constant 1", "%m = memref.get_global @w : memref<2xi32>")
        reads = scalar(*lines, "%r = memref.load %m[%c] : memref<2xi32>", "%r")
        return module(
            f'memref.global "private" {kind} @w : memref<2xi32> = dense_resource<w>', reads, resources(w=numbers)
        )

    assert_verdict("proved", program(1, 2), program(1, 2))
    assert_verdict("refuted" if kind else "unsupported", program(1, 2), program(1, 3))


def test_a_public_global_whose_blob_changes_is_reported():
    def program(*numbers):
        return module(f"util.global @w = dense_resource<w> : {SMALL}", scalar("%x"), resources(w=numbers))

    assert verdicts(program(1, 2), program(1, 2)) == {"f": "proved"}
    assert verdicts(program(1, 2), program(1, 3)) == {"f": "proved", None: "unsupported"}


@pytest.mark.parametrize(
    ("sparse", "dense", "verdict"),
    [
        ("[[0, 1], [1, 0]], [5, -6]", "[[0, 5], [-6, 0]]", "proved"),
        ("[[0, 1], [1, 0]], 5", "[[0, 5], [5, 0]]", "proved"),
        ("[[1, 1]], [5]", "[[0, 0], [0, 5]]", "proved"),
        ("", "0", "proved"),
        ("[[0, 1]], [5]", "[[0, 0], [5, 0]]", "refuted"),
        ("[[0, 1], [0, 1]], [5, 6]", "[[0, 6], [0, 0]]", "unsupported"),
    ],
)
def test_a_sparse_constant_is_zero_but_for_its_entries(sparse, dense, verdict):
    sides = (added_to("tensor<2x2xi32>", f"arith.constant {text}") for text in (f"sparse<{sparse}>", f"dense<{dense}>"))
    assert_verdict(verdict, *sides)
