"""IREE's ops that hand a tensor on unchanged."""

from prover.algebra import logic
from prover.dialects.iree import TieShape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic


@meaning.register
def tie_shape(op: TieShape, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    for dim, (size, stated) in enumerate(zip(source.shape, frame.indices(op.sizes, "a size"), strict=True)):
        frame.require(logic.equal(size, stated), f"dim {dim} has the size that the op states")
    return [source]
