"""`materialize_in_destination` on tensors. With a memref, the result is what that then holds."""

from prover.algebra import logic
from prover.dialects.bufferization import Materialize
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic


@meaning.register
def materialize(op: Materialize, frame: Frame) -> list[Symbolic]:
    source, dest = frame[op.source], frame[op.dest]
    frame.require(logic.all_equal(source.shape, dest.shape), "the two have the same sizes")
    return [source]
