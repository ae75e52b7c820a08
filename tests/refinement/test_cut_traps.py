"""Deep pairs on which a shared proof, or a run in IEEE arithmetic, would give the wrong verdict."""

import re

import pytest

from prover.ir.assumptions import Legality
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.kinds import Forms
from prover.refinement.cuts.sample_runs import SampleRuns
from prover.refinement.smt.solver import Solver
from tests.refinement.cuts.test_soundness import FLOATS, INTS, deep, splat
from tests.support import assert_verdict, check_one, read_function

BIT, WIDE = "tensor<1xi1>", "tensor<4000xf32>"


def shuffled_first(name, source):
    """Whether a loop that reads what it has written leaves a rare number in the first element."""
    return f"""{name}t = scf.for {name}i = %i0 to %n step %i1 iter_args({name}u = {source}) -> (T) {{
      {name}e = tensor.extract {name}u[%i0] : T
      {name}f = tensor.extract {name}u[{name}i] : T
      {name}v = tensor.insert {name}e into {name}u[{name}i] : T
      {name}w = tensor.insert {name}f into {name}v[%i0] : T
      scf.yield {name}w : T
    }}
    {name}first = tensor.extract {name}t[%i0] : T
    {name} = arith.cmpi eq, {name}first, %rare : i32"""


def test_a_proof_is_not_shared_with_a_tensor_that_a_scalar_reads_through_a_loop():
    def side(outside, sources):
        lines = [
            "%i0 = arith.constant 0 : index\n%i1 = arith.constant 1 : index\n%rare = arith.constant 918273 : i32",
            "%n = tensor.dim %x, %i0 : T",
            "%same = arith.addi %x, %y : T\n%some = tensor.extract %same[%i0] : T",
            outside,
        ]
        for at, source in enumerate(sources):
            inside, result = (shuffled_first("%in", source), "%in") if source else ("", "%out")
            lines.append(
                f"%r{at} = tensor.generate {{\n^bb0(%at: index):\n{inside}\ntensor.yield {result} : i1\n}} : {BIT}"
            )
        one = deep(INTS, *lines, f"%r = tensor.cast %r0 : {BIT} to {BIT}", result=BIT)
        return one.replace(f"-> {BIT}", f"-> ({BIT}, {BIT})").replace("return %r :", f"return %r0, %r1 : {BIT},")

    before = side(shuffled_first("%out", "%y"), [None, None])
    assert check_one(before, side("", ["%y", "%y"])).verdict == "proved"
    assert check_one(before, side("", ["%x", "%y"])).verdict != "proved"


def scaled(*factors):
    steps = [f"%s{at + 1} = arith.mulf %s{at}, {factor} : T" for at, factor in enumerate(factors)]
    constants = splat("%up", "1.0e30", "f32"), splat("%down", "1.0e-30", "f32")
    return deep(FLOATS, *constants, "%s0 = arith.negf %y : T", *steps, f"%r = math.tanh %s{len(factors)} : T")


def compared(other):
    products = "%a = arith.mulf %u, %y : T\n%left = arith.mulf %a, %x : T"
    regrouped = "%b = arith.mulf %y, %x : T\n%right = arith.mulf %b, %u : T"
    return deep(FLOATS, products, regrouped, f"%r = arith.cmpf oeq, %left, {other} : T", result="tensor<?xi1>")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (scaled("%up", "%up", "%down", "%down"), scaled("%up", "%down", "%up", "%down")),
        (compared("%right"), compared("%left")),
    ],
    ids=["overflow", "equality"],
)
def test_rounding_refutes_only_without_reassociation(before, after):
    assert_verdict("refuted", before, after)
    assert_verdict("proved", before, after, assume_reassoc=True)


def wide(*lines, result=FLOATS):
    """Too large to be run with exact sums."""
    values = {"%huge": "1.0e30", "%tiny": "1.0e-30", "%zero": "0.0", "%minus": "-0.0"}
    constants = [f"{name} = arith.constant dense<{value}> : T" for name, value in values.items()]
    return deep(WIDE, *constants, *lines, result=result.replace("?", "4000"))


def summed(*terms):
    rows = f"%all = tensor.concat dim(0) {', '.join(terms)} : (T, T, T) -> tensor<12000xf32>"
    shape = "[[0, 1]] output_shape [3, 4000] : tensor<12000xf32> into tensor<3x4000xf32>"
    total = "%r = linalg.reduce { arith.addf } ins(%rows : tensor<3x4000xf32>) outs(%zero : T) dimensions = [0]"
    return wide("%less = arith.negf %huge : T", rows, f"%rows = tensor.expand_shape %all {shape}", total)


def product_of(*factors):
    steps = [f"%s{at + 1} = arith.mulf %s{at}, {factor} : T" for at, factor in enumerate(factors)]
    return wide("%s0 = arith.negf %y : T", *steps, f"%r = math.tanh %s{len(factors)} : T")


PERMITTED = {
    "overflow": (product_of("%huge", "%huge", "%tiny", "%tiny"), product_of("%huge", "%tiny", "%huge", "%tiny")),
    "terms that cancel": (summed("%huge", "%y", "%less"), summed("%huge", "%less", "%y")),
    "the sign of a divisor": tuple(
        wide(f"%a = arith.divf %y, {z} : T\n%r = math.tanh %a : T") for z in ("%zero", "%minus")
    ),
    "a sign that is copied": tuple(wide(f"%r = math.copysign %y, {z} : T") for z in ("%zero", "%minus")),
}
FLAGGED = {
    "only BEFORE has flags": (
        wide("%a = arith.subf %huge, %huge fastmath<reassoc> : T\n%r = arith.addf %y, %a fastmath<reassoc> : T"),
        wide("%a = arith.addf %y, %huge : T\n%r = arith.subf %a, %huge : T"),
    ),
    "afn": (
        wide("%a = math.exp %y fastmath<afn> : T\n%r = arith.cmpf olt, %a, %huge : T", result="tensor<?xi1>"),
        wide("%r = arith.constant dense<false> : tensor<4000xi1>", result="tensor<?xi1>"),
    ),
}


def first_run_refutes(before, after, reassoc):
    sides = (Dataflow(read_function(side)) for side in (before, after))
    runs = SampleRuns(*sides, Legality(reassoc=reassoc), Forms(), Solver(60, None))
    runs.start_by_guessing()
    return runs.failure is not None


@pytest.mark.parametrize("name", PERMITTED)
def test_a_large_run_does_not_refute_by_what_reassociation_permits(name):
    assert first_run_refutes(*PERMITTED[name], reassoc=False)
    assert not first_run_refutes(*PERMITTED[name], reassoc=True)


@pytest.mark.parametrize("name", FLAGGED)
def test_a_large_run_does_not_refute_by_what_flags_permit(name):
    before, after = FLAGGED[name]
    assert first_run_refutes(re.sub(r"fastmath<\w+>", "", before), after, reassoc=False)
    assert not first_run_refutes(before, after, reassoc=False)


@pytest.mark.parametrize("last", ["math.tanh", "math.floor"])
def test_a_large_run_still_refutes_a_wrong_sum(last):
    before, after = (wide(f"%a = arith.{kind} %u, %y : T\n%r = {last} %a : T") for kind in ("addf", "subf"))
    assert first_run_refutes(before, after, reassoc=True)
