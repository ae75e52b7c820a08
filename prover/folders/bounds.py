"""How large the programs of an audit may be."""

from collections.abc import Collection
from typing import NamedTuple


class Bounds(NamedTuple):
    # Of each tensor, and the number of loops of each op.
    rank: int
    # Of each op whose pattern has `...`.
    inputs: int

    def covers(self, other: "Bounds") -> bool:
        return other.rank <= self.rank and other.inputs <= self.inputs

    def in_words(self, counts_inputs: bool) -> str:
        return f"rank {self.rank}" + f" with {self.inputs} input{'s' * (self.inputs != 1)}" * counts_inputs


def largest(all_bounds: Collection[Bounds]) -> tuple[Bounds, ...]:
    """Those that no other covers."""
    return tuple(
        sorted(own for own in all_bounds if not any(other != own and other.covers(own) for other in all_bounds))
    )
