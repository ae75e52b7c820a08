"""Ops that rearrange whole vectors, and those that make a vector out of scalars."""

from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, describes
from prover.ir.ops import Op, Operands, Value
from prover.ir.types import Type, element_type, static_shape


def vector_shape(type_: Type) -> tuple[int, ...]:
    return tuple(size for size in static_shape(type_) if size is not None)


@describes("vector.shape_cast")
class ShapeCast(Op):
    source: Value


@describes("vector.broadcast")
class Broadcast(Op):
    source: Value


@describes("vector.transpose")
class Transpose(Op):
    source: Value
    permutation: Annotated[tuple[int, ...], Attribute("permutation", codecs.INTEGERS)]


@describes("vector.shuffle")
class Shuffle(Op):
    first: Value
    second: Value
    # Rows of both operands, counted through. -1 is poison.
    picks: Annotated[tuple[int, ...], Attribute("mask", codecs.INTEGERS)]


@describes("vector.interleave")
class Interleave(Op):
    even: Value
    odd: Value


@describes("vector.deinterleave")
class Deinterleave(Op):
    source: Value


@describes("vector.bitcast")
class BitCast(Op):
    source: Value

    def why_unmodelled(self) -> str | None:
        types = (element_type(value.type) for value in (self.source, *self.results))
        return next((f"{self.name} on {type_} is not modelled" for type_ in types if type_.kind == "foreign"), None)


@describes("vector.from_elements")
class FromElements(Op):
    elements: Operands


@describes("vector.to_elements")
class ToElements(Op):
    source: Value


@describes("vector.step")
class Step(Op):
    pass
