"""`scf.for`."""

from collections.abc import Sequence

from prover.algebra import logic
from prover.algebra.division import ceiling_quotient, linearize
from prover.algebra.terms import ONE, ZERO, Poly
from prover.algebra.words import wrap
from prover.dialects.scf.loops import For
from prover.ir.types import INDEX, element_type
from prover.semantics.arith.integers import maximum, unsigned
from prover.semantics.frame import Frame, meaning
from prover.semantics.scf.coalescing import nest_sizes
from prover.semantics.scf.iteration import Iteration, Loop, Trips, require_each_iteration
from prover.semantics.scf.summary import Summary
from prover.semantics.values import Element, Index, Symbolic

_NO_OVERFLOW = "the induction variable does not overflow"


def checked_trips(lower: Poly, upper: Poly, step: Poly, frame: Frame) -> Trips:
    frame.require(logic.at_least(step, 1), "the step is positive")
    span, step = frame.facts.normal(upper - lower), frame.facts.normal(step)
    return Trips(maximum(ceiling_quotient(span, step, frame.facts), ZERO, frame.facts), span, step)


def require_last_increment(lower: Poly, trips: Trips, frame: Frame) -> None:
    """Of an `index`. Once it has wrapped, the lowered loop runs on past its bound."""
    if trips.step != ONE:
        overflows = frame.overflow(lower + trips.count * trips.step, is_affine=True)
        frame.require(logic.negate(overflows), _NO_OVERFLOW)


@meaning.register
def for_(op: For, frame: Frame) -> Sequence[Symbolic]:
    type_, bounds = element_type(op.lower.type), frame.indices((op.lower, op.upper, op.step), "a bound or step")
    lower, upper, step = (unsigned(bound, type_.width, frame.facts) if op.is_unsigned else bound for bound in bounds)
    trips, inits = checked_trips(lower, upper, step, frame), [frame[init] for init in op.inits]
    if op.is_unsigned or type_ != INDEX:
        fits = logic.less(lower + trips.count * step, 1 << (type_.width - (not op.is_unsigned)))
        frame.require(logic.implies(trips.includes(ZERO), fits), _NO_OVERFLOW)
    else:
        require_last_increment(lower, trips, frame)

    is_normalized = lower == ZERO and step == ONE and not op.is_unsigned
    sizes = nest_sizes(op, trips.count, frame) if is_normalized else [trips.count]
    loops = [trips] if len(sizes) == 1 else list(map(Trips.of, sizes))

    def nest(point: Index, outer: Frame, state: Sequence[Symbolic]) -> Sequence[Symbolic]:
        if len(point) < len(loops):
            rest = Loop(
                loops[len(point)], state, op.inits, lambda f, k, held: nest([*point, k], f, held), op.keeps_shapes
            )
            return _run(op, lower, rest, outer)
        value = outer.facts.normal(lower + linearize(point, sizes) * step)
        return outer.run(op.body, [Element(wrap(value, type_.width, outer.facts) if op.is_unsigned else value), *state])

    return nest((), frame, inits)


def _run(op: For, lower: Poly, loop: Loop, frame: Frame) -> Sequence[Symbolic]:
    if loop.trips.count == ZERO:
        return loop.inits
    if loop.trips.count == ONE:
        return loop.body(frame, ZERO, loop.inits)
    summary = Summary(Iteration(frame, loop))

    def run_any_iteration(inner: Frame, point: Index) -> list[Element]:
        """The carried values count on the earlier iterations being defined. That is enough: some failure is first."""
        loop.body(inner, point[0], summary.after(Trips.of(point[0]), inner.facts))
        return []

    if not op.body.is_total:
        require_each_iteration(frame, [lower], [loop.trips], run_any_iteration)
    return summary.after(loop.trips, frame.facts)
