"""Many elements of one type, held as arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy
from numpy.typing import NDArray

from prover.interpreter.values import (
    AnyNaN,
    Concrete,
    InconclusiveError,
    Index,
    Scalar,
    SignedNaN,
    Tensor,
    every_index,
)
from prover.ir.types import ScalarType

Array = NDArray[Any]

_NATIVE_FLOATS = {"f16": numpy.float16, "f32": numpy.float32, "f64": numpy.float64}


@cache
def storage(type_: ScalarType) -> numpy.dtype[Any]:
    return numpy.dtype(next((f"int{bits}" for bits in (8, 16, 32, 64) if type_.width <= bits), object))


def has_floats(type_: ScalarType) -> bool:
    """Whether numpy can compute in this type."""
    return type_.name in _NATIVE_FLOATS or type_.name == "bf16"


@cache
def nan_tags(type_: ScalarType) -> tuple[int, int]:
    """Two unlikely NaNs stand for `AnyNaN` and `SignedNaN`, so that moving bits moves that knowledge too."""
    tag = type_.format.quiet_nan | 0x5555555555555555 % (1 << type_.format.fraction_bits - 1)
    return tag, tag ^ 2


def _encoded(element: int, type_: ScalarType) -> int:
    if not type_.format.is_nan(element):
        return element
    tags = nan_tags(type_)
    if isinstance(element, AnyNaN) and all(map(type_.format.is_nan, tags)):
        return type_.format.with_sign(tags[isinstance(element, SignedNaN)], element < 0)
    if isinstance(element, AnyNaN) or type_.format.magnitude(element) in tags:
        raise InconclusiveError(f"arrays of {type_} cannot hold this NaN")
    return element


def decoded(bits: int, type_: ScalarType) -> int:
    if type_.kind != "float" or not type_.format.is_nan(bits) or type_.format.magnitude(bits) not in nan_tags(type_):
        return bits
    kind = AnyNaN if type_.format.magnitude(bits) == nan_tags(type_)[0] else SignedNaN
    return kind(type_.format.with_sign(type_.format.quiet_nan, bits < 0))


@dataclass(slots=True)
class Lanes:
    """Never changed in place, for arrays are shared."""

    type: ScalarType
    # In two's complement, with the sign extended. They mean nothing where the element is poison.
    bits: Array
    # Of the same shape, or None if no element is poison.
    poison: Array | None = None
    # Every NaN here came out of arithmetic, and does not bear its tag yet. Most go straight into more arithmetic.
    is_untagged: bool = False

    @staticmethod
    def of(type_: ScalarType, elements: Sequence[Scalar], shape: Sequence[int] = ()) -> "Lanes":
        bits = numpy.array([element or 0 for element in elements], storage(type_))
        if type_.kind == "float":
            is_odd = numpy.isnan(Lanes(type_, bits).floats) if has_floats(type_) else numpy.ones(len(bits))
            for at in numpy.flatnonzero(is_odd).tolist():
                bits[at] = _encoded(elements[at] or 0, type_)
        poison = numpy.array([element is None for element in elements]).reshape(shape) if None in elements else None
        return Lanes(type_, bits.reshape(shape), poison)

    @staticmethod
    def of_floats(type_: ScalarType, floats: Array) -> "Lanes":
        """Rounds to nearest even. For `bf16` that is right only from `f32`."""
        if type_.name != "bf16":
            return Lanes(type_, numpy.asarray(floats, _NATIVE_FLOATS[type_.name]).view(storage(type_)), None, True)
        wide = numpy.where(numpy.isnan(floats), numpy.float32("nan"), floats).view(numpy.int32)
        return Lanes(type_, numpy.asarray((wide + 0x7FFF + (wide >> 16 & 1)) >> 16, numpy.int16), None, True)

    @property
    def floats(self) -> Array:
        if self.type.name == "bf16":
            return numpy.asarray(self.bits.astype(numpy.int32) << 16).view(numpy.float32)
        return self.bits.view(_NATIVE_FLOATS[self.type.name])

    @property
    def is_poison(self) -> Array:
        return numpy.broadcast_to(False, self.bits.shape) if self.poison is None else self.poison

    def tagged(self) -> "Lanes":
        if not self.is_untagged:
            return self
        is_nan = numpy.isnan(self.floats)
        bits = numpy.where(is_nan, nan_tags(self.type)[0], self.bits) if is_nan.any() else self.bits
        return Lanes(self.type, bits, self.poison)

    def moved(self, move: Callable[[Array], Array]) -> "Lanes":
        poison = None if self.poison is None else numpy.asarray(move(self.poison))
        return Lanes(self.type, numpy.asarray(move(self.bits), self.bits.dtype), poison, self.is_untagged)

    def spread(self, shape: Sequence[int]) -> "Lanes":
        return self if self.bits.shape == shape else self.moved(lambda array: numpy.broadcast_to(array, shape))

    def scalars(self) -> list[Scalar]:
        """The elements in row-major order."""
        pairs = zip(self.tagged().bits.ravel().tolist(), self.is_poison.ravel().tolist(), strict=True)
        return [None if is_poison else decoded(bits, self.type) for bits, is_poison in pairs]


def combined(move: Callable[..., Array], *parts: Lanes) -> Lanes:
    """`move` only picks elements from its operands."""
    poison = None if all(part.poison is None for part in parts) else move(*(part.is_poison for part in parts))
    return Lanes(parts[0].type, move(*(part.tagged().bits for part in parts)), poison)


def with_poison(lanes: Lanes, *masks: Array | None) -> Lanes:
    poison = lanes.poison
    for mask in masks:
        if mask is not None and mask.any():
            poison = mask if poison is None else poison | mask
    if poison is lanes.poison or poison is None:
        return lanes
    bits, poison = numpy.broadcast_arrays(lanes.bits, poison)
    return Lanes(lanes.type, bits, poison, lanes.is_untagged)


class Dense(Tensor):
    """A tensor whose elements are all there."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes = lanes.tagged()

        def element(index: Index) -> Scalar:
            return None if lanes.is_poison[index] else decoded(int(lanes.bits[index]), lanes.type)

        super().__init__(lanes.bits.shape, element)


def lanes_of(content: Concrete, type_: ScalarType, spend: Callable[[int], None]) -> Lanes:
    if isinstance(content, Dense):
        return content.lanes
    if not isinstance(content, Tensor):
        assert content is None or isinstance(content, int)
        return Lanes.of(type_, [content])
    spend(math.prod(content.shape))
    return Lanes.of(type_, [content[index] for index in every_index(content.shape)], content.shape)
