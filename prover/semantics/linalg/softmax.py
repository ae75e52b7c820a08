"""`linalg.softmax` is its decomposition."""

from prover.dialects.linalg.softmax import Softmax
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic


@meaning.register
def softmax(op: Softmax, frame: Frame) -> list[Symbolic]:
    return frame.run(op.as_lowerable_ops())
