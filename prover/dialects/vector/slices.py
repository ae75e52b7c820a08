"""Ops that read or write a part of a vector."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Split, describes
from prover.ir.ops import Mixed, Op, Value

_INTEGERS = codecs.list_of(codecs.INTEGER)
_STRIDED = "a strided slice of a vector is modelled only with strides of 1"


@describes("vector.extract")
class Extract(Op):
    source: Value
    position: Annotated[Mixed, Split("static_position")]


@describes("vector.insert")
class Insert(Op):
    source: Value
    dest: Value
    position: Annotated[Mixed, Split("static_position")]


@describes("vector.extract_strided_slice")
class ExtractStridedSlice(Op):
    source: Value
    offsets: Annotated[tuple[int, ...], Attribute("offsets", _INTEGERS)]
    sizes: Annotated[tuple[int, ...], Attribute("sizes", _INTEGERS)]
    strides: Annotated[tuple[int, ...], Attribute("strides", _INTEGERS)]

    def why_unmodelled(self) -> str | None:
        return _STRIDED if set(self.strides) - {1} else None


@describes("vector.insert_strided_slice")
class InsertStridedSlice(Op):
    source: Value
    dest: Value
    offsets: Annotated[tuple[int, ...], Attribute("offsets", _INTEGERS)]
    strides: Annotated[tuple[int, ...], Attribute("strides", _INTEGERS)]

    def why_unmodelled(self) -> str | None:
        return _STRIDED if set(self.strides) - {1} else None
