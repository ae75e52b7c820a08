"""Ops that surround a tensor with more elements."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, ClassVar

from prover.ir import codecs
from prover.ir.description import Attribute, Region, Split, describes
from prover.ir.ops import Block, Mixed, Op, Operands, Value
from prover.ir.sizes import (
    Along,
    Axis,
    CannotEditError,
    Drawer,
    Narrowing,
    Rule,
    Same,
    Sized,
    Sum,
    each_dim,
    rank,
    renumbered,
    with_twins,
)
from prover.ir.types import INDEX, element_type, why_not_moved


@describes("tensor.pad")
class Pad(Sized):
    source: Value
    low: Annotated[Mixed, Split("static_low")]
    high: Annotated[Mixed, Split("static_high")]
    body: Annotated[Block, Region("tensor.yield")]
    nofold: Annotated[bool, Attribute("nofold", codecs.UNIT, False)] = False

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Sum, self.results[0], self.source, "low", "high")
        yield from each_dim(Along, self.results[0], "body")

    def why_unmodelled(self) -> str | None:
        return why_not_moved(self.name, self.source.type, self.results[0].type)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        low, high = drawer.entries(rank(source)), drawer.entries(rank(source))
        body = drawer.body([INDEX] * rank(source), element_type(source.type))
        return drawer.op(cls, [source.type], source, low, high, body, drawer.pick((False, True), (0, 4)))


@describes("tensor.concat")
class Concat(Sized):
    dim: Annotated[int, Attribute("dim", codecs.INTEGER)]
    sources: Operands

    never_drawn: ClassVar = "a tensor.concat has at most 3 operands"

    def size_rules(self) -> Iterator[Rule]:
        for dim in range(rank(self.results[0])):
            yield (Sum if dim == self.dim else Same)(*(Axis(value, dim) for value in (*self.results, *self.sources)))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        first = drawer.tensor("sources")
        dim, more = drawer.pick(range(rank(first))), drawer.pick((1, 0, 2), (0, 1, 2))
        others = (drawer.tensor("sources", element_type(first.type), rank(first)) for _ in range(more))
        return drawer.op(cls, [first.type], dim, (first, *others))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        if self.dim in (lost := edit.lost(self.results[0])):
            raise CannotEditError
        return {"dim": renumbered([self.dim], lost)[0]}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        return {"dim": with_twins([self.dim], twinned(self.results[0]))[-1]}
