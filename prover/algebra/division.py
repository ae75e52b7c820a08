"""Floor division, and the row-major offsets built on it.

Only quotients are atoms. A remainder is the polynomial `n - d * quotient(n, d)`, so linearizing the digits of an offset
gives that offset back by plain arithmetic, with no side condition. `quotient(n, d)` is 0 where `d` is not positive.
"""

import math
from collections.abc import Iterator, Sequence

from prover.algebra import intervals
from prover.algebra.knowledge import Knowledge
from prover.algebra.terms import ONE, ZERO, Poly, Term, make

_MAX_DEPTH = 12
_MAX_MERGED_ATOMS = 100


def quotient(dividend: Poly, divisor: Poly, facts: Knowledge) -> Poly:
    dividend, divisor = facts.normal(dividend), facts.normal(divisor)
    if divisor.terms and facts.nonnegative(divisor - 1):
        return _divide(dividend, divisor, facts, _MAX_DEPTH)
    return ZERO if facts.nonnegative(-divisor) else Poly.of(_atom(dividend, divisor))


def ceiling_quotient(dividend: Poly, divisor: Poly, facts: Knowledge) -> Poly:
    """The quotient rounded up. The divisor must be positive."""
    return quotient(dividend + divisor - 1, divisor, facts)


def linearize(index: Sequence[Poly], sizes: Sequence[Poly]) -> Poly:
    offset = ZERO
    for at, size in zip(index, sizes, strict=True):
        offset = offset * size + at
    return offset


def digits(offset: Poly, inner_sizes: Sequence[Poly], facts: Knowledge) -> list[Poly]:
    """One more digit than there are sizes, which must be positive. The first digit takes what is left."""
    found = []
    for size in reversed(inner_sizes):
        outer = quotient(offset, size, facts)
        found.append(facts.normal(offset - outer * size))
        offset = outer
    return [offset, *reversed(found)]


def delinearize(offset: Poly, sizes: Sequence[Poly], facts: Knowledge) -> list[Poly]:
    """The index of an offset. Valid only where the offset is in range, which also makes every size positive."""
    if len(sizes) < 2:
        return [offset] * len(sizes)
    sizes = [facts.normal(size) for size in sizes]
    return digits(offset, sizes[1:], facts.within([ZERO] * len(sizes), sizes))


def _atom(dividend: Poly, divisor: Poly) -> Term:
    span = dividend.interval()
    if (divisor.constant or 0) > 0:
        bounds = intervals.floor_divide(span, divisor.offset)
    else:
        bounds = intervals.hull(span, (0, 0))
    return make("quotient", dividend, divisor, bounds=bounds)


def _divide(dividend: Poly, divisor: Poly, facts: Knowledge, depth: int) -> Poly:
    """`floor(dividend / divisor)`, for a divisor that is known to be positive."""
    if divisor == ONE:
        return dividend
    whole, rest = dividend.divide(divisor)
    if not rest.terms:
        return whole
    for index in facts.indices.get(divisor, ()):
        multiple, left = (dividend - index).divide(divisor)
        if not left.terms:
            return multiple
    for candidate in _candidates(dividend, divisor, whole, facts):
        remainder = dividend - candidate * divisor
        if facts.nonnegative(remainder) and facts.nonnegative(divisor - 1 - remainder):
            return candidate
    return whole + (_by_factors(rest, divisor, facts, depth - 1) if depth else Poly.of(_atom(rest, divisor)))


def _candidates(dividend: Poly, divisor: Poly, whole: Poly, facts: Knowledge) -> list[Poly]:
    """Guesses at the quotient. Polynomial division is off when the remainder counts down, as in `size - 1 - i`."""
    guesses = [whole, ZERO]
    if by := divisor.constant:
        exact = Poly({monomial: c // by for monomial, c in dividend.terms.items() if monomial and c % by == 0})
        low = facts.interval(dividend - exact * by)[0]
        guesses += [exact + low // by] if isinstance(low, int) else []
    elif not set(divisor.atoms).isdisjoint((dividend - whole * divisor).atoms):
        guesses += [whole - 1, whole + 1]
    return list(dict.fromkeys(guesses))


def _by_factors(dividend: Poly, divisor: Poly, facts: Knowledge, depth: int) -> Poly:
    """Uses `floor(n / (a * b)) = floor(floor(n / a) / b)`, for positive `a` and `b`, in whichever direction helps."""
    for factor in _factors(dividend, divisor):
        high, low = dividend.divide(factor)
        if high.terms and facts.nonnegative(factor - 1):
            carry = _divide(low, factor, facts, depth)
            if set(carry.atoms) <= set(dividend.atoms):
                return _divide(high + carry, divisor.divide(factor)[0], facts, depth)
    for atom in reversed(dividend.atoms):
        if atom.op == "quotient":
            scale, rest = dividend.split(atom)
            inner_dividend, inner_divisor = atom.poly(0), atom.poly(1)
            if scale == ONE and facts.nonnegative(inner_divisor - 1):
                merged = inner_dividend + rest * inner_divisor
                # Without a limit, a long chain of slices and reshapes would merge into one huge quotient.
                if sum(map(len, merged.terms)) <= _MAX_MERGED_ATOMS:
                    return _divide(merged, inner_divisor * divisor, facts, depth // 2)
    return Poly.of(_atom(dividend, divisor))


def _factors(dividend: Poly, divisor: Poly) -> Iterator[Poly]:
    """Proper factors of the divisor that may also divide part of the dividend."""
    for atom in divisor.atoms:
        if not divisor.split(atom)[1].terms and divisor.atom is None:
            yield Poly.of(atom)
    content = math.gcd(*divisor.terms.values())
    common = {math.gcd(content, c) for monomial, c in dividend.terms.items() if monomial}
    yield from (Poly.of(factor) for factor in sorted(common - {1, divisor.constant or 1}, reverse=True))
