"""IREE's ops that hand a tensor on unchanged, and state its dynamic sizes."""

from collections.abc import Iterator
from typing import Annotated

from prover.ir.description import ResultSizes, describes
from prover.ir.ops import Block, Mixed, Value
from prover.ir.sizes import Mirror, Rule, Sized, each_dim


@describes("flow.tensor.tie_shape", "iree_tensor_ext.compute_barrier.start", "iree_tensor_ext.compute_barrier.end")
class TieShape(Sized):
    source: Value
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.source, self.results[0], "sizes")

    def as_lowerable_ops(self) -> Block:
        return Block((), (), (self.source,))
