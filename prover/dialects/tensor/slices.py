"""Ops that read or write a part of a tensor."""

from dataclasses import dataclass
from typing import Annotated

from prover.ir.description import Split, describes
from prover.ir.ops import Mixed, Op, Operands, UnsupportedError, Value


@describes("tensor.extract")
class Extract(Op):
    source: Value
    indices: Operands


@describes("tensor.insert")
class Insert(Op):
    element: Value
    dest: Value
    indices: Operands


@dataclass(frozen=True, eq=False)
class Slice(Op):
    source: Value
    offsets: Annotated[Mixed, Split("static_offsets")]
    sizes: Annotated[Mixed, Split("static_sizes")]
    strides: Annotated[Mixed, Split("static_strides")]

    def kept_dims(self, shape: tuple[int | None, ...]) -> list[int]:
        """The dims that a rank-reduced `shape` keeps. Where several unit dims could go, the elements are the same."""
        kept: list[int] = []
        for dim, size in enumerate(self.sizes):
            if len(kept) < len(shape) and shape[len(kept)] == (size if isinstance(size, int) else None):
                kept.append(dim)
            elif size != 1:
                break
        else:
            if len(kept) == len(shape):
                return kept
        raise UnsupportedError(f"a {self.name} whose type does not follow its sizes", self.location)


@describes("tensor.extract_slice")
class ExtractSlice(Slice):
    pass


@describes("tensor.insert_slice", operand_order=("source", "dest", "offsets", "sizes", "strides"))
class InsertSlice(Slice):
    dest: Value
