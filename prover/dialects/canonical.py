"""Copies of blocks, and a key that two blocks share exactly when they differ only in names and locations."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.ir import ops


def _contents(op: ops.Op) -> list[str]:
    """The fields that an op's meaning depends on."""
    return ["name", *op.own_fields(), *["properties", "attributes"] * isinstance(op, ops.Opaque)]


def _hashable(content: Any) -> Any:
    return tuple(sorted(content.items())) if isinstance(content, dict) else content


def canonical(block: ops.Block, numbers: dict[ops.Value, int] | None = None) -> Hashable:
    """A key for the block. Values from outside count as further arguments; `numbers` has those already seen."""
    known = {} if numbers is None else numbers

    def key(content: Any) -> Hashable:
        if isinstance(content, ops.Value):
            return (known.setdefault(content, len(known)), content.type, content.is_constant)
        if isinstance(content, ops.Block):
            return canonical(content, known)
        return tuple(map(key, content)) if type(content) is tuple else _hashable(content)

    def op_key(op: ops.Op) -> tuple[object, ...]:
        # A constant may have millions of elements, and none is a value.
        contents = [op.elements] if isinstance(op, Constant) else (key(getattr(op, n)) for n in _contents(op))
        return (type(op), *contents, key(op.results))

    return (key(block.arguments), tuple(map(op_key, block.ops)), key(block.yields))


def expression(block: ops.Block, numbers: dict[object, int]) -> tuple[int, ...]:
    """Numbers for what the block yields, whatever the order of its ops. Blocks to be compared share `numbers`."""
    known: dict[ops.Value, int] = {}

    def number(key: object) -> int:
        return numbers.setdefault(key, len(numbers))

    def key(content: Any, depth: int) -> Hashable:
        if isinstance(content, ops.Value):
            return (known[content],)
        if not isinstance(content, ops.Block):
            return tuple(key(part, depth) for part in content) if type(content) is tuple else _hashable(content)
        known.update({value: number((depth, at, value.type)) for at, value in enumerate(content.arguments)})
        for op in content.ops:
            whole = (type(op), *(key(getattr(op, name), depth + 1) for name in _contents(op)))
            known.update({value: number((whole, at, value.type)) for at, value in enumerate(op.results)})
        return tuple(known[value] for value in content.yields)

    key(block, 0)
    return tuple(known[value] for value in block.yields)


def inline(
    block: ops.Block, values: dict[ops.Value, ops.Value], loop_index: Callable[[int], ops.Value] | None
) -> ops.Block:
    """A copy with new results. `values` stand in for the old ones, and `loop_index` for `linalg.index`."""

    def fresh(old: ops.Value) -> ops.Value:
        values[old] = replace(old)
        return values[old]

    def copied(content: Any, in_own_loops: bool) -> Any:
        if isinstance(content, ops.Value):
            return values.get(content, content)
        if isinstance(content, ops.Block):
            arguments = tuple(map(fresh, content.arguments))
            return replace(inline(content, values, None if in_own_loops else loop_index), arguments=arguments)
        return tuple(copied(part, in_own_loops) for part in content) if type(content) is tuple else content

    copies = []
    for op in block.ops:
        if isinstance(op, LoopIndex) and loop_index:
            values[op.results[0]] = loop_index(op.loop)
        else:
            contents = {name: copied(getattr(op, name), isinstance(op, Structured)) for name in _contents(op)}
            copies.append(replace(op, results=tuple(map(fresh, op.results)), **contents))
    return ops.Block((), tuple(copies), copied(block.yields, False))
