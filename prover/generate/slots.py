"""The numbers of a program, which its size rules speak of: the dims of its values, and the entries of its ops."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from prover.dialects.memref.formulas import from_affine
from prover.ir import affine, sizes
from prover.ir.description import BY_CLASS, ResultSizes
from prover.ir.graph import defined_values, rewritten, with_ops_changed
from prover.ir.ops import Block, Mixed, Op, Value
from prover.ir.sizes import Axis, CannotEditError, Entry, Rule, Sized, Slot
from prover.ir.types import Size, static_shape, with_shape


class OpEntry(NamedTuple):
    op: Op
    field: str
    at: int


# A slot as it is known in a whole program. An `int` stands for itself.
Place = Axis | OpEntry | int


def placed_rules(ops: Iterable[Op]) -> list[tuple[Rule, list[Place]]]:
    rules = ((op, rule) for op in ops if isinstance(op, Sized) for rule in op.size_rules())
    return [(rule, [placed(op, slot) for slot in rule.slots]) for op, rule in rules]


def well_formed(body: Block) -> Block:
    """Refuses an edit that has left ranks and lists which do not fit each other, since later edits count on them."""
    for rule, places in placed_rules(body.walk()):
        is_false = isinstance(rule, sizes.Mirror) and len({place for place in places if isinstance(place, int)}) > 1
        if is_false or not all(map(_exists, places)):
            raise CannotEditError
    return body


def _exists(place: Place) -> bool:
    if isinstance(place, Axis):
        return place.dim < sizes.rank(place.value)
    return isinstance(place, int) or place.at < len(_entries(place))


def _entries(entry: OpEntry) -> Mixed:
    field: Block | Mixed = getattr(entry.op, entry.field)
    return field.arguments if isinstance(field, Block) else field


def placed(op: Op, slot: Slot) -> Place:
    return OpEntry(op, *slot) if isinstance(slot, Entry) else slot


def content(entry: OpEntry) -> int | Value:
    return _entries(entry)[entry.at]


def written_size(place: Place) -> Size:
    """The number that the program has in this place, or None if it is dynamic."""
    if isinstance(place, Axis):
        return static_shape(place.value.type)[place.dim]
    entry = place if isinstance(place, int) else content(place)
    return entry if isinstance(entry, int) else None


def product(parts: Iterable[Size]) -> Size:
    factors = list(parts)
    return None if None in factors else math.prod(size or 0 for size in factors)


def extent_needed(expr: affine.Expr, loop_sizes: list[Size]) -> Size:
    """The size that MLIR's verifier wants of a dim: one more than its index in the last iteration."""
    if not all(loop_sizes[loop] for loop in affine.positions(expr)):
        return None
    last = from_affine(expr, [(size or 0) - 1 for size in loop_sizes])
    return last + 1 if isinstance(last, int) else None


def can_hold(rule: Rule, known: list[Size]) -> bool:
    """Whether the rule may still hold. In `known`, a size that is dynamic or not chosen yet is None."""
    match rule:
        case sizes.Same():
            return len(set(known) - {None}) < 2
        case sizes.Stretch():
            return None in known or known[0] in (1, known[1])
        case sizes.Sum():
            return known[0] is None or known[0] >= sum(part or 0 for part in known[1:])
        case sizes.Inside():
            extent, offset, size, stride = known
            return extent is None or (offset or 0) + max((size or 1) - 1, 0) * (stride or 1) < extent
        case sizes.Tiles():
            size, count, tile = known
            if size is None or not tile:
                return tile != 0
            return count in (None, -(-size // tile)) and not (isinstance(rule, sizes.WholeTiles) and size % tile)
        case sizes.SameCount():
            cut = sizes.rank(rule.values[0])
            return None in known or product(known[:cut]) == product(known[cut:])
        case sizes.Reach():
            return known[0] is None or known[0] >= (extent_needed(rule.expr, known[1:]) or 1)
    return True


def holds(rule: Rule, known: list[Size]) -> bool:
    """Whether the rule holds of the final sizes, where None is dynamic."""
    if isinstance(rule, sizes.Mirror):
        return len(set(known)) < 2
    if isinstance(rule, sizes.Product):
        return known[0] == product(known[1:])
    if isinstance(rule, sizes.Sum) and None not in known[1:]:
        return known[0] == sum(part or 0 for part in known[1:])
    if isinstance(rule, sizes.Tiles) and known[1] == 0 and known[2] is None:
        # MLIR's verifier divides by the number of tiles, and would take the worker with it.
        return False
    return None not in known if isinstance(rule, sizes.Static) else can_hold(rule, known)


def mixed_entries(op: Op) -> list[OpEntry]:
    """The op's entries that may be either a literal or an operand."""
    parts = BY_CLASS[type(op)].parts if type(op) in BY_CLASS else {}
    names = (name for name, part in parts.items() if isinstance(part, ResultSizes))
    return [OpEntry(op, name, at) for name in names for at in range(len(getattr(op, name)))]


def with_sizes(body: Block, size_of: Callable[[Axis], Size], entries: Mapping[OpEntry, int | Value]) -> Block:
    by_op: dict[Op, dict[OpEntry, int | Value]] = {}
    for place, entry in entries.items():
        by_op.setdefault(place.op, {})[place] = entry
    shapes = {value: tuple(map(size_of, sizes.axes(value))) for value in defined_values(body)}
    values = {
        value: replace(value, type=with_shape(value.type, shape))
        for value, shape in shapes.items()
        if shape != static_shape(value.type)
    }
    return retyped(with_ops_changed(body, lambda op: with_entries(op, by_op.get(op, {}))), values)


def retyped(body: Block, values: dict[Value, Value]) -> Block:
    """The body with `values` put in, which have other types. Each op is then fitted to its new types."""
    originals = {new: old for old, new in values.items()}

    def resized(op: Op) -> list[Op]:
        """The layout of a view follows from its source, so the results may change again."""
        new = op.resized() if isinstance(op, Sized) else op
        values.update(zip((originals.get(result, result) for result in op.results), new.results, strict=True))
        return [new]

    return rewritten(body, values, resized)


def with_entries(op: Op, entries: Mapping[OpEntry, int | Value]) -> Op:
    fields = {entry.field for entry in entries if entry.op is op}
    changes: dict[str, Any] = {
        field: tuple(entries.get(OpEntry(op, field, at), old) for at, old in enumerate(getattr(op, field)))
        for field in fields
    }
    return replace(op, **changes) if changes else op
