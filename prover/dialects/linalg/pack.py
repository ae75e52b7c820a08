"""`linalg.pack` and `linalg.unpack`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from prover.ir import codecs
from prover.ir.choices import projections
from prover.ir.description import Attribute, Computed, Effect, Operand, Read, Split, describes
from prover.ir.ops import Attributes, Mixed, Op, Opaque, Value
from prover.ir.sizes import (
    Axis,
    Drawer,
    Entry,
    Mirror,
    Narrowing,
    Rule,
    Same,
    Sized,
    Tiles,
    WholeTiles,
    each_dim,
    rank,
    renumbered,
    with_twins,
)
from prover.ir.types import element_type, static_shape, why_not_moved


def _read_order(form: Opaque) -> tuple[int, ...]:
    plain_rank = min(len(static_shape(operand.type)) for operand in form.operands[:2])
    return codecs.INTEGERS.parse(form.properties.get("outer_dims_perm", "array<i64>")) or tuple(range(plain_rank))


def _write_order(op: "Tiling") -> Attributes:
    is_identity = list(op.outer_order) == sorted(op.outer_order)
    return {} if is_identity else {"outer_dims_perm": codecs.INTEGERS.print(op.outer_order)}


@dataclass(frozen=True, eq=False)
class Tiling(Sized):
    source: Read
    dest: Annotated[Value, Operand(Effect.READS | Effect.WRITES)]
    tiled_dims: Annotated[tuple[int, ...], Attribute("inner_dims_pos", codecs.INTEGERS)]
    tiles: Annotated[Mixed, Split("static_inner_tiles")]
    # Outer dim i of the packed tensor stands for dim outer_order[i] of the plain one.
    outer_order: Annotated[tuple[int, ...], Computed(_read_order, _write_order, ["outer_dims_perm"])]

    never_drawn: ClassVar = "a pack or unpack tiles at least one dim"

    def why_unmodelled(self) -> str | None:
        return why_not_moved(self.name, self.source.type, self.dest.type)

    def _layout_rules(self, plain: Value, packed: Value, tiles: type[Tiles]) -> Iterator[Rule]:
        for outer, dim in enumerate(self.outer_order):
            if dim in self.tiled_dims:
                tile = Entry("tiles", self.tiled_dims.index(dim))
                yield tiles(Axis(plain, dim), Axis(packed, outer), tile)
                yield Mirror(tile, Axis(packed, len(self.outer_order) + tile.at))
            else:
                yield Same(Axis(plain, dim), Axis(packed, outer))
        for result in self.results:
            yield from each_dim(Mirror, self.dest, result)

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        lost = edit.lost(min(self.source, self.dest, key=rank))
        return {"tiled_dims": renumbered(self.tiled_dims, lost), "outer_order": renumbered(self.outer_order, lost)}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        dims = twinned(min(self.source, self.dest, key=rank))
        return {"tiled_dims": with_twins(self.tiled_dims, dims), "outer_order": with_twins(self.outer_order, dims)}


def _draw_layout(drawer: Drawer, plain_rank: int, tile_count: int) -> tuple[tuple[int, ...], Mixed, tuple[int, ...]]:
    def pick(options: list[tuple[int, ...]]) -> tuple[int, ...]:
        return drawer.pick(options, [list(dims) != sorted(dims) for dims in options])

    return (
        pick(projections(plain_rank, tile_count)),
        drawer.entries(tile_count),
        pick(projections(plain_rank, plain_rank)),
    )


def _draw_tile_count(drawer: Drawer, most: int) -> int:
    return drawer.pick(range(1, most + 1), range(most))


@describes("linalg.pack", operand_order=("source", "dest", "padding", "tiles"))
class Pack(Tiling):
    padding: Value | None

    def size_rules(self) -> Iterator[Rule]:
        return self._layout_rules(self.source, self.dest, Tiles if self.padding else WholeTiles)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        element, count = (
            element_type(source.type),
            _draw_tile_count(drawer, min(rank(source), drawer.max_rank - rank(source))),
        )
        layout, dest = _draw_layout(drawer, rank(source), count), drawer.tensor("dest", element, rank(source) + count)
        padding = drawer.scalar("padding", element) if drawer.pick((False, True), (0, 1)) else None
        return drawer.op(cls, [dest.type], source, dest, *layout, padding)


@describes("linalg.unpack")
class Unpack(Tiling):
    def size_rules(self) -> Iterator[Rule]:
        return self._layout_rules(self.dest, self.source, Tiles)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        count = _draw_tile_count(drawer, rank(source) // 2)
        layout = _draw_layout(drawer, rank(source) - count, count)
        dest = drawer.tensor("dest", element_type(source.type), rank(source) - count)
        return drawer.op(cls, [dest.type], source, dest, *layout)
