"""Ops that make another view of a buffer, or ask about a view. None of them touches an element."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Annotated, Any, ClassVar

from prover.dialects.memref.layouts import is_row_major, open_layout, static_layout, static_product
from prover.dialects.tensor import reshapes
from prover.dialects.tensor.slices import ExtractSlice, Slice
from prover.ir import affine, codecs, sizes
from prover.ir.choices import DeadEnd
from prover.ir.description import Attribute, Read, ResultSizes, Split, describes
from prover.ir.ops import Mixed, Op, Value, literals
from prover.ir.sizes import Axis, Drawer, Narrowing, Rule, Sized, each_dim, rank
from prover.ir.types import MemRefType, Shape, Strided, element_type, static_shape

_PERMUTATION = codecs.Codec(
    lambda text: tuple(min(affine.positions(expr)) for expr in affine.parse_map(text).results),
    lambda order: str(affine.AffineMap(len(order), 0, tuple(map(affine.Position, order)))),
)
_LAYOUTS = "the identity layout or dynamic strides and offset, and only the former"


@dataclass(frozen=True, eq=False)
class ViewOp(Sized):
    """Its first result is a view of the buffer of `source`."""

    source: Value

    never_drawn: ClassVar[str] = "a memref has the identity layout, or dynamic strides and offset"

    def inferred_layout(self) -> Strided | str | None:
        """What MLIR's verifier wants the result's type to have."""
        type_ = self.results[0].type
        assert isinstance(type_, MemRefType)
        return type_.layout

    def resized(self) -> Op:
        type_ = self.results[0].type
        # An unranked memref has no layout.
        if not isinstance(type_, MemRefType) or (layout := self.inferred_layout()) == type_.layout:
            return self
        return replace(self, results=(replace(self.results[0], type=replace(type_, layout=layout)), *self.results[1:]))


@describes("memref.subview")
class Subview(Slice, ViewOp):
    never_drawn = "the source of a memref.subview has dynamic strides and offset, and no stride is the literal 0"

    @property
    def _static_strides(self) -> Shape:
        return tuple(map(static_product, static_layout(self.source.type).strides, literals(self.strides)))

    def kept_dims(self, shape: Shape) -> list[int]:
        """Which unit dims go makes no difference to the elements, but it does to the strides, so those decide."""
        dims = list(zip(literals(self.sizes), self._static_strides, strict=True))
        wanted = list(zip(shape, static_layout(self.results[0].type).strides, strict=False))
        units = [dim for dim, (size, _) in enumerate(dims) if size == 1]
        for dropped in combinations(units, max(len(dims) - len(shape), 0)):
            kept = [dim for dim in range(len(dims)) if dim not in dropped]
            if [dims[dim] for dim in kept] == wanted:
                return kept
        return super().kept_dims(shape)

    def inferred_layout(self) -> Strided:
        outer, type_ = static_layout(self.source.type), self.results[0].type
        # A drawn result has no strides yet. MLIR's releases agree only on keeping the first of several unit dims.
        kept = (super().kept_dims if is_row_major(type_) else self.kept_dims)(static_shape(type_))
        moves = [outer.offset, *map(static_product, outer.strides, literals(self.offsets))]
        offset = None if None in moves else sum(filter(None, moves))
        return Strided(tuple(self._static_strides[dim] for dim in kept), offset)

    def size_rules(self) -> Iterator[Rule]:
        return self.window_rules(self.source, self.results[0])

    draw = vars(ExtractSlice)["draw"]


@describes("memref.expand_shape")
class Expand(reshapes.Regrouping, ViewOp):
    sizes: Annotated[Mixed, Split("static_output_shape")]

    never_drawn = f"the source of a memref.expand_shape has {_LAYOUTS} if its rank or a static size is 0"

    def inferred_layout(self) -> Strided | None:
        outer, shape = static_layout(self.source.type), static_shape(self.results[0].type)
        groups = zip(self.groups, outer.strides, strict=True)
        strides = tuple(static_product(by, *shape[dim + 1 : group[-1] + 1]) for group, by in groups for dim in group)
        return None if is_row_major(self.source.type) else Strided(strides or (1,) * len(shape), outer.offset)

    draw = vars(reshapes.Expand)["draw"]


@describes("memref.collapse_shape")
class Collapse(reshapes.Regrouping, ViewOp):
    never_drawn = f"the source of a memref.collapse_shape has {_LAYOUTS} if a group ends in a static 1"

    @property
    def innermost(self) -> list[int]:
        """The dim whose stride each group takes: the last one whose type does not give it size 1."""
        shape = static_shape(self.source.type)
        return [max((dim for dim in group if shape[dim] != 1), default=group[0]) for group in self.groups]

    def inferred_layout(self) -> Strided | None:
        outer, shape = static_layout(self.source.type), static_shape(self.source.type)
        ends = zip(self.groups, self.innermost, strict=True)
        strides = tuple(
            outer.strides[dim] if dim == group[0] or shape[dim] is not None else None for group, dim in ends
        )
        return None if is_row_major(self.source.type) else Strided(strides, outer.offset)

    draw = vars(reshapes.Collapse)["draw"]


@describes("memref.cast", "memref.memory_space_cast")
class Cast(ViewOp):
    @property
    def strided_dims(self) -> list[int]:
        """The dims whose stride must be the stated one. That of a static unit dim reaches no element."""
        shapes = zip(static_shape(self.source.type), static_shape(self.results[0].type), strict=True)
        return [dim for dim, both in enumerate(shapes) if 1 not in both]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(sizes.Same if self.name == "memref.cast" else sizes.Mirror, self.source, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        """To a layout that says nothing, or to the one that says the most."""
        if drawer.name != "memref.cast":
            raise DeadEnd
        source = drawer.tensor("source")
        layout = drawer.pick([open_layout(rank(source)), None], [0, 1])
        return drawer.op(cls, [MemRefType(static_shape(source.type), element_type(source.type), layout)], source)


@describes("memref.assume_alignment")
class AssumeAlignment(ViewOp):
    alignment: Annotated[int, Attribute("alignment", codecs.integer("i32"))]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(sizes.Mirror, self.source, self.results[0])


@describes("memref.transpose")
class Transpose(ViewOp):
    # Dim i of the result is dim order[i] of the source.
    order: Annotated[tuple[int, ...], Attribute("permutation", _PERMUTATION)]

    never_drawn = "the source of a memref.transpose has dynamic strides and offset, and its dims do not all stay"

    def inferred_layout(self) -> Strided:
        outer = static_layout(self.source.type)
        return Strided(tuple(outer.strides[dim] for dim in self.order), outer.offset)

    def size_rules(self) -> Iterator[Rule]:
        return (sizes.Mirror(Axis(self.source, dim), Axis(self.results[0], at)) for at, dim in enumerate(self.order))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        return {"order": sizes.renumbered(self.order, edit.lost(self.source))}

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        return drawer.op(
            cls, [source.type], source, drawer.pick(list(permutations(range(rank(source))))[rank(source) > 1 :])
        )


@describes("memref.reshape")
class Reshape(ViewOp):
    shape: Read

    def size_rules(self) -> Iterator[Rule]:
        yield sizes.Mirror(Axis(self.shape, 0), rank(self.results[0]))
        yield sizes.SameCount(self.source, self.results[0])


@describes("memref.view", has_segments=lambda _: False)
class ViewOfBytes(ViewOp):
    shift: Value
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(sizes.Mirror, self.results[0], "sizes")


@describes("memref.reinterpret_cast")
class Reinterpret(ViewOp):
    # There is exactly one.
    offsets: Annotated[Mixed, Split("static_offsets")]
    sizes: Annotated[Mixed, Split("static_sizes")]
    strides: Annotated[Mixed, Split("static_strides")]

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(sizes.Mirror, self.results[0], "sizes")
        yield from each_dim(sizes.Along, self.results[0], "strides")


@describes("memref.extract_strided_metadata")
class Metadata(ViewOp):
    """Gives the start of the buffer as a view of rank 0, then the offset, the sizes and the strides."""


@describes("memref.dim")
class Dim(Sized):
    source: Value
    index: Value

    without_dims = reshapes.Dim.without_dims


@describes("memref.rank")
class Rank(Sized):
    source: Value
