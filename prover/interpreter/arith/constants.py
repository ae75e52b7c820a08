"""Constants and poison."""

from collections.abc import Sequence

from prover.dialects.arith.constants import Constant, Poison
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Scalar, Tensor, ravel
from prover.ir import ops
from prover.ir.types import TensorType


def from_list(op: ops.Op, elements: Sequence[Scalar]) -> list[Concrete]:
    if not isinstance(op.results[0].type, TensorType):
        return [elements[0]]
    shape = [size or 0 for size in op.results[0].type.shape]
    return [Tensor(shape, lambda index: elements[ravel(index, shape) if len(elements) > 1 else 0])]


@execute.register
def constant(op: Constant, scope: Scope) -> list[Concrete]:
    return from_list(op, op.elements)


@execute.register
def poison(op: Poison, scope: Scope) -> list[Concrete]:
    return from_list(op, [None])
