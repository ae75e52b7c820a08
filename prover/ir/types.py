"""Scalar and ranked tensor types."""

from dataclasses import dataclass
from typing import Literal

from prover.ir.floats import IEEE_FORMATS, FloatFormat


def to_signed(value: int, width: int) -> int:
    """The low `width` bits of `value`, read in two's complement."""
    half = 1 << (width - 1)
    return (value + half) % (2 * half) - half


@dataclass(frozen=True)
class ScalarType:
    """An element type.

    Any can be moved. An `opaque` one has known bits but no known arithmetic. Of a `foreign` one nothing is known, and
    its width is made up.
    """

    name: str
    kind: Literal["index", "integer", "float", "opaque", "foreign"]
    width: int

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1))

    @property
    def highest(self) -> int:
        return (1 << (self.width - 1)) - 1

    @property
    def format(self) -> FloatFormat:
        return IEEE_FORMATS[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int | None, ...]
    element: ScalarType

    def __str__(self) -> str:
        return "tensor<" + "".join("?x" if size is None else f"{size}x" for size in self.shape) + f"{self.element}>"


Type = ScalarType | TensorType

INDEX = ScalarType("index", "index", 64)


def element_type(type_: Type) -> ScalarType:
    return type_.element if isinstance(type_, TensorType) else type_


def static_shape(type_: Type) -> tuple[int | None, ...]:
    return type_.shape if isinstance(type_, TensorType) else ()
