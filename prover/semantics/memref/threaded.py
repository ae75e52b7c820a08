"""Strided windows on a flat buffer, and races."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, permutations, product

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.logic import TRUE
from prover.algebra.rewrite import close_fold
from prover.algebra.terms import ONE, ZERO, Node, Poly, Term, fresh, fresh_condition
from prover.dialects.memref import threaded
from prover.ir.ops import UnsupportedError
from prover.ir.types import element_type
from prover.semantics.frame import Condition, Frame, Requirement, Wish, meaning, quantifier_free
from prover.semantics.memref.formulas import Evaluation
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, branch, merge, value_range

_MAX_ORDERS, _MAX_WRITTEN_OUT = 24, 32


@dataclass(frozen=True)
class _Window:
    offset: Poly
    sizes: list[Poly]
    strides: list[Poly]

    @staticmethod
    def of(op: threaded.Window, frame: Frame) -> "_Window":
        (offset,) = frame.indices((op.offset,), "an offset")
        return _Window(offset, frame.sizes(op.sizes), frame.indices(op.strides, "a stride"))

    def position(self, index: Index) -> Poly:
        return sum((at * stride for at, stride in zip(index, self.strides, strict=True)), self.offset)

    @property
    def has_elements(self) -> Term:
        return logic.all_of(*(logic.at_least(size, 1) for size in self.sizes))

    def upwards(self, facts: Facts) -> tuple["_Window", list[bool]]:
        """The same elements, with each dim turned that is known to run backwards; and which those are."""
        turned = [facts.nonnegative(-stride - 1) for stride in self.strides]
        start = self.position(
            [size - 1 if is_turned else ZERO for size, is_turned in zip(self.sizes, turned, strict=True)]
        )
        strides = [-stride if is_turned else stride for stride, is_turned in zip(self.strides, turned, strict=True)]
        return _Window(start, self.sizes, strides), turned

    def nesting(self, facts: Facts) -> Sequence[int] | None:
        """The dims, outermost first, if each is known to step over all of the next. Then no two elements meet."""
        facts = facts.assume(self.has_elements)
        sizes, strides = ([facts.normal(entry) for entry in entries] for entries in (self.sizes, self.strides))

        def steps_over(outer: int, inner: int) -> bool:
            ratio, rest = strides[outer].divide(strides[inner]) if strides[inner].terms else (ZERO, ONE)
            is_multiple = not rest.terms and facts.nonnegative(ratio - sizes[inner])
            return is_multiple or facts.nonnegative(strides[outer] - sizes[inner] * strides[inner])

        for order in islice(permutations(dim for dim, size in enumerate(sizes) if size != ONE), _MAX_ORDERS):
            if not order or (
                facts.nonnegative(strides[order[-1]] - 1) and all(steps_over(*pair) for pair in pairwise(order))
            ):
                return order
        return None


@meaning.register
def read_window(op: threaded.ReadWindow, frame: Frame) -> list[Symbolic]:
    buffer, window = frame[op.buffer], _Window.of(op, frame)

    def element(index: Index, facts: Facts) -> Element:
        position = [window.position(index)]
        return branch(
            logic.in_box(position, buffer.shape), facts, lambda inside: buffer.at(position, inside), lambda: POISON
        )

    return [Tensor(window.sizes, element)]


@meaning.register
def write_window(op: threaded.WriteWindow, frame: Frame) -> list[Symbolic]:
    buffer, (window, turned) = frame[op.buffer], _Window.of(op, frame).upwards(frame.facts)
    order, rank, given = window.nesting(frame.facts), len(window.sizes), frame[op.source]

    def turned_element(index: Index, facts: Facts) -> Element:
        own = zip(index, window.sizes, turned, strict=True)
        return given.at([size - 1 - at if is_turned else at for at, size, is_turned in own], facts)

    source = Tensor(window.sizes, turned_element)

    def by_digits(index: Index, facts: Facts) -> Element:
        def written(known: Facts) -> Element:
            rest, own = index[0] - window.offset, [ZERO] * rank
            for dim in order or ():
                own[dim] = quotient(
                    rest, window.strides[dim], known.within([ZERO], [known.normal(window.strides[dim])])
                )
                rest -= own[dim] * window.strides[dim]
            is_hit = logic.all_of(logic.zero(rest), logic.in_box(own, window.sizes))
            return branch(is_hit, known, lambda inside: source.at(own, inside), lambda: buffer.at(index, known))

        return branch(window.has_elements, facts, written, lambda: buffer.at(index, facts))

    def by_guess(index: Index, facts: Facts) -> Element:
        """A position is often a sum of multiples of these very strides. No other element lies there."""
        rest, own = index[0] - facts.normal(window.offset), [ZERO] * rank
        strides = [facts.normal(stride) for stride in window.strides]
        for dim in sorted((d for d in range(rank) if strides[d].terms), key=lambda d: -len(strides[d].lead[0])):
            own[dim], rest = rest.divide(strides[dim])
        is_hit = logic.all_of(logic.equal(window.position(own), index[0]), logic.in_box(own, window.sizes))
        return branch(is_hit, facts, lambda inside: source.at(own, inside), lambda: by_search(index, facts))

    def by_search(index: Index, facts: Facts) -> Element:
        sizes, loops = [facts.normal(size) for size in window.sizes], [fresh("k", NATURAL) for _ in range(rank)]
        if (
            all(size.constant is not None for size in sizes)
            and math.prod(size.offset for size in sizes) <= _MAX_WRITTEN_OUT
        ):
            found = buffer.at(index, facts)
            for own in product(*(map(Poly.of, range(size.offset)) for size in sizes)):
                found = merge(facts.decide(logic.equal(window.position(own), index[0])), source.at(own, facts), found)
            return found
        old = Element(fresh("acc", value_range(element_type(op.source.type))), fresh_condition("acc"))
        is_hit = logic.equal(facts.normal(window.position(loops)), index[0])
        new, start = merge(is_hit, source.at(loops, facts), old), buffer.at(index, facts)
        variables: list[Node] = [*loops, old.value, old.poison]
        value, poison = close_fold(sizes, [start.value, start.poison], variables, [new.value, new.poison], facts).end
        assert isinstance(value, Poly) and isinstance(poison, Term)
        return Element(value, poison)

    def apart(inner: Frame, points: Index) -> list[Element]:
        first, second = points[:rank], points[rank:]
        meet = logic.equal(window.position(first), window.position(second))
        inner.require(logic.implies(meet, _same(first, second)), "no element is written twice")
        return []

    if order is None and not op.is_apart:
        frame.require_everywhere([*window.sizes, *window.sizes], apart)
    return [Tensor(buffer.shape, by_guess if order is None else by_digits)]


def _same(first: Index, second: Index) -> Term:
    return logic.all_of(*map(logic.equal, first, second))


@meaning.register
def permute(op: threaded.Permute, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]

    def element(index: Index, facts: Facts) -> Element:
        return source.at([index[op.order.index(dim)] for dim in range(len(index))], facts)

    return [Tensor([source.shape[dim] for dim in op.order], element)]


@dataclass(frozen=True)
class _Access(Condition):
    """It always holds. As a condition it gets the guards of the branches and the boxes of the loops around it."""

    index: Index = ()


@meaning.register
def access(op: threaded.Access, frame: Frame) -> list[Symbolic]:
    index = frame.indices(op.index, "an index")
    frame.requirements.append(_Access(TRUE, "", op, frame.facts, index=index))
    return []


@meaning.register
def for_each(op: threaded.ForEach, frame: Frame) -> list[Symbolic]:
    frame.require_everywhere(
        frame.sizes(op.sizes), lambda inner, point: inner.run_body(op.body, list(map(Element, point)))
    )
    return []


def _accesses(
    requirements: Sequence[Requirement], premise: Term, any_iteration: Callable[[], Poly]
) -> Iterator[tuple[threaded.Access, Index, Term]]:
    """Each with the condition under which it happens. An inner loop is entered at one iteration."""
    for found in requirements:
        reached = logic.all_of(premise, found.guard)
        if isinstance(found, _Access):
            assert isinstance(found.op, threaded.Access)
            yield found.op, found.index, reached
        elif isinstance(found, Condition):
            premise = logic.all_of(premise, logic.implies(found.guard, found.holds))
        else:
            point = [any_iteration() for _ in found.sizes]
            inside = logic.in_box(point, found.sizes)
            if not (known := found.facts.assume(inside)).impossible:
                inner = found.visit([known.normal(at) for at in point], known)
                yield from _accesses(inner, logic.all_of(reached, inside), any_iteration)


@meaning.register
def race_free(op: threaded.RaceFree, frame: Frame) -> list[Symbolic]:
    sizes, is_assumed = frame.sizes(op.sizes), frame.reading.is_before and op.is_promised

    def any_iteration() -> Poly:
        """A claim about a new variable is shown for all of its values. As an assumption it would say nothing."""
        return ZERO if is_assumed else fresh("j", NATURAL)

    def two_iterations(inner: Frame, points: Index) -> list[Element]:
        both, runs = (points[: len(sizes)], points[len(sizes) :]), []
        for point in both:
            alone = Frame(inner.reading, inner.facts, inner)
            alone.run(op.body, list(map(Element, point)))
            runs.append(list(_accesses(alone.requirements, TRUE, any_iteration)))
        for (write, at, happens), (other, other_at, also_happens) in product(*runs):
            if write.is_write and write.buffer == other.buffer and (op.counts_writes or not other.is_write):
                meet = logic.all_of(happens, also_happens, _same(at, other_at))
                inner.require(logic.implies(meet, _same(*both)), op.message)
        return []

    def apart(points: Index) -> Term:
        known = frame.facts.assume(inside := logic.in_box(points, [*sizes, *sizes]))
        if not known.impossible:
            two_iterations(inner := Frame(frame.reading, known, frame), [known.normal(at) for at in points])
        return TRUE if known.impossible else logic.implies(inside, quantifier_free(inner.requirements))

    if frame.reading.is_before and not op.is_promised:
        if not frame.reading.shows(apart([any_iteration() for _ in range(2 * len(sizes))]), frame.facts):
            what = f"{op.name} is not modelled where it may reduce into memory that it also reads"
            raise UnsupportedError(what, op.location)
        return []
    if is_assumed:
        # The corners of the box that follows pair an iteration only with itself.
        frame.require(apart([*[ZERO] * len(sizes), *(size - 1 for size in sizes)]), op.message)
    frame.require_everywhere([*sizes, *sizes], two_iterations)
    return []


@meaning.register
def hold(op: threaded.Hold, frame: Frame) -> list[Symbolic]:
    sizes = frame.sizes(op.sizes)
    if frame.reading.legality.nonempty:
        frame.require(logic.all_of(*(logic.at_least(size, 1) for size in sizes)), "no memref is empty")
    for shape in (sizes, *([offset] for offset in frame.indices(op.offsets, "an offset"))):
        frame.hold(shape)
    return []


@meaning.register
def wish(op: threaded.Wish, frame: Frame) -> list[Symbolic]:
    frame.requirements.append(
        Wish(TRUE, "", op, frame.facts, wanted=Evaluation(op.operands, frame).condition(op.formula))
    )
    return []


@meaning.register
def assume(op: threaded.Assume, frame: Frame) -> list[Symbolic]:
    frame.rely_on(op.assumption)
    return []
