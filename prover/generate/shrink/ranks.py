"""The edits that take a dim out of every tensor that has it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from prover.dialects.arith.constants import Constant
from prover.generate.shrink.sizes import Resizing
from prover.generate.slots import OpEntry, Place, placed_rules, well_formed
from prover.ir import sizes
from prover.ir.graph import Builder, defined_values, rewritten, with_ops_changed
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import Sized, axes
from prover.ir.types import INDEX, static_shape, with_shape


def lower_ranks(body: Block) -> Iterator[Callable[[], Block]]:
    return (Narrowing(body, gone).applied for gone in dim_classes(body))


def dim_classes(body: Block, crosses_slices: bool = True) -> Iterator[set[Place]]:
    """The places that stand for one dim. Unless it crosses slices, a class ends where a slice may drop the dim."""
    rules = placed_rules(body.walk())
    slice_sizes = {places[2] for rule, places in rules if isinstance(rule, sizes.Inside) and not crosses_slices}
    # Where all of the first places go, so must all of the second.
    links: defaultdict[Place, list[tuple[list[Place], list[Place]]]] = defaultdict(list)
    for rule, every in rules:
        if isinstance(rule, sizes.Mirror) and not slice_sizes.isdisjoint(every):
            continue
        places: list[Place] = [place for place in every if not isinstance(place, int)]
        for place in places:
            if isinstance(rule, sizes.Along):
                links[place].append(([place], places))
            elif isinstance(rule, sizes.Product):
                links[place].append(([place] if place == every[0] else every[1:], places))
    seen: list[set[Place]] = []
    for axis in (axis for value in defined_values(body) for axis in axes(value)):
        gone: set[Place] = {axis}
        for place in (todo := [*gone]):
            more = {other for causes, others in links[place] if gone.issuperset(causes) for other in others} - gone
            gone |= more
            todo += more
        if gone not in seen:
            seen.append(gone)
            yield gone


class Narrowing:
    def __init__(self, body: Block, gone: set[Place]) -> None:
        self._body, self._gone = body, gone
        self._constants = Builder()
        self._values: dict[Value, Value] = {}

    def lost(self, value: Value) -> set[int]:
        return {axis.dim for axis in axes(value) if axis in self._gone}

    def constant(self, value: Value) -> int | None:
        return next(
            (op.elements[0] for op in self._body.walk() if isinstance(op, Constant) and value in op.results), None
        )

    def index(self, number: int) -> Value:
        same = (op for op in self._constants.ops if isinstance(op, Constant) and op.elements == (number,))
        return next((op.results[0] for op in same), None) or self._constants.value(Constant, INDEX, (number,))

    def replace(self, old: Value, new: Value) -> None:
        self._values[old] = new

    def applied(self) -> Block:
        body = with_ops_changed(self._body, self._narrowed)
        body = rewritten(body, {}, lambda op: [] if op.results and op.results[0] in self._values else [op])
        for value in defined_values(body):
            if self.lost(value):
                shape = static_shape(value.type)
                kept = (shape[axis.dim] for axis in axes(value) if axis not in self._gone)
                self._values[value] = replace(value, type=with_shape(value.type, kept))
        body = rewritten(body, self._values)
        return Resizing(well_formed(replace(body, ops=(*self._constants.ops, *body.ops)))).settled()

    def _narrowed(self, op: Op) -> Op:
        if not isinstance(op, Sized) or not any(map(self.lost, (*op.reads, *op.results))):
            return op
        changes: dict[str, Any] = op.without_dims(self)
        for name in {place.field for place in self._gone if isinstance(place, OpEntry) and place.op is op}:
            old = getattr(op, name)
            entries = old.arguments if isinstance(old, Block) else old
            kept = tuple(entry for at, entry in enumerate(entries) if OpEntry(op, name, at) not in self._gone)
            if isinstance(old, Block):
                self._values.update({argument: self.index(0) for argument in entries if argument not in kept})
            changes[name] = replace(old, arguments=kept) if isinstance(old, Block) else kept
        return replace(op, **changes)
