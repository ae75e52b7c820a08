"""Ops that read or write a part of a vector."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from prover.dialects.vector.shapes import vector_shape
from prover.ir import codecs
from prover.ir.description import Attribute, Split, describes
from prover.ir.ops import Mixed, Op, Value
from prover.ir.sizes import Along, Drawer, Entry, Inside, Mirror, Rule, Sized, axes, each_dim, rank
from prover.ir.types import element_type, with_shape

_INTEGERS = codecs.list_of(codecs.INTEGER)
_STRIDED = "a strided slice of a vector is modelled only with strides of 1"


def _position_rules(whole: Value, part: Value) -> Iterator[Rule]:
    count = rank(whole) - rank(part)
    yield from (Inside(axis, Entry("position", axis.dim), 1, 1) for axis in axes(whole)[:count])
    yield from map(Mirror, axes(whole)[count:], axes(part))


def _draw_offsets(drawer: Drawer, count: int) -> tuple[int, ...]:
    return tuple(drawer.pick(range(3), range(3)) for _ in range(count))


def _offsets_that_fit(offsets: tuple[int, ...], whole: Value, sizes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(
        map(min, offsets, (extent - size for extent, size in zip(vector_shape(whole.type), sizes, strict=True)))
    )


@describes("vector.extract")
class Extract(Sized):
    source: Value
    position: Annotated[Mixed, Split("static_position")]

    def size_rules(self) -> Iterator[Rule]:
        return _position_rules(self.source, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        count = drawer.pick(range(1, rank(source) + 1))
        part = with_shape(source.type, [None] * (rank(source) - count))
        return drawer.op(cls, [part if count < rank(source) else element_type(part)], source, drawer.entries(count))


@describes("vector.insert")
class Insert(Sized):
    source: Value
    dest: Value
    position: Annotated[Mixed, Split("static_position")]

    def size_rules(self) -> Iterator[Rule]:
        yield from _position_rules(self.dest, self.source)
        yield from each_dim(Mirror, self.dest, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        element, kept = element_type(dest.type), drawer.pick(range(rank(dest)))
        source = drawer.tensor("source", element, kept) if kept else drawer.scalar("source", element)
        return drawer.op(cls, [dest.type], source, dest, drawer.entries(rank(dest) - kept))


@describes("vector.extract_strided_slice")
class ExtractStridedSlice(Sized):
    source: Value
    offsets: Annotated[tuple[int, ...], Attribute("offsets", _INTEGERS)]
    sizes: Annotated[tuple[int, ...], Attribute("sizes", _INTEGERS)]
    strides: Annotated[tuple[int, ...], Attribute("strides", _INTEGERS)]

    def size_rules(self) -> Iterator[Rule]:
        for dim, (whole, part) in enumerate(zip(axes(self.source), axes(self.results[0]), strict=True)):
            if dim < len(self.offsets):
                yield Inside(whole, Entry("offsets", dim), part, Entry("strides", dim))
                yield Along(part, Entry("sizes", dim))
            else:
                yield Mirror(whole, part)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        ones = (1,) * drawer.pick(range(1, rank(source) + 1))
        return drawer.op(cls, [source.type], source, _draw_offsets(drawer, len(ones)), ones, ones)

    def resized(self) -> Op:
        shape = vector_shape(self.results[0].type)
        return replace(
            self, offsets=_offsets_that_fit(self.offsets, self.source, shape), sizes=shape[: len(self.sizes)]
        )

    def why_unmodelled(self) -> str | None:
        return _STRIDED if set(self.strides) - {1} else None


@describes("vector.insert_strided_slice")
class InsertStridedSlice(Sized):
    source: Value
    dest: Value
    offsets: Annotated[tuple[int, ...], Attribute("offsets", _INTEGERS)]
    strides: Annotated[tuple[int, ...], Attribute("strides", _INTEGERS)]

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Mirror, self.dest, self.results[0])
        for whole in axes(self.dest):
            dim, offset = whole.dim + rank(self.source) - rank(self.dest), Entry("offsets", whole.dim)
            yield Inside(whole, offset, *((axes(self.source)[dim], Entry("strides", dim)) if dim >= 0 else (1, 1)))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        source = drawer.tensor("source", element_type(dest.type), drawer.pick(range(1, rank(dest) + 1)))
        return drawer.op(cls, [dest.type], source, dest, _draw_offsets(drawer, rank(dest)), (1,) * rank(source))

    def resized(self) -> Op:
        sizes = (1,) * (rank(self.dest) - rank(self.source)) + vector_shape(self.source.type)
        return replace(self, offsets=_offsets_that_fit(self.offsets, self.dest, sizes))

    def why_unmodelled(self) -> str | None:
        return _STRIDED if set(self.strides) - {1} else None
