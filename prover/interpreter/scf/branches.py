"""Ops that run one of their regions."""

from prover.dialects.scf.branches import If
from prover.interpreter.machine import Scope, determined, execute
from prover.interpreter.values import Concrete


@execute.register
def if_(op: If, scope: Scope) -> list[Concrete]:
    return scope.run(op.then if determined(op, scope.scalar(op.condition), "the condition") else op.otherwise)
