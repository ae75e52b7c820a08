"""Tells `index` arithmetic that cannot overflow, such as that on sizes, from arithmetic that may."""

import itertools
import math
from dataclasses import dataclass, field

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Monomial, Poly, Term, monomial_quotient, product
from prover.ir.assumptions import SIZE_BOUND
from prover.ir.types import INDEX

# The shapes, with a dynamic size in them, of tensors that the run holds.
Shapes = tuple[tuple[Poly, ...], ...]

_MAX_SIZES_IN_ANY_GROUPING = 4


@dataclass(frozen=True)
class Risk:
    """A value that may not fit in an `index`, and what is known where it is computed."""

    exact: Poly
    facts: Facts
    shapes: Shapes
    # An affine op gives poison where the others wrap.
    is_affine: bool


@dataclass
class Overflows:
    """How one run treats overflow, and where it may happen."""

    # If not, `index` values are mathematical integers, which is right only where no risk comes true.
    are_modelled: bool = False
    risks: dict[Risk, None] = field(default_factory=dict)


def fits(exact: Poly) -> Term:
    return logic.all_of(logic.at_least(exact, INDEX.lowest), logic.less(exact, INDEX.highest + 1))


def size_bounds(shapes: Shapes) -> Term:
    """The non-zero sizes of a tensor multiply to less than the bound, and so do any of them, zero or not."""
    bounds = []
    for shape in shapes:
        static = math.prod(size.constant or 1 for size in shape)
        dynamic = [size for size in shape if size.constant is None]
        counts = range(1, len(dynamic) + 1) if len(dynamic) <= _MAX_SIZES_IN_ANY_GROUPING else (1, len(dynamic))
        groups = (group for count in counts for group in itertools.combinations(dynamic, count))
        bounds += [logic.less(product(group) * static, SIZE_BOUND) for group in groups]
    return logic.all_of(*bounds)


def evidently_fits(exact: Poly, facts: Facts, shapes: Shapes) -> bool:
    """Whether it is plain without the solver that the value fits. This may miss a case, but is never wrong."""
    low, high = facts.interval(exact)
    if INDEX.lowest <= low and high <= INDEX.highest:
        return True
    shapes = tuple(tuple(map(facts.normal, shape)) for shape in shapes)
    return _Magnitudes(facts, shapes).of(exact) is not None


class _Magnitudes:
    """Upper bounds on absolute values. None is past the range of `index`, or unknown."""

    def __init__(self, facts: Facts, shapes: Shapes) -> None:
        self._facts, self._shapes = facts, shapes
        self._atoms: dict[Term, int | None] = {}

    def of(self, poly: Poly) -> int | None:
        total = 0
        for monomial, coefficient in poly.terms.items():
            most = self._of_monomial(monomial)
            if most is None or (total := total + abs(coefficient) * most) > INDEX.highest:
                return SIZE_BOUND if self._is_within_a_tensor(poly) else None
        return total

    def _of_monomial(self, monomial: Monomial) -> int | None:
        if len(monomial) > 1 and any(_is_product_of_sizes(monomial, shape) for shape in self._shapes):
            return SIZE_BOUND
        total = 1
        for atom in monomial:
            if atom not in self._atoms:
                self._atoms[atom] = self._of_atom(atom)
            if (most := self._atoms[atom]) is None:
                return None
            total *= most
        return total

    def _of_atom(self, atom: Term) -> int | None:
        most = max(map(abs, self._facts.interval(Poly.of(atom))))
        if most <= SIZE_BOUND:
            return int(most)
        if atom.op == "quotient" and (dividend := self.of(atom.poly(0))) is not None:
            most = min(most, -(-dividend // max(atom.poly(1).constant or 1, 1)))
        elif atom.op == "ite" and None not in (arms := [self.of(arm) for arm in atom.polys]):
            most = min(most, max(arm or 0 for arm in arms))
        if most > SIZE_BOUND and self._is_within_a_tensor(Poly.of(atom)):
            return SIZE_BOUND
        return int(most) if most <= INDEX.highest else None

    def _is_within_a_tensor(self, poly: Poly) -> bool:
        limits = dict.fromkeys(limit for shape in self._shapes for limit in (*shape, product(shape)))
        return self._facts.nonnegative(poly) and any(self._facts.nonnegative(limit - poly) for limit in limits)


def _is_product_of_sizes(monomial: Monomial, shape: tuple[Poly, ...]) -> bool:
    """Only whole sizes count: a factor of a size of 0 can be anything."""
    for size in shape:
        if len(size.terms) == 1 and (rest := monomial_quotient(monomial, size.lead[0])) is not None:
            monomial = rest
    return not monomial
