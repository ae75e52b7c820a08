"""Conditions, built in a normal form. Nothing here depends on what is known."""

from collections.abc import Iterable
from functools import lru_cache

from prover.algebra import intervals
from prover.algebra.terms import Poly, Term, by_age, make

TRUE = Term("true", (), None, None)
FALSE = Term("false", (), None, None)


def truth(value: bool) -> Term:
    return TRUE if value else FALSE


def nonnegative(poly: Poly) -> Term:
    low, high = poly.interval()
    if low >= 0 or high < 0:
        return truth(low >= 0)
    if (content := poly.content) > 1:
        # Flooring the constant term is exact on integers.
        poly = Poly({monomial: c // content for monomial, c in poly.terms.items() if c // content})
    return make(">=0", poly)


def zero(poly: Poly) -> Term:
    low, high = poly.interval()
    if low > 0 or high < 0 or low == high:
        return truth(low == high == 0)
    content = poly.content if poly.lead[1] > 0 else -poly.content
    if poly.offset % content:
        return FALSE
    return make("=0", Poly({monomial: c // content for monomial, c in poly.terms.items()}))


def equal(a: Poly, b: Poly | int) -> Term:
    return zero(a - b)


def at_least(a: Poly, b: Poly | int) -> Term:
    return nonnegative(a - b)


def less(a: Poly, b: Poly | int) -> Term:
    return nonnegative(Poly.of(b) - a - 1)


def in_range(index: Poly, size: Poly) -> Term:
    return all_of(nonnegative(index), less(index, size))


def in_box(point: Iterable[Poly], sizes: Iterable[Poly]) -> Term:
    return all_of(*map(in_range, point, sizes))


def all_equal(first: Iterable[Poly], second: Iterable[Poly]) -> Term:
    """The condition that two shapes, or two indices, of one rank are the same."""
    return all_of(*map(equal, first, second))


def all_positive(sizes: Iterable[Poly]) -> Term:
    return all_of(*(at_least(size, 1) for size in sizes))


def negate(condition: Term) -> Term:
    if condition is TRUE or condition is FALSE:
        return truth(condition is FALSE)
    if condition.op == ">=0":
        return nonnegative(-condition.poly(0) - 1)
    return condition.term(0) if condition.op == "not" else make("not", condition)


def _connect(op: str, conditions: Iterable[Term], neutral: Term, absorbing: Term) -> Term:
    parts: set[Term] = set()
    for condition in conditions:
        if condition is absorbing:
            return absorbing
        if condition.op == op:
            parts.update(condition.parts)
        elif condition is not neutral:
            parts.add(condition)
    if len(parts) < 2:
        return parts.pop() if parts else neutral
    for part in parts:
        if part.op == "not" and (part.term(0) in parts or (part.term(0).op == op and parts >= set(part.term(0).args))):
            return absorbing
    return make(op, *sorted(parts, key=by_age))


def all_of(*conditions: Term) -> Term:
    return _connect("and", conditions, TRUE, FALSE)


def any_of(*conditions: Term) -> Term:
    return _connect("or", conditions, FALSE, TRUE)


def implies(premise: Term, conclusion: Term) -> Term:
    return any_of(negate(premise), conclusion)


def either(condition: Term, then: Term, otherwise: Term) -> Term:
    """If-then-else on conditions."""
    if then is otherwise:
        return then
    if then is TRUE or otherwise is TRUE:
        return any_of(condition, otherwise) if then is TRUE else implies(condition, then)
    return any_of(all_of(condition, then), all_of(negate(condition), otherwise))


def ite(condition: Term, then: Poly | int, otherwise: Poly | int) -> Poly:
    then, otherwise = Poly.of(then), Poly.of(otherwise)
    if condition is TRUE or then == otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if condition.op == "not" or (condition.op == ">=0" and condition.poly(0).lead[1] < 0):
        condition, then, otherwise = negate(condition), otherwise, then
    return Poly.of(
        make("ite", condition, then, otherwise, bounds=intervals.hull(then.interval(), otherwise.interval()))
    )


@lru_cache(maxsize=1024)
def extremum(choice: Term) -> int:
    """1 if an `ite` is the maximum of its arms, -1 if it is their minimum, and otherwise 0."""
    for sign in (1, -1) if choice.term(0).op == ">=0" else ():
        lead = (choice.poly(1) - choice.poly(2)) * sign
        if choice.term(0) in (nonnegative(lead), at_least(lead, 1)):
            return sign
    return 0


def conjuncts(condition: Term) -> list[Term]:
    if condition.op == "and":
        return [leaf for part in condition.parts for leaf in conjuncts(part)]
    if condition.op == "not" and condition.term(0).op == "or":
        return [leaf for part in condition.term(0).parts for leaf in conjuncts(negate(part))]
    return [] if condition is TRUE else [condition]
