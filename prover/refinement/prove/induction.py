"""Relates BEFORE's reductions to AFTER's: same start, same trip count, and the same step at each position."""

import itertools
from collections.abc import Iterator, Sequence

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.rewrite import Rewriter, step_fold
from prover.algebra.terms import Node, Poly, Term, product, subterms
from prover.refinement.prove import goals
from prover.refinement.prove.fold_lemmas import (
    State,
    about_one_fold,
    any_point,
    any_state,
    ending_in,
    folds_in,
    refined_by,
    state_refines,
)
from prover.refinement.prove.subgoals import Subgoals
from prover.semantics.arith.regrouping import Regrouping

_MAX_ORDERS = 24


def with_orders_chosen(prover: Subgoals, goal: Term, facts: Facts) -> Term:
    """Gives one reduction of BEFORE that may be regrouped at will the value of one of AFTER's that it permits.

    That is a choice and not a fact, so the reduction is replaced: it must not be tied to a second one as well.
    """
    for before, after in itertools.permutations(folds_in(goal), 2):
        if _may_regroup(before) and not _may_regroup(after) and _related(prover, before, after, facts):
            chosen = refined_by(after.end)
            return Rewriter(facts, ending_in(before, chosen), deep=True).condition(goal)
    return goal


def _may_regroup(fold: Fold) -> bool:
    return goals.has_choices(fold.term)


def relate_folds(prover: Subgoals, goal: Term, facts: Facts) -> Facts:
    """The facts, and whatever could be proved about the folds in them and in the goal."""
    folds = [fold for fold in folds_in(goal, *facts.conditions) if not _may_regroup(fold)]
    # The goal is helped by BEFORE being poison, and by AFTER not being so.
    helped, hindered = ({t.term(0) for t in terms if t.op == "fold.poison"} for terms in goals.by_polarity(goal))
    befores = [fold for fold in folds if fold.term in helped or fold.term not in hindered]
    afters = [fold for fold in folds if fold.term in hindered or fold.term not in helped]
    lemmas, matched, in_goal = [], set(), set(folds_in(goal))
    for before, after in itertools.product(befores, afters):
        if before != after and {before, after} & in_goal and _related(prover, before, after, facts):
            lemmas.append(state_refines(before.end, after.end))
            matched |= {before, after}
    lemmas += [about_one_fold(prover, fold, facts) for fold in folds if fold in in_goal - matched]
    return facts.assume(logic.all_of(*lemmas))


def _related(prover: Subgoals, before: Fold, after: Fold, facts: Facts) -> bool:
    if before.signature.bounds != after.signature.bounds or (before, after) in prover.relating:
        return False
    prover.relating.add((before, after))
    holds = _refines(prover, before, after, facts)
    prover.relating.remove((before, after))
    return holds


def _refines(prover: Subgoals, before: Fold, after: Fold, facts: Facts) -> bool:
    are_sizes = logic.all_of(*map(logic.nonnegative, (*before.sizes, *after.sizes)))
    if not prover.prove(logic.all_of(are_sizes, state_refines(before.start, after.start)), facts):
        return False
    after_state = any_state(after)
    before_state = refined_by(after_state)
    if not prover.prove(logic.equal(product(before.sizes), product(after.sizes)), facts):
        return _refines_but_for_idle_steps(prover, (before, after), (before_state, after_state), facts)
    claims = [
        (
            state_refines(step_fold(before, here, before_state, known), step_fold(after, there, after_state, known)),
            known,
        )
        for here, there, known in _alignments(before, after, facts)
    ]
    # The solver is slow to find that an alignment is wrong, so the algebra gets the first pick.
    plain = next((number for number, (claim, known) in enumerate(claims) if known.simplify(claim) is logic.TRUE), None)
    if plain == 0 or (plain is None and (_in_lockstep(before, after, facts) or prover.prove(*claims[0]))):
        return True
    if plain is not None or any(prover.attempt(*claim) for claim in claims[1:]):
        return _order_is_irrelevant(prover, [before, after], facts) or (plain is not None and prover.prove(*claims[0]))
    return False


def _in_lockstep(before: Fold, after: Fold, facts: Facts) -> bool:
    """The same start and the same steps. Unlike refinement, that carries over a step of which nothing is known."""
    here, there, known = next(_alignments(before, after, facts))
    state, simplified = any_state(after), Rewriter(known, {}, deep=True).node
    steps = step_fold(before, here, state, known), step_fold(after, there, state, known)
    starts = (list(map(Rewriter(facts, {}, deep=True).node, fold.start)) for fold in (before, after))
    return next(starts) == next(starts) and list(map(simplified, steps[0])) == list(map(simplified, steps[1]))


