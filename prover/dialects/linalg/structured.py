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


@dataclass(frozen=True, eq=False)
class LoopIndex(Op):
    loop: int

    @property
    def is_total(self) -> bool:
        return True
