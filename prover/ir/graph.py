"""Builds, copies and prunes blocks, whatever ops they hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from prover.ir.description import BY_CLASS, Effect, effects
from prover.ir.ops import Block, Op, Operands, Value
from prover.ir.types import Type


class Builder:
    """Collects new ops. They all get the location of what they stand for."""

    def __init__(self, location: str = "") -> None:
        self.location = location
        self.ops: list[Op] = []

    def op(self, op_class: type[Op], types: Sequence[Type], *contents: Any, name: str = "", **named: Any) -> Operands:
        """`name` is needed only where the class describes several ops."""
        results = tuple(Value(type_) for type_ in types)
        self.ops.append(op_class(name or BY_CLASS[op_class].names[0], self.location, results, *contents, **named))
        return results

    def value(self, op_class: type[Op], type_: Type, *contents: Any, **named: Any) -> Value:
        return self.op(op_class, [type_], *contents, **named)[0]

    def block(self, arguments: Sequence[Value], yields: Sequence[Value]) -> Block:
        return Block(tuple(arguments), tuple(self.ops), tuple(yields))


def mapped(op: Op, on_value: Callable[[Value], Value], on_block: Callable[[Block], Block]) -> Op:
    """The op with other operands and regions, and the same results."""

    def changed(content: Any) -> Any:
        if isinstance(content, Value):
            return on_value(content)
        if isinstance(content, Block):
            return on_block(content)
        return tuple(map(changed, content)) if type(content) is tuple else content

    if not op.reads and not op.blocks:
        return op
    return replace(op, **{name: changed(getattr(op, name)) for name in op.own_fields()})


def with_regions(op: Op, on_block: Callable[[Block], Block]) -> Op:
    """The op with other regions, and the same operands and results."""
    return mapped(op, lambda value: value, on_block) if op.blocks else op


def with_ops_changed(block: Block, change: Callable[[Op], Op]) -> Block:
    """Changes each op, at any depth. `change` sees an op as it was, before those in its regions."""
    ops = (with_regions(change(op), lambda inner: with_ops_changed(inner, change)) for op in block.ops)
    return replace(block, ops=tuple(ops))


def with_op_replaced(block: Block, old: Op, *new: Op) -> Block:
    """Puts the new ops in place of the old one, at any depth. The uses of its results stay as they are."""
    ops: list[Op] = []
    for op in block.ops:
        ops += new if op is old else [with_regions(op, lambda inner: with_op_replaced(inner, old, *new))]
    return replace(block, ops=tuple(ops))


def rewritten(block: Block, values: dict[Value, Value], on_op: Callable[[Op], Sequence[Op]] | None = None) -> Block:
    """The block with `values` put in for their keys, at any depth, where they are used and where they are defined.

    `on_op` sees each op after that, inner ones first, and gives the ops that take its place. It may add to `values`.
    """

    def new(value: Value) -> Value:
        return values.get(value, value)

    ops: list[Op] = []
    arguments = tuple(map(new, block.arguments))
    for old in block.ops:
        op = mapped(old, new, lambda inner: rewritten(inner, values, on_op))
        if any(result in values for result in op.results):
            op = replace(op, results=tuple(map(new, op.results)))
        ops += on_op(op) if on_op else [op]
    return replace(block, arguments=arguments, ops=tuple(ops), yields=tuple(map(new, block.yields)))


def lowerable(block: Block) -> Block:
    """The block with other ops in place of each that MLIR cannot lower."""
    values: dict[Value, Value] = {}

    def spelled_out(op: Op) -> Sequence[Op]:
        if (others := op.as_lowerable_ops()) is None:
            return [op]
        values.update(zip(op.results, others.yields, strict=True))
        return others.ops

    return rewritten(block, values, spelled_out)


def defined_values(block: Block) -> Iterator[Value]:
    """The arguments and results in the block, at any depth and in the order of the text."""
    yield from block.arguments
    for op in block.ops:
        yield from op.results
        for inner in op.blocks:
            yield from defined_values(inner)


def captured_values(op: Op) -> list[Value]:
    """All that the op uses from outside: its operands, and what its regions use without defining it."""
    used = list(op.reads)
    for block in op.blocks:
        own = {*block.arguments, *(result for inner in block.ops for result in inner.results)}
        inside = (*(value for inner in block.ops for value in captured_values(inner)), *block.yields)
        used += (value for value in inside if value not in own)
    return list(dict.fromkeys(used))


def cloned(block: Block, values: dict[Value, Value]) -> Block:
    """A copy that defines new values, which it adds to `values`. An argument that is a key already is put in."""
    values.update({value: replace(value) for value in defined_values(block) if value not in values})
    return rewritten(block, values)


def without_dead_ops(block: Block) -> Block:
    """Drops unused ops, even those that may be undefined. So the result refines the block, but may not equal it."""
    needed, kept = set(block.yields), []
    for op in reversed(block.ops):
        if not op.results or not needed.isdisjoint(op.results) or effects(op) & (Effect.WRITES | Effect.UNKNOWN):
            # In an opaque op, one block may use what another defines.
            kept.append(with_regions(op, without_dead_ops) if type(op) in BY_CLASS else op)
            needed.update(captured_values(kept[-1]))
    return replace(block, ops=tuple(reversed(kept)))
