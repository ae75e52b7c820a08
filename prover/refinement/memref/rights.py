"""What the attributes and ops of bufferization allow a later pass, or the caller, to do with memory."""

from collections import Counter
from collections.abc import Collection, Iterator

from prover.dialects.bufferization import Clone, Materialize, ToBuffer, ToTensor
from prover.dialects.memref.buffers import Alloc, GetGlobal, Realloc
from prover.dialects.memref.layouts import is_row_major
from prover.dialects.memref.views import Reinterpret, Subview
from prover.ir.ops import Block, Op, UnsupportedError, Value
from prover.semantics.memref.aliases import Aliases, is_memref

# Memory that the caller holds: the number of an argument, or the symbol of a global.
Held = int | str


class Rights:
    """Of one side."""

    def __init__(self, body: Block) -> None:
        self.body, self._aliases = body, Aliases(body)
        self._makers = {result: op for op in body.walk() for result in op.results}
        self._held: dict[Value, Held] = {argument: number for number, argument in enumerate(body.arguments)}
        self._held |= {value: op.symbol for value, op in self._makers.items() if isinstance(op, GetGlobal)}

    def held(self, memref: Value) -> set[Held]:
        return {self._held[root] for root in self._aliases.roots([memref]) if root in self._held}

    def conversions(self) -> Iterator[tuple[Op, Value]]:
        """The ops that can say `restrict` and `writable` of a memref, each with that memref."""
        for op in self.body.walk():
            if isinstance(op, ToTensor):
                yield op, op.source
            elif isinstance(op, Materialize) and is_memref(op.dest):
                yield op, op.dest

    def restricted_twice(self) -> Op | None:
        """An op that may break the promise of `restrict`: that no other op which has it views the same buffer."""
        seen: Counter[Value | Held] = Counter()
        for op, memref in self.conversions():
            if is_restricted(op):
                seen.update(self._held.get(root, root) for root in self._aliases.roots([memref]))
                if max(seen.values()) > 1:
                    return op
        return None

    def _makers_of(self, memref: Value) -> list[Op]:
        return [self._makers[root] for root in self._aliases.roots([memref]) if root in self._makers]

    def may_be_read_only(self, memref: Value) -> bool:
        return any(
            (isinstance(op, GetGlobal) and op.is_constant) or (isinstance(op, ToBuffer) and op.is_read_only)
            for op in self._makers_of(memref)
        )

    def _reused(self, op: Op) -> Value:
        """What a `realloc` or `to_buffer` may give in place of new memory."""
        maker = self._makers.get(op.reads[0])
        return maker.source if isinstance(maker, ToTensor) else op.reads[0]

    def reusable(self, memref: Value, by: type[Op] | tuple[type[Op], ...] = (Realloc, ToBuffer)) -> set[Held]:
        """What this memref may be on some path, in place of new memory."""
        found: set[Held] = set()
        todo = self._makers_of(memref)
        for op in todo:
            if isinstance(op, by):
                found |= self.held(source := self._reused(op))
                todo += [earlier for earlier in self._makers_of(source) if earlier not in todo]
        return found

    def surely_reusable(self, memref: Value) -> set[Held]:
        """What it may be on every path."""
        roots, ends = list(self._aliases.roots([memref])), set[Value | Held]()
        for root in roots:
            if isinstance(op := self._makers.get(root), Realloc | ToBuffer):
                roots += self._aliases.roots([self._reused(op)]).difference(roots)
            else:
                ends.add(self._held.get(root, root))
        return self.reusable(memref) - self.held(memref) if len(ends) == 1 else set()

    def may_overlap(self) -> set[int]:
        """The results that may overlap themselves, or be another view of the buffer of a result."""
        makers = (op for op in self.body.walk() if _may_repeat_elements(op))
        folded = self._aliases.roots(op.results[0] for op in makers)
        views = Counter(root for memref in set(self.body.yields) for root in self._aliases.roots([memref]))
        return {
            number
            for number, memref in enumerate(self.body.yields)
            for root in self._aliases.roots([memref] * is_memref(memref))
            if root in folded or views[root] > 1
        }

    def least_alignment(self, memref: Value) -> int | None:
        """Of the allocations that it may view."""
        allocations = (op for op in self._makers_of(memref) if isinstance(op, Alloc | Realloc | Clone))
        return min((int(op.properties.get("alignment", "1").split()[0]) for op in allocations), default=None)


def _may_repeat_elements(op: Op) -> bool:
    if isinstance(op, Subview):
        return any(not isinstance(stride, int) or not stride for stride in op.strides)
    return isinstance(op, Reinterpret) or (isinstance(op, Alloc) and not is_row_major(op.results[0].type))


def require_no_new_rights(before: Rights, after: Rights, read_only: Collection[int]) -> None:
    """These change no value here, but would once AFTER is bufferized, or once its caller writes to a result."""
    given: set[Held] = {at for at, argument in enumerate(before.body.arguments) if not is_memref(argument)}
    given = given.difference(read_only).union(
        *(before.held(memref) for op, memref in before.conversions() if _may_overwrite(op))
    )
    for op, memref in after.conversions():
        if isinstance(op, ToTensor) and op.is_writable and not after.held(memref) <= given:
            raise UnsupportedError(
                "AFTER's `writable` lets bufferization overwrite memory of the caller's, which is not modelled",
                op.location,
            )
    if (twice := after.restricted_twice()) and not before.restricted_twice():
        raise UnsupportedError("AFTER may say `restrict` twice of one buffer, which is not modelled", twice.location)
    location = after.body.terminator.location if after.body.terminator else ""
    for number, (old, new) in enumerate(zip(before.body.yields, after.body.yields, strict=True)):
        if not is_memref(old):
            continue
        surely = before.surely_reusable(old) | before.held(old)
        if (after.reusable(new, ToBuffer) - before.reusable(old) | after.held(new) & before.reusable(old)) - surely:
            raise UnsupportedError(
                f"whether result {number} views an argument is left to bufferization or to realloc", location
            )
        if (alignment := after.least_alignment(new)) and alignment < (before.least_alignment(old) or 1):
            raise UnsupportedError(f"addresses are not modelled, and result {number} loses its alignment", location)


def is_restricted(op: Op) -> bool:
    return op.properties.get("restrict", "false") != "false"


def _may_overwrite(op: Op) -> bool:
    return not isinstance(op, ToTensor) or op.is_writable
