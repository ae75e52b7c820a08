"""Applies rewrites to a program, tidies up after them, and keeps the list of ops that are still to be looked at."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace

from prover.dialects.canonical import canonical
from prover.ir.graph import captured_values, rewritten
from prover.ir.ops import Block, Op
from prover.rewriter.excerpt import Excerpt
from prover.rewriter.program import Program, Scope, Slot


class Editor:
    def __init__(self, program: Program, roots: Collection[str]) -> None:
        self._program, self._roots = program, roots
        self._pending: dict[Slot, None] = {}

    def sweep(self) -> Iterator[Slot]:
        """Each op that a folder might replace, from the top. What a change touches comes next."""
        self._schedule(list(self._program.root.walk()))
        while self._pending:
            if not (slot := self._pending.popitem()[0]).is_erased and self._is_used(slot):
                yield slot

    def _schedule(self, found: list[Slot | Scope]) -> None:
        for slot in reversed(found):
            if isinstance(slot, Slot) and slot.name in self._roots:
                self._pending.pop(slot, None)
                self._pending[slot] = None

    def _is_used(self, slot: Slot) -> bool:
        return any(map(self._program.use_count, slot.results))

    def replace(self, excerpt: Excerpt) -> None:
        """Puts the patch in the place of the root, whose location it takes."""
        program, root = self._program, self._program.definers[excerpt.roots[0]]
        patch = rewritten(excerpt.patch, {}, lambda op: [replace(op, location=root.location)])
        touched: list[Slot | Scope] = [part for slot in program.insert(patch.ops, root) for part in slot.walk()]
        for old, new in zip(excerpt.roots, patch.yields, strict=True):
            program.redirect(old, new, users := program.users(old))
            touched += users
        self._schedule(touched)
        self._erase_dead(program.erase(root))

    def _erase_dead(self, candidates: list[Slot]) -> None:
        """An assertion stays, and so does an op that holds one."""
        while candidates:
            slot = candidates.pop()
            if not (slot.is_erased or self._is_used(slot)) and slot.is_movable and all(s.results for s in slot.walk()):
                candidates += self._program.erase(slot)

    def share_twins(self) -> None:
        """Of two equal ops in a block, one of which a rewrite made or changed, the first stays."""
        scopes = [scope for slot in self._program.root.walk() for scope in slot.inner if slot.is_touched]
        for scope in reversed(scopes):
            self._share(scope.slots())

    def _share(self, slots: Iterable[Slot]) -> None:
        earlier: dict[Hashable, Slot] = {}
        for slot in (slot for slot in list(slots) if slot.results and not slot.is_erased and slot.is_movable):
            twin = earlier.setdefault(_identity(slot.op), slot)
            if twin is not slot and (twin.is_touched or slot.is_touched):
                for old, new in zip(slot.results, twin.results, strict=True):
                    self._program.redirect(old, new, self._program.users(old))
                self._program.erase(slot)


def _identity(op: Op) -> Hashable:
    return canonical(Block((), (op,), op.results)), tuple(captured_values(op))
