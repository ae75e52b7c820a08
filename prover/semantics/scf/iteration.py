"""One arbitrary iteration of a loop: its body, run once on unknown carried values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY, NATURAL, Interval
from prover.algebra.recurrences import Cell, carried
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import ONE, ZERO, Poly, Term, fresh
from prover.ir.ops import Operands
from prover.ir.types import element_type
from prover.semantics.frame import Body, Everywhere, Frame
from prover.semantics.values import Element, Index, Symbolic, Tensor, merge, value_range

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


@dataclass(frozen=True, kw_only=True)
class LoopConditions(Everywhere):
    """Those of the body of a loop. At a point, each induction variable is `lower + number * step`."""

    lower: Index
    steps: Index
    shows: Callable[[Term, Facts], bool]


def require_each_iteration(frame: Frame, lower: Index, loops: Sequence[Trips], body: Body) -> None:
    def visit(inner: Frame, point: Index) -> Sequence[Element]:
        inner.facts = inner.facts.assume(logic.all_of(*map(Trips.includes, loops, point)))
        return body(inner, point)

    frame.require_everywhere([trips.count for trips in loops], visit)
    plain, steps = vars(frame.requirements[-1]), [trips.step for trips in loops]
    frame.requirements[-1] = LoopConditions(**plain, lower=lower, steps=steps, shows=frame.reading.shows)


def cell(element: Element) -> Cell:
    return element.value, element.poison


def rewritten(element: Element, rewriter: Rewriter) -> Element:
    flags = (element.poison, element.any_nan, element.nan_is_signed)
    return Element(rewriter.poly(element.value), *map(rewriter.condition, flags))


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


@dataclass(frozen=True)
class Loop:
    trips: Trips
    inits: Sequence[Symbolic]
    # Values of the types that are carried.
    like: Operands
    body: LoopBody
    # Known beforehand. The body then need not run until an element is asked for.
    keeps_shapes: bool


class Iteration:
    """What it yields is valid for any iteration that runs, if that one and those before it are defined."""

    def __init__(self, frame: Frame, loop: Loop) -> None:
        self._frame, self._loop = frame, loop
        self.trips, self.outside, self.shows = loop.trips, frame.facts, frame.reading.shows
        self.number = fresh("k", NATURAL)
        ranges = (value_range(element_type(value.type)) for value in loop.like)
        self.values = list(map(_slot, ranges, loop.inits))
        # By value and dim. Any other size stays as it starts, by induction.
        self.sizes: dict[tuple[Slot, int], Slot] = {}
        while not loop.keeps_shapes and (changing := self._changing_sizes()):
            self.sizes |= changing
            del self._run

    @cached_property
    def _run(self) -> tuple[dict[Slot, Symbolic], Facts]:
        # A carried value is replaced by its history, which is in terms of the number, so it must not stand for that.
        firsts = (self.number.atoms[0], *(slot.name for slot in self.values[:1]))
        facts = self.outside.scoped(*firsts).assume(self.trips.includes(self.number))
        inner = Frame(self._frame.reading, facts, self._frame)
        yielded = dict(zip(self.values, self._loop.body(inner, self.number, self.assembled(Slot.held)), strict=True))
        yielded |= {size: Element(yielded[slot].shape[dim]) for (slot, dim), size in self.sizes.items()}
        return yielded, inner.facts

    @property
    def yielded(self) -> Mapping[Slot, Symbolic]:
        return self._run[0]

    @property
    def facts(self) -> Facts:
        return self._run[1]

    def _changing_sizes(self) -> dict[tuple[Slot, int], Slot]:
        return {
            (slot, dim): _slot(ANY, Element(size))
            for slot in self.values
            for dim, (size, after) in enumerate(zip(slot.initial.shape, self.yielded[slot].shape, strict=True))
            if (slot, dim) not in self.sizes and not self.shows(logic.equal(after, size), self.facts)
        }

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
        """Made after the body has run, since the algebra bounds newer variables by older ones."""
        return [fresh("i", NATURAL) for _ in range(max(len(value.shape) for value in self.yielded.values()))]

    @property
    def own_variables(self) -> list[Term]:
        """They stand for any iteration and any element, so no term outside of the loop may hold them."""
        names = (slot.name for slot in (*self.values, *self.sizes.values()))
        return [self.number.atoms[0], *names, *(at.atoms[0] for at in self._index)]

    def index(self, slot: Slot) -> list[Poly]:
        """Any element. All slots share these variables."""
        return self._index[: len(slot.initial.shape)]

    def facts_at(self, slot: Slot) -> Facts:
        return self.facts.within(self.index(slot), [self.facts.normal(size) for size in self.yielded[slot].shape])

    def step(self, slot: Slot) -> Element:
        """Where the shape changes it says which elements there are, so that the step depends on its sizes too."""
        index, tensor = self.index(slot), self.yielded[slot]
        element = tensor.at(index, self.facts)
        return element if self.keeps_shape(slot) else merge(logic.in_box(index, tensor.shape), element, Element(ZERO))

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
