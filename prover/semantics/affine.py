"""Affine expressions, and the index ops of the affine dialect."""

from collections.abc import Sequence
from functools import reduce

from prover.algebra import division, logic
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, Poly, product
from prover.algebra.words import wrap
from prover.dialects.affine import AffineApply, Delinearize, Linearize
from prover.ir import affine
from prover.semantics.arith.integers import maximum, minimum
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Symbolic


def evaluate(expr: affine.Expr, point: Sequence[Poly], facts: Facts, wraps: bool = False) -> Poly:
    """Valid where every divisor is positive."""
    if not isinstance(expr, affine.Binary):
        return Poly.of(expr) if isinstance(expr, int) else point[expr.number]
    left, right = evaluate(expr.left, point, facts, wraps), evaluate(expr.right, point, facts, wraps)
    match expr.operator:
        case "+":
            value = left + right
        case "*":
            value = left * right
        case "floordiv":
            value = division.quotient(left, right, facts)
        case "ceildiv":
            value = division.ceiling_quotient(left, right, facts)
        case "mod":
            value = left - right * division.quotient(left, right, facts)
    return wrap(value, 64, facts) if wraps else value


@meaning.register
def apply(op: AffineApply, frame: Frame) -> list[Symbolic]:
    operands, wraps = [frame.scalar(operand) for operand in op.operands], op.results[0].is_constant
    point = [operand.value for operand in operands]
    # Innermost first, since an outer divisor may rest on an inner one.
    for divisor in reversed(affine.divisors(*op.map)):
        for position in sorted(affine.positions(divisor)):
            frame.determined(operands[position], "a divisor")
        frame.require(logic.at_least(evaluate(divisor, point, frame.facts, wraps), 1), "a divisor is positive")
    combine = maximum if op.name == "affine.max" else minimum
    values = [evaluate(expr, point, frame.facts, wraps) for expr in op.map]
    poison = logic.any_of(*(operands[position].poison for position in affine.positions(*op.map)))
    return [Element(reduce(lambda a, b: combine(a, b, frame.facts), values), poison)]


@meaning.register
def linearize(op: Linearize, frame: Frame) -> list[Symbolic]:
    indices = [frame.scalar(index) for index in op.indices]
    basis = [Element(Poly.of(entry)) if isinstance(entry, int) else frame.scalar(entry) for entry in op.basis]
    poison = logic.any_of(*(element.poison for element in (*indices, *basis)))
    index, sizes = [element.value for element in indices], [element.value for element in basis]
    inner_sizes = sizes[len(sizes) + 1 - len(index) :]
    if op.disjoint:
        promise = logic.in_box(index[1:], inner_sizes)
        if len(sizes) == len(index):
            promise = logic.all_of(promise, logic.nonnegative(sizes[0]), logic.less(index[0], sizes[0]))
        frame.require(logic.negate(poison), "an index or basis is not poison")
        frame.require(promise, "each index is within its basis, as `disjoint` promises")
    return [Element(division.linearize(index, [ONE, *inner_sizes]), poison)]


@meaning.register
def delinearize(op: Delinearize, frame: Frame) -> list[Symbolic]:
    index, basis = frame.scalar(op.index), frame.indices(op.basis, "a basis")
    frame.require(logic.all_of(*(logic.at_least(size, 1) for size in basis)), "each basis is positive")
    if len(basis) == len(op.results):
        in_bound = logic.in_range(frame.determined(index, "an index"), product(basis))
        frame.require(in_bound, "the index is within the outer bound")
        basis = basis[1:]
    return [Element(digit, index.poison) for digit in division.digits(index.value, basis, frame.facts)]
