"""`bufferization.alloc_tensor`."""

from prover.dialects.tensor.allocation import AllocTensor
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Tensor


@execute.register
def alloc_tensor(op: AllocTensor, scope: Scope) -> list[Concrete]:
    return [scope[op.copy] if op.copy else Tensor(scope.sizes(op, op.sizes), lambda index: None)]
