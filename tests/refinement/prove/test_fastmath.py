"""What each fastmath flag and `--assume-reassoc` permit, and what they do not."""

import ast

import pytest

from prover.algebra.terms import term_scope
from prover.ir.assumptions import Legality
from prover.refinement.obligations import Problem
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.proof import Prover
from prover.refinement.search.comparison import Replayer
from prover.refinement.search.inputs import counting, inexact
from prover.refinement.smt.solver import Solver
from tests.support import assert_verdict, function, read_function

OPERATORS = {ast.Add: "addf", ast.Sub: "subf", ast.Mult: "mulf", ast.Div: "divf", ast.USub: "negf"}


def program(formula, flags=""):
    """`program("a * b + exact(c * c)", "contract")`: every op has the flags, but for those inside `exact`."""
    lines = []

    def emit(text):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def value(node, flags):
        if isinstance(node, ast.Name):
            return f"%{node.id}"
        if isinstance(node, ast.Constant):
            return emit(f"arith.constant {float(node.value):.9e} : f32")
        if isinstance(node, ast.Call) and node.func.id == "exact":
            return value(node.args[0], "")
        if isinstance(node, ast.Call) and node.func.id == "if_equal":
            a, b, then, otherwise = (value(arg, flags) for arg in node.args)
            return emit(f"arith.select {emit(f'arith.cmpf ueq, {a}, {b} : f32')}, {then}, {otherwise} : f32")
        if isinstance(node, ast.Call):
            name, operands = f"{'arith' if node.func.id.endswith('umf') else 'math'}.{node.func.id}", node.args
        else:
            name = f"arith.{OPERATORS[type(node.op)]}"
            operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        names = ", ".join(value(operand, flags) for operand in operands)
        return emit(f"{name} {names} {f'fastmath<{flags}>' if flags else ''} : f32")

    result = value(ast.parse(formula, mode="eval").body, flags)
    return function("(%a: f32, %b: f32, %c: f32) -> f32", *lines, f"return {result}")


def is_quickly_proved(before, after, **legality):
    """Spares a test of soundness the long search for a counterexample."""
    before, after = read_function(before), read_function(after)

    def proves(obligation):
        prover = Prover(Solver(60, None), thorough=False)
        return prover.prove(obligation.goal, obligation.facts) and not prover.reordered_floats

    with term_scope():
        problems = (Problem(before, after, reading) for reading in readings(before, after, Legality(**legality)))
        return any(all(map(proves, problem.obligations())) for problem in problems)


def why_not_refuted(before, after, **legality):
    before, after = read_function(before), read_function(after)
    replayer = Replayer(before, after, Legality(**legality), lambda _: False)
    data = counting([argument.type for argument in before.body.arguments], [()] * 3)
    assert not any(replayer.failure(inexact(data, seed), []) for seed in range(40))
    return replayer.doubt


@pytest.mark.parametrize(
    ("needed", "before", "after"),
    [
        ("reassoc", "(a + b) + c", "a + (c + b)"),
        ("reassoc", "(a * b) * c", "(c * a) * b"),
        ("reassoc", "(a - b) + c", "(a + c) - b"),
        ("reassoc", "(a + 0.1) + 0.2", "a + 0.300000012"),
        ("reassoc", "exp((a + b) + c)", "exp(a + (b + c))"),
        ("reassoc,nsz", "a - (b + c)", "(a - b) - c"),
        ("reassoc,contract", "(a * b + c) + a", "fma(a, b, c + a)"),
        ("contract", "a * b + c", "fma(a, b, c)"),
        ("contract", "c - a * b", "fma(-a, b, c)"),
        ("contract", "fma(a, b, c)", "a * b + c"),
        ("nsz", "0 - a", "-a"),
        ("nsz", "a + 0", "a"),
        ("nnan,nsz", "a * 0", "0"),
        ("arcp", "a / 3", "a * 0.333333343"),
        ("arcp", "a / b", "a * (1 / b)"),
    ],
)
def test_a_rewrite_needs_each_of_its_flags_and_no_other(needed, before, after):
    assert assert_verdict("proved", program(before, needed), program(after)).assumes == ()
    assert is_quickly_proved(program(before, "fast"), program(after, "fast"))
    assert not is_quickly_proved(program(before), program(after, needed))
    for missing in needed.split(","):
        others = {"reassoc", "nsz", "arcp", "contract", "afn", *needed.split(",")} - {missing}
        assert not is_quickly_proved(program(before, ",".join(sorted(others))), program(after)), missing


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ("reassoc", "exact(a + b) + c", "a + (b + c)"),
        ("contract", "exact(a * b) + c", "fma(a, b, c)"),
        ("contract", "exact(a * b) + c * c", "fma(a, b, c * c)"),
        ("arcp", "a * exact(1 / b) / c", "a / b / c"),
        ("reassoc,nsz", "a + 0 + b", "(a + 1e10) - 1e10 + b"),
        ("reassoc,nsz", "a + b - b", "a"),
        ("reassoc,nsz", "(a + b) + c", "if_equal((a + b) + c, a + (b + c), (a + b) + c, 42)"),
    ],
)
def test_flags_reach_only_their_own_ops(flags, before, after):
    assert not is_quickly_proved(program(before, flags), program(after))


