"""Constants and poison."""

from dataclasses import dataclass

from prover.ir.ops import Op
from prover.ir.types import TensorType


@dataclass(frozen=True, eq=False)
class Constant(Op):
    elements: tuple[int, ...]  # Row-major; a single one for a splat.

    @property
    def is_total(self) -> bool:
        return not isinstance(self.results[0].type, TensorType)


@dataclass(frozen=True, eq=False)
class Poison(Op):
    @property
    def is_total(self) -> bool:
        return not isinstance(self.results[0].type, TensorType)
