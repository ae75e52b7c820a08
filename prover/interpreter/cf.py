"""An assertion stops the run if its condition is false."""

from prover.dialects.cf import Assert
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import Concrete


@execute.register
def assert_(op: Assert, scope: Scope) -> list[Concrete]:
    require(op, determined(op, scope.scalar(op.condition), "the condition") != 0, f"the assertion {op.message} fails")
    return []
