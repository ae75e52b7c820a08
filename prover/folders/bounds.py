"""How large the programs of an audit may be."""

from collections.abc import Collection
from typing import NamedTuple


class Bounds(NamedTuple):
    # Of each tensor, and the number of loops of each op.
    rank: int
    # Of each op whose pattern has `...`.
    inputs: int
    # Each `linalg.generic` has tensor operands, projected permutations, and no further result than its pattern names.
    simple: bool = False

    def covers(self, other: "Bounds") -> bool:
        return other.rank <= self.rank and other.inputs <= self.inputs and other.simple >= self.simple

    def in_words(self, counts_inputs: bool) -> str:
        inputs = f" with {self.inputs} input{'s' * (self.inputs != 1)}"
        return f"rank {self.rank}" + inputs * counts_inputs + " on simple generics" * self.simple


def largest(all_bounds: Collection[Bounds]) -> tuple[Bounds, ...]:
    """Those that no other covers, the ones that hold for any generic first."""
    found = (own for own in all_bounds if not any(other != own and other.covers(own) for other in all_bounds))
    return tuple(sorted(found, key=lambda own: (own.simple, own)))
