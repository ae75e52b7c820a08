"""A weight's elements are decoded when they are asked for."""

from prover.dialects.weights import Weight
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Tensor, ravel
from prover.ir.types import static_shape


@execute.register
def weight(op: Weight, scope: Scope) -> list[Concrete]:
    shape = [size or 0 for size in static_shape(op.results[0].type)]
    return [Tensor(shape, lambda index: op.blob[ravel(index, shape)])]
