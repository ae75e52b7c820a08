"""`affine.if` is the `scf.if` that it is lowered to."""

from prover.dialects.affine_if import AffineIf
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic


@meaning.register
def if_(op: AffineIf, frame: Frame) -> list[Symbolic]:
    return frame.run(op.as_lowerable_ops())
