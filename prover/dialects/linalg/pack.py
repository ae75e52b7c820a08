"""`linalg.pack` and `linalg.unpack`."""

from dataclasses import dataclass

from prover.ir.ops import Mixed, Op, Value


@dataclass(frozen=True, eq=False)
class Tiling(Op):
    source: Value
    dest: Value
    tiled_dims: tuple[int, ...]
    tiles: Mixed
    outer_order: tuple[int, ...]  # Outer dim i of the packed tensor stands for dim outer_order[i] of the plain one.


@dataclass(frozen=True, eq=False)
class Pack(Tiling):
    padding: Value | None


@dataclass(frozen=True, eq=False)
class Unpack(Tiling):
    pass
