"""Ops that read or write a part of a vector."""

from itertools import zip_longest

from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.slices import Extract, ExtractStridedSlice, Insert, InsertStridedSlice
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, element_of, is_inside
from prover.ir import ops
from prover.ir.types import TensorType


def _position(entries: ops.Mixed, shape: Index, scope: Scope) -> Index | None:
    """None if an entry is poison or out of range."""
    position = tuple(-1 if (at := scope.scalar(entry)) is None else at for entry in entries)
    return position if is_inside(position, shape[: len(position)]) else None


@execute.register
def extract(op: Extract, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    position = _position(op.position, source.shape, scope)
    part = Tensor(source.shape[len(op.position) :], lambda rest: None if position is None else source[position + rest])
    return [part if isinstance(op.results[0].type, TensorType) else part[()]]


@execute.register
def insert(op: Insert, scope: Scope) -> list[Concrete]:
    source, dest = scope[op.source], scope.tensor(op.dest)
    position = _position(op.position, dest.shape, scope)

    def element(index: Index) -> Scalar:
        if position is None:
            return None
        return element_of(source, index[len(position) :]) if index[: len(position)] == position else dest[index]

    return [Tensor(dest.shape, element)]


@execute.register
def extract_strided_slice(op: ExtractStridedSlice, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), vector_shape(op.results[0].type)
    offsets = scope.numbers(op, op.offsets, "an offset")
    return [Tensor(shape, lambda index: source[[sum(pair) for pair in zip_longest(index, offsets, fillvalue=0)]])]


@execute.register
def insert_strided_slice(op: InsertStridedSlice, scope: Scope) -> list[Concrete]:
    source, dest = scope.tensor(op.source), scope.tensor(op.dest)
    offsets, leading = scope.numbers(op, op.offsets, "an offset"), len(dest.shape) - len(source.shape)

    def element(index: Index) -> Scalar:
        steps = [at - offset for at, offset in zip(index, offsets, strict=True)]
        return source[steps[leading:]] if is_inside(steps, (1,) * leading + source.shape) else dest[index]

    return [Tensor(dest.shape, element)]
