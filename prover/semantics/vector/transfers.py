"""Ops that move a vector from or to a window of a tensor or memref."""

from functools import partial

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, ZERO, Poly, Term
from prover.dialects.vector.transfers import Load, Reading, Store, Transfer, Writing
from prover.ir.assumptions import Assumption
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, branch, static_sizes
from prover.semantics.vector.lanes import active_box, is_on, require_determined, require_of_lanes


class _Window:
    """The elements that a transfer moves. A step is a distance from the first of them, in each dim of the base."""

    def __init__(self, op: Transfer, frame: Frame) -> None:
        self.window, self.base = op.window, frame[op.base]
        self.start = frame.indices(op.indices, "an index")
        self.mask = None if self.window.mask is None else frame[self.window.mask]
        self.shape = [Poly.of(size) for size in self.window.shape]
        if self.mask is not None:
            require_determined(frame, self.mask)
        box = active_box(self.mask, [self.shape[dim] for dim in self.window.spanned], frame.facts)
        self.is_box = box is not None
        sizes = dict(zip(self.window.spanned, box, strict=True)) if box else {}
        self.extents = [sizes.get(dim, size) for dim, size in enumerate(self.shape)]
        # MLIR lets a load or store run out of bounds on targets that support it.
        self._require_in_range(frame, Assumption.IN_BOUNDS if isinstance(op, Load | Store) else None)

    def _fits(self, first: Index, last: Index) -> Term:
        ends = (
            logic.less(at + step, size)
            for dim, (at, step, size) in enumerate(zip(self.start, last, self.base.shape, strict=True))
            if dim not in self.window.padded
        )
        return logic.all_of(*(logic.nonnegative(at + step) for at, step in zip(self.start, first, strict=True)), *ends)

    def _require_in_range(self, frame: Frame, assumption: Assumption | None) -> None:
        message = "every lane that is accessed is in range"
        fits = self._fits([ZERO] * len(self.start), [size - 1 for size in self.extents])

        def holds(steps: Index, facts: Facts) -> Term:
            return logic.implies(self.is_on(steps, facts), self._fits(steps, steps))

        if self.is_box:
            frame.require(logic.any_of(*(logic.less(size, 1) for size in self.extents), fits), message, assumption)
        elif frame.facts.decide(fits) is not logic.TRUE:
            require_of_lanes(frame, self.shape, holds, message)

    def is_on(self, steps: Index, facts: Facts) -> Term:
        """For steps within `extents`."""
        if self.mask is None or self.is_box:
            return logic.TRUE
        lane = [steps[dim] for dim in self.window.spanned]
        return is_on(self.mask, [*[ZERO] * (len(self.mask.shape) - len(lane)), *lane], facts)


@meaning.register
def read(op: Reading, frame: Frame) -> list[Symbolic]:
    window = _Window(op, frame)
    fallback = POISON if op.fallback is None else frame[op.fallback]

    def element(index: Index, facts: Facts) -> Element:
        along = dict(zip(op.window.dims, index, strict=True))
        steps = [along.get(dim, ZERO) for dim in range(len(window.start))]
        target = [at + step for at, step in zip(window.start, steps, strict=True)]
        is_read = logic.all_of(
            *map(logic.less, steps, window.extents),
            *(logic.less(target[dim], window.base.shape[dim]) for dim in op.window.padded),
            window.is_on(steps, facts),
        )
        return branch(is_read, facts, lambda known: window.base.at(target, known), lambda: fallback.at(index, facts))

    return [Tensor(static_sizes(op.results[0].type), element)]


@meaning.register
def write(op: Writing, frame: Frame) -> list[Symbolic]:
    window, source = _Window(op, frame), frame[op.source]

    def element(index: Index, facts: Facts) -> Element:
        steps = [at - start for at, start in zip(index, window.start, strict=True)]
        old = partial(window.base.at, index, facts)

        def inside(known: Facts) -> Element:
            lane = [ZERO if dim is None else steps[dim] for dim in op.window.dims]
            return branch(window.is_on(steps, known), known, lambda on: source.at(lane, on), old)

        hits = (
            logic.zero(step) if size == ONE else logic.in_range(step, size)
            for step, size in zip(steps, window.extents, strict=True)
        )
        return branch(logic.all_of(*hits), facts, inside, old)

    return [Tensor(window.base.shape, element)]
