"""The numbers of a program, which its size rules speak of: the dims of its values, and the entries of its ops."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from prover.ir import affine
from prover.ir.graph import mapped
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import Axis, Entry, Rule, Sized, Slot
from prover.ir.types import static_shape

Size = int | None


class OpEntry(NamedTuple):
    op: Op
    field: str
    at: int


# A slot as it is known in a whole program. An `int` stands for itself.
Place = Axis | OpEntry | int


def placed_rules(ops: Iterable[Op]) -> list[tuple[Rule, list[Place]]]:
    rules = ((op, rule) for op in ops if isinstance(op, Sized) for rule in op.size_rules())
    return [(rule, [placed(op, slot) for slot in rule.slots]) for op, rule in rules]


def placed(op: Op, slot: Slot) -> Place:
    return OpEntry(op, *slot) if isinstance(slot, Entry) else slot


def content(entry: OpEntry) -> int | Value:
    entries = getattr(entry.op, entry.field)
    found: int | Value = (entries.arguments if isinstance(entries, Block) else entries)[entry.at]
    return found


def written_size(place: Place) -> Size:
    """None if it is dynamic."""
    if isinstance(place, Axis):
        return static_shape(place.value.type)[place.dim]
    entry = place if isinstance(place, int) else content(place)
    return entry if isinstance(entry, int) else None


def product(sizes: Iterable[Size]) -> Size:
    factors = list(sizes)
    return None if None in factors else math.prod(size or 0 for size in factors)


def extent_needed(expr: affine.Expr, loop_sizes: list[Size]) -> Size:
    """As MLIR's verifier has it: one more than the expression gives in the last iteration."""

    def last(part: affine.Expr) -> int:
        if not isinstance(part, affine.Binary):
            return part if isinstance(part, int) else (loop_sizes[part.number] or 0) - 1
        left, right = last(part.left), last(part.right)
        if part.operator in ("+", "*"):
            return left + right if part.operator == "+" else left * right
        return {"floordiv": left // right, "ceildiv": -(-left // right), "mod": left % right}[part.operator]

    return last(expr) + 1 if all(loop_sizes[loop] for loop in affine.positions(expr)) else None


def with_entries(op: Op, entries: Mapping[OpEntry, int | Value]) -> Op:
    lists = {entry.field: list(getattr(op, entry.field)) for entry in entries if entry.op is op}
    for field, items in lists.items():
        items[:] = [entries.get(OpEntry(op, field, at), item) for at, item in enumerate(items)]
    return replace(op, **{field: tuple(items) for field, items in lists.items()}) if lists else op  # type: ignore[arg-type]


def with_ops_changed(block: Block, change: Callable[[Op], Op]) -> Block:
    """At any depth. `change` sees each op as it was, before those in its regions."""

    def changed(op: Op) -> Op:
        new = change(op)
        return mapped(new, lambda value: value, lambda inner: with_ops_changed(inner, change)) if new.blocks else new

    return replace(block, ops=tuple(map(changed, block.ops)))
