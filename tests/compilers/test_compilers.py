"""What real compilers print is read, and what they rewrite is decided."""

import itertools
import re
import subprocess
from collections import Counter
from random import Random

import pytest

import prover
from prover.dialects.canonical import canonical
from prover.interpreter.values import UndefinedError
from prover.ir.assumptions import Legality
from prover.ir.types import element_type, static_shape
from prover.refinement.search.comparison import Replayer
from prover.refinement.search.inputs import Datum, counting
from tests.programs import Program
from tests.refinement.test_cases import TENSOR_CASES
from tests.support import check_one, read_function

SEPARATOR = "// -----\n"
PASSES = [
    "--canonicalize",
    "--linalg-fuse-elementwise-ops",
    "--linalg-fold-unit-extent-dims",
    "--test-linalg-elementwise-fusion-patterns=fuse-with-reshape-by-expansion",
    "--test-linalg-elementwise-fusion-patterns=fuse-with-reshape-by-collapsing",
    "--test-linalg-data-layout-propagation",
    "--test-linalg-transform-patterns=test-swap-subtensor-padtensor",
]


def compiled(opt, texts, *flags):
    """An empty text stands for a chunk that the compiler rejected."""
    run = subprocess.run(
        [opt, "--split-input-file", *flags], input=f"\n{SEPARATOR}".join(texts), capture_output=True, text=True
    )
    outputs = run.stdout.split(SEPARATOR)
    assert len(outputs) == len(texts), run.stderr
    return outputs


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"], ["--mlir-print-debuginfo"]], ids=str)
def test_each_form_of_each_release_is_read_alike(llvm_tool, version, flags):
    texts = [case["before"] for case in TENSOR_CASES]
    spelled = [text.replace("linalg.pack", "tensor.pack").replace("linalg.unpack", "tensor.unpack") for text in texts]
    printed = compiled(llvm_tool("mlir-opt", version), spelled if version == 19 else texts, *flags)
    for text, output in zip(texts, printed, strict=True):
        assert canonical(read_function(output).body) == canonical(read_function(text).body)


@pytest.mark.parametrize(("version", "verdict"), [(19, "error"), (22, "proved")])
def test_bytecode_is_read_or_the_way_out_is_named(llvm_tool, version, verdict):
    text = next(case["before"] for case in TENSOR_CASES if case["id"] == "fuse-dynall")
    bytecode = subprocess.check_output([llvm_tool("mlir-opt", version), "--emit-bytecode"], input=text.encode())
    (result,) = prover.check(bytecode, text)
    assert result.verdict == verdict
    assert verdict == "proved" or "print it as text" in result.reason


@pytest.mark.parametrize(
    "op",
    [
        "linalg.elemwise_unary ins(%x : T) outs(%x : T) -> T",
        "linalg.matmul_transpose_a ins(%x, %x : T, T) outs(%x : T) -> T",
        "linalg.map ins(%x : T) outs(%x : T) (%a: f32) "
        "{ %b = math.exp %a : f32 %c = math.exp %b : f32 linalg.yield %c : f32 }",
    ],
)
def test_ops_of_mlir_19_that_later_changed_are_read_or_get_advice(llvm_tool, op):
    aliased = f"!t = tensor<?x?xf32>\nfunc.func @f(%x: T) -> T {{ %r = {op} return %r : T }}".replace("T", "!t")
    (printed,) = compiled(llvm_tool("mlir-opt", 19), [aliased])
    assert check_one(printed, printed).verdict == "proved"
    result = check_one(aliased, aliased)
    advised = (result.verdict, "--linalg-generalize-named-ops" in result.reason)
    assert advised == (("proved", False) if "matmul" in op else ("unsupported", True))


def defined_runs(before, after, random):
    """Replays both sides on small random inputs, and counts those on which BEFORE is defined."""
    replayer, count = Replayer(before, after, Legality(), lambda _: False), 0
    types = [argument.type for argument in before.body.arguments]
    for _ in range(40):
        favourite = random.randint(1, 3)
        sizes = (favourite if random.random() < 0.8 else random.randint(0, 4) for _ in itertools.count())
        shapes = [tuple(next(sizes) if size is None else size for size in static_shape(type_)) for type_ in types]
        input_ = [
            Datum(datum.type, (), (next(sizes),)) if element_type(datum.type).kind == "index" else datum
            for datum in counting(types, shapes)
        ]
        try:
            assert replayer.failure(tuple(input_), []) is None, input_
            count += 1
        except UndefinedError:
            pass
    return count


@pytest.mark.parametrize("flag", [*PASSES[:3], *(pytest.param(flag, marks=pytest.mark.long) for flag in PASSES[3:])])
def test_fusion_passes_are_decided_and_no_run_contradicts_a_proof(llvm_tool, flag):
    random, verdicts, runs = Random(flag), Counter(), 0
    texts = [Program(random, length=random.randint(2, 4)).text for _ in range(40)]
    for before, after in zip(texts, compiled(llvm_tool("mlir-opt", 22), texts, flag), strict=True):
        if after:
            result = check_one(before, after)
            # One pass computes with the marker for a dynamic size, and a run that overflows refutes nothing.
            is_huge = "index arithmetic overflows" in result.reason or "multiply to 2^48" in result.reason
            verdict = "overflow" if is_huge and re.search(r"\d{19}", after) else result.verdict
            verdicts[verdict] += 1
            runs += defined_runs(read_function(before), read_function(after), random) if verdict == "proved" else 0
    assert set(verdicts) <= {"proved", "vacuous", "refuted", "overflow"}
    assert verdicts["proved"] >= 30
    assert runs >= 200
