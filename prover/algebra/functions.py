"""Functions that the algebra knows next to nothing about."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from prover.algebra.intervals import Interval
from prover.algebra.terms import Poly, Term, make

COMMUTATIVE = frozenset({"addf", "mulf", "product"})


class HasShortcuts(ABC):
    """The data of a function that can be simplified for some arguments, whenever these turn up."""

    @abstractmethod
    def shortcut(self, op: str, args: Sequence[Poly]) -> Poly | None: ...

    def definition(self, atom: Term) -> Poly | None:
        """The atom in plainer terms, for the solver. None leaves it an unknown function."""
        return None


def apply(op: str, args: Sequence[Poly], data: object, bounds: Interval | None) -> Poly:
    if isinstance(data, HasShortcuts) and (simpler := data.shortcut(op, args)) is not None:
        return simpler
    return Poly.of(
        make(op, *(sorted(args, key=Poly.sort_key) if op in COMMUTATIVE else args), data=data, bounds=bounds)
    )


def definition(atom: Term) -> Poly | None:
    return atom.data.definition(atom) if isinstance(atom.data, HasShortcuts) else None
