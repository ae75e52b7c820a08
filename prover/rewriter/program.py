"""A module that can be changed in place: each op stands in a slot that knows its block, and each value its users."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from prover.ir.description import Effect, effects
from prover.ir.graph import mapped
from prover.ir.ops import Block, Op, Value
from prover.ir.types import MemRefType, why_unmodelled

# MLIR works this one out again when it is missing.
_CACHES = {"linalg.memoized_indexing_maps"}
_HINTS = {"library_call", "doc"}


class Slot:
    def __init__(self, op: Op, scope: "Scope | None", program: "Program") -> None:
        self._op, self.scope = op, scope
        self.results, self.name, self.location = op.results, op.name, op.location
        self.inner = [Scope(block, self, program) for block in op.blocks]
        # The ops that were put just before this one.
        self.preceding: list[Slot] = []
        self.is_erased = False
        # A rewrite made it, or changed an operand.
        self.is_touched = False

    @property
    def reads(self) -> list[Value]:
        return self._op.reads

    @cached_property
    def op(self) -> Op:
        """With what its regions hold now."""
        blocks = {scope.block: scope for scope in self.inner}
        return mapped(self._op, lambda value: value, lambda block: blocks[block].current()) if blocks else self._op

    @cached_property
    def is_movable(self) -> bool:
        """A rewrite may look at it, copy it or drop it: it means the same anywhere, and a copy loses nothing."""
        op = self.op
        if effects(op) & ~Effect.MAY_BE_UNDEFINED:
            return False
        parts = [op, *(inner for block in op.blocks for inner in block.walk())]
        is_annotated = any(part.attributes.keys() - _CACHES or part.properties.keys() & _HINTS for part in parts)
        names_symbol = any(text.startswith("@") for part in parts for text in part.properties.values())
        makes_buffer = _has_memref(op.results) and not _has_memref(op.reads)
        is_modelled = not any(why_unmodelled(value.type) for part in parts for value in (*part.reads, *part.results))
        return is_modelled and not (is_annotated or names_symbol or makes_buffer)

    def substitute(self, old: Value, new: Value) -> None:
        self._op = mapped(self._op, lambda value: new if value is old else value, lambda block: block)
        self.changed()

    def changed(self) -> None:
        slot: Slot | None = self
        while slot:
            slot.is_touched = True
            for cached in ("op", "is_movable"):
                vars(slot).pop(cached, None)
            slot = slot.scope.owner if slot.scope else None

    def walk(self) -> Iterator["Slot"]:
        yield self
        for scope in self.inner:
            for slot in scope.slots():
                yield from slot.walk()


def _has_memref(values: Iterable[Value]) -> bool:
    return any(isinstance(value.type, MemRefType) for value in values)


class Scope:
    """A block. It counts as the user of what it yields."""

    def __init__(self, block: Block, owner: Slot, program: "Program") -> None:
        self.block, self.owner, self.reads, self.scope = block, owner, list(block.yields), self
        self._slots = [program.enter(op, self) for op in block.ops]
        program.note_uses(self, 1)
        program.homes.update(dict.fromkeys(block.arguments, self))

    def slots(self) -> list[Slot]:
        todo, self._slots = self._slots[::-1], []
        while todo:
            if (slot := todo.pop()).preceding:
                todo += [slot, *reversed(slot.preceding)]
                slot.preceding = []
            elif not slot.is_erased:
                self._slots.append(slot)
        return self._slots

    def current(self) -> Block:
        return replace(self.block, ops=tuple(slot.op for slot in self.slots()), yields=tuple(self.reads))

    def substitute(self, old: Value, new: Value) -> None:
        self.reads = [new if value is old else value for value in self.reads]
        self.owner.changed()


class Program:
    def __init__(self, module: Op) -> None:
        self.definers: dict[Value, Slot] = {}
        self.homes: dict[Value, Scope | None] = {}
        self._uses: dict[Value, Counter[Slot | Scope]] = defaultdict(Counter)
        self.root = self.enter(module, None)

    def enter(self, op: Op, scope: Scope | None) -> Slot:
        slot = Slot(op, scope, self)
        self.definers.update(dict.fromkeys(op.results, slot))
        self.homes.update(dict.fromkeys(op.results, scope))
        self.note_uses(slot, 1)
        return slot

    def note_uses(self, user: Slot | Scope, count: int) -> None:
        for value in user.reads:
            uses = self._uses[value]
            uses[user] += count
            if not uses[user]:
                del uses[user]

    def users(self, value: Value) -> list[Slot | Scope]:
        return list(self._uses[value])

    def use_count(self, value: Value) -> int:
        """A use in another block may run many times, as in a loop, and so counts as many."""
        uses = self._uses[value]
        return (
            len(uses) if len(uses) > 1 else sum(n + (user.scope is not self.homes[value]) for user, n in uses.items())
        )

    def definition(self, value: Value) -> Op | None:
        slot = self.definers.get(value)
        return slot.op if slot and slot.is_movable else None

    def insert(self, ops: Iterable[Op], before: Slot) -> list[Slot]:
        added = [self.enter(op, before.scope) for op in ops]
        before.preceding += added
        for slot in added:
            slot.changed()
        return added

    def redirect(self, old: Value, new: Value, users: Iterable[Slot | Scope]) -> None:
        for user in users:
            self.note_uses(user, -1)
            user.substitute(old, new)
            self.note_uses(user, 1)

    def erase(self, slot: Slot) -> list[Slot]:
        """Gives the ops that have lost a use."""
        parts = list(slot.walk())
        users: list[Slot | Scope] = [*parts, *(scope for part in parts for scope in part.inner)]
        for user in users:
            self.note_uses(user, -1)
        for part in parts:
            part.is_erased = True
            for value in part.results:
                del self.definers[value], self.homes[value]
        slot.changed()
        return [self.definers[value] for user in users for value in user.reads if value in self.definers]
