"""`linalg.softmax` is its decomposition."""

from prover.dialects.linalg.softmax import Softmax
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete


@execute.register
def softmax(op: Softmax, scope: Scope) -> list[Concrete]:
    return scope.run(op.as_lowerable_ops())
