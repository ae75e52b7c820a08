"""Ops that read or write a part of a vector."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

from prover.dialects.vector.shapes import holds, lane_rules
from prover.ir import codecs
from prover.ir.description import NotModelledError, ResultSizes, Split, describes
from prover.ir.ops import Attributes, Mixed, Op, Opaque, Value
from prover.ir.sizes import Drawer, Entry, Inside, Mirror, Rule, Sized, axes, each_dim, rank
from prover.ir.types import ScalarType, element_type, with_shape

_INTEGERS = codecs.list_of(codecs.INTEGER)
_POISON_POSITION = "no position in a vector is a literal -1"


class _Listed(ResultSizes):
    """Literals in an array attribute."""

    def __init__(self, name: str) -> None:
        self.names = (name,)

    def literals(self, form: Opaque) -> Sequence[int]:
        entries: tuple[int, ...] = _INTEGERS.parse(form.properties[self.names[0]])
        if self.names == ("strides",) and set(entries) - {1}:
            raise NotModelledError(f"{form.name} is modelled only with strides of 1")
        return entries

    def write(self, content: Mixed, op: Op, form: Opaque) -> Attributes:
        return {self.names[0]: _INTEGERS.print(content)}


def _position_rules(whole: Value, part: Value, count: int) -> Iterator[Rule]:
    yield holds(count + rank(part) == rank(whole) and (rank(part) > 0 or isinstance(part.type, ScalarType)))
    yield from (Inside(axis, Entry("position", axis.dim), 1, 1) for axis in axes(whole)[:count])
    yield from map(Mirror, axes(whole)[count:], axes(part))


@describes("vector.extract")
class Extract(Sized):
    source: Value
    position: Annotated[Mixed, Split("static_position")]

    never_drawn: ClassVar = _POISON_POSITION

    def size_rules(self) -> Iterator[Rule]:
        return _position_rules(self.source, self.results[0], len(self.position))

    def why_unmodelled(self) -> str | None:
        if len(self.position) + rank(self.results[0]) != rank(self.source):
            return f"a {self.name} that takes a scalar for a vector of one lane, or the reverse, is not modelled"
        return None

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        count = drawer.pick(range(rank(source) + 1), [3, *[0] * rank(source)])
        part = with_shape(source.type, [None] * (rank(source) - count))
        return drawer.op(cls, [part if count < rank(source) else element_type(part)], source, drawer.entries(count))


@describes("vector.insert")
class Insert(Sized):
    source: Value
    dest: Value
    position: Annotated[Mixed, Split("static_position")]

    may_be_scalar = ("source",)
    never_drawn: ClassVar = _POISON_POSITION

    def size_rules(self) -> Iterator[Rule]:
        yield from _position_rules(self.dest, self.source, len(self.position))
        yield from each_dim(Mirror, self.dest, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        element, kept = element_type(dest.type), drawer.pick(range(rank(dest) + 1), [*[0] * rank(dest), 3])
        source = drawer.tensor("source", element, kept) if kept else drawer.scalar("source", element)
        return drawer.op(cls, [dest.type], source, dest, drawer.entries(rank(dest) - kept))


@describes("vector.extract_strided_slice", has_segments=lambda _: False)
class ExtractStridedSlice(Sized):
    source: Value
    offsets: Annotated[Mixed, _Listed("offsets")]
    sizes: Annotated[Mixed, _Listed("sizes")]
    strides: Annotated[Mixed, _Listed("strides")]

    def size_rules(self) -> Iterator[Rule]:
        yield holds(len(self.offsets) == len(self.sizes) == len(self.strides) <= rank(self.source))
        yield holds(rank(self.source) == rank(self.results[0]))
        for dim, (whole, part) in enumerate(zip(axes(self.source), axes(self.results[0]), strict=False)):
            if dim < len(self.offsets):
                yield Inside(whole, *(Entry(field, dim) for field in ("offsets", "sizes", "strides")))
                yield Mirror(Entry("strides", dim), 1)
            yield Mirror(Entry("sizes", dim) if dim < len(self.offsets) else whole, part)
        yield from lane_rules(self, "offsets", "sizes")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        # One with no offsets is valid, but rare. One of rank 0 is not.
        count = drawer.pick([*range(1, rank(source) + 1), 0] if rank(source) else [], [*[0] * rank(source), 6])
        return drawer.op(cls, [source.type], source, drawer.entries(count), drawer.entries(count), (1,) * count)


@describes("vector.insert_strided_slice", has_segments=lambda _: False)
class InsertStridedSlice(Sized):
    source: Value
    dest: Value
    offsets: Annotated[Mixed, _Listed("offsets")]
    strides: Annotated[Mixed, _Listed("strides")]

    def size_rules(self) -> Iterator[Rule]:
        yield holds(0 < len(self.strides) == rank(self.source) <= rank(self.dest) == len(self.offsets))
        yield from each_dim(Mirror, self.dest, self.results[0])
        yield from (Mirror(Entry("strides", dim), 1) for dim in range(len(self.strides)))
        yield from lane_rules(self, "offsets")
        for whole in axes(self.dest):
            dim, offset = whole.dim + rank(self.source) - rank(self.dest), Entry("offsets", whole.dim)
            yield Inside(whole, offset, *((axes(self.source)[dim], Entry("strides", dim)) if dim >= 0 else (1, 1)))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        source = drawer.tensor("source", element_type(dest.type), drawer.pick(range(1, rank(dest) + 1)))
        return drawer.op(cls, [dest.type], source, dest, drawer.entries(rank(dest)), (1,) * rank(source))
