"""Fixed-width integers: wrapping, bitwise ops and constant tables."""

import operator
from collections.abc import Callable

from prover.algebra.intervals import signed_range
from prover.algebra.knowledge import Knowledge
from prover.algebra.terms import ZERO, Poly, make

_MAX_EXPANSION = 64
_MAX_DEGREE = 8
_MAX_MONOMIAL_DEGREE = 64

BITWISE: dict[str, Callable[[int, int], int]] = {"bvand": operator.and_, "bvor": operator.or_, "bvxor": operator.xor}


def wrap(poly: Poly, width: int, facts: Knowledge | None = None) -> Poly:
    """The signed `width`-bit number that is congruent to `poly`. Inner wraps are dropped, so ring laws apply."""
    low, high = signed_range(width)
    inner = {atom: atom.poly(0) for atom in poly.atoms if atom.op == "wrap" and atom.data >= width}
    if inner and _stays_small(poly):
        poly = poly.replace(inner)
    half = 1 << (width - 1)
    # In one bit, 1 and -1 are the same coefficient, and 1 keeps a plain `i1` as it is.
    reduced = {monomial: (c + half) % (2 * half) - half if width > 1 else c % 2 for monomial, c in poly.terms.items()}
    poly = Poly({monomial: c for monomial, c in reduced.items() if c})
    least, most = facts.interval(poly) if facts else poly.interval()
    return poly if low <= least and most <= high else Poly.of(make("wrap", poly, data=width, bounds=(low, high)))


def _stays_small(poly: Poly) -> bool:
    for monomial in poly.terms:
        expansion, degree = 1, 0
        for atom in monomial:
            terms = atom.poly(0).terms if atom.op == "wrap" else {(atom,): 1}
            expansion, degree = expansion * len(terms), degree + max(map(len, terms))
        limit = _MAX_DEGREE if expansion > 1 else _MAX_MONOMIAL_DEGREE
        if len(monomial) > 1 and (expansion > _MAX_EXPANSION or degree > limit):
            return False
    return True


def bitwise(op: str, a: Poly, b: Poly, width: int) -> Poly:
    a, b = sorted((a, b), key=Poly.sort_key)
    if a.constant is not None and b.constant is not None:
        return Poly.of(BITWISE[op](a.constant, b.constant))
    if a == b:
        return ZERO if op == "bvxor" else a
    for mask, other in ((a, b), (b, a)):
        if mask.constant == 0:
            return ZERO if op == "bvand" else other
        if mask.constant == -1:
            return {"bvand": other, "bvor": mask, "bvxor": -other - 1}[op]
    return Poly.of(make(op, a, b, data=width, bounds=signed_range(width)))


class Table:
    """Constant elements. A tuple would be hashed anew at every use."""

    def __init__(self, entries: tuple[int, ...]) -> None:
        self.entries = entries
        self.bounds = min(entries), max(entries)
        self._hash = hash(entries)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Table) and self.entries == other.entries)

    def at(self, offset: Poly) -> Poly:
        """An offset out of range gives the first entry."""
        if self.bounds[0] == self.bounds[1] or offset.constant is not None:
            return Poly.of(self.entries[offset.offset if 0 <= offset.offset < len(self.entries) else 0])
        return Poly.of(make("table", offset, data=self, bounds=self.bounds))
