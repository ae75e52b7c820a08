"""What can be said of one reduction by itself: its last step, its unrolled form, its parts as one."""

import itertools
import math
from collections.abc import Iterator, Sequence

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import NATURAL
from prover.algebra.rewrite import Rewriter, close_fold, step_fold
from prover.algebra.terms import Node, Poly, Term, fresh, fresh_condition, subterms
from prover.refinement.prove.subgoals import Subgoals

# A value, then whether it is poison, for each accumulator.
State = Sequence[Node]


def folds_in(*nodes: Node) -> list[Fold]:
    return [Fold(term) for term in subterms(*nodes) if term.op == "fold"]


def slots(state: State) -> Iterator[tuple[Poly, Term]]:
    for value, poison in zip(state[::2], state[1::2], strict=True):
        assert isinstance(value, Poly) and isinstance(poison, Term)
        yield value, poison


def state_refines(before: State, after: State) -> Term:
    return logic.all_of(
        *(
            logic.any_of(free, logic.all_of(logic.negate(poison), logic.equal(wanted, value)))
            for (wanted, free), (value, poison) in zip(slots(before), slots(after), strict=True)
        )
    )


def refined_by(state: State) -> list[Node]:
    """Any state that `state` refines. Where a value is poison it has no effect, so both may share one."""
    return [node for value, flag in slots(state) for node in (value, logic.any_of(flag, fresh_condition("acc")))]


def same_state(a: State, b: State) -> Term:
    return logic.all_of(state_refines(a, b), state_refines(b, a))


def any_state(fold: Fold) -> list[Node]:
    return [node for bounds in fold.signature.bounds for node in (fresh("acc", bounds), fresh_condition("acc"))]


def any_point(sizes: Sequence[Poly], facts: Facts) -> tuple[list[Poly], Facts]:
    point = [fresh("k", NATURAL) for _ in sizes]
    return point, facts.assume(logic.in_box(point, sizes))


def ending_in(fold: Fold, state: State) -> dict[Term, Node]:
    return {end.atoms[0] if isinstance(end, Poly) else end: node for end, node in zip(fold.end, state, strict=True)}


def about_one_fold(prover: Subgoals, fold: Fold, facts: Facts) -> Term:
    """With no iterations the start remains. Otherwise the last step gives the end, from some state or other."""
    runs = logic.all_positive(fold.sizes)
    last = step_fold(fold, [size - 1 for size in fold.sizes], any_state(fold), facts.assume(runs))
    lemmas = [logic.implies(runs, same_state(fold.end, last)), logic.any_of(runs, same_state(fold.end, fold.start))]
    point, known = any_point(fold.sizes, facts)
    state = any_state(fold)
    stepped = step_fold(fold, point, state, known)
    if stepped[::2] == state[::2]:
        # No step changes a value, as in a sum of zeros.
        for order in (1, -1):
            if prover.attempt(state_refines(*[stepped, state][::order]), known):
                lemmas.append(state_refines(*[fold.end, fold.start][::order]))
    return logic.all_of(*lemmas)


def flatten_folds(prover: Subgoals, goal: Term, facts: Facts) -> Term:
    """The goal with each reduction of partial reductions, as splitting leaves it, made into one reduction."""
    ends: dict[Term, Node] = {}
    for outer in folds_in(goal):
        if flat := _flattened(prover, outer, facts):
            ends |= ending_in(outer, flat.end)
    return Rewriter(facts, ends, deep=True).condition(goal) if ends else goal


def _flattened(prover: Subgoals, outer: Fold, facts: Facts) -> Fold | None:
    if not folds_in(*outer.step):
        return None
    point, known = any_point(outer.sizes, facts)
    total, part = any_state(outer), any_state(outer)
    step = step_fold(outer, point, total, known)
    inner, *others = folds_in(*step) or [outer]
    loops, running = ({variable for node in nodes for variable in node.variables} for nodes in (point, total))
    is_box = all(loops.isdisjoint(size.variables) for size in inner.sizes)
    if (
        others
        or inner == outer
        or inner.signature.bounds != outer.signature.bounds
        or not is_box
        or not running.isdisjoint(inner.term.variables)
    ):
        return None

    def combine(partial: State, known: Facts) -> list[Node]:
        return list(map(Rewriter(known, ending_in(inner, partial), deep=True).node, step))

    # By induction on the inner loops, combining with their end is the same as running them on the total.
    if not prover.attempt(same_state(combine(inner.start, known), total), known):
        return None
    inner_point, known = any_point(inner.sizes, known)
    stepped_first = combine(step_fold(inner, inner_point, part, known), known)
    if not prover.attempt(same_state(stepped_first, step_fold(inner, inner_point, combine(part, known), known)), known):
        return None
    flat_step = step_fold(inner, inner_point, total, facts)
    return close_fold([*outer.sizes, *inner.sizes], outer.start, [*point, *inner_point, *total], flat_step, facts)


def join_folds(prover: Subgoals, goal: Term, facts: Facts) -> Term:
    """The goal with each reduction that starts where another ends made into one, with a longer outer loop."""
    ends: dict[Term, Node] = {}
    for second in folds_in(goal):
        for first in folds_in(*second.start):
            if (
                list(second.start) == first.end
                and len(first.sizes) == len(second.sizes)
                and (joined := _joined(prover, first, second, facts))
            ):
                ends |= ending_in(second, joined.end)
    return Rewriter(facts, ends, deep=True).condition(goal) if ends else goal


def _joined(prover: Subgoals, first: Fold, second: Fold, facts: Facts) -> Fold | None:
    (cut, *inner_sizes), (rest, *other_sizes) = first.sizes, second.sizes
    fits = logic.all_of(logic.nonnegative(cut), logic.nonnegative(rest), *map(logic.equal, inner_sizes, other_sizes))
    if first.signature.bounds != second.signature.bounds or not prover.attempt(fits, facts):
        return None
    sizes = [cut + rest, *inner_sizes]
    point, state = any_point(sizes, facts)[0], any_state(first)
    early, late = step_fold(first, point, state, facts), step_fold(second, [point[0] - cut, *point[1:]], state, facts)
    is_early = logic.less(point[0], cut)
    step = [
        node
        for (a, a_flag), (b, b_flag) in zip(slots(early), slots(late), strict=True)
        for node in (logic.ite(is_early, a, b), logic.either(is_early, a_flag, b_flag))
    ]
    return close_fold(sizes, first.start, [*point, *state], step, facts)


def unroll_folds(goal: Term, facts: Facts, budget: int) -> tuple[Term, int]:
    """The goal with every fold of few, constant iterations written out in full, and the number of those iterations."""
    ends: dict[Term, Node] = {}
    spent = 0
    for fold in folds_in(goal):
        sizes = [max(size.offset, 0) for size in fold.sizes]
        if all(size.constant is not None for size in fold.sizes) and spent + max(1, *sizes, math.prod(sizes)) <= budget:
            spent += max(1, math.prod(sizes))
            state = fold.start
            for point in itertools.product(*map(range, sizes)):
                state = tuple(step_fold(fold, [Poly.of(at) for at in point], state, facts))
            ends |= ending_in(fold, state)
    return Rewriter(facts, ends, deep=True).condition(goal), spent


def without_short_folds(goal: Term, facts: Facts, budget: int) -> Term | None:
    """The goal with all of its folds written out, nested ones too. None if they are too long for that."""
    while folds_in(goal):
        goal, cost = unroll_folds(goal, facts, budget)
        if not cost:
            return None
        budget -= cost
    return goal