def _refines_but_for_idle_steps(prover: Subgoals, folds: Sequence[Fold], states: Sequence[State], facts: Facts) -> bool:
    """One fold has all the iterations of the other and more, which change nothing, as over neutral padding."""
    for longer, shorter in ((0, 1), (1, 0)):
        long_sizes, short_sizes = folds[longer].sizes, folds[shorter].sizes
        point, known = any_point(long_sizes, facts)
        # Either each loop runs on past the end of its twin, or the whole nest does.
        by_loop = len(long_sizes) == len(short_sizes)
        position = point if by_loop else [linearize(point, long_sizes)]
        ends, short_ends = (sizes if by_loop else [product(sizes)] for sizes in (long_sizes, short_sizes))
        if prover.attempt(logic.all_of(*map(logic.at_least, ends, short_ends)), facts):
            is_shared = logic.all_of(*map(logic.less, position, short_ends))
            for case in (is_shared, logic.negate(is_shared)):
                here, following = known.assume(case), list(states)
                following[longer] = step_fold(folds[longer], point, states[longer], here)
                if case is is_shared:
                    other = point if by_loop else delinearize(position[0], short_sizes, here)
                    following[shorter] = step_fold(folds[shorter], other, states[shorter], here)
                if not prover.prove(state_refines(*following), here):
                    return False
            return True
    return False


def _alignments(before: Fold, after: Fold, facts: Facts) -> Iterator[tuple[list[Poly], list[Poly], Facts]]:
    """Bijections between the iterations of two folds of one trip count. Only the first keeps their order."""
    before_is_finer = len(before.sizes) >= len(after.sizes)
    fine, coarse = (before, after) if before_is_finer else (after, before)
    point, known = any_point(fine.sizes, facts)
    choices = (itertools.islice(itertools.permutations(range(len(fold.sizes))), _MAX_ORDERS) for fold in (coarse, fine))
    seen: set[tuple[Poly, ...]] = set()
    for coarse_order, fine_order in itertools.product(*choices):
        position = linearize([point[loop] for loop in fine_order], [fine.sizes[loop] for loop in fine_order])
        digits = delinearize(position, [coarse.sizes[loop] for loop in coarse_order], known)
        other = [digits[coarse_order.index(loop)] for loop in range(len(digits))]
        # A reordering that cuts across loops is not one that a compiler makes.
        is_plausible = not seen or all(atom.op != "quotient" for digit in other for atom in digit.atoms)
        if is_plausible and tuple(other) not in seen and len(seen) < _MAX_ORDERS:
            seen.add(tuple(other))
            yield (point, other, known) if before_is_finer else (other, point, known)
    backwards = product(fine.sizes) - 1 - linearize(point, fine.sizes)
    other = delinearize(backwards, coarse.sizes, known)
    yield (point, other, known) if before_is_finer else (other, point, known)


def _order_is_irrelevant(prover: Subgoals, folds: Sequence[Fold], facts: Facts) -> bool:
    """Whether any two steps of one of the folds commute, so that its iterations may run in any order."""
    claims = []
    for fold in folds:
        first, known = any_point(fold.sizes, facts)
        second, known = any_point(fold.sizes, known)
        state = any_state(fold)
        ends = [
            step_fold(fold, b, step_fold(fold, a, state, known), known) for a, b in ((first, second), (second, first))
        ]
        claims.append((state_refines(*ends), known))
    if any(known.simplify(claim) is logic.TRUE for claim, known in claims):
        return True
    for claim, known in claims:
        loose = _reassociated(claim, known)
        if loose is not claim and prover.attempt(loose, known):
            prover.reordered_floats = True
            return True
    return any(prover.attempt(claim, known) for claim, known in claims)


def _reassociated(claim: Term, facts: Facts) -> Term:
    """The claim as it would be if sums and products of the accumulator did not round."""
    loose: dict[Term, Node] = {}
    for term in subterms(claim):
        if term.op in ("addf", "mulf") and any(variable.data == "acc" for variable in term.variables):
            operands = list(map(Rewriter(facts, loose, deep=True).poly, term.polys))
            loose[term] = Regrouping(term.data.result, ignores_zero_sign=False).arithmetic(term.op, operands)
    return Rewriter(facts, loose, deep=True).condition(claim) if loose else claim
