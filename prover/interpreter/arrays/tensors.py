"""The elements of the ops that move data. The scalar interpreter has checked the op, and found the result's shape."""

from functools import singledispatch

import numpy

from prover.dialects.arith.constants import Constant, Poison
from prover.dialects.linalg.pack import Pack, Tiling, Unpack
from prover.dialects.tensor.builders import Empty, Splat
from prover.dialects.tensor.padding import Concat, Pad
from prover.dialects.tensor.reshapes import Collapse, Expand, Reshape
from prover.dialects.tensor.slices import ExtractSlice, Insert, InsertSlice, Slice
from prover.dialects.weights import Weight
from prover.interpreter.arrays.bodies import generated, is_scalar_code, operand_lanes
from prover.interpreter.arrays.lanes import Array, Lanes, combined, nan_tags
from prover.interpreter.machine import Scope
from prover.interpreter.values import Index
from prover.ir import ops
from prover.ir.types import element_type


@singledispatch
def elements(op: ops.Op, shape: Index, scope: Scope) -> Lanes | None:
    """None leaves them to be computed one by one."""
    return None


@elements.register
def _constant(op: Constant, shape: Index, scope: Scope) -> Lanes:
    return Lanes.of(element_type(op.results[0].type), op.elements, shape if len(op.elements) > 1 else ()).spread(shape)


@elements.register
def _weight(op: Weight, shape: Index, scope: Scope) -> Lanes | None:
    type_ = element_type(op.results[0].type)
    if type_.width not in (8, 16, 32, 64):
        return None
    bits = numpy.frombuffer(op.blob.data, f"<i{op.blob.step}").reshape(shape)
    if type_.kind == "float" and numpy.isin(bits & type_.highest, nan_tags(type_)).any():
        return None
    return Lanes(type_, bits)


@elements.register
def _poison(op: Empty | Poison, shape: Index, scope: Scope) -> Lanes:
    return Lanes.of(element_type(op.results[0].type), [None]).spread(shape)


@elements.register
def _splat(op: Splat, shape: Index, scope: Scope) -> Lanes:
    return operand_lanes(scope, op.element).spread(shape)


@elements.register
def _reshape(op: Expand | Collapse | Reshape, shape: Index, scope: Scope) -> Lanes:
    return operand_lanes(scope, op.source).moved(lambda array: array.reshape(shape))


@elements.register
def _concat(op: Concat, shape: Index, scope: Scope) -> Lanes:
    return combined(lambda *parts: numpy.concatenate(parts, op.dim), *(operand_lanes(scope, s) for s in op.sources))


def _put(where: tuple[slice | int | Array, ...], part: Lanes, whole: Lanes) -> Lanes:
    def put(old: Array, new: Array) -> Array:
        old = old.copy()
        # Without the ellipsis, an array of wide numbers would take `new` itself for one element.
        old[*where, ...] = new
        return old

    return combined(put, whole, part)


def _window(op: Slice, scope: Scope) -> tuple[tuple[Array, ...], list[int]]:
    offsets, sizes, strides = (scope.numbers(op, part, "an entry") for part in (op.offsets, op.sizes, op.strides))
    steps = numpy.indices(sizes, sparse=True)
    return tuple(offset + at * stride for offset, at, stride in zip(offsets, steps, strides, strict=True)), sizes


@elements.register
def _extract_slice(op: ExtractSlice, shape: Index, scope: Scope) -> Lanes:
    where, _ = _window(op, scope)
    return operand_lanes(scope, op.source).moved(lambda array: numpy.reshape(array[where], shape))


@elements.register
def _insert_slice(op: InsertSlice, shape: Index, scope: Scope) -> Lanes:
    where, sizes = _window(op, scope)
    part = operand_lanes(scope, op.source).moved(lambda array: array.reshape(sizes))
    return _put(where, part, operand_lanes(scope, op.dest))


@elements.register
def _insert(op: Insert, shape: Index, scope: Scope) -> Lanes:
    where = tuple(scope.numbers(op, op.indices, "an index"))
    return _put(where, operand_lanes(scope, op.element), operand_lanes(scope, op.dest))


@elements.register
def _pad(op: Pad, shape: Index, scope: Scope) -> Lanes | None:
    if not op.body.is_total or not is_scalar_code(op.body):
        return None
    source, low = operand_lanes(scope, op.source), scope.numbers(op, op.low, "a pad")
    where = tuple(slice(start, start + size) for start, size in zip(low, source.bits.shape, strict=True))
    return _put(where, source, generated(op.body, numpy.indices(shape, sparse=True), scope).spread(shape))


def _tile_axes(op: Tiling, packed: Index) -> tuple[list[int], list[int]]:
    """The axes of the packed tensor in the order of the plain one, and the plain sizes if all tiles were whole."""
    rank = len(op.outer_order)
    axes = [[op.outer_order.index(dim)] for dim in range(rank)]
    for number, dim in enumerate(op.tiled_dims):
        axes[dim].append(rank + number)
    return [axis for own in axes for axis in own], [int(numpy.prod([packed[axis] for axis in own])) for own in axes]


@elements.register
def _pack(op: Pack, shape: Index, scope: Scope) -> Lanes:
    axes, whole = _tile_axes(op, shape)
    lanes = operand_lanes(scope, op.source)
    if op.padding is not None:
        lanes = _put(tuple(map(slice, lanes.bits.shape)), lanes, operand_lanes(scope, op.padding).spread(whole))
    return lanes.moved(lambda array: array.reshape([shape[axis] for axis in axes]).transpose(numpy.argsort(axes)))


@elements.register
def _unpack(op: Unpack, shape: Index, scope: Scope) -> Lanes:
    source = operand_lanes(scope, op.source)
    axes, whole = _tile_axes(op, source.bits.shape)
    return source.moved(lambda array: array.transpose(axes).reshape(whole)[tuple(map(slice, shape))])
