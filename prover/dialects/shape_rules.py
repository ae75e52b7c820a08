"""The bundled verifier's rules for the types of reshapes, casts and slices.

A dim's size, and even whether it is static, may be a symbol. So the rules yield conditions, not booleans, and use no
`if` on a dim: only arithmetic, comparisons, `&` and `|`. On Python's own `int` and `bool` they give plain answers.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

# A `bool`, an `int`, or a symbol that overloads the same operators.
Truth = Any
Number = Any
Rule = tuple[str, Truth]
Groups = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Dim:
    """A dim of a type, or an offset, size or stride of an op. `size` means nothing unless it is static."""

    is_static: Truth
    size: Number

    @staticmethod
    def of(size: int | None) -> "Dim":
        return Dim(size is not None, size or 0)

    @property
    def is_dynamic(self) -> Truth:
        return self.is_static == False  # noqa: E712

    def is_exactly(self, size: Number) -> Truth:
        return _all(self.is_static, self.size == size)

    def same_as(self, other: "Dim") -> Truth:
        return _all(self.is_static == other.is_static, self.agrees_with(other))

    def agrees_with(self, other: "Dim") -> Truth:
        return _any(self.is_dynamic, other.is_dynamic, self.size == other.size)


Shape = Sequence[Dim]


def _connect(connective: Callable[[Truth, Truth], Truth], neutral: bool, conditions: Sequence[Truth]) -> Truth:
    """Settles the plain booleans first, since a symbol need not combine with them."""
    if any(condition is (not neutral) for condition in conditions):
        return not neutral
    symbols = [condition for condition in conditions if condition is not neutral]
    return reduce(connective, symbols) if symbols else neutral


def _all(*conditions: Truth) -> Truth:
    return _connect(operator.and_, True, conditions)


def _any(*conditions: Truth) -> Truth:
    return _connect(operator.or_, False, conditions)


def _product(dims: Shape) -> Dim:
    return Dim(_all(*(dim.is_static for dim in dims)), math.prod(dim.size for dim in dims))


def holds(rules: Iterable[Rule]) -> Truth:
    return _all(*(condition for _, condition in rules))


def cast(source: Shape, result: Shape) -> Iterator[Rule]:
    yield "the rank stays the same", len(source) == len(result)
    yield "static dims agree", _all(*map(Dim.agrees_with, source, result))


def collapse_shape(expanded: Shape, groups: Groups, collapsed: Shape) -> Iterator[Rule]:
    members = [dim for group in groups for dim in group]
    is_partition = (
        len(groups) == len(collapsed) and all(groups) and members == list(range(len(expanded) if groups else 0))
    )
    yield "the groups split the dims, in order", is_partition
    if not groups:
        yield "a rank-0 tensor has one element", _product(expanded).agrees_with(Dim.of(1))
    for group, dim in zip(groups, collapsed, strict=True) if is_partition else ():
        yield (
            "a dim is its group's product, and static when the group is",
            dim.same_as(_product([expanded[at] for at in group])),
        )


def expand_shape(source: Shape, groups: Groups, output_shape: Shape, result: Shape) -> Iterator[Rule]:
    yield from collapse_shape(result, groups, source)
    yield "output_shape has the result's rank", len(output_shape) == len(result)
    yield (
        "output_shape states the static dims of the result, and no others",
        _all(*map(Dim.same_as, output_shape, result)),
    )


def slice_(whole: Shape, offsets: Shape, sizes: Shape, strides: Shape, part: Shape) -> Iterator[Rule]:
    """For `extract_slice` the part is the result; for `insert_slice` it is the source."""
    yield "there is an offset, size and stride for each dim", len(whole) == len(offsets) == len(sizes) == len(strides)
    for entry in (*offsets, *sizes):
        yield "offsets and sizes are not negative", _any(entry.is_dynamic, entry.size >= 0)
    reductions = (
        _all(
            *(part[kept.index(at)].same_as(size) if at in kept else size.is_exactly(1) for at, size in enumerate(sizes))
        )
        for kept in itertools.combinations(range(len(sizes)), len(part))
    )
    yield "the type is the sizes, less some static unit dims", _any(*reductions)
    for extent, offset, size, stride in zip(whole, offsets, sizes, strides, strict=False):
        unknown = _any(extent.is_dynamic, offset.is_dynamic)
        yield "the offset is in range", _any(unknown, offset.size < extent.size)
        last = offset.size + (size.size - 1) * stride.size
        yield "the last element is in range", _any(unknown, size.is_dynamic, stride.is_dynamic, last < extent.size)


def generic(operands: Sequence[Shape], maps: Sequence[Sequence[int]]) -> Iterator[Rule]:
    """For maps that list the loop of each dim."""
    has_ranks = [len(map_) for map_ in maps] == [len(operand) for operand in operands]
    yield "each operand has a map of its rank", has_ranks
    if not has_ranks:
        return
    accesses = [access for pair in zip(maps, operands, strict=True) for access in zip(*pair, strict=True)]
    bounds = dict(reversed(accesses))
    yield "each loop indexes an operand", sorted(bounds) == list(range(len(bounds)))
    # The verifier takes a loop's size from the first dim that it indexes, and checks nothing if one is dynamic.
    unknown = _any(*(bound.is_dynamic for bound in bounds.values()))
    for loop, dim in accesses:
        yield "static sizes agree", _any(unknown, dim.is_exactly(0), dim.agrees_with(bounds[loop]))
