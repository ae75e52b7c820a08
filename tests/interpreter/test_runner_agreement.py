"""The interpreter gives the same shapes and bits as mlir-runner 22, on generated programs of every op family."""

import random
from functools import cache

import pytest

from prover.dialects.arith import kinds as arith_kinds
from prover.interpreter.values import AnyNaN
from tests.runner import control, elementwise, generic, loops, named, packing, tensors
from tests.runner.compare import Tally, agrees
from tests.runner.program import generate

# The fewest programs and elements that must be compared, and the most elements that may be left poison.
FAMILIES = {
    tensors.reshapes: (50, 1500, 0),
    tensors.slices: (80, 2500, 50),
    tensors.elements: (45, 1700, 0),
    tensors.pads_and_concats: (35, 1200, 0),
    elementwise.integers: (48, 33000, 6400),
    elementwise.index_ops: (12, 2900, 220),
    elementwise.floats: (19, 15500, 400),
    elementwise.conversions: (10, 5900, 1450),
    elementwise.inexact_math: (12, 7000, 0),
    elementwise.sincos: (4, 500, 0),
    elementwise.on_tensors: (8, 300, 0),
    control.affine_ops: (60, 550, 0),
    control.branches: (15, 70, 0),
    loops.loops: (50, 200, 0),
    generic.generics: (70, 600, 50),
    named.simple_ops: (50, 400, 0),
    named.contractions: (24, 170, 0),
    named.convolutions: (42, 350, 0),
    packing.static_tiles: (30, 900, 0),
    packing.dynamic_tiles: (16, 600, 0),
}
LOWERINGS = {
    # The lowering to LLVM computes `expm1` and `log1p` naively, which loses every digit near zero.
    elementwise.inexact_math: {"math_pass": "--convert-math-to-libm"},
    packing.static_tiles: {"script": packing.AS_RESHAPES},
    packing.dynamic_tiles: {"script": packing.AS_LOOPS},
}
BEYOND_THE_RUNNER = {
    "math.clampf": "its expansion swaps the bounds, so it gives the upper one for every number",
    "math.isinf": "--convert-math-to-llvm leaves it in place",
    "math.isnormal": "--convert-math-to-llvm leaves it in place",
    "tensor.bitcast": "it does not bufferize; `arith.bitcast` on tensors, of the same kind, is compared",
}


@pytest.fixture(scope="module")
def tally_of(runner):
    @cache
    def compare(family):
        programs, tally = family(random.Random(family.__name__)), Tally()
        for program, expected in zip(programs, runner.run(programs, **LOWERINGS.get(family, {})), strict=True):
            tally.add(program, expected)
        return tally

    return compare


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_the_interpreter_agrees_with_the_runner(family, tally_of):
    tally, (programs, elements, poison) = tally_of(family), FAMILIES[family]
    if tally.disagreements:
        pytest.fail(f"{len(tally.disagreements)} programs disagree. One:\n{min(tally.disagreements, key=len)}")
    assert tally.programs >= programs
    assert tally.elements >= elements
    assert tally.poison <= poison


def test_every_elementwise_op_is_compared(tally_of):
    families = [family for family in FAMILIES if family.__module__ == elementwise.__name__]
    compared = set().union(*(tally_of(family).ops for family in families))
    assert set(arith_kinds.ELEMENTWISE_KINDS) - compared == set(BEYOND_THE_RUNNER)


@pytest.mark.parametrize(
    "family",
    [tensors.reshapes, tensors.slices, tensors.pads_and_concats, generic.generics, packing.static_tiles],
    ids=lambda family: family.__name__,
)
def test_empty_results_are_compared(family, tally_of):
    assert tally_of(family).empty_results


@pytest.mark.parametrize(
    ("claimed", "complaint"),
    [(((2,), [5, 7]), "[1] is 6, but 7"), (((3,), [5, 6, 7]), "has shape (2,), but (3,)")],
)
def test_a_difference_is_reported(claimed, complaint):
    tally = Tally()
    tally.add(generate(random.Random(0), lambda program: [program.column([5, 6], "i32")]), [claimed])
    (disagreement,) = tally.disagreements
    assert complaint in disagreement


@pytest.mark.parametrize(
    ("ours", "theirs", "ulps", "expected"),
    [
        (AnyNaN(0x7E00), -1, 0, True),
        (AnyNaN(0x7E00), 0x7C00, 4, False),
        (0x7E00, 0x7E01, 0, False),
        (0x7C00, 0x7C01, 4, False),
        (0, -0x8000, 4, False),
        (0x3C00, 0x3C01, 0, False),
        (0x3C00, 0x3C04, 4, True),
        (0x3C00, 0x3C05, 4, False),
    ],
)
def test_only_computed_nans_and_inexact_results_have_leeway(ours, theirs, ulps, expected):
    assert agrees(ours, theirs, "f16", ulps) == expected
