"""`scf.forall` and `scf.parallel`. Without a race they give what a nest of `scf.for` gives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.functions import apply
from prover.algebra.intervals import NATURAL
from prover.algebra.terms import ONE, ZERO, Poly, Term, fresh, product
from prover.dialects.canonical import canonical
from prover.dialects.scf.parallel import Forall, Parallel, is_order_free
from prover.ir import ops
from prover.ir.types import element_type
from prover.semantics.frame import Condition, Everywhere, Frame, Requirement, meaning
from prover.semantics.scf.iteration import Iteration, Loop, Trips, require_each_iteration
from prover.semantics.scf.loops import checked_trips, require_last_increment
from prover.semantics.scf.summary import Summary
from prover.semantics.values import Element, Index, Symbolic, Tensor, as_boolean, as_condition, value_range

_NestBody = Callable[[Frame, Index, Sequence[Symbolic]], Sequence[Symbolic]]


@dataclass(frozen=True)
class _Space:
    """The iterations. A point has the number of one in each loop."""

    op: Forall | Parallel
    lower: Index
    loops: Sequence[Trips]

    @staticmethod
    def checked(op: Forall | Parallel, frame: Frame) -> "_Space":
        bounds = [frame.indices(entries, "a bound or step") for entries in (op.lower, op.upper, op.steps)]
        loops = [checked_trips(lower, upper, step, frame) for lower, upper, step in zip(*bounds, strict=True)]
        for lower, trips in zip(bounds[0], loops, strict=True):
            require_last_increment(lower, trips, frame)
        return _Space(op, bounds[0], loops)

    @property
    def sizes(self) -> list[Poly]:
        return [trips.count for trips in self.loops]

    def run(self, frame: Frame, point: Index, shared: Sequence[Symbolic] = ()) -> list[Symbolic]:
        values = (
            lower + number * trips.step for lower, number, trips in zip(self.lower, point, self.loops, strict=True)
        )
        return frame.run(self.op.iteration, [*(Element(frame.facts.normal(value)) for value in values), *shared])

    def require_each(self, frame: Frame, shared: Sequence[Symbolic] = ()) -> None:
        def visit(inner: Frame, point: Index) -> list[Element]:
            self.run(inner, point, shared)
            return []

        if not self.op.iteration.is_total:
            require_each_iteration(frame, self.lower, self.loops, visit)

    def in_order(self, body: _NestBody, point: Index, frame: Frame, state: Sequence[Symbolic]) -> Sequence[Symbolic]:
        """The state after the loops that `point` does not fix yet."""
        if len(point) == len(self.loops):
            return body(frame, point, state)
        trips = self.loops[len(point)]
        if not state or trips.count == ZERO:
            return state
        if trips.count == ONE:
            return self.in_order(body, [*point, ZERO], frame, state)

        def rest(inner: Frame, number: Poly, carried: Sequence[Symbolic]) -> Sequence[Symbolic]:
            return self.in_order(body, [*point, number], inner, carried)

        loop = Loop(trips, state, self.op.inits, rest, keeps_shapes=True)
        return Summary(Iteration(frame, loop)).after(trips, frame.facts)


@meaning.register
def forall(op: Forall, frame: Frame) -> Sequence[Symbolic]:
    space, inits = _Space.checked(op, frame), [frame[init] for init in op.inits]
    # If no iteration reads what another writes, each sees the tensors as they were before the loop.
    space.require_each(frame, inits)
    for slot in range(len(inits)) if product(space.sizes) != ONE else ():
        any_two = partial(_require_no_race, op, space, inits, slot)
        require_each_iteration(frame, [*space.lower] * 2, [*space.loops] * 2, any_two)
    return space.in_order(space.run, (), Frame(frame.reading, frame.facts, frame), inits)


def _require_no_race(
    op: Forall, space: _Space, inits: Sequence[Symbolic], slot: int, frame: Frame, points: Index
) -> list[Element]:
    """For two iterations. Both are defined, as was required before."""
    first, second = points[: len(space.loops)], points[len(space.loops) :]
    reads: list[tuple[Index, Facts]] = []

    def watched(index: Index, facts: Facts) -> Element:
        reads.append((index, facts))
        return inits[slot].at(index, facts)

    writer = Frame(frame.reading, frame.facts, frame)
    space.run(writer, first, inits)
    reader = Frame(frame.reading, writer.facts, frame)
    updated = space.run(reader, second, [*inits[:slot], Tensor(inits[slot].shape, watched), *inits[slot + 1 :]])
    is_same = logic.all_of(*map(logic.equal, first, second))
    frame.facts = reader.facts

    def require_apart(condition: Term, facts: Facts, message: str) -> None:
        holds = facts.decide(logic.any_of(is_same, logic.negate(condition)))
        if holds is not logic.TRUE:
            frame.requirements.append(Condition(holds, message, op, facts))

    def require_one_writer(inner: Frame, index: Index) -> list[Element]:
        both = logic.all_of(*(_writes(op, side, slot, index, inner.facts) for side in (writer, reader)))
        inner.require(logic.any_of(is_same, logic.negate(both)), "no two iterations write one element")
        return []

    frame.require_everywhere(inits[slot].shape, require_one_writer)
    # The reads that are found may be more than there are, which AFTER may be asked to rule out, but BEFORE not promise.
    if not frame.reading.is_before and not op.reads_only_own_tiles(op.shared[slot]):
        _visit_all(reader.requirements)
        for other, tensor in enumerate(updated):
            index, known = _any_point(tensor.shape, reader.facts)
            tensor.at(index, known.assume(_writes(op, reader, other, index, known)))
        for place, facts in list(reads):
            is_written = _writes(op, writer, slot, place, facts)
            known = reader.facts.assume(_all_that_holds(facts))
            require_apart(is_written, known, "no iteration reads an element that another writes")
    return []


def _all_that_holds(facts: Facts) -> Term:
    return logic.all_of(*facts.hypotheses(), *(logic.equal(Poly.of(v), value) for v, value in facts.solved.items()))


def _any_point(sizes: Index, facts: Facts) -> tuple[list[Poly], Facts]:
    point = [fresh("i", NATURAL) for _ in sizes]
    return point, facts.assume(logic.in_box(point, sizes))


def _visit_all(requirements: Sequence[Requirement]) -> None:
    for body in requirements:
        if isinstance(body, Everywhere):
            _visit_all(body.visit(*_any_point(body.sizes, body.facts)))


def _writes(op: Forall, iteration: Frame, slot: int, index: Index, facts: Facts) -> Term:
    """Whether an iteration that has been run writes an element: whether its inserts would set a mask there."""
    found = []
    for write in (write for write in op.writes if write.dest is op.shared[slot]):
        insert = write.into(ops.Value(write.dest.type))
        masks = [
            Tensor(iteration[value].shape, Element(as_boolean(truth)).at)
            for value, truth in ((write.source, logic.TRUE), (write.dest, logic.FALSE))
        ]
        block = ops.Block((insert.source, insert.dest), (insert,), insert.results)
        (mask,) = Frame(iteration.reading, iteration.facts, iteration).run(block, masks)
        found.append(as_condition(mask.at(index, facts).value))
    return logic.any_of(*found)


@meaning.register
def parallel(op: Parallel, frame: Frame) -> Sequence[Symbolic]:
    space = _Space.checked(op, frame)
    space.require_each(frame)
    count = product(space.sizes)

    def combined(combiner: ops.Block, inner: Frame, total: Symbolic, operand: Symbolic) -> Symbolic:
        assert isinstance(total, Element) and isinstance(operand, Element)
        if frame.reading.orders_reductions or count == ONE or is_order_free(combiner, frame.reading.assumes_reassoc):
            return inner.run(combiner, [total, operand])[0]
        return _in_unknown_order(combiner, count, total, operand)

    def body(inner: Frame, point: Index, totals: Sequence[Symbolic]) -> list[Symbolic]:
        operands = zip(op.combiners, totals, space.run(inner, point), strict=True)
        return [combined(combiner, inner, total, operand) for combiner, total, operand in operands]

    return space.in_order(body, (), Frame(frame.reading, frame.facts, frame), [frame[init] for init in op.inits])


def _in_unknown_order(combiner: ops.Block, count: Poly, *operands: Element) -> Element:
    """A step of which nothing is known. So a reduction equals only one of the same values by the same region."""
    key: Hashable = canonical(combiner)
    flags = [as_boolean(operand.poison) for operand in operands]
    arguments = [count, *flags, *(logic.ite(operand.poison, 0, operand.value) for operand in operands)]
    value = apply("combined", arguments, (key, "value"), value_range(element_type(combiner.yields[0].type)))
    return Element(value, as_condition(apply("combined", arguments, (key, "poison"), (-1, 0))))
