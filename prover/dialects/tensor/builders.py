"""Ops that make a tensor out of scalars, or out of nothing."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import Annotated, ClassVar

from prover.ir.description import Region, ResultSizes, describes
from prover.ir.ops import Block, Mixed, Op, Operands, Value
from prover.ir.sizes import Along, Drawer, Mirror, Rule, Sized, Static, axes, each_dim
from prover.ir.types import INDEX, TensorType, static_count


def _open_type(drawer: Drawer) -> TensorType:
    return TensorType((None,) * drawer.pick(range(drawer.max_rank + 1)), drawer.element())


@describes("tensor.empty")
class Empty(Sized):
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.results[0], "sizes")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        type_ = _open_type(drawer)
        return drawer.op(cls, [type_], drawer.entries(len(type_.shape)))


@describes("tensor.splat")
class Splat(Sized):
    element: Value
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.results[0], "sizes")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        type_ = _open_type(drawer)
        return drawer.op(cls, [type_], drawer.scalar("element", type_.element), drawer.entries(len(type_.shape)))


@describes("tensor.from_elements")
class FromElements(Sized):
    elements: Operands

    never_drawn: ClassVar = "each size of a tensor.from_elements is 1, 2 or 3"

    def size_rules(self) -> Iterator[Rule]:
        yield Static(*axes(self.results[0]))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        shape = tuple(drawer.pick((1, 2, 3), (0, 0, 2)) for _ in range(drawer.pick(range(drawer.max_rank + 1))))
        type_ = TensorType(shape, drawer.element())
        return drawer.op(cls, [type_], tuple(drawer.scalar("elements", type_.element) for _ in range(math.prod(shape))))

    def resized(self) -> Op:
        count = static_count(self.results[0].type)
        return replace(self, elements=tuple(islice(cycle(self.elements), count)))


@describes("tensor.generate")
class Generate(Sized):
    sizes: Annotated[Mixed, ResultSizes()]
    body: Annotated[Block, Region("tensor.yield")]

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Mirror, self.results[0], "sizes")
        yield from each_dim(Along, self.results[0], "body")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        type_ = _open_type(drawer)
        count = len(type_.shape)
        return drawer.op(cls, [type_], drawer.entries(count), drawer.body([INDEX] * count, type_.element))
