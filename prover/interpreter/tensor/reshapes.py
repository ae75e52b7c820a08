"""Ops that keep the row-major order of elements, and those that ask about a shape."""

import math
from collections.abc import Sequence

from prover.dialects.tensor.reshapes import Cast, Collapse, Dim, Expand, Rank, Regrouping, Reshape
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import Concrete, Tensor, ravel, show_shape, unravel
from prover.ir.types import static_shape


def reshaped(source: Tensor, shape: Sequence[int]) -> list[Concrete]:
    return [Tensor(shape, lambda index: source[unravel(ravel(index, shape), source.shape)])]


def require_split(op: Regrouping, collapsed: Sequence[int], expanded: Sequence[int]) -> None:
    require(op, bool(op.groups) or math.prod(expanded) == 1, f"one element cannot become {show_shape(expanded)}")
    for group, size in zip(op.groups, collapsed, strict=True):
        parts = [expanded[dim] for dim in group]
        require(op, math.prod(parts) == size, f"a dim of size {size} cannot be split into {show_shape(parts)}")


def collapsed_shape(op: Regrouping, expanded: Sequence[int]) -> tuple[int, ...]:
    require(op, bool(op.groups) or math.prod(expanded) == 1, f"{show_shape(expanded)} is not one element")
    return tuple(math.prod(expanded[dim] for dim in group) for group in op.groups)


@execute.register
def expand(op: Expand, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), scope.sizes(op, op.sizes)
    require_split(op, source.shape, shape)
    return reshaped(source, shape)


@execute.register
def collapse(op: Collapse, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    return reshaped(source, collapsed_shape(op, source.shape))


@execute.register
def reshape(op: Reshape, scope: Scope) -> list[Concrete]:
    source, entries, rank = scope.tensor(op.source), scope.tensor(op.shape), len(static_shape(op.results[0].type))
    require(op, entries.shape == (rank,), f"the shape has {entries.shape[0]} entries for rank {rank}")
    shape = scope.sizes(op, tuple(determined(op, entries[(dim,)], "a size") for dim in range(rank)))
    same_count = math.prod(shape) == math.prod(source.shape)
    require(op, same_count, f"{show_shape(source.shape)} and {show_shape(shape)} differ in their element count")
    return reshaped(source, shape)


@execute.register
def cast(op: Cast, scope: Scope) -> list[Concrete]:
    return [scope[op.source]]


@execute.register
def dim(op: Dim, scope: Scope) -> list[Concrete]:
    shape, (position,) = scope.tensor(op.source).shape, scope.numbers(op, (op.index,), "the index")
    require(op, 0 <= position < len(shape), f"a tensor of rank {len(shape)} has no dim {position}")
    return [shape[position]]


@execute.register
def rank(op: Rank, scope: Scope) -> list[Concrete]:
    return [len(scope.tensor(op.source).shape)]
