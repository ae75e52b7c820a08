"""The index ops of the affine dialect."""

from dataclasses import dataclass

from prover.ir import affine
from prover.ir.ops import Mixed, Op, Operands, Value


@dataclass(frozen=True, eq=False)
class AffineApply(Op):
    """`affine.apply`, `min` or `max`."""

    map: affine.Map
    operands: Operands
    dim_count: int

    @property
    def is_total(self) -> bool:
        return all(isinstance(by, int) and by > 0 for by in affine.divisors(*self.map))


@dataclass(frozen=True, eq=False)
class Linearize(Op):
    indices: Operands
    basis: Mixed
    disjoint: bool


@dataclass(frozen=True, eq=False)
class Delinearize(Op):
    index: Value
    basis: Mixed
