"""Ops that read or write the slices which a tensor of coordinates lists."""

import math

from prover.dialects.tensor.gather import ByCoordinates, Gather, Scatter
from prover.interpreter.machine import Scope, determined, execute, require
from prover.interpreter.values import (
    Concrete,
    Index,
    Scalar,
    Tensor,
    UndefinedError,
    every_index,
    is_inside,
    show_shape,
)


def _table(op: ByCoordinates, scope: Scope) -> tuple[dict[Index, Index], Index]:
    """The coordinates of each point of the batch, and the shape of the slices."""
    indices, whole = scope.tensor(op.indices), scope.tensor(op.whole)
    *batch, count = indices.shape
    require(op, count == len(op.dims), f"there are {count} coordinates for {len(op.dims)} dims")
    scope.monitor.spend(math.prod(indices.shape))
    table: dict[Index, Index] = {}
    first_with: dict[Index, Index] = {}
    for point in every_index(batch):
        table[point] = found = tuple(determined(op, indices[*point, at], "a coordinate") for at in range(count))
        if not is_inside(found, [whole.shape[dim] for dim in op.dims]):
            raise UndefinedError(op, f"the coordinates {list(found)} are outside {show_shape(whole.shape)}", point)
        if op.unique and (first := first_with.setdefault(found, point)) != point:
            raise UndefinedError(op, "the coordinates are not unique", (*first, *point))
    return table, (*batch, *(1 if dim in op.dims else whole.shape[dim] for dim in op.slice_dims))


@execute.register
def gather(op: Gather, scope: Scope) -> list[Concrete]:
    source, (table, shape) = scope.tensor(op.source), _table(op, scope)
    cut = len(shape) - len(op.slice_dims)

    def element(index: Index) -> Scalar:
        at = dict(zip(op.slice_dims, index[cut:], strict=True)) | dict(zip(op.dims, table[index[:cut]], strict=True))
        return source[[at[dim] for dim in range(len(source.shape))]]

    return [Tensor(shape, element)]


@execute.register
def scatter(op: Scatter, scope: Scope) -> list[Concrete]:
    source, dest, (table, shape) = scope.tensor(op.source), scope.tensor(op.dest), _table(op, scope)
    require(op, source.shape == shape, f"the source is {show_shape(source.shape)}, the slices {show_shape(shape)}")
    writers = {coordinates: point for point, coordinates in table.items()}

    def element(index: Index) -> Scalar:
        point = writers.get(tuple(index[dim] for dim in op.dims))
        within = (0 if dim in op.dims else index[dim] for dim in op.slice_dims)
        return dest[index] if point is None else source[*point, *within]

    return [Tensor(dest.shape, element)]
