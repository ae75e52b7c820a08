"""What the attributes and ops of bufferization allow a later pass, or the caller, to do with memory."""

from collections import Counter
from collections.abc import Collection, Iterator

from prover.dialects.bufferization import Materialize, ToBuffer, ToTensor
from prover.dialects.memref.buffers import GetGlobal, Realloc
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
            if op.properties.get("restrict", "false") != "false":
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

    def reusable(self, memref: Value, by: type[Op] | tuple[type[Op], ...] = (Realloc, ToBuffer)) -> set[Held]:
        """What `realloc` or `to_buffer` may give as this memref, in place of new memory."""
        found: set[Held] = set()
        todo = self._makers_of(memref)
        for op in todo:
            if isinstance(op, by):
                maker = self._makers.get(op.reads[0])
                source = maker.source if isinstance(maker, ToTensor) else op.reads[0]
                found |= self.held(source)
                todo += [earlier for earlier in self._makers_of(source) if earlier not in todo]
        return found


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
        if after.may_be_read_only(new) and not before.may_be_read_only(old):
            raise UnsupportedError(
                f"only AFTER may return read-only memory as result {number}, which is not modelled", location
            )
        if not after.reusable(new, ToBuffer) <= before.reusable(old) | before.held(old):
            raise UnsupportedError(
                f"whether result {number} of AFTER views an argument is left to bufferization", location
            )


def _may_overwrite(op: Op) -> bool:
    return not isinstance(op, ToTensor) or op.is_writable
