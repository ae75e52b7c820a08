"""`affine.if` is the `scf.if` that it is lowered to."""

from prover.dialects.affine_if import AffineIf
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete


@execute.register
def if_(op: AffineIf, scope: Scope) -> list[Concrete]:
    return scope.run(op.as_lowerable_ops())
