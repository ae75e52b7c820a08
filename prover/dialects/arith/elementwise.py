"""The ops of `arith`, `math` and `index`, on scalars and on each element of a tensor."""

from dataclasses import dataclass

from prover.dialects.arith import kinds as arith_kinds
from prover.ir.floats import Rounding
from prover.ir.ops import Op, Operands
from prover.ir.types import TensorType


@dataclass(frozen=True, eq=False)
class Elementwise(Op):
    """An op of `arith`, `math` or `index`, on scalars or on each element of tensors."""

    kind: str
    operands: Operands
    flags: frozenset[str] = frozenset()
    predicate: str = ""
    rounding: Rounding = "to_nearest_even"

    @property
    def is_total(self) -> bool:
        return not isinstance(self.results[0].type, TensorType) and self.kind not in arith_kinds.PARTIAL
