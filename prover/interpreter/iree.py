"""IREE's ops that hand a tensor on unchanged."""

from prover.dialects.iree import TieShape
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, show_shape


@execute.register
def tie_shape(op: TieShape, scope: Scope) -> list[Concrete]:
    source, stated = scope.tensor(op.source), tuple(scope.numbers(op, op.sizes, "a size"))
    require(op, source.shape == stated, f"the tensor has shape {show_shape(source.shape)}, not {show_shape(stated)}")
    return [source]
