"""Scalar, tensor, vector and memref types."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from prover.ir import limits, syntax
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


# None is dynamic.
Size = int | None
Shape = tuple[Size, ...]


def _entry(number: int | None) -> str:
    return "?" if number is None else str(number)


def _shaped(keyword: str, shape: Shape, element: ScalarType, *rest: object) -> str:
    dims = "".join(f"{_entry(size)}x" for size in shape)
    return f"{keyword}<{dims}{', '.join(str(part) for part in (element, *rest) if part)}>"


@dataclass(frozen=True)
class TensorType:
    shape: Shape
    element: ScalarType
    encoding: str = ""

    def __str__(self) -> str:
        return _shaped("tensor", self.shape, self.element, self.encoding)


@dataclass(frozen=True)
class VectorType(TensorType):
    """A vector of fixed sizes means what a static tensor does."""

    def __str__(self) -> str:
        return _shaped("vector", self.shape, self.element)


@dataclass(frozen=True)
class Strided:
    strides: Shape
    offset: int | None = 0

    def __str__(self) -> str:
        offset = f", offset: {_entry(self.offset)}" * (self.offset != 0)
        return f"strided<[{', '.join(map(_entry, self.strides))}]{offset}>"


@dataclass(frozen=True)
class MemRefType:
    shape: Shape
    element: ScalarType
    # None is the identity layout, and a text is an `affine_map`.
    layout: Strided | str | None = None
    space: str = ""

    def __str__(self) -> str:
        return _shaped("memref", self.shape, self.element, self.layout, self.space)


Type = ScalarType | TensorType | MemRefType

INDEX = ScalarType("index", "index", 64)
BOOL = ScalarType("i1", "integer", 1)


def element_type(type_: Type) -> ScalarType:
    return type_ if isinstance(type_, ScalarType) else type_.element


def static_shape(type_: Type) -> Shape:
    return () if isinstance(type_, ScalarType) else type_.shape


def static_count(type_: Type) -> int:
    """The number of elements, or 0 if a size is dynamic."""
    return math.prod(size or 0 for size in static_shape(type_))


def with_element(type_: Type, element: ScalarType) -> Type:
    return element if isinstance(type_, ScalarType) else replace(type_, element=element)


def with_shape(type_: Type, shape: Iterable[Size]) -> Type:
    """Strides that no longer fit the rank become dynamic."""
    if isinstance(type_, ScalarType):
        return type_
    type_ = replace(type_, shape=tuple(shape))
    if (
        isinstance(type_, MemRefType)
        and isinstance(type_.layout, Strided)
        and len(type_.layout.strides) != len(type_.shape)
    ):
        return replace(type_, layout=Strided((None,) * len(type_.shape), type_.layout.offset))
    return type_


_SHAPED = re.compile(r"(tensor|vector|memref)<((?:(?:\d+|\?)x)*)([^*[].*)>", re.DOTALL)
_SCALABLE = re.compile(r"vector<(\d+x)*\[")


def _number(text: str) -> int | None:
    return None if text == "?" else int(text)


@lru_cache(maxsize=4096)
def parse_type(text: str) -> Type:
    """Reads a type as MLIR prints it.

    An unranked or scalable type becomes a foreign scalar, which `why_unmodelled` knows by its name.
    """
    if not (found := _SHAPED.fullmatch(text)) or _SCALABLE.match(text):
        return scalar_type(text)
    shape = tuple(map(_number, found[2].split("x")[:-1]))
    name, *rest = syntax.split(found[3])
    if found[1] != "memref":
        return (TensorType if found[1] == "tensor" else VectorType)(shape, scalar_type(name), *rest)
    layout: Strided | str | None = rest.pop(0) if rest and rest[0].startswith(("strided<", "affine_map<")) else None
    if isinstance(layout, str) and layout.startswith("strided<"):
        strides, *offset = syntax.entries(layout)
        layout = Strided(tuple(map(_number, syntax.entries(strides))), _number(offset[0].split()[-1]) if offset else 0)
    return MemRefType(shape, scalar_type(name), layout, ", ".join(rest))


def scalar_type(name: str) -> ScalarType:
    if name == "index":
        return INDEX
    if found := re.fullmatch(r"[su]?i(\d+)", name):
        return ScalarType(name, "integer", int(found[1]))
    if found := re.fullmatch(r"[bt]?f(\d+)(E\w+)?", name):
        return ScalarType(name, "float" if name in IEEE_FORMATS else "opaque", 19 if name == "tf32" else int(found[1]))
    if found := re.fullmatch(r"complex<(\w+)>", name):
        return ScalarType(name, "opaque", 2 * scalar_type(found[1]).width)
    return ScalarType(name, "foreign", 64)


@lru_cache(maxsize=4096)
def why_unmodelled(type_: Type) -> str | None:
    element, rank = element_type(type_), len(static_shape(type_))
    if rank > limits.MAX_RANK:
        return f"a tensor of rank {rank} is past the limit of {limits.MAX_RANK}"
    if isinstance(type_, VectorType) and math.prod(filter(None, type_.shape)) > limits.MAX_VECTOR_LANES:
        return f"{type_} is past the limit of {limits.MAX_VECTOR_LANES} lanes"
    if isinstance(type_, ScalarType) and type_.name.startswith(("tensor<", "memref<", "vector<")):
        family = type_.name.partition("<")[0]
        return f"{'scalable' if family == 'vector' else 'unranked'} {family}s are not modelled: {type_}"
    if element.kind == "integer" and not 1 <= element.width <= limits.MAX_INTEGER_WIDTH:
        return f"{element} is not modelled; integers have 1 to {limits.MAX_INTEGER_WIDTH} bits"
    if isinstance(type_, TensorType) and type_.encoding:
        return f"the tensor encoding in {type_} is not modelled"
    if isinstance(type_, MemRefType) and element.name.startswith(("memref<", "vector<")):
        return f"the elements of {type_} are not modelled"
    return None


def why_not_moved(op_name: str, source: Type, result: Type) -> str | None:
    """For an op that only moves elements, and whose verifier does not compare their types."""
    old, new = element_type(source), element_type(result)
    return None if old == new else f"a {op_name} that turns {old} into {new} is not modelled, since it cannot convert"
