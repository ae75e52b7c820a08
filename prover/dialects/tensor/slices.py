"""Ops that read or write a part of a tensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

from prover.ir.description import Split, describes
from prover.ir.ops import Mixed, Op, Operands, UnsupportedError, Value
from prover.ir.sizes import Along, Axis, Drawer, Entry, Inside, Mirror, Rule, Sized, each_dim, rank
from prover.ir.types import INDEX, Shape, element_type, static_shape, with_shape


def draw_indices(drawer: Drawer, tensor: Value) -> Operands:
    return tuple(drawer.scalar("indices", INDEX) for _ in range(rank(tensor)))


@describes("tensor.extract")
class Extract(Sized):
    source: Value
    indices: Operands

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Along, self.source, "indices")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        return drawer.op(cls, [element_type(source.type)], source, draw_indices(drawer, source))


@describes("tensor.insert")
class Insert(Sized):
    element: Value
    dest: Value
    indices: Operands

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Along, self.dest, "indices")
        yield from each_dim(Mirror, self.dest, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        element = drawer.scalar("element", element_type(dest.type))
        return drawer.op(cls, [dest.type], element, dest, draw_indices(drawer, dest))


@dataclass(frozen=True, eq=False)
class Slice(Sized):
    source: Value
    offsets: Annotated[Mixed, Split("static_offsets")]
    sizes: Annotated[Mixed, Split("static_sizes")]
    strides: Annotated[Mixed, Split("static_strides")]

    def kept_dims(self, shape: Shape) -> list[int]:
        """The dims that a rank-reduced `shape` keeps. Where several unit dims could go, the elements are the same."""
        kept: list[int] = []
        for dim, size in enumerate(self.sizes):
            if len(kept) < len(shape) and shape[len(kept)] == (size if isinstance(size, int) else None):
                kept.append(dim)
            elif size != 1:
                break
        else:
            if len(kept) == len(shape):
                return kept
        raise UnsupportedError(f"a {self.name} whose type does not follow its sizes", self.location)

    def why_unmodelled(self) -> str | None:
        """MLIR accepts no such op, but a folder may build one."""
        counts = {rank(getattr(self, "dest", self.source)), *map(len, (self.offsets, self.sizes, self.strides))}
        return None if len(counts) == 1 else f"this {self.name} lacks an offset, size and stride for each dim"

    def window_rules(self, whole: Value, part: Value) -> Iterator[Rule]:
        yield from each_dim(Inside, whole, "offsets", "sizes", "strides")
        kept = self.kept_dims(static_shape(part.type))
        for dim in range(len(self.sizes)):
            yield Mirror(Entry("sizes", dim), Axis(part, kept.index(dim)) if dim in kept else 1)

    @staticmethod
    def draw_window(drawer: Drawer, whole_rank: int, part_rank: int) -> tuple[Mixed, Mixed, Mixed]:
        kept = drawer.pick(list(combinations(range(whole_rank), part_rank)))
        sizes = tuple(drawer.entries(1)[0] if dim in kept else 1 for dim in range(whole_rank))
        return drawer.entries(whole_rank), sizes, drawer.entries(whole_rank)


@describes("tensor.extract_slice")
class ExtractSlice(Slice):
    def size_rules(self) -> Iterator[Rule]:
        return self.window_rules(self.source, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        part = with_shape(source.type, [None] * (kept := drawer.pick(range(rank(source) + 1))))
        return drawer.op(cls, [part], source, *cls.draw_window(drawer, rank(source), kept))


@describes("tensor.insert_slice", operand_order=("source", "dest", "offsets", "sizes", "strides"))
class InsertSlice(Slice):
    dest: Value

    def size_rules(self) -> Iterator[Rule]:
        yield from self.window_rules(self.dest, self.source)
        yield from each_dim(Mirror, self.dest, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        ranks = range(rank(source), drawer.max_rank + 1)
        dest = drawer.tensor("dest", element_type(source.type), drawer.pick(ranks, range(len(ranks))))
        return drawer.op(cls, [dest.type], source, *cls.draw_window(drawer, rank(dest), rank(source)), dest)
