"""Shaped values, and the ops that a folder builds by a method of one."""

from collections.abc import Iterable
from typing import Any

from prover.folders.dsl.building import Building
from prover.folders.dsl.indices import DimOf, Index, IndexLike
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.rows import Row
from prover.folders.dsl.shapes import DimLike, Shape
from prover.folders.dsl.types import TENSOR, Type, as_element
from prover.ir.types import Type as IrType

Indices = Iterable[IndexLike]
GroupsLike = Iterable[Iterable[int]]


class Value(Node):
    """A tensor, a vector or a memref. The methods that are named after ops build them."""

    def __init__(self, shape: Shape, element: Type, family: IrType = TENSOR) -> None:
        super().__init__(shape, element)
        self._family = family

    def dim(self, position: int) -> Index:
        return DimOf(self, position, folds=True)

    def dims(self, positions: Iterable[int] | None = None) -> list[Index]:
        return [self.dim(position) for position in (range(self.rank) if positions is None else positions)]

    def collapse_shape(self, groups: GroupsLike) -> "Value":
        return _tensor("tensor.collapse_shape", self, groups)

    def expand_shape(self, groups: GroupsLike, sizes: Indices) -> "Value":
        return _tensor("tensor.expand_shape", self, groups, sizes)

    def cast(self, shape: Iterable[DimLike]) -> "Value":
        return _tensor("tensor.cast", self, shape=shape)

    def extract_slice(self, offsets: Indices, sizes: Indices, strides: Indices, dropped: Iterable[int] = ()) -> "Value":
        return _tensor("tensor.extract_slice", self, offsets, sizes, strides, dropped=Row(dropped))

    def insert_slice(self, dest: "Value", offsets: Indices, sizes: Indices, strides: Indices) -> "Value":
        return _tensor("tensor.insert_slice", self, offsets, sizes, strides, as_value(dest))


def build(name: str, /, *positional: Any, **named: Any) -> Any:
    return Building(name, positional, named, Value).result()


def _tensor(name: str, *positional: Any, **named: Any) -> Value:
    return as_value(build(name, *positional, **named))


Operation._build = staticmethod(build)


def as_value(value: object) -> Value:
    if not isinstance(value, Value):
        raise TypeError(f"expected a tensor Value, not a {type(value).__name__}")
    return value


def empty(sizes: Indices, element: Type | str) -> Value:
    """Builds a `tensor.empty`. `element` is some value's `.element`."""
    return _tensor("tensor.empty", sizes, element=as_element(element))
