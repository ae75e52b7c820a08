"""Relates BEFORE's reductions to AFTER's: same start, same trip count, and the same step at each position."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import NATURAL
from prover.algebra.rewrite import Rewriter, apply, step_fold
from prover.algebra.terms import Node, Poly, Term, fresh, fresh_condition, product, subterms

if TYPE_CHECKING:
    from prover.refinement.proof import Prover

_MAX_ORDERS = 24

# A value, then whether it is undetermined, for each accumulator.
State = Sequence[Node]


def relate_folds(prover: "Prover", goal: Term, facts: Facts) -> Facts:
    """The facts, and whatever could be proved about the folds in them and in the goal."""
    claim = logic.implies(logic.all_of(*facts.conditions), goal)
    folds = [Fold(term) for term in subterms(goal, *facts.conditions) if term.op == "fold"]
    # The goal is helped by BEFORE being undetermined, and by AFTER being determined.
    helped, hindered = _folds_by_polarity(claim)
    befores = [fold for fold in folds if fold.term in helped or fold.term not in hindered]
    afters = [fold for fold in folds if fold.term in hindered or fold.term not in helped]
    lemmas, matched = [], set()
    for before, after in itertools.product(befores, afters):
        if (
            before != after
            and before.signature.bounds == after.signature.bounds
            and _refines(prover, before, after, facts)
        ):
            lemmas.append(_state_refines(before.end, after.end))
            matched |= {before, after}
    for fold in folds:
        if fold not in matched:
            lemmas += _stays_at_start(prover, fold, facts)
    return facts.assume(logic.all_of(*lemmas))


def _folds_by_polarity(claim: Term) -> tuple[set[Term], set[Term]]:
    found: dict[bool, set[Term]] = {True: set(), False: set()}
    seen, todo = set(), [(claim, True)]
    while todo:
        term, is_positive = visit = todo.pop()
        if visit not in seen:
            seen.add(visit)
            if term.op == "fold.undetermined":
                found[is_positive].add(term.term(0))
            elif term.op in ("and", "or", "not"):
                todo += [(part, is_positive != (term.op == "not")) for part in term.parts]
    return found[True], found[False]


def _slots(state: State) -> Iterator[tuple[Poly, Term]]:
    for value, undetermined in zip(state[::2], state[1::2], strict=True):
        assert isinstance(value, Poly) and isinstance(undetermined, Term)
        yield value, undetermined


def _state_refines(before: State, after: State) -> Term:
    return logic.all_of(
        *(
            logic.any_of(free, logic.all_of(logic.negate(undetermined), logic.equal(wanted, value)))
            for (wanted, free), (value, undetermined) in zip(_slots(before), _slots(after), strict=True)
        )
    )


def _any_state(fold: Fold) -> list[Node]:
    return [node for bounds in fold.signature.bounds for node in (fresh("acc", bounds), fresh_condition("acc"))]


def _any_point(sizes: Sequence[Poly], facts: Facts) -> tuple[list[Poly], Facts]:
    point = [fresh("k", NATURAL) for _ in sizes]
    return point, facts.assume(logic.in_box(point, sizes))


def _refines(prover: "Prover", before: Fold, after: Fold, facts: Facts) -> bool:
    are_sizes = logic.all_of(*map(logic.nonnegative, (*before.sizes, *after.sizes)))
    same_trip_count = logic.equal(product(before.sizes), product(after.sizes))
    if not prover.prove(logic.all_of(are_sizes, same_trip_count, _state_refines(before.start, after.start)), facts):
        return False
    after_state = _any_state(after)
    # Where BEFORE's accumulator is undetermined its value has no effect, so both may share one.
    before_state = [
        node for value, flag in _slots(after_state) for node in (value, logic.any_of(flag, fresh_condition("acc")))
    ]
    for number, (before_point, after_point, known) in enumerate(_alignments(before, after, facts)):
        steps = step_fold(before, before_point, before_state, known), step_fold(after, after_point, after_state, known)
        if number == 0:
            if prover.prove(_state_refines(*steps), known):
                return True
        elif prover.attempt(_state_refines(*steps), known):
            return _order_is_irrelevant(prover, [before, after], facts)
    return False


def _alignments(before: Fold, after: Fold, facts: Facts) -> Iterator[tuple[list[Poly], list[Poly], Facts]]:
    """Bijections between the iterations of two folds of one trip count. Only the first keeps their order."""
    before_is_finer = len(before.sizes) >= len(after.sizes)
    fine, coarse = (before, after) if before_is_finer else (after, before)
    point, known = _any_point(fine.sizes, facts)
    orders = itertools.product(*(itertools.permutations(range(len(fold.sizes))) for fold in (coarse, fine)))
    seen: set[tuple[Poly, ...]] = set()
    for coarse_order, fine_order in itertools.islice(orders, _MAX_ORDERS * _MAX_ORDERS):
        position = linearize([point[loop] for loop in fine_order], [fine.sizes[loop] for loop in fine_order])
        digits = delinearize(position, [coarse.sizes[loop] for loop in coarse_order], known)
        other = [digits[coarse_order.index(loop)] for loop in range(len(digits))]
        # A reordering that cuts across loops is not one that a compiler makes.
        is_plausible = not seen or all(atom.op != "quotient" for digit in other for atom in digit.atoms)
        if is_plausible and tuple(other) not in seen and len(seen) < _MAX_ORDERS:
            seen.add(tuple(other))
            yield (point, other, known) if before_is_finer else (other, point, known)


def _order_is_irrelevant(prover: "Prover", folds: Sequence[Fold], facts: Facts) -> bool:
    """Whether any two steps of one of the folds commute, so that its iterations may run in any order."""
    claims = []
    for fold in folds:
        first, known = _any_point(fold.sizes, facts)
        second, known = _any_point(fold.sizes, known)
        state = _any_state(fold)
        ends = [
            step_fold(fold, b, step_fold(fold, a, state, known), known) for a, b in ((first, second), (second, first))
        ]
        claims.append((_state_refines(*ends), known))
    for claim, known in claims:
        loose = _reassociated(claim, known)
        if loose is not claim and known.simplify(claim) is not logic.TRUE and prover.attempt(loose, known):
            prover.reordered_floats = True
            return True
    return any(prover.attempt(claim, known) for claim, known in claims)


def _reassociated(claim: Term, facts: Facts) -> Term:
    """The claim as it would be if sums and products of the accumulator did not round."""
    loose: dict[Term, Node] = {}
    for term in subterms(claim):
        if term.op in ("addf", "mulf") and any(variable.data == "acc" for variable in term.variables):
            args = [Rewriter(facts, loose, deep=True).poly(term.poly(at)) for at in range(2)]
            loose[term] = Poly.of(apply(f"{term.op}.reassoc", args, term.data, term.bounds))
    return Rewriter(facts, loose, deep=True).condition(claim) if loose else claim


def _stays_at_start(prover: "Prover", fold: Fold, facts: Facts) -> list[Term]:
    """Lemmas for a fold whose steps change no value, such as a sum of zeros."""
    point, known = _any_point(fold.sizes, facts)
    state = _any_state(fold)
    stepped = step_fold(fold, point, state, known)
    if stepped[::2] != state[::2]:
        return []
    lemmas = [_state_refines(fold.end, fold.start)] if prover.attempt(_state_refines(stepped, state), known) else []
    return lemmas + (
        [_state_refines(fold.start, fold.end)] if prover.attempt(_state_refines(state, stepped), known) else []
    )


def unroll_folds(goal: Term, facts: Facts, budget: int) -> tuple[Term, int]:
    """The goal with every fold of few, constant iterations written out in full, and the number of those iterations."""
    ends: dict[Term, Node] = {}
    spent = 0
    for fold in (Fold(term) for term in subterms(goal) if term.op == "fold"):
        sizes = [max(size.offset, 0) for size in fold.sizes]
        if all(size.constant is not None for size in fold.sizes) and spent + max(1, *sizes, math.prod(sizes)) <= budget:
            spent += max(1, math.prod(sizes))
            state = fold.start
            for point in itertools.product(*map(range, sizes)):
                state = tuple(step_fold(fold, [Poly.of(at) for at in point], state, facts))
            for end, value in zip(fold.end, state, strict=True):
                ends[end.atoms[0] if isinstance(end, Poly) else end] = value
    return Rewriter(facts, ends, deep=True).condition(goal), spent
