"""`linalg.generic`, and every named op that has indexing maps and a body."""

from dataclasses import dataclass

from prover.ir import affine
from prover.ir.ops import Block, Op, Operands


@dataclass(frozen=True, eq=False)
class Structured(Op):
    """`linalg.generic`, and every named op that MLIR describes by indexing maps and a body."""

    inputs: Operands
    outputs: Operands
    maps: tuple[affine.Map, ...]
    loop_count: int
    body: Block
    # The loops that `iterator_types` marks as reductions. By default, those that index no output.
    marked_reductions: frozenset[int] | None = None

    @property
    def reductions(self) -> frozenset[int]:
        if self.marked_reductions is not None:
            return self.marked_reductions
        written = affine.positions(*(expr for map_ in self.maps[len(self.inputs) :] for expr in map_))
        return frozenset(range(self.loop_count)) - written


@dataclass(frozen=True, eq=False)
class LoopIndex(Op):
    loop: int

    @property
    def is_total(self) -> bool:
        return True
