"""The symbolic and the concrete meaning of each scalar op are written apart. Here they must agree."""

import os
from random import Random

import pytest

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly
from prover.dialects.arith import kinds as arith_kinds
from prover.interpreter.function import run as interpret
from prover.interpreter.machine import Monitor
from prover.interpreter.values import AnyNaN, InconclusiveError, UndefinedError
from prover.ir.types import to_signed
from prover.refinement.search.inputs import awkward_values
from prover.refinement.smt.bits import BitEncoding
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import Query, Solver
from prover.semantics.frame import quantifier_free
from prover.semantics.function import arbitrary_arguments, run
from prover.semantics.reading import Reading
from prover.semantics.values import Element
from tests.support import read_function

TWO_INTEGERS = [
    *(
        f"{kind} %a, %b {flag}"
        for kind in ("addi", "subi", "muli", "shli")
        for flag in ("", "overflow<nsw>", "overflow<nuw>")
    ),
    *(f"{kind} %a, %b {flag}" for kind in ("divsi", "divui", "shrsi", "shrui") for flag in ("", "exact")),
    *(f"{kind} %a, %b" for kind in ("remsi", "remui", "ceildivsi", "ceildivui", "floordivsi", "andi", "ori", "xori")),
    *(f"{kind} %a, %b" for kind in ("minsi", "minui", "maxsi", "maxui")),
]
# The op without its results, the operand type, and the result types.
OPS = [
    *((f"arith.{op} : {t}", t, [t]) for op in TWO_INTEGERS for t in ("i1", "i8", "index")),
    *((f"arith.cmpi {p}, %a, %b : {t}", t, ["i1"]) for p in arith_kinds.INTEGER_PREDICATES for t in ("i8", "index")),
    *((f"arith.{op}_extended %a, %b : i8", "i8", ["i8", "i8"]) for op in ("mulsi", "mului")),
    ("arith.addui_extended %a, %b : i8, i1", "i8", ["i8", "i1"]),
    *((f"math.{op} %a : {t}", t, [t]) for op in ("absi", "ctlz", "cttz", "ctpop") for t in ("i1", "i8")),
    *(
        (f"arith.{op} : {source} to {target}", source, [target])
        for ops, source, target in [
            (["extsi %a", "extui %a", "extui %a nneg"], "i8", "i16"),
            (["trunci %a", "trunci %a overflow<nsw>", "trunci %a overflow<nuw>"], "i8", "i3"),
            *(
                (["index_cast %a", "index_castui %a"], *pair)
                for t in ("i8", "i64", "i80")
                for pair in ((t, "index"), ("index", t))
            ),
            *((["sitofp %a", "uitofp %a"], *pair) for pair in (("i8", "f16"), ("i32", "f16"), ("i1", "f16"))),
            *((["fptosi %a", "fptoui %a"], "f16", t) for t in ("i1", "i8", "i32")),
            (["extf %a"], "f16", "f32"),
            (
                [
                    "truncf %a",
                    "truncf %a downward",
                    "truncf %a upward",
                    "truncf %a toward_zero",
                    "truncf %a to_nearest_away",
                ],
                "f32",
                "f16",
            ),
        ]
        for op in ops
    ),
    *(
        (f"arith.{op} %a, %b : f16", "f16", ["f16"])
        for op in ("addf", "subf", "mulf", "divf", "minimumf", "maximumf", "minnumf", "maxnumf")
    ),
    *((f"arith.addf %a, %b fastmath<{flag}> : f16", "f16", ["f16"]) for flag in ("nnan", "ninf")),
    *((f"arith.cmpf {p}, %a, %b : f16", "f16", ["i1"]) for p in arith_kinds.FLOAT_PREDICATES),
    *(
        (f"math.{op} %a : f16", "f16", ["f16"])
        for op in ("absf", "ceil", "floor", "trunc", "round", "roundeven", "sqrt")
    ),
    *((f"math.{op} %a : f16", "f16", ["i1"]) for op in ("isnan", "isinf", "isfinite", "isnormal")),
    *(
        (f"{op} : f16", "f16", ["f16"])
        for op in ("arith.negf %a", "math.copysign %a, %b", "math.fma %a, %b, %c", "math.clampf %a to [%b, %c]")
    ),
]


def claim_that_both_agree(function, values, symbolic):
    """None where the interpreter has no single answer."""
    is_defined, monitor = quantifier_free(symbolic.requirements), Monitor()
    try:
        expected = interpret(function, values, monitor)
    except UndefinedError:
        return logic.negate(is_defined)
    except InconclusiveError:
        return None
    claims = [is_defined]
    for value, result, type_ in zip(expected, symbolic.results, (y.type for y in function.body.yields), strict=True):
        if value is None:
            claims.append(result.poison)
        elif isinstance(value, AnyNaN):
            size = logic.ite(logic.nonnegative(result.value), result.value, result.value + type_.format.sign_bit)
            claims += [
                logic.negate(result.poison),
                result.any_nan,
                logic.at_least(size, type_.format.infinity + 1),
            ]
        else:
            claims += [logic.negate(result.poison), logic.equal(result.value, value)]
    return None if monitor.saw_inexact else logic.all_of(*claims)


@pytest.mark.parametrize(("op", "operand", "results"), OPS, ids=[op for op, _, _ in OPS])
def test_both_meanings_agree(op, operand, results):
    names, types = ", ".join(f"%r{at}" for at in range(len(results))), ", ".join(results)
    header = f"func.func @f(%a: {operand}, %b: {operand}, %c: {operand}) -> ({types})"
    function, random = read_function(f"{header} {{ {names} = {op} return {names} : {types} }}"), Random(op)
    type_ = function.body.arguments[0].type
    choices = [*awkward_values(type_, []), type_.lowest, type_.highest]
    choices += [to_signed(random.getrandbits(type_.width), type_.width) for _ in range(4)]
    arguments = arbitrary_arguments([type_] * 3)
    general = run(function, arguments, Reading(is_before=False), Facts())
    claims = []
    for _ in range(int(os.environ.get("SCALAR_SAMPLES", "10"))):
        values = [None if random.random() < 0.05 else random.choice(choices) for _ in arguments]
        pinned = logic.all_of(
            *(
                a.poison if v is None else logic.all_of(logic.equal(a.value, v), logic.negate(a.poison))
                for a, v in zip(arguments, values, strict=True)
            )
        )
        constants = [Element(Poly.of(value or 0), logic.truth(value is None)) for value in values]
        for symbolic in (general, run(function, constants, Reading(is_before=False), Facts())):
            if claim := claim_that_both_agree(function, values, symbolic):
                claims.append((values, pinned, claim))
    assert len(claims) >= 5
    exact = Query(Solver(60), BitEncoding(), [])
    abstract = Query(Solver(60), IntegerEncoding(states_huge_bounds=True), [])
    for values, pinned, claim in claims:
        assert exact.check(10**7, [pinned, logic.negate(claim)]) == "unsat", values
        # The abstraction may allow more than the truth, but never less.
        assert abstract.check(10**7, [pinned, claim]) == "sat", values
