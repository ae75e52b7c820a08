"""Ops that read or write the slices which a tensor of coordinates lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import build_arith
from prover.dialects.linalg.indexing import projection
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.dialects.tensor.builders import Generate
from prover.dialects.tensor.reshapes import build_dim
from prover.dialects.tensor.slices import Extract
from prover.ir import codecs
from prover.ir.affine import Position
from prover.ir.description import Attribute, describes
from prover.ir.graph import Builder
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import (
    Along,
    Axis,
    CannotEditError,
    Drawer,
    Mirror,
    Narrowing,
    Rule,
    Sized,
    axes,
    each_dim,
    rank,
    renumbered,
)
from prover.ir.types import BOOL, INDEX, element_type, static_shape, why_not_moved, with_shape


@dataclass(frozen=True, eq=False)
class ByCoordinates(Sized):
    """The last dim of `indices` has a coordinate for each of `dims`. The others are the batch dims."""

    source: Value
    indices: Value
    dims: Annotated[tuple[int, ...], Attribute("gather_dims", codecs.INTEGERS)]
    unique: Annotated[bool, Attribute("unique", codecs.UNIT, False)]

    @property
    def whole(self) -> Value:
        return self.source

    @property
    def slices(self) -> Value:
        return self.results[0]

    @property
    def slice_dims(self) -> list[int]:
        """The dims of the whole that follow the batch dims in `slices`. Those of `dims` are 1, or are all dropped."""
        is_reduced = rank(self.slices) < rank(self.indices) - 1 + rank(self.whole)
        return [dim for dim in range(rank(self.whole)) if not (is_reduced and dim in self.dims)]

    def size_rules(self) -> Iterator[Rule]:
        *batch, coordinates = axes(self.indices)
        yield Mirror(coordinates, len(self.dims))
        yield from map(Mirror, batch, axes(self.slices))
        for axis, dim in zip(axes(self.slices)[len(batch) :], self.slice_dims, strict=True):
            yield Mirror(axis, 1 if dim in self.dims else Axis(self.whole, dim))
            yield Along(axis, Axis(self.whole, dim))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        if rank(self.indices) - 1 in edit.lost(self.indices):
            raise CannotEditError
        return {"dims": renumbered(self.dims, edit.lost(self.whole))}

    def _listed(self, build: Builder, batch: Sequence[Value]) -> list[Value]:
        type_ = element_type(self.indices.type)
        places = (build.value(Constant, INDEX, (at,)) for at in range(len(self.dims)))
        listed = [build.value(Extract, type_, self.indices, (*batch, at)) for at in places]
        return listed if type_ == INDEX else [build_arith(build, "index_cast", INDEX, at) for at in listed]


def _draw_coordinates(drawer: Drawer, whole: Value) -> tuple[Value, tuple[int, ...], int]:
    """The indices, the dims, and the rank of the slices."""
    options = [dims for count in range(rank(whole)) for dims in combinations(range(rank(whole)), count + 1)]
    dims = drawer.pick(options, [len(dims) - 1 for dims in options])
    kept = rank(whole) - drawer.pick((0, len(dims)))
    batch = drawer.pick(range(min(drawer.max_rank - kept, drawer.max_rank - 1) + 1))
    return drawer.tensor("indices", INDEX, batch + 1), dims, batch + kept


@describes("tensor.gather")
class Gather(ByCoordinates):
    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        indices, dims, count = _draw_coordinates(drawer, source)
        is_unique = drawer.pick((False, True), (0, 1))
        return drawer.op(cls, [with_shape(source.type, [None] * count)], source, indices, dims, is_unique)

    def as_lowerable_ops(self) -> Block:
        outer, inner, type_ = Builder(), Builder(), self.results[0].type
        origins = [*axes(self.indices)[:-1], *(Axis(self.source, dim) for dim in self.slice_dims)]
        sizes = [
            build_dim(outer, value, dim) if size is None else size
            for size, (value, dim) in zip(static_shape(type_), origins, strict=True)
        ]
        index, cut = [Value(INDEX) for _ in sizes], rank(self.indices) - 1
        at = dict(zip(self.slice_dims, index[cut:], strict=True))
        at.update(zip(self.dims, self._listed(inner, index[:cut]), strict=True))
        element = inner.value(Extract, element_type(type_), self.source, tuple(at[dim] for dim in sorted(at)))
        return outer.block((), [outer.value(Generate, type_, tuple(sizes), inner.block(index, [element]))])


@describes("tensor.scatter", operand_order=("source", "dest", "indices"))
class Scatter(ByCoordinates):
    dims: Annotated[tuple[int, ...], Attribute("scatter_dims", codecs.INTEGERS)]
    dest: Value

    @property
    def whole(self) -> Value:
        return self.dest

    @property
    def slices(self) -> Value:
        return self.source

    def size_rules(self) -> Iterator[Rule]:
        yield from super().size_rules()
        yield from each_dim(Mirror, self.dest, self.results[0])

    def why_unmodelled(self) -> str | None:
        if rank(self.dest) != rank(self.results[0]):
            return "a tensor.scatter whose result has another rank than its destination is not modelled"
        return why_not_moved(self.name, self.dest.type, self.results[0].type)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        indices, dims, count = _draw_coordinates(drawer, dest)
        source = drawer.tensor("source", element_type(dest.type), count)
        return drawer.op(cls, [dest.type], source, indices, dims, True, dest)

    def as_lowerable_ops(self) -> Block:
        """Each element goes through the batch, and takes the slice whose coordinates are its own."""
        outer, inner, element = Builder(), Builder(), element_type(self.dest.type)
        count, loops = rank(self.dest), range(rank(self.dest) + rank(self.indices) - 1)
        index, new, old = [inner.value(LoopIndex, INDEX, loop) for loop in loops], Value(element), Value(element)
        chosen = new
        for dim, listed in zip(self.dims, self._listed(inner, index[count:]), strict=True):
            is_own = build_arith(inner, "cmpi", BOOL, listed, index[dim], predicate="eq")
            chosen = build_arith(inner, "select", element, is_own, chosen, old)
        read = (*projection(loops[count:]), *(0 if dim in self.dims else Position(dim) for dim in self.slice_dims))
        contents = (self.source,), (self.dest,), (read, projection(loops[:count])), len(loops)
        return outer.block((), [outer.value(Structured, self.dest.type, *contents, inner.block([new, old], [chosen]))])
