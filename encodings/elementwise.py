"""Elementwise ops, as linalg ops: unlike those of `arith`, their operands need only have compatible shapes."""

from prover.rules import Body, Cast, Generic, Value, empty, folder, generic, require

from .loops import with_loop_sizes

NOT = Body("""
func.func @not(%x: i1) -> i1 {
  %true = arith.constant true
  %result = arith.xori %x, %true : i1
  return %result : i1
}""")
NOT_OF_NOT = "first = elementwise(x, body=NOT); second = elementwise(first, body=NOT)"
BROADCAST_THEN_MAP = "broadcast = broadcast(x); op = elementwise(broadcast)"


@folder(NOT_OF_NOT)
def involution(x: Value, first: Generic, second: Generic) -> Value:
    """not(not(x)) is x, with a cast where `?` became `3`."""
    require(op.maps[0] == op.maps[1] for op in (first, second))
    require(x.shape.is_compatible(second.shape))
    return x.cast(second.shape)


@folder(NOT_OF_NOT, expected="invalid")
def involution_no_cast(x: Value, first: Generic, second: Generic) -> Value:
    """The same, but it returns x whatever its type."""
    require(op.maps[0] == op.maps[1] for op in (first, second))
    return x


@folder("op = elementwise(...); cast = cast(op)")
def cast_through_elementwise(op: Generic, cast: Cast) -> Value:
    """A cast that only adds static sizes moves to the operands."""
    require(op.has_one_use & (cast.type != op.type))  # policy
    require(dim.is_static | was.is_dynamic for was, dim in zip(op.shape, cast.shape, strict=True))
    new = with_loop_sizes(op, dict(zip(op.maps[-1], cast.shape, strict=True)))
    require(new.verifies)
    return new


def _map_then_broadcast(x: Value, broadcast: Generic, op: Generic) -> Value:
    require(x.rank < broadcast.rank)  # policy
    require(~op.body.uses_index & ~op.body.reads_output)
    mapped = generic([x], empty(x.dims(), op.element), [range(x.rank)] * 2, lambda inputs, _, index: op.body(inputs))
    loops = [op.maps[0][broadcast.maps[1].index(loop)] for loop in broadcast.maps[0]]
    new = generic([mapped], op.output, [loops, op.maps[1]], lambda inputs, _, index: inputs[0])
    require(new.verifies)
    return new


@folder(BROADCAST_THEN_MAP)
def broadcast_through_elementwise(x: Value, broadcast: Generic, op: Generic) -> Value:
    """A speculatable body that uses no index runs before the broadcast, on fewer elements."""
    require(op.body.is_speculatable)
    return _map_then_broadcast(x, broadcast, op)


@folder(BROADCAST_THEN_MAP, expected="refuted")
def broadcast_through_elementwise_any_body(x: Value, broadcast: Generic, op: Generic) -> Value:
    """The body may divide, and a broadcast to no elements never ran it."""
    return _map_then_broadcast(x, broadcast, op)
