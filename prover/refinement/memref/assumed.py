"""Where the model of memory says more than MLIR does, so that a proof has to name an assumption."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prover.dialects.bufferization import Clone, DeallocUnlessRetained, Materialize, ToTensor
from prover.dialects.memref.buffers import Alloc, Dealloc
from prover.dialects.memref.layouts import is_row_major
from prover.dialects.memref.views import AssumeAlignment, ViewOp
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel
from prover.ir.assumptions import Assumption
from prover.ir.description import accesses
from prover.ir.ops import Block, Op, Value
from prover.refinement.memref.parameters import Parameter, Side
from prover.refinement.memref.rights import is_restricted
from prover.semantics.memref.aliases import is_memref, written_by


def assumed(before: Side, after: Side, parameters: Sequence[Parameter]) -> Iterator[Assumption]:
    memrefs = [one for one in parameters if is_memref(one.declared)]
    has_argument = any(one.values[1] in after.body.arguments for one in memrefs)
    # One contiguous argument overlaps nothing, and no global overlaps another.
    if has_argument and any(one.is_written for one in memrefs):
        if len(memrefs) > 1 or not is_row_major(memrefs[0].declared.type):
            yield Assumption.NO_ALIAS
        if len(memrefs) > 1 and any(one.is_whole_buffer for one in memrefs):
            yield Assumption.SEPARATE_BUFFERS
    arguments = [one for one in memrefs if one.values[1] in after.body.arguments]
    if any(one.is_written and not one.is_given_up and one.values[0] not in before.aliases.written for one in arguments):
        yield Assumption.WRITABLE_ARGUMENTS
    # A false one only makes its result poison, and BEFORE may not use that.
    if any(isinstance(op, AssumeAlignment) for op in after.body.walk()):
        yield Assumption.ALIGNED
    if _Sharing(after, parameters).may_show():
        yield Assumption.COPIES_MADE


def _first_repeated(block: Block, in_loop: Op | None = None) -> Iterator[tuple[Op, Op]]:
    """Each op in the order of the text, with the outermost loop around it, or else with itself."""
    for op in block.ops:
        yield op, in_loop or op
        for inner in op.blocks:
            yield from _first_repeated(inner, in_loop or (op if isinstance(op, For | Forall | Parallel) else None))


class _Sharing:
    """A `clone`, or a `to_tensor` that can be bufferized, may share its operand's memory. We read it as a copy."""

    def __init__(self, side: Side, parameters: Sequence[Parameter]) -> None:
        self._side, self._roots = side, side.aliases.roots
        self._ops = dict(_first_repeated(side.body))
        self._places = {op: place for place, op in enumerate(self._ops)}
        # For each buffer, the place of the last op that does this to it.
        self._changed, self._freed, self._used = dict[Value, int](), dict[Value, int](), dict[Value, int]()
        for op, place in self._places.items():
            is_free = isinstance(op, Dealloc | DeallocUnlessRetained)
            (self._freed if is_free else self._changed).update(dict.fromkeys(self._roots(written_by(op)), place))
            self._used |= dict.fromkeys(self._roots(value for value, _ in accesses(op) if not is_free), place)
        stack = (op.results[0] for op in self._ops if isinstance(op, Alloc) and op.is_on_stack)
        self._freed |= dict.fromkeys(stack, len(self._ops))
        self._returned = self._roots(side.body.yields)
        self._held = {one.values[1] for one in parameters}
        self._kept = {one.values[1] for one in parameters if not one.is_given_up}
        self._viewed = self._roots(op.source for op in self._ops if isinstance(op, ViewOp))
        converted = [op.source for op in self._ops if isinstance(op, ToTensor)]
        converted += [op.dest for op in self._ops if isinstance(op, Materialize) and is_restricted(op)]
        self._conversions = Counter(root for memref in converted for root in self._roots([memref]))

    def may_show(self) -> bool:
        return any(
            self._clone_shows(op) if isinstance(op, Clone) else self._conversion_shows(op)
            for op in self._ops
            if isinstance(op, Clone) or (isinstance(op, ToTensor) and (op.is_writable or is_restricted(op)))
        )

    def _comes_later(self, events: dict[Value, int], op: Op, *memrefs: Value) -> bool:
        return any(events.get(root, -1) > self._places[self._ops[op]] for root in self._roots(memrefs))

    def _clone_shows(self, op: Clone) -> bool:
        (result,) = op.results
        shows_layout = result in self._viewed and not is_row_major(result.type)
        return shows_layout or result in self._returned or self._comes_later(self._changed, op, op.source, result)

    def _conversion_shows(self, op: ToTensor) -> bool:
        roots = self._roots([op.source])
        if self._comes_later(self._changed, op, op.source) or self._comes_later(self._freed, op, op.source):
            return True
        if not op.is_writable:
            return False
        # The caller may pass one buffer twice.
        alike = roots | (self._held if roots & self._held else set())
        return (
            sum(self._conversions[root] for root in alike) > len(roots)
            or self._comes_later(self._used, op, *alike)
            or not roots.isdisjoint(self._returned | self._kept)
            or self._side.rights.may_be_read_only(op.source)
        )
