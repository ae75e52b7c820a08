"""Deep pairs on which a shared proof, or a run in IEEE arithmetic, would give the wrong verdict."""

import pytest

from tests.refinement.cuts.test_soundness import FLOATS, INTS, deep, splat
from tests.support import assert_verdict, check_one

BIT = "tensor<1xi1>"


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
