"""Ports of MLIR's folders on `vector.shape_cast`, `vector.transpose` and `vector.broadcast`."""

from prover.rules import Dialect, Value, every, folder, require, some

vector = Dialect("vector")


@folder("source = vector.shape_cast(x); op = vector.shape_cast(source)")
def shape_cast_of_shape_cast(x: Value, op: Value) -> Value:
    """One cast, or none if it ends where it began."""
    return x if x.type == op.type else vector.shape_cast(x, op.sizes)


@folder("first = vector.transpose(x); op = vector.transpose(first)")
def vector_transpose_of_transpose(x: Value, first: Value, op: Value) -> Value:
    """One transpose, by the composed permutation."""
    return vector.transpose(x, [first.permutation[dim] for dim in op.permutation])


@folder("source = vector.broadcast(x); op = vector.broadcast(source)")
def broadcast_of_broadcast(x: Value, op: Value) -> Value:
    """One broadcast."""
    return vector.broadcast(x, op.sizes)


def _keeps_order(transpose: Value) -> bool:
    """Whether only dims of size 1 move past others."""
    moved = [dim for dim in transpose.permutation if transpose.source.shape[dim] != 1]
    return moved == sorted(moved)


@folder("source = vector.transpose(x); op = vector.shape_cast(source)")
def shape_cast_of_transpose(x: Value, source: Value, op: Value) -> Value:
    """A transpose that keeps the order of the lanes is part of the cast."""
    require(_keeps_order(source))
    return vector.shape_cast(x, op.sizes)


@folder("op = vector.transpose(x)", expected="refuted")
def transpose_with_unit_dim_as_shape_cast(x: Value, op: Value) -> Value:
    """Having a dim of size 1 does not suffice: the other dims may still change places."""
    require(some(dim == 1 for dim in x.shape))
    return vector.shape_cast(x, [dim.size for dim in op.shape])


def _can_broadcast(x: Value, op: Value) -> bool:
    trailing = zip(x.shape[::-1], op.shape[::-1], strict=False)
    return x.rank <= op.rank and bool(every((own == 1) | (own == wide) for own, wide in trailing))


@folder("source = vector.broadcast(x); op = vector.shape_cast(source)", expected="refuted")
def shape_cast_of_broadcast(x: Value, op: Value) -> Value:
    """One broadcast wherever that verifies. It may then stretch a dim where the first one repeated the whole."""
    require(_can_broadcast(x, op))
    return vector.broadcast(x, op.sizes)


@folder("source = vector.broadcast(x); op = vector.shape_cast(source)")
def shape_cast_of_broadcast_fixed(x: Value, source: Value, op: Value) -> Value:
    """The same, if the cast leaves the dims that come from `x` alone."""
    require(x.rank <= op.rank)
    require(every(source.shape[-1 - dim] == op.shape[-1 - dim] for dim in range(x.rank)))
    return vector.broadcast(x, op.sizes)


@folder("source = vector.broadcast(x); op = vector.transpose(source)")
def transpose_of_broadcast(x: Value, op: Value) -> Value:
    """One broadcast, if each dim along which `x` varies stays in its place."""
    leading = op.rank - x.rank
    require(every((size == 1) | (op.permutation[leading + dim] == leading + dim) for dim, size in enumerate(x.shape)))
    return vector.broadcast(x, [dim.size for dim in op.shape])
