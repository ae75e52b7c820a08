"""What the vector ops share: masks, conditions on each lane, and folds over lanes."""

import itertools
import math
from collections.abc import Callable, Sequence

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.logic import FALSE
from prover.algebra.rewrite import close_fold
from prover.algebra.terms import ZERO, Node, Poly, Term, fresh, fresh_condition
from prover.ir.types import ScalarType
from prover.semantics.arith.integers import minimum
from prover.semantics.frame import Frame
from prover.semantics.values import Element, Index, Symbolic, Tensor, as_boolean, as_condition, value_range

# Up to here, a condition on every lane is stated for each. Unrolled code then finds its own lane among the facts.
MAX_WRITTEN_LANES = 32


class Box(Tensor):
    """A mask that is on below a bound in each dim. Ops under it work on a smaller vector, as a short tile does."""

    def __init__(self, shape: Index, bounds: Index, poison: Term = FALSE) -> None:
        super().__init__(shape, self._lane)
        self.bounds, self.poison = bounds, poison

    def _lane(self, index: Index, facts: Facts) -> Element:
        is_on = logic.all_of(*map(logic.less, index or [ZERO], self.bounds))
        return Element(as_boolean(facts.decide(is_on)), self.poison)


def active_box(mask: Symbolic | None, shape: Index, facts: Facts) -> list[Poly] | None:
    """The sizes of the lanes that are on, if those form a box. A size below 1 leaves none."""
    if mask is None:
        return list(shape)
    if not isinstance(mask, Box) or len(mask.bounds) != len(shape):
        return None
    return [minimum(facts.normal(bound), size, facts) for bound, size in zip(mask.bounds, shape, strict=True)]


def is_on(mask: Symbolic, lane: Index, facts: Facts) -> Term:
    return as_condition(mask.at(lane, facts).value)


def few_lanes(shape: Index) -> list[list[Poly]] | None:
    sizes = [size.constant for size in shape]
    known = [size for size in sizes if size is not None]
    if len(known) < len(sizes) or math.prod(known) > MAX_WRITTEN_LANES:
        return None
    return [list(map(Poly.of, lane)) for lane in itertools.product(*map(range, known))]


def require_of_lanes(frame: Frame, shape: Index, holds: Callable[[Index, Facts], Term], message: str) -> None:
    def body(inner: Frame, lane: Index) -> list[Element]:
        inner.require(holds(lane, inner.facts), message)
        return []

    if (lanes := few_lanes(shape)) is None:
        frame.require_everywhere(shape, body)
    else:
        frame.require(logic.all_of(*(holds(lane, frame.facts) for lane in lanes)), message)


def require_determined(frame: Frame, mask: Symbolic) -> None:
    message = "the mask is not poison"
    if isinstance(mask, Box):
        frame.require(logic.negate(mask.poison), message)
    else:
        require_of_lanes(frame, mask.shape, lambda *lane: logic.negate(mask.at(*lane).poison), message)


Step = Callable[[Element, Index, Facts], Element]


def written_out(lanes: Sequence[Index], start: Element, step: Step, facts: Facts) -> Element:
    for lane in lanes:
        start = step(start, lane, facts)
    return start


def fold(sizes: Index, start: Element, step: Step, type_: ScalarType, facts: Facts) -> Element:
    """Steps through a box in row-major order. No size may be negative."""
    loops = [fresh("k", NATURAL) for _ in sizes]
    state = Element(fresh("acc", value_range(type_)), fresh_condition("acc"))
    stepped = step(state, loops, facts.within(loops, sizes))
    variables: list[Node] = [*loops, state.value, state.poison]
    value, poison = close_fold(
        sizes, [start.value, start.poison], variables, [stepped.value, stepped.poison], facts
    ).end
    assert isinstance(value, Poly) and isinstance(poison, Term)
    return Element(value, poison)


def fold_lanes(sizes: Index, start: Element, step: Step, type_: ScalarType, facts: Facts) -> Element:
    """Like `fold`, but a few lanes are written out."""
    lanes = few_lanes(sizes)
    return fold(sizes, start, step, type_, facts) if lanes is None else written_out(lanes, start, step, facts)
