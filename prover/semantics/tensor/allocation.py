"""`bufferization.alloc_tensor`."""

from prover.dialects.tensor.allocation import AllocTensor
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Symbolic, Tensor


@meaning.register
def alloc_tensor(op: AllocTensor, frame: Frame) -> list[Symbolic]:
    return [frame[op.copy] if op.copy else Tensor(frame.sizes(op.sizes), POISON.at)]
