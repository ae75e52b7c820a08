"""`materialize_in_destination` on tensors. With a memref, the result is what that then holds."""

from prover.dialects.bufferization import Materialize
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, show_shape


@execute.register
def materialize(op: Materialize, scope: Scope) -> list[Concrete]:
    source, dest = scope.tensor(op.source), scope.tensor(op.dest)
    require(
        op,
        source.shape == dest.shape,
        f"the source is {show_shape(source.shape)}, the destination {show_shape(dest.shape)}",
    )
    return [source]
