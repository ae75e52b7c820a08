"""`bufferization.alloc_tensor`. As a value it is a `tensor.empty`, or the tensor that it copies."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from prover.dialects.tensor.builders import Empty
from prover.ir.description import ResultSizes, describes
from prover.ir.graph import Builder
from prover.ir.ops import Block, Mixed, Opaque, Value
from prover.ir.sizes import Mirror, Rule, Sized, each_dim
from prover.ir.types import TensorType


class _SizesUnlessCopied(ResultSizes):
    def literals(self, form: Opaque) -> Sequence[int | None]:
        return () if any(isinstance(operand.type, TensorType) for operand in form.operands) else super().literals(form)


@describes("bufferization.alloc_tensor", ignored=("memory_space",))
class AllocTensor(Sized):
    sizes: Annotated[Mixed, _SizesUnlessCopied()]
    copy: Value | None
    # Only for sparse tensors.
    size_hint: Value | None

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.results[0], self.copy or "sizes")

    def as_lowerable_ops(self) -> Block:
        out = Builder(self.location)
        return out.block((), [self.copy or out.value(Empty, self.results[0].type, self.sizes)])
