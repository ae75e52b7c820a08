"""Ops that read or write a part of a tensor."""

from collections.abc import Sequence

from prover.dialects.tensor.slices import Extract, ExtractSlice, Insert, InsertSlice, Slice
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.tensor.reshapes import reshaped
from prover.interpreter.values import (
    Concrete,
    Index,
    Scalar,
    Tensor,
    TooLargeError,
    is_inside,
    ravel,
    show_shape,
    unravel,
)
from prover.ir.assumptions import SIZE_BOUND
from prover.ir.types import static_shape


def _index_into(op: Extract | Insert, tensor: Tensor, scope: Scope) -> Index:
    index = scope.numbers(op, op.indices, "an index")
    require(op, is_inside(index, tensor.shape), f"index {index} is outside {show_shape(tensor.shape)}")
    return tuple(index)


@execute.register
def extract(op: Extract, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    return [source[_index_into(op, source, scope)]]


@execute.register
def insert(op: Insert, scope: Scope) -> list[Concrete]:
    dest = scope.tensor(op.dest)
    target = _index_into(op, dest, scope)
    return [Tensor(dest.shape, lambda index: scope.scalar(op.element) if index == target else dest[index])]


def checked_window(op: Slice, extents: Sequence[int], scope: Scope) -> list[tuple[int, int, int]]:
    """The offset, size and stride in each dim."""
    offsets, sizes = scope.numbers(op, op.offsets, "an offset"), scope.sizes(op, op.sizes)
    window = list(zip(offsets, sizes, scope.numbers(op, op.strides, "a stride"), strict=True))
    for dim, ((offset, size, stride), extent) in enumerate(zip(window, extents, strict=True)):
        fits = is_inside((offset, offset + (size - 1) * stride), (extent, extent)) if size else offset >= 0
        require(op, fits, f"offset {offset}, size {size} and stride {stride} leave dim {dim}, of size {extent}")
        if offset >= SIZE_BOUND and scope.monitor.is_before:
            raise TooLargeError("a slice starts at 2^48 or beyond")
    return window


@execute.register
def extract_slice(op: ExtractSlice, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    window = checked_window(op, source.shape, scope)
    full = Tensor(
        [size for _, size, _ in window],
        lambda index: source[[offset + at * stride for at, (offset, _, stride) in zip(index, window, strict=True)]],
    )
    return reshaped(full, [full.shape[dim] for dim in op.kept_dims(static_shape(op.results[0].type))])


@execute.register
def insert_slice(op: InsertSlice, scope: Scope) -> list[Concrete]:
    source, dest = scope.tensor(op.source), scope.tensor(op.dest)
    window = checked_window(op, dest.shape, scope)
    sizes = [size for _, size, _ in window]
    expected = tuple(sizes[dim] for dim in op.kept_dims(static_shape(op.source.type)))
    require(op, source.shape == expected, f"the source is {show_shape(source.shape)}, the slice {show_shape(expected)}")
    overlaps = 0 not in sizes and any(stride == 0 and size > 1 for _, size, stride in window)
    require(op, not overlaps, "a stride of 0 writes an element twice")

    def element(index: Index) -> Scalar:
        steps = []
        for at, (offset, size, stride) in zip(index, window, strict=True):
            step, missed = divmod(at - offset, stride) if stride else (0, at - offset)
            if missed or not 0 <= step < size:
                return dest[index]
            steps.append(step)
        return source[unravel(ravel(steps, sizes), source.shape)]

    return [Tensor(dest.shape, element)]
