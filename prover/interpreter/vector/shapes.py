"""Ops that rearrange whole vectors, and those that make a vector out of scalars."""

import math

from prover.dialects.vector.shapes import (
    BitCast,
    Broadcast,
    Deinterleave,
    FromElements,
    Interleave,
    ShapeCast,
    Shuffle,
    Step,
    ToElements,
    Transpose,
    vector_shape,
)
from prover.interpreter.arith.floats import require_known_bits
from prover.interpreter.machine import Scope, execute
from prover.interpreter.tensor.reshapes import reshaped
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, element_of, every_index, ravel, shape_of
from prover.ir.types import element_type, to_signed


@execute.register
def shape_cast(op: ShapeCast, scope: Scope) -> list[Concrete]:
    return reshaped(scope.tensor(op.source), vector_shape(op.results[0].type))


@execute.register
def broadcast(op: Broadcast, scope: Scope) -> list[Concrete]:
    source = scope[op.source]

    def element(index: Index) -> Scalar:
        trailing = zip(index[len(index) - len(shape_of(source)) :], shape_of(source), strict=True)
        return element_of(source, [at % size for at, size in trailing])

    return [Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def transpose(op: Transpose, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    shape = [source.shape[dim] for dim in op.permutation]
    return [Tensor(shape, lambda index: source[[at for _, at in sorted(zip(op.permutation, index, strict=True))]])]


@execute.register
def shuffle(op: Shuffle, scope: Scope) -> list[Concrete]:
    first, second = scope.tensor(op.first), scope.tensor(op.second)
    # A vector of rank 0 is one row.
    rows = math.prod(first.shape[:1])

    def element(index: Index) -> Scalar:
        if (pick := op.picks[index[0]]) < 0:
            return None
        source, row = (first, pick) if pick < rows else (second, pick - rows)
        return source[(row, *index[1:]) if source.shape else ()]

    return [Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def interleave(op: Interleave, scope: Scope) -> list[Concrete]:
    even, odd = scope.tensor(op.even), scope.tensor(op.odd)

    def element(index: Index) -> Scalar:
        return (odd if index[-1] % 2 else even)[(*index[:-1], index[-1] // 2)[: len(even.shape)]]

    return [Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def deinterleave(op: Deinterleave, scope: Scope) -> list[Concrete]:
    source, shape = scope.tensor(op.source), vector_shape(op.results[0].type)
    return [
        Tensor(shape, lambda index: source[(*index[:-1], 2 * index[-1])]),
        Tensor(shape, lambda index: source[(*index[:-1], 2 * index[-1] + 1)]),
    ]


@execute.register
def bitcast(op: BitCast, scope: Scope) -> list[Concrete]:
    source, old, new = scope.tensor(op.source), element_type(op.source.type), element_type(op.results[0].type)

    def element(index: Index) -> Scalar:
        first_bit = index[-1] * new.width if index else 0
        first_lane, shift = divmod(first_bit, old.width)
        bits = 0
        for lane in range(first_lane, (first_bit + new.width - 1) // old.width + 1):
            if (value := source[(*index[:-1], lane) if index else ()]) is None:
                return None
            require_known_bits(value)
            bits |= value % (1 << old.width) << (lane - first_lane) * old.width
        return to_signed(bits >> shift, new.width)

    return [source if old == new else Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def from_elements(op: FromElements, scope: Scope) -> list[Concrete]:
    shape, elements = vector_shape(op.results[0].type), [scope.scalar(element) for element in op.elements]
    return [Tensor(shape, lambda index: elements[ravel(index, shape)])]


@execute.register
def to_elements(op: ToElements, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    return [source[index] for index in every_index(source.shape)]


@execute.register
def step(op: Step, scope: Scope) -> list[Concrete]:
    return [Tensor(vector_shape(op.results[0].type), lambda index: index[0])]
