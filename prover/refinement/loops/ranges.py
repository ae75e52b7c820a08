"""Cuts a fold where the other side's loop begins or ends, as peeling and unrolling do. Every cut is exact."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import NATURAL
from prover.algebra.rewrite import Rewriter, close_fold, step_fold
from prover.algebra.terms import ZERO, Node, Poly, Term, fresh, subterms
from prover.refinement.prove.fold_lemmas import State, any_state, ending_in, folds_in, slots
from prover.refinement.prove.subgoals import Subgoals

_MAX_WRITTEN_OUT = 16
_MAX_UNROLL_FACTOR = 64


def with_folds_cut(prover: Subgoals, goal: Term, facts: Facts) -> Iterator[Term]:
    """The goal, with one fold cut so that a part of it runs in lockstep with another."""
    for whole, part in itertools.permutations(folds_in(goal), 2):
        is_alike = whole.signature.bounds == part.signature.bounds and _reads(whole) == _reads(part)
        if is_alike and whole.sizes != part.sizes:
            for end in _ends(prover, whole, part, facts):
                yield Rewriter(facts, ending_in(whole, end), deep=True).condition(goal)


def _ends(prover: Subgoals, whole: Fold, part: Fold, facts: Facts) -> Iterator[State]:
    if len(whole.sizes) == len(part.sizes):
        for factor in _unroll_factors(whole, part):
            yield from _cuts(prover, whole, part, factor, facts)
    elif len(whole.sizes) > len(part.sizes) and folds_in(*part.step):
        # The other side has cut an inner loop, so the outer loops have to be compared first.
        depth = len(part.sizes)
        point, state, inner_state = [fresh("k", NATURAL) for _ in whole.sizes], any_state(whole), any_state(whole)
        step = step_fold(whole, point, inner_state, facts)
        inner = close_fold(whole.sizes[depth:], state, [*point[depth:], *inner_state], step, facts)
        yield close_fold(whole.sizes[:depth], whole.start, [*point[:depth], *state], inner.end, facts).end


def _reads(fold: Fold) -> set[object]:
    return {term.data for term in subterms(*fold.step, closed=()) if term.op == "read"}


def _unroll_factors(whole: Fold, part: Fold) -> list[int]:
    """How many steps of `whole` one step of `part` may be, by how often each op occurs in them."""
    if len(whole.sizes) > 1:
        return [1]
    once, often = (
        Counter(term.op for term in subterms(*fold.step) if not term.variables <= fold.term.variables)
        for fold in (whole, part)
    )
    ratios = Counter(often[op] // count for op, count in once.items() if op != "var" and often[op] % count == 0)
    return list(dict.fromkeys([*(ratio for ratio, _ in ratios.most_common(2) if 0 < ratio <= _MAX_UNROLL_FACTOR), 1]))


def _cuts(prover: Subgoals, whole: Fold, part: Fold, factor: int, facts: Facts) -> Iterator[State]:
    count = part.sizes[0]
    left = facts.normal(whole.sizes[0] - count * factor)
    fits = logic.all_of(*map(logic.nonnegative, (left, count)), *map(logic.equal, whole.sizes[1:], part.sizes[1:]))
    if not prover.attempt(fits, facts):
        return
    if prover.attempt(logic.zero(left), facts):
        if factor > 1:
            yield _run(whole, whole.start, ZERO, count, factor, facts)
    elif folds_in(*part.start) != folds_in(*whole.start):
        yield _run(whole, _run(whole, whole.start, ZERO, left, 1, facts), left, count, factor, facts)
    elif (most := _bound(prover, left, facts)) is not None and len(whole.sizes) == 1:
        # The iterations that `part` lacks stand written out, after it or before it.
        if part.start == whole.start or factor > 1:
            first = _run(whole, whole.start, ZERO, count, factor, facts)
            yield _written_out(whole, first, count * factor, left, most, facts)
        if part.start != whole.start:
            yield _run(whole, _written_out(whole, whole.start, ZERO, left, most, facts), left, count, factor, facts)


def _bound(prover: Subgoals, count: Poly, facts: Facts) -> int | None:
    if count.constant is not None:
        return count.constant if count.constant <= _MAX_WRITTEN_OUT else None
    return next((most for most in (1, 4, _MAX_WRITTEN_OUT) if prover.attempt(logic.less(count, most + 1), facts)), None)


def _run(fold: Fold, start: State, first: Poly, count: Poly, factor: int, facts: Facts) -> list[Node]:
    """The state after `count` times `factor` iterations of the outer loop, from iteration `first` on."""
    sizes = [count, *fold.sizes[1:]]
    point, state = [fresh("k", NATURAL) for _ in sizes], any_state(fold)
    step, known = state, facts.within(point, sizes)
    for copy in range(factor):
        step = step_fold(fold, [first + point[0] * factor + copy, *point[1:]], step, known)
    return close_fold(sizes, start, [*point, *state], step, facts).end


def _written_out(fold: Fold, state: State, first: Poly, count: Poly, most: int, facts: Facts) -> Sequence[Node]:
    for number in range(most):
        runs = facts.decide(logic.at_least(count, number + 1))
        pairs = zip(slots(step_fold(fold, [first + number], state, facts)), slots(state), strict=True)
        state = [
            node for new, old in pairs for node in (logic.ite(runs, new[0], old[0]), logic.either(runs, new[1], old[1]))
        ]
    return state
