"""One arbitrary iteration of a loop: its body, run once on unknown carried values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY, NATURAL, Interval
from prover.algebra.recurrences import Cell, carried
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import ONE, Poly, Term, fresh
from prover.semantics.frame import Body, Everywhere, Frame
from prover.semantics.values import Element, Index, Symbolic, Tensor

# Runs the iteration of the given number on the carried values, and gives the next ones.
LoopBody = Callable[[Frame, Poly, Sequence[Symbolic]], Sequence[Symbolic]]


@dataclass(frozen=True)
class Trips:
    """`count` iterations, numbered from 0: those whose number times `step` is below `span`."""

    count: Poly
    span: Poly
    step: Poly = ONE

    @staticmethod
    def of(count: Poly) -> "Trips":
        return Trips(count, count)

    def includes(self, number: Poly) -> Term:
        """This needs no division, which `number < count` would."""
        return logic.all_of(logic.nonnegative(number), logic.less(number * self.step, self.span))


@dataclass(frozen=True)
class LoopConditions(Everywhere):
    """Those of the body of a loop. At a point, each induction variable is `lower + number * step`."""

    lower: Index = ()
    steps: Index = ()


def require_each_iteration(frame: Frame, lower: Index, loops: Sequence[Trips], body: Body) -> None:
    def visit(inner: Frame, point: Index) -> Sequence[Element]:
        inner.facts = inner.facts.assume(logic.all_of(*map(Trips.includes, loops, point)))
        return body(inner, point)

    frame.require_everywhere([trips.count for trips in loops], visit)
    steps = [trips.step for trips in loops]
    frame.requirements[-1] = LoopConditions(**vars(frame.requirements[-1]), lower=lower, steps=steps)


def cell(element: Element) -> Cell:
    return element.value, element.poison


def rewritten(element: Element, rewriter: Rewriter) -> Element:
    return replace(element, **{part.name: rewriter.node(getattr(element, part.name)) for part in fields(element)})


@dataclass(frozen=True, eq=False)
class Slot:
    """A carried value, or a size of one that changes from one iteration to the next."""

    name: Term
    bounds: Interval
    initial: Symbolic

    @property
    def width(self) -> int | None:
        """None for an `index`, which is a mathematical integer."""
        return self.bounds[1].bit_length() + 1 if isinstance(self.bounds[1], int) else None

    def held(self, index: Index, facts: Facts | None = None) -> Element:
        """Its element when the iteration begins."""
        return Element(*carried(self.name, index, self.bounds))


def _slot(bounds: Interval, initial: Symbolic) -> Slot:
    return Slot(fresh("carried", ANY).atoms[0], bounds, initial)


class Iteration:
    """What it yields is valid for any iteration that runs, if that one and those before it are defined."""

    def __init__(
        self, frame: Frame, trips: Trips, inits: Sequence[Symbolic], ranges: Sequence[Interval], body: LoopBody
    ):
        self.trips, self.outside, self.shows = trips, frame.facts, frame.reading.shows
        self.number = fresh("k", NATURAL)
        self.values = [_slot(bounds, init) for bounds, init in zip(ranges, inits, strict=True)]
        # By value and dim. Any other size stays as it starts, by induction.
        self.sizes: dict[tuple[Slot, int], Slot] = {}
        while True:
            inner = Frame(frame.reading, frame.facts.assume(trips.includes(self.number)), frame)
            state = self.assembled(Slot.held)
            yielded = body(inner, self.number, state)
            changing = {
                (slot, dim): _slot(ANY, Element(size))
                for slot, after in zip(self.values, yielded, strict=True)
                for dim, size in enumerate(slot.initial.shape)
                if (slot, dim) not in self.sizes and not self.shows(logic.equal(after.shape[dim], size), inner.facts)
            }
            if not changing:
                break
            self.sizes |= changing
        self.facts = inner.facts
        self.yielded: dict[Slot, Symbolic] = dict(zip(self.values, yielded, strict=True))
        self.yielded |= {size: Element(self.yielded[slot].shape[dim]) for (slot, dim), size in self.sizes.items()}

    def assembled(self, element: Callable[[Slot, Index, Facts], Element], facts: Facts | None = None) -> list[Symbolic]:
        """The carried values whose slots have these elements."""

        def scalar(slot: Slot) -> Element:
            return element(slot, (), facts or self.outside)

        def tensor(slot: Slot) -> Tensor:
            sizes = enumerate(slot.initial.shape)
            shape = [scalar(self.sizes[slot, dim]).value if (slot, dim) in self.sizes else size for dim, size in sizes]
            return Tensor(shape, lambda index, known: element(slot, index, known))

        return [tensor(slot) if isinstance(slot.initial, Tensor) else scalar(slot) for slot in self.values]

    def keeps_shape(self, slot: Slot) -> bool:
        return all(owner is not slot for owner, _ in self.sizes)

    @cached_property
    def _index(self) -> list[Poly]:
        return [fresh("i", NATURAL) for _ in range(max(len(slot.initial.shape) for slot in self.values))]

    def index(self, slot: Slot) -> list[Poly]:
        """Any element. All slots share these variables."""
        return self._index[: len(slot.initial.shape)]

    def facts_at(self, slot: Slot) -> Facts:
        return self.facts.within(self.index(slot), [self.facts.normal(size) for size in self.yielded[slot].shape])

    def step(self, slot: Slot) -> Element:
        return self.yielded[slot].at(self.index(slot), self.facts)

    def placed(self, slot: Slot, index: Index) -> Mapping[Term, Poly]:
        return {variable.atoms[0]: at for variable, at in zip(self.index(slot), index, strict=True)}

    def inputs(self, slot: Slot) -> list[Slot]:
        """The slots that this one's step reads, directly or through others."""
        found, todo = set(), [slot]
        while todo:
            step = self.step(todo.pop())
            used = step.value.variables | step.poison.variables
            new = [other for other in self.yielded if other.name in used and other not in found]
            found.update(new)
            todo += new
        return [other for other in self.yielded if other in found]