@pytest.mark.parametrize("flags", ["reassoc", "nsz", "arcp", "contract", "afn", "fast"])
def test_a_wrong_rewrite_is_refuted_under_each_flag(flags):
    for before, after in (("(a + b) + c", "(a + b) - c"), ("a * b + c", "fma(a, c, b)"), ("a * b", "a / b")):
        assert_verdict("refuted", program(before, flags), program(after, flags))


@pytest.mark.parametrize(("before", "after"), [("exp(a)", "1 + a"), ("sqrt(2)", "1.4"), ("a / 3", "a * 0.33")])
def test_afn_is_no_ground_for_refuting(before, after):
    assert_verdict("refuted", program(before), program(after))
    assert "afn" in why_not_refuted(program(before, "afn"), program(after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(a + b) + c", "a + (b + c)"),
        ("a * b * c + a", "fma(c * a, b, a)"),
        ("a - (b - c)", "(a + c) - b"),
        ("exp(a + 0) / (b + 0 * 0)", "exp(a) / b"),
        ("maximumf(a + 0, b)", "maximumf(b, a)"),
        ("0 - a", "-a"),
        ("0", "-0"),
    ],
)
def test_assuming_reassociation_is_listed_where_it_is_needed(before, after):
    before, after = program(before), program(after)
    assert assert_verdict("proved", before, after, assume_reassoc=True).assumes == ("reassoc",)
    assert not is_quickly_proved(before, after)


def test_assuming_reassociation_is_not_listed_where_the_proof_does_without():
    assert assert_verdict("proved", program("a + b * 1"), program("b + a"), assume_reassoc=True).assumes == ()
    flagged = program("(a + b) + c", "reassoc")
    assert assert_verdict("proved", flagged, program("a + (b + c)"), assume_reassoc=True).assumes == ()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a + b + c", "a + b - c"),
        ("a + b + a", "a + b"),
        ("a * b + c", "a * (b + c)"),
        ("a * 0", "0"),
        ("a + b - b", "a"),
        ("a + 1.0001", "a + 1"),
    ],
)
def test_assuming_reassociation_leaves_wrong_rewrites_refuted(before, after):
    assert_verdict("refuted", program(before), program(after), assume_reassoc=True)


@pytest.mark.parametrize(
    ("before", "after"), [("(a * a + b) * 3", "3 * a * a + 3 * b"), ("a * 2 + b + a", "a * 3 + b")]
)
def test_a_refutation_under_the_assumption_does_not_rest_on_rounding(before, after):
    assert_verdict("refuted", program(before), program(after))
    assert "rounding" in why_not_refuted(program(before), program(after), reassoc=True)
    assert why_not_refuted(program(before, "reassoc,nsz"), program(after))


def test_maxnumf_of_before_may_give_either_zero_but_that_of_after_is_not_known_to():
    select = ["%p = arith.cmpf ugt, %a, %b : f32", "%s = arith.select %p, %a, %b : f32"]
    select += ["%n = arith.cmpf uno, %a, %a : f32", "%r = arith.select %n, %b, %s : f32", "return %r"]
    expanded = function("(%a: f32, %b: f32, %c: f32) -> f32", *select)
    assert is_quickly_proved(program("maxnumf(a, b)"), expanded)
    assert not is_quickly_proved(expanded, program("maxnumf(a, b)"))
    assert not is_quickly_proved(program("minnumf(a, b)"), expanded)
    assert not is_quickly_proved(program("maximumf(a, b)"), expanded)
