"""Ports of folders on named linalg ops, from MLIR and from IREE."""

import itertools

from prover.rules import Element, Expand, Map, Value, arith, constant, empty, folder, generic, linalg, require, tensor

from .grouping import consecutive


@folder("first = linalg.transpose(x); op = linalg.transpose(first)")
def transpose_of_transpose(x: Value, first: Value, op: Value) -> Value:
    """MLIR's `FoldTransposeWithTranspose`: one transpose, by the composed permutation."""
    return linalg.transpose(x, op.output, [first.permutation[dim] for dim in op.permutation])


@folder("source = linalg.broadcast(x); op = linalg.transpose(source)")
def swap_transpose_broadcast(x: Value, source: Value, op: Value) -> Value:
    """MLIR's `SwapTransposeWithBroadcast`: the smaller tensor is transposed."""
    require(source.has_one_use)  # policy
    kept = [dim for dim in range(op.rank) if dim not in source.dimensions]
    order = [kept.index(dim) for dim in op.permutation if dim in kept]
    moved = x if order == sorted(order) else linalg.transpose(x, empty(x.dims(order), x.element), order)
    return linalg.broadcast(moved, op.output, [op.permutation.index(dim) for dim in source.dimensions])


@folder("source = linalg.transpose(x); op = expand_shape(source)", by_default=False)
def sink_transpose_through_expand(x: Value, source: Value, op: Expand) -> Value:
    """IREE's `SinkTransposeThroughExpandShape`: the input is expanded, and whole groups are transposed."""
    require(source.has_one_use)  # policy
    groups = [op.groups[dim] for dim in Map(source.permutation).inverse()]
    order = list(itertools.chain(*groups))
    expanded = x.expand_shape(consecutive(map(len, groups)), [op.sizes[dim] for dim in order])
    return linalg.transpose(expanded, empty(op.sizes, op.element), Map(order).inverse())


@folder("fill = linalg.fill(value, outs=dest); op = collapse_shape(fill) | expand_shape(fill)")
def reshape_of_fill(value: Element, dest: Value, op: Value) -> Value:
    """MLIR's `FoldFillWithTensorReshape`: the destination is reshaped."""
    return linalg.fill(value, op.clone(source=dest))


def _concat_of_destinations(op: Value) -> tuple[Element, list[Value]]:
    require(all(isinstance(source, linalg.fill) for source in op.sources))
    value = op.sources[0].inputs[0]
    require(all(source.inputs[0] == value for source in op.sources))
    return value, [source.output for source in op.sources]


@folder("op = concat(...)", expected="invalid")
def concat_of_fills(op: Value) -> Value:
    """MLIR's `FoldConcatsOfFill`: one fill. The new concat infers its type, and loses what the old one stated."""
    value, destinations = _concat_of_destinations(op)
    return linalg.fill(value, tensor.concat(op["dim"], destinations))


@folder("op = concat(...)")
def concat_of_fills_fixed(op: Value) -> Value:
    """The same, with the old type."""
    value, destinations = _concat_of_destinations(op)
    return linalg.fill(value, tensor.concat(op["dim"], destinations, type=op.type))


@folder("unpack = linalg.unpack(x); op = linalg.pack(unpack)")
def pack_of_unpack(x: Value, unpack: Value, op: Value) -> Value:
    """From MLIR's `PackOp::canonicalize`: a pack without padding undoes an unpack of the same layout."""
    require(op.padding is None)
    require(op.tiled_dims == unpack.tiled_dims)
    require(op.outer_order == unpack.outer_order)
    require(op.type == x.type)
    require(op.tiles == unpack.tiles)
    return x


@folder("fill = linalg.fill(value); op = linalg.pack(fill, dest)")
def pack_of_fill(value: Element, dest: Value, op: Value) -> Value:
    """MLIR's `FoldFillWithPack`: the destination is filled, if any padding is that value too."""
    require(op.padding is None or op.padding == value)
    require(dest.has_one_use)  # policy
    return linalg.fill(value, dest)


CONTRACTION = "op = linalg.matvec() | linalg.matmul() | linalg.batch_matmul() | linalg.conv_1d() | linalg.conv_2d()"


def _from_zero_then_added(op: Value) -> Value:
    require(not isinstance(op.output, linalg.fill))  # policy
    zeros = linalg.fill(constant(0, op.element), empty(op.output.dims(), op.element))
    add = arith.addf if op.element.is_float else arith.addi
    maps = [range(op.rank)] * 3
    return generic([op.clone(outputs=[zeros]), op.output], zeros, maps, lambda inputs, _, index: add(*inputs))


@folder(CONTRACTION, expected="refuted")
def detach_elementwise(op: Value) -> Value:
    """IREE's `DetachElementwisePattern`: the old initial value is added last. That regroups a sum of floats."""
    return _from_zero_then_added(op)


@folder(CONTRACTION, by_default=False)
def detach_elementwise_fixed(op: Value) -> Value:
    """The same on integers, but for `i1`, whose sum is an `or`."""
    require(op.element.is_integer)
    require(op.element != "i1")
    return _from_zero_then_added(op)
