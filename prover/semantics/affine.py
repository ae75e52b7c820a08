"""Affine expressions, and the index ops of the affine dialect."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate

from prover.algebra import division, logic
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, Poly, product
from prover.algebra.words import wrap
from prover.dialects.affine import AffineApply, Delinearize, Linearize
from prover.ir import affine
from prover.semantics.arith.integers import maximum, minimum
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Symbolic


def evaluate(
    expr: affine.Expr, point: Sequence[Poly], facts: Facts, fit: Callable[[Poly], Poly] = lambda exact: exact
) -> Poly:
    """Valid where every divisor is positive. `fit` is given the result of each operator."""
    if not isinstance(expr, affine.Binary):
        return Poly.of(expr) if isinstance(expr, int) else point[expr.number]
    left, right = evaluate(expr.left, point, facts, fit), evaluate(expr.right, point, facts, fit)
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
    # A division by a positive number cannot overflow.
    return fit(value) if expr.operator in ("+", "*") else value


@meaning.register
def apply(op: AffineApply, frame: Frame) -> list[Symbolic]:
    operands = [frame.scalar(operand) for operand in op.operands]
    point = [operand.value for operand in operands]

    def element(expr: affine.Expr) -> Element:
        poison = [operands[position].poison for position in affine.positions(expr)]

        def fit(exact: Poly) -> Poly:
            if op.results[0].is_constant:
                return wrap(exact, 64, frame.facts)
            poison.append(frame.overflow(exact, is_affine=True))
            return exact

        return Element(evaluate(expr, point, frame.facts, fit), logic.any_of(*poison))

    # Innermost first, since an outer divisor may rest on an inner one.
    for divisor in reversed(affine.divisors(*op.map)):
        frame.require(logic.at_least(frame.determined(element(divisor), "a divisor"), 1), "a divisor is positive")
    combine = maximum if op.name == "affine.max" else minimum
    elements = [element(expr) for expr in op.map]
    value = reduce(lambda a, b: combine(a, b, frame.facts), (each.value for each in elements))
    return [Element(value, logic.any_of(*(each.poison for each in elements)))]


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
    strides = [product(inner_sizes[dim:]) for dim in range(len(inner_sizes))]
    terms = [at * stride for at, stride in zip(index, [*strides, ONE], strict=True)]
    sums = list(accumulate(terms))
    overflows = [frame.overflow(value, is_affine=True) for value in (*strides[:-1], *terms[:-1], *sums[1:])]
    return [Element(sums[-1], logic.any_of(poison, *overflows))]


@meaning.register
def delinearize(op: Delinearize, frame: Frame) -> list[Symbolic]:
    index, basis = frame.scalar(op.index), frame.indices(op.basis, "a basis")
    frame.require(logic.all_positive(basis), "each basis is positive")
    poison = logic.any_of(index.poison, frame.overflow(product(basis), is_affine=True))
    if len(basis) == len(op.results):
        in_bound = logic.in_range(frame.determined(index, "an index"), product(basis))
        frame.require(in_bound, "the index is within the outer bound")
        basis = basis[1:]
    return [Element(digit, poison) for digit in division.digits(index.value, basis, frame.facts)]
