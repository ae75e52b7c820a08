"""Ops that rearrange whole vectors, and those that make a vector out of scalars."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice, pairwise
from typing import Annotated, Any

from prover.ir import affine, codecs, sizes
from prover.ir.choices import projections
from prover.ir.description import Attribute, ResultSizes, describes
from prover.ir.ops import Mixed, Op, Operands, Value
from prover.ir.sizes import Along, Axis, Drawer, Entry, Mirror, Narrowing, Rule, Sized, axes, each_dim, rank
from prover.ir.types import Type, VectorType, element_type, static_shape, with_shape


def remapped(results: affine.Map, dim_count: int, names: Callable[[list[int]], Iterable[int]]) -> affine.AffineMap:
    """A map whose results are dims and zeros, once some dims are gone or have a twin."""
    moved: list[affine.Expr] = []
    for at in results:
        moved += map(affine.Position, names([at.number])) if isinstance(at, affine.Position) else [at]
    return affine.AffineMap(dim_count, 0, tuple(moved))


def vector_shape(type_: Type) -> tuple[int, ...]:
    return tuple(size for size in static_shape(type_) if size is not None)


def holds(condition: bool) -> Rule:
    """A rule that holds if the condition does. It states what the verifier asks of ranks and of list lengths."""
    return Mirror(int(condition), 1)


def lane_rules(op: Op, *fields: str) -> Iterator[Rule]:
    """No dim of the result is empty, and the entries of these fields are literals."""
    yield from (sizes.Inside(axis, 0, 1, 1) for axis in axes(op.results[0]))
    yield sizes.Literals(*(Entry(field, at) for field in fields for at in range(len(getattr(op, field)))))


@describes("vector.shape_cast")
class ShapeCast(Sized):
    source: Value
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Mirror, self.results[0], "sizes")
        yield from lane_rules(self, "sizes")
        yield sizes.SameCount(self.source, self.results[0])
        for group in _groups_of_equal_count(self.source, self.results[0]):
            for whole, parts in (group, group[::-1]):
                if len(whole) == 1:
                    yield sizes.Product(*whole, *parts)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        wide = drawer.pick(range(drawer.max_rank + 1), [3, *[0] * drawer.max_rank])
        return drawer.op(cls, [with_shape(source.type, [None] * wide)], source, drawer.entries(wide))


def _groups_of_equal_count(source: Value, result: Value) -> Iterator[tuple[list[Axis], list[Axis]]]:
    """Runs of dims on both sides that hold as many elements. With open sizes, there is one."""
    shapes = static_shape(source.type), static_shape(result.type)
    cuts = [(0, 0)]
    if None not in (*shapes[0], *shapes[1]):
        old, new = (
            {math.prod(size or 1 for size in shape[:at]): at for at in range(1, len(shape))} for shape in shapes
        )
        cuts += [(at, new[count]) for count, at in old.items() if count in new]
    for (i, j), (i_end, j_end) in pairwise([*cuts, (rank(source), rank(result))]):
        yield axes(source)[i:i_end], axes(result)[j:j_end]


@describes("vector.broadcast")
class Broadcast(Sized):
    source: Value
    sizes: Annotated[Mixed, ResultSizes()]

    may_be_scalar = ("source",)

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Mirror, self.results[0], "sizes")
        yield from lane_rules(self, "sizes")
        yield holds(rank(self.source) <= len(self.sizes))
        for own, dim in zip(axes(self.source)[::-1], reversed(range(len(self.sizes))), strict=False):
            may_stretch = static_shape(self.source.type)[own.dim] in (None, 1)
            yield (sizes.Stretch if may_stretch else Mirror)(own, Entry("sizes", dim))

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        is_splat = drawer.pick((False, True))
        source = drawer.scalar("source", drawer.element()) if is_splat else drawer.tensor("source")
        wide = drawer.pick(range(rank(source), drawer.max_rank + 1))
        return drawer.op(cls, [VectorType((None,) * wide, element_type(source.type))], source, drawer.entries(wide))


@describes("vector.transpose")
class Transpose(Sized):
    source: Value
    permutation: Annotated[tuple[int, ...], Attribute("permutation", codecs.INTEGERS)]

    def size_rules(self) -> Iterator[Rule]:
        yield holds(sorted(self.permutation) == list(range(rank(self.source))))
        yield from (
            Mirror(Axis(self.source, dim), Axis(self.results[0], at)) for at, dim in enumerate(self.permutation)
        )

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        orders = projections(rank(source), rank(source))
        return drawer.op(cls, [source.type], source, drawer.pick(orders, [3, *[0] * (len(orders) - 1)]))

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        return {"permutation": sizes.renumbered(self.permutation, edit.lost(self.source))}

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        return {"permutation": sizes.with_twins(self.permutation, twinned(self.source))}


@describes("vector.shuffle")
class Shuffle(Sized):
    first: Value
    second: Value
    # Rows of both operands, counted through. -1 is poison.
    picks: Annotated[tuple[int, ...], Attribute("mask", codecs.INTEGERS)]

    draws_all = False

    def size_rules(self) -> Iterator[Rule]:
        for dim, rule in enumerate(each_dim(Mirror, self.first, self.second, self.results[0])):
            yield rule if dim else Along(*rule.slots)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        first = drawer.tensor("first")
        count = drawer.pick((2, 1, 3), (0, 1, 1))
        picks = tuple(drawer.pick(range(-1, 4), [2 * (row != at) for row in range(-1, 4)]) for at in range(count))
        result = with_shape(first.type, (len(picks), *static_shape(first.type)[1:]))
        return drawer.op(cls, [result], first, drawer.tensor("second", rank=rank(first)), picks)

    def resized(self) -> Op:
        rows = sum(math.prod(vector_shape(value.type)[:1]) for value in (self.first, self.second))
        picks = self.picks[: math.prod(vector_shape(self.results[0].type)[:1])]
        return replace(self, picks=tuple(min(pick, rows - 1) for pick in picks))


def _interleaving(whole: Value, even: Value, odd: Value) -> Iterator[Rule]:
    yield from each_dim(Mirror, even, odd)
    if rank(even) == 0 and rank(whole) == 1:
        yield Mirror(axes(whole)[0], 2)
        return
    for dim, rule in enumerate(each_dim(Mirror, whole, even, odd)):
        yield sizes.Sum(*rule.slots) if dim == rank(whole) - 1 else rule


@describes("vector.interleave")
class Interleave(Sized):
    even: Value
    odd: Value

    def size_rules(self) -> Iterator[Rule]:
        return _interleaving(self.results[0], self.even, self.odd)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        even = drawer.tensor("even")
        result = with_shape(even.type, static_shape(even.type) or (2,))
        return drawer.op(cls, [result], even, drawer.tensor("odd", element_type(even.type), rank(even)))


@describes("vector.deinterleave")
class Deinterleave(Sized):
    source: Value

    def size_rules(self) -> Iterator[Rule]:
        return _interleaving(self.source, *self.results)


@describes("vector.bitcast")
class BitCast(Sized):
    source: Value

    def size_rules(self) -> Iterator[Rule]:
        narrow, wide = sorted((self.source, self.results[0]), key=lambda value: element_type(value.type).width)
        yield from islice(each_dim(Mirror, narrow, wide), max(rank(wide) - 1, 0))
        ratio, rest = divmod(element_type(wide.type).width, element_type(narrow.type).width)
        if rank(wide) and not rest:
            yield sizes.Sum(axes(narrow)[-1], *[axes(wide)[-1]] * ratio)

    def why_unmodelled(self) -> str | None:
        types = (element_type(value.type) for value in (self.source, *self.results))
        return next((f"{self.name} on {type_} is not modelled" for type_ in types if type_.kind == "foreign"), None)


@describes("vector.from_elements")
class FromElements(Sized):
    elements: Operands

    def resized(self) -> Op:
        return replace(
            self, elements=tuple(islice(cycle(self.elements), math.prod(vector_shape(self.results[0].type))))
        )


@describes("vector.to_elements")
class ToElements(Sized):
    source: Value


@describes("vector.step")
class Step(Sized):
    pass
