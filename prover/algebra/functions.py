"""Functions that the algebra knows next to nothing about."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from prover.algebra.intervals import Interval
from prover.algebra.terms import Poly, make

ASSOCIATIVE = frozenset({"addf.reassoc", "mulf.reassoc"})
COMMUTATIVE = ASSOCIATIVE | {"addf", "mulf", "product"}
_MAX_ARGUMENTS = 256


class HasShortcuts(ABC):
    """The data of a function that can be simplified for some arguments, whenever these turn up."""

    @abstractmethod
    def shortcut(self, op: str, args: Sequence[Poly]) -> Poly | None: ...


def apply(op: str, args: Sequence[Poly], data: object, bounds: Interval | None) -> Poly:
    if isinstance(data, HasShortcuts) and (simpler := data.shortcut(op, args)) is not None:
        return simpler
    if op in ASSOCIATIVE:
        flat: list[Poly] = []
        for arg in args:
            inner = arg.atom
            flat += inner.polys if inner and (inner.op, inner.data) == (op, data) else [arg]
        args = flat if len(flat) <= _MAX_ARGUMENTS else args
    return Poly.of(
        make(op, *(sorted(args, key=Poly.sort_key) if op in COMMUTATIVE else args), data=data, bounds=bounds)
    )
