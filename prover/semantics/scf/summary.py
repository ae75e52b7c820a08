"""What a loop leaves in one element of a carried value, as a term. Nothing is unrolled and no invariant is sought.

Where an iteration computes an element from that same element alone, the element has a history of its own: it has one
writer, or it is a fold. Any other loop stays a recurrence, of which only its equal can be shown to give the same.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.recurrences import Cell, Recurrence, Strand
from prover.algebra.rewrite import close_fold
from prover.algebra.substitution import Contents, Substitution, iterated
from prover.algebra.terms import ZERO, LimitError, Node, Poly, Term, fresh, fresh_condition
from prover.algebra.words import wrap
from prover.semantics.scf import writers
from prover.semantics.scf.iteration import Iteration, Slot, Trips, cell, rewritten
from prover.semantics.scf.tiles import nest_of
from prover.semantics.values import Element, Index, Symbolic, branch, merge

# An element after some of the iterations.
History = Callable[[Trips, Index, Facts], Element]

_MAX_WRITTEN_OUT = 8


class _ReadsElsewhereError(Exception):
    """An iteration reads an element, other than the one that it computes, which an earlier one may have written."""


@dataclass(frozen=True)
class _Update:
    """What one iteration does to one element of some slots. The first slot is the one that is asked for."""

    slots: Sequence[Slot]
    # Variables for the elements as the iteration finds them.
    state: Sequence[Cell]
    writes: Term
    # Valid where it writes.
    written: Sequence[Element]

    @property
    def variables(self) -> list[Term]:
        return [variable for value, poison in self.state for variable in (value.atoms[0], poison)]

    @property
    def reads_state(self) -> bool:
        return any(not node.variables.isdisjoint(self.variables) for node in vars(self.written[0]).values())


def _in_bounds(element: Element, slot: Slot) -> Cell:
    """A value may be in range only where the loop runs, but the bounds of a term must hold everywhere."""
    return wrap(element.value, slot.width) if slot.width else element.value, element.poison


class Summary:
    def __init__(self, iteration: Iteration) -> None:
        self._iteration, self._number = iteration, iteration.number.atoms[0]
        self._history = cache(self._find_history)
        self._folded: set[Slot] = set()

    def after(self, trips: Trips, facts: Facts) -> list[Symbolic]:
        """The carried values after the first of the loop's iterations, or after all."""

        def element(slot: Slot, index: Index, known: Facts) -> Element:
            if known.normal(trips.count) == ZERO:
                return slot.initial.at(index, known)
            found = self._history(slot)(trips, index, known)
            # One of these would pass for a single value in all iterations, and could make a false proof.
            if any(not node.variables.isdisjoint(self._iteration.own_variables) for node in cell(found)):
                raise LimitError("what a loop leaves could not be stated apart from its iterations")
            return found

        return self._iteration.assembled(element, facts)

    def _find_history(self, slot: Slot) -> History:
        iteration = self._iteration
        inputs = [other for other in iteration.inputs(slot) if other is not slot]
        cycle = [slot, *(other for other in inputs if slot in iteration.inputs(other))]
        # A scalar has to make do without the history of a tensor in its cycle, so the tensor can use the scalar's.
        own = [other for other in cycle if other.initial.shape or not slot.initial.shape]
        if (update := self._update(own)) is None:
            return self._recurrence(cycle)
        if history := self._single_write(update) or self._progression(update):
            return history
        # Running values that belong together, as in an argmax, make one fold, as they do in a linalg op.
        joint = [slot, *(o for o in inputs if o in own or (self._has_shape_of(slot, o) and self._is_folded(o)))]
        self._folded.add(slot)
        return self._fold((self._update(joint) if joint != own else None) or update)

    def _is_folded(self, slot: Slot) -> bool:
        self._history(slot)
        return slot in self._folded

    def _has_shape_of(self, slot: Slot, other: Slot) -> bool:
        iteration, shapes = self._iteration, (slot.initial.shape, other.initial.shape)
        is_alike = iteration.keeps_shape(other) and len(shapes[0]) == len(shapes[1])
        return is_alike and iteration.shows(logic.all_of(*map(logic.equal, *shapes)), iteration.outside)

    def _step(self, slot: Slot, own: Sequence[Slot]) -> Element:
        """A slot's step, with the history of all slots but its `own` put in."""
        earlier = Trips.of(self._iteration.number)
        others: dict[Term, Contents] = {
            other.name: partial(lambda read, index, facts: cell(self._history(read)(earlier, index, facts)), other)
            for other in self._iteration.inputs(slot)
            if other not in own
        }
        step = self._iteration.step(slot)
        return rewritten(step, Substitution(self._iteration.facts_at(slot), {}, others)) if others else step

    def _update(self, cycle: Sequence[Slot]) -> _Update | None:
        """A slot of another shape than the first may be read only where it is still unwritten."""
        iteration, first = self._iteration, cycle[0]
        if not all(map(iteration.keeps_shape, cycle)):
            return None
        slots = [slot for slot in cycle if self._has_shape_of(first, slot)]
        steps, names = {slot: self._step(slot, cycle) for slot in cycle}, {slot.name for slot in cycle}
        writes = {slot: writers.write_condition(iteration, slot, steps[slot], names) for slot in cycle}
        state = {slot: (fresh("acc", slot.bounds), fresh_condition("acc")) for slot in slots}

        def read(slot: Slot, index: Index, facts: Facts) -> Cell:
            if slot in slots and iteration.shows(logic.all_of(*map(logic.equal, index, iteration.index(slot))), facts):
                return state[slot]
            if writers.is_unwritten(iteration, slot, writes[slot], index, facts):
                return cell(slot.initial.at(index, facts))
            raise _ReadsElsewhereError

        any_writes = logic.any_of(*(writes[slot] for slot in slots))
        known = iteration.facts_at(first).assume(any_writes)
        reading = Substitution(known, {}, {slot.name: partial(read, slot) for slot in cycle})
        try:
            written = [rewritten(steps[slot], reading) for slot in slots]
        except _ReadsElsewhereError:
            return None
        return _Update(slots, list(state.values()), any_writes, written)

    def _single_write(self, update: _Update) -> History | None:
        """One iteration alone decides the element: the only one that writes it, or the last, if none reads it."""
        iteration, slot = self._iteration, update.slots[0]
        if update.writes is logic.FALSE:
            return lambda _, index, facts: slot.initial.at(index, facts)
        count, facts = fresh("count", NATURAL), iteration.facts_at(slot)
        writer = writers.only_writer(iteration, update.writes, facts)
        if writer is None and not update.reads_state:
            writer = writers.last_writer(iteration, update.writes, facts, count)
        if writer is None:
            return None

        def history(trips: Trips, index: Index, facts: Facts) -> Element:
            place: dict[Term, Node] = {**iteration.placed(slot, index), count.atoms[0]: trips.count}
            place[self._number] = number = Substitution(facts, dict(place)).poly(writer)
            runs = facts.decide(trips.includes(number))
            writes = Substitution(facts.assume(runs), place).condition(update.writes)

            def written(known: Facts) -> Element:
                start = self._start(update, index, known) if update.reads_state else {}
                return rewritten(update.written[0], Substitution(known, {**place, **start}))

            return branch(logic.all_of(runs, writes), facts, written, lambda: slot.initial.at(index, facts))

        return history

    def _start(self, update: _Update, index: Index, facts: Facts) -> Mapping[Term, Node]:
        nodes = (node for slot in update.slots for node in cell(slot.initial.at(index, facts)))
        return dict(zip(update.variables, nodes, strict=True))

    def _progression(self, update: _Update) -> History | None:
        """A scalar integer to which each iteration adds the same, such as a counter or a running offset."""
        (slot, *others), (value, poison), step = update.slots, update.state[0], update.written[0]
        if others or not isinstance(slot.initial, Element) or update.writes is not logic.TRUE:
            return None
        width = atom.data if (atom := step.value.atom) and atom.op == "wrap" else None
        stride = (atom.poly(0) if atom and width else step.value) - value
        spoils = Substitution(Facts(), {poison: logic.FALSE}).condition(step.poison)
        is_steady = all(node.variables.isdisjoint([self._number, *update.variables]) for node in (stride, spoils))
        if not (is_steady and width == slot.width and step.poison is logic.any_of(poison, spoils)):
            return None

        def history(trips: Trips, index: Index, facts: Facts) -> Element:
            start = slot.initial.at(index, facts)
            total = facts.normal(start.value + stride * trips.count)
            is_spoilt = logic.any_of(start.poison, logic.all_of(facts.decide(trips.includes(ZERO)), spoils))
            return Element(wrap(total, width, facts) if width else total, is_spoilt)

        return history

    def _fold(self, update: _Update) -> History:
        iteration, slot = self._iteration, update.slots[0]
        parts = logic.conjuncts(update.writes)
        always = logic.all_of(*(part for part in parts if self._number not in part.variables))
        inside = iteration.facts_at(slot).assume(always)
        now = logic.all_of(*(p for p in parts if self._number in p.variables and not iteration.shows(p, inside)))
        step = [cell(merge(now, new, Element(*old))) for new, old in zip(update.written, update.state, strict=True)]
        nest = nest_of(iteration, update.state, step, inside)

        def folded(trips: Trips, index: Index, facts: Facts) -> Element:
            place = iteration.placed(slot, index)
            sizes = nest.sizes(trips.count, Substitution(facts, place).poly, facts)
            point = [fresh("k", NATURAL) for _ in sizes]
            loops = {old.atoms[0]: new for old, new in zip(nest.point, point, strict=True)}
            nodes = list(map(Substitution(facts.within(point, sizes), {**place, **loops}).node, nest.step))
            start, state = self._start(update, index, facts), (node for own in update.state for node in own)
            value, poison, *_ = close_fold(sizes, list(start.values()), [*point, *state], nodes, facts).end
            assert isinstance(value, Poly) and isinstance(poison, Term)
            return Element(value, poison)

        def history(trips: Trips, index: Index, facts: Facts) -> Element:
            is_written = Substitution(facts, iteration.placed(slot, index)).condition(always)
            return branch(is_written, facts, partial(folded, trips, index), lambda: slot.initial.at(index, facts))

        return history

    def _recurrence(self, slots: Sequence[Slot]) -> History:
        iteration, steps = self._iteration, {slot: self._step(slot, slots) for slot in slots}

        @cache
        def written_out(slot: Slot, count: int, index: tuple[Poly, ...], facts: Facts) -> Cell:
            if not count:
                return cell(slot.initial.at(index, facts))
            earlier: dict[Term, Contents] = {
                other.name: partial(lambda read, at, known: written_out(read, count - 1, tuple(at), known), other)
                for other in slots
            }
            place = {self._number: Poly.of(count - 1), **iteration.placed(slot, index)}
            return Substitution(facts, place, earlier).cell(cell(steps[slot]))

        def strand(slot: Slot) -> Strand:
            """Outside of the tensor it holds zeros, so that two equal strands are equal everywhere."""
            index, outside = iteration.index(slot), Element(ZERO)
            is_inside = logic.in_box(index, slot.initial.shape)
            start = merge(is_inside, slot.initial.at(index, iteration.outside), outside)
            step = merge(is_inside, steps[slot], outside) if iteration.keeps_shape(slot) else steps[slot]
            return Strand(slot.name, slot.bounds, tuple(index), _in_bounds(start, slot), _in_bounds(step, slot))

        def history(trips: Trips, index: Index, facts: Facts) -> Element:
            count = facts.normal(trips.count)
            if count.constant is not None and count.constant <= _MAX_WRITTEN_OUT:
                return Element(*written_out(slots[0], max(count.constant, 0), tuple(index), facts))
            return Element(*iterated(Recurrence(iteration.number, tuple(map(strand, slots))), count, index))

        return history
