"""`scf.forall` and `scf.parallel`. Each iteration sees the shared tensors as they were before the loop."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_, or_

from prover.dialects.scf.parallel import Forall, Parallel, is_order_free
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.scf.loops import LoopResult, Pace, check_last_increment, count_of, in_iteration, iterations
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, every_index
from prover.ir import ops

# The positions that a slice covers in each dim.
Window = list[range]
_POSITIONS_PER_STEP = 16


def _run_all(
    op: Forall | Parallel, scope: Scope, block: ops.Block, shared: Sequence["_Shared"] = ()
) -> Iterator[tuple[Index, list[Concrete]]]:
    """The induction variables of each iteration, and what it yields."""
    bounds = (scope.numbers(op, entries, "a bound or step") for entries in (op.lower, op.upper, op.steps))
    spans = [iterations(op, lower, upper, step) for lower, upper, step in zip(*bounds, strict=True)]
    for span in spans:
        check_last_increment(op, span, scope)
    run = object()
    counts = list(map(count_of, spans))
    pace = Pace(math.prod(counts), scope.monitor)
    for done, point in enumerate(every_index(counts)):
        pace.require_reachable(done)
        values = tuple(span[number] for span, number in zip(spans, point, strict=True))
        scope.monitor.parallel.append((run, values))
        try:
            with in_iteration(point, values):
                yielded = scope.run(block, [*values, *(tensor.seen_by(values) for tensor in shared)])
        finally:
            scope.monitor.parallel.pop()
        yield values, yielded


class _Shared:
    """One shared tensor: which iteration writes each element, and which read it."""

    def __init__(self, op: Forall, initial: Tensor, scope: Scope) -> None:
        self._op, self._initial, self._scope = op, initial, scope
        self._writes: list[tuple[Index, Window, Tensor]] = []
        # For each dim and position, a bit for each write that covers it. A window costs the sum of its sizes.
        self._covering: list[dict[int, int]] = [defaultdict(int) for _ in initial.shape]
        self._reads: list[tuple[Index, Index]] = []

    def seen_by(self, reader: Index) -> Tensor:
        def element(index: Index) -> Scalar:
            self._reads.append((reader, index))
            return self._initial[index]

        return Tensor(self._initial.shape, element)

    def _overlapping(self, window: Sequence[Sequence[int]]) -> int:
        by_dim = (
            reduce(or_, (masks.get(at, 0) for at in span), 0)
            for masks, span in zip(self._covering, window, strict=True)
        )
        return reduce(and_, by_dim, (1 << len(self._writes)) - 1)

    def _write_of(self, index: Index) -> tuple[Index, Window, Tensor] | None:
        found = self._overlapping([(at,) for at in index])
        return self._writes[found.bit_length() - 1] if found else None

    def write(self, writer: Index, windows: Sequence[Window], updated: Tensor) -> None:
        self._scope.monitor.spend(sum(len(span) for window in windows for span in window) // _POSITIONS_PER_STEP)
        for window in windows:
            if found := self._overlapping(window):
                other, theirs, _ = self._writes[found.bit_length() - 1]
                index = [min(set(a) & set(b)) for a, b in zip(window, theirs, strict=True)]
                require(self._op, False, f"iterations {list(other)} and {list(writer)} both write element {index}")
        for window in windows:
            for masks, span in zip(self._covering, window, strict=True):
                for at in span:
                    masks[at] |= 1 << len(self._writes)
            self._writes.append((writer, window, updated))

    def compute_all_writes(self) -> None:
        """Elements are computed on demand, so only this brings out all reads."""
        monitor = self._scope.monitor
        is_small = sum(math.prod(map(len, window)) for _, window, _ in self._writes) <= monitor.max_iterations
        monitor.complete &= is_small
        for _, window, updated in self._writes:
            spans = window if is_small else [[*span[:1], *span[-1:]] for span in window]
            for index in itertools.product(*spans):
                updated[index]

    def check_reads(self) -> None:
        for reader, index in self._reads:
            if (write := self._write_of(index)) and write[0] != reader:
                race = f"iteration {list(reader)} reads element {list(index)}, which iteration {list(write[0])} writes"
                require(self._op, False, race)

    def result(self) -> Tensor:
        def element(index: Index) -> Scalar:
            return (write[2] if (write := self._write_of(index)) else self._initial)[index]

        return LoopResult(
            self._initial.shape, element, lambda index: write[0] if (write := self._write_of(index)) else None
        )


def _window(entries: Sequence[ops.Mixed], known: dict[ops.Value, Concrete]) -> Window:
    numbers = ([entry if isinstance(entry, int) else known[entry] for entry in group] for group in entries)
    window = []
    for offset, size, stride in zip(*numbers, strict=True):
        assert isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int)
        window.append(range(offset, offset + size * stride, stride) if stride else range(offset, offset + min(size, 1)))
    return window


@execute.register
def forall(op: Forall, scope: Scope) -> Sequence[Concrete]:
    shared = {value: _Shared(op, scope.tensor(init), scope) for value, init in zip(op.shared, op.inits, strict=True)}
    operands = [value for write in op.writes for value in write.reads]
    block = replace(op.iteration, yields=(*op.iteration.yields, *operands))
    for values, yielded in _run_all(op, scope, block, list(shared.values())):
        known = dict(zip(block.yields, yielded, strict=True))
        for (value, tensor), updated in zip(shared.items(), yielded, strict=False):
            assert isinstance(updated, Tensor)
            windows = [_window((w.offsets, w.sizes, w.strides), known) for w in op.writes if w.dest is value]
            tensor.write(values, windows, updated)
    if not all(map(op.reads_only_own_tiles, op.shared)):
        for tensor in shared.values():
            tensor.compute_all_writes()
        for tensor in shared.values():
            tensor.check_reads()
    return [tensor.result() for tensor in shared.values()]


@execute.register
def parallel(op: Parallel, scope: Scope) -> Sequence[Concrete]:
    yielded = [operands for _, operands in _run_all(op, scope, op.iteration)]
    return [
        _reduced(combiner, [scope[init], *(operands[slot] for operands in yielded)], scope)
        for slot, (init, combiner) in enumerate(zip(op.inits, op.combiners, strict=True))
    ]


def _reduced(combiner: ops.Block, operands: list[Concrete], scope: Scope) -> Concrete:
    """MLIR leaves the order open, as it does some rounding, so a difference must survive other orders."""
    total, *rest = operands
    if len(rest) > 1 and not is_order_free(combiner, assumes_reassoc=False) and scope.monitor.error_direction():
        rest = rest[::-1] if scope.monitor.skew == 1 else random.Random(scope.monitor.skew).sample(rest, len(rest))
    for operand in rest:
        (total,) = scope.run(combiner, [total, operand])
    return total
