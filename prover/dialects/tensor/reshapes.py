"""Ops that keep the row-major order of elements, and those that ask about a shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from prover.dialects.arith.constants import Constant
from prover.ir import codecs, sizes
from prover.ir.choices import DeadEnd, groupings
from prover.ir.description import Attribute, Split, describes
from prover.ir.graph import Builder
from prover.ir.ops import Groups, Mixed, Op, Value
from prover.ir.sizes import Axis, CannotEditError, Drawer, Narrowing, Rule, Sized, axes, each_dim, rank
from prover.ir.types import INDEX, static_shape, with_shape


@dataclass(frozen=True, eq=False)
class Regrouping(Sized):
    source: Value
    groups: Annotated[Groups, Attribute("reassociation", codecs.REASSOCIATION)]

    @property
    def _ends(self) -> list[Value]:
        """The collapsed value, and the expanded one."""
        return [self.source, self.results[0]] if hasattr(self, "sizes") else [self.results[0], self.source]

    def size_rules(self) -> Iterator[Rule]:
        collapsed, expanded = self._ends
        for dim, group in enumerate(self.groups):
            yield sizes.Product(Axis(collapsed, dim), *(Axis(expanded, at) for at in group))
        if not self.groups:
            yield from (sizes.Mirror(axis, 1) for axis in axes(expanded))
        if hasattr(self, "sizes"):
            yield from each_dim(sizes.Mirror, expanded, "sizes")

    def why_unmodelled(self) -> str | None:
        """MLIR accepts no such op, but a folder may build one."""
        collapsed, expanded = map(rank, self._ends)
        members = [dim for group in self.groups for dim in group]
        splits = all(self.groups) and len(self.groups) == collapsed and members == [*range(expanded * (collapsed > 0))]
        return None if splits else f"the groups of this {self.name} do not split its dims"

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        groups = (sizes.renumbered(group, edit.lost(self._ends[1])) for group in self.groups)
        return {"groups": tuple(filter(None, groups))}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        collapsed, expanded = map(twinned, self._ends)
        groups = [sizes.with_twins(group, expanded) for group in self.groups]
        parts = ([group[:1], group[1:]] if dim in collapsed else [group] for dim, group in enumerate(groups))
        return {"groups": tuple(group for split in parts for group in split)}


@describes("tensor.expand_shape")
class Expand(Regrouping):
    sizes: Annotated[Mixed, Split("static_output_shape")]

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        ranks = range(rank(source), drawer.max_rank + 1)
        wide = drawer.pick(ranks, [6, *range(len(ranks) - 1)])
        groups = drawer.pick(groupings(wide, rank(source)))
        return drawer.op(cls, [with_shape(source.type, [None] * wide)], source, groups, drawer.entries(wide))


@describes("tensor.collapse_shape")
class Collapse(Regrouping):
    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        options = [groups for narrow in range(rank(source) + 1) for groups in groupings(rank(source), narrow)]
        # One that changes no rank is valid, but rare.
        groups = drawer.pick(options, [6 * (len(groups) == rank(source)) for groups in options])
        return drawer.op(cls, [with_shape(source.type, [None] * len(groups))], source, groups)


@describes("tensor.reshape")
class Reshape(Sized):
    source: Value
    shape: Value

    never_drawn: ClassVar = "the shape of a tensor.reshape is a tensor of index"

    def size_rules(self) -> Iterator[Rule]:
        yield sizes.Mirror(Axis(self.shape, 0), rank(self.results[0]))
        yield sizes.SameCount(self.source, self.results[0])
        yield sizes.Lists(self.shape, *axes(self.results[0]))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source, ranks = drawer.tensor("source"), range(drawer.max_rank + 1)
        result = with_shape(source.type, [None] * drawer.pick(ranks, [6, *(count // 2 for count in ranks[1:])]))
        return drawer.op(cls, [result], source, drawer.tensor("shape", INDEX, 1))


@describes("tensor.cast")
class Cast(Sized):
    source: Value

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(sizes.Same, self.source, self.results[0])

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        return drawer.op(cls, [source.type], source)


@describes("tensor.dim")
class Dim(Sized):
    source: Value
    index: Value

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        if not rank(source := drawer.tensor("source")):
            raise DeadEnd
        return drawer.op(cls, [INDEX], source, drawer.scalar("index", INDEX))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        if (dim := edit.constant(self.index)) is None:
            raise CannotEditError
        if dim in edit.lost(self.source):
            edit.replace(self.results[0], edit.index(1))
            return {}
        return {"index": edit.index(*sizes.renumbered([dim], edit.lost(self.source)))}


def build_dim(builder: Builder, tensor: Value, dim: int) -> Value:
    return builder.value(Dim, INDEX, tensor, builder.value(Constant, INDEX, (dim,)))


def build_size(builder: Builder, tensor: Value, dim: int) -> int | Value:
    """The static size, or else a `tensor.dim`."""
    static = static_shape(tensor.type)[dim]
    return build_dim(builder, tensor, dim) if static is None else static


@describes("tensor.rank")
class Rank(Sized):
    source: Value

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        return drawer.op(cls, [INDEX], drawer.tensor("source"))
