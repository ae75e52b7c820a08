"""Relates two loops over any carried state by induction: same trip count, same start, and the same step."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY
from prover.algebra.recurrences import ITERATED, Cell, Recurrence, Strand, Template, carried
from prover.algebra.rewrite import Rewriter
from prover.algebra.substitution import Contents, Substitution, iterated, opened
from prover.algebra.terms import Poly, Term, fresh, subterms
from prover.refinement.prove.fold_lemmas import refined_by, same_state, state_refines
from prover.refinement.prove.goals import has_choices
from prover.refinement.prove.subgoals import Subgoals

_MAX_UNROLL_FACTOR = 8


def recurrences_in(goal: Term) -> list[Term]:
    """One term for each element of a recurrence."""
    found = (term for term in subterms(goal) if term.op in ITERATED)
    return list(dict.fromkeys(_cell(term)[0].atoms[0] for term in found))


def relate_recurrences(prover: Subgoals, goal: Term, facts: Facts) -> Facts:
    """The facts, and which of the goal's recurrences could be shown to refine which."""
    lemmas = [_about_one(term, facts) for term in recurrences_in(goal)]
    for before, after in itertools.permutations(itertools.filterfalse(has_choices, recurrences_in(goal)), 2):
        if _refines(prover, before, after, facts):
            lemmas.append(logic.implies(_is_same_element(before, after), state_refines(_cell(before), _cell(after))))
    return facts.assume(logic.all_of(*lemmas))


def with_a_recurrence_chosen(prover: Subgoals, goal: Term, facts: Facts) -> Term:
    """Gives a recurrence of BEFORE whose fastmath flags permit several values that of one of AFTER's.

    That is a choice and not a fact, so the recurrence is replaced: it must not be tied to a second one as well.
    """
    for before, after in itertools.permutations(recurrences_in(goal), 2):
        is_open = has_choices(before) and not has_choices(after) and before.data.rank == after.data.rank
        if (
            is_open
            and prover.attempt(_is_same_element(before, after), facts)
            and _refines(prover, before, after, facts)
        ):
            chosen = dict(zip((before, _cell(before)[1]), refined_by(_cell(after)), strict=True))
            return Rewriter(facts, chosen, deep=True).condition(goal)
    return goal


def _cell(term: Term) -> Cell:
    template: Template = term.data
    return template.at(term.polys)


def _is_same_element(one: Term, other: Term) -> Term:
    return logic.all_of(*map(logic.equal, _index(one), _index(other)))


def _index(term: Term) -> list[Poly]:
    return term.polys[1 : 1 + term.data.rank]


def _layout(loop: Recurrence) -> list[object]:
    return [(strand.bounds, len(strand.index)) for strand in loop.strands]


def _placed(strand: Strand, index: Sequence[Poly]) -> dict[Term, Poly]:
    return {variable.atoms[0]: at for variable, at in zip(strand.index, index, strict=True)}


def _about_one(term: Term, facts: Facts) -> Term:
    """With no iterations the start remains. Otherwise the last step gives the end, if it reads no state there."""
    loop, count, end = opened(term), term.poly(0), _cell(term)
    strand, runs = loop.strands[0], facts.decide(logic.at_least(count, 1))
    place = {**_placed(strand, _index(term)), loop.iteration.atoms[0]: count - 1}
    lemmas = []
    for case, cell in ((logic.negate(runs), strand.start), (runs, strand.step)):
        if case is not logic.FALSE:
            cell = Substitution(facts.assume(case), place).cell(cell)
            if all(node.variables.isdisjoint(loop.own_variables) for node in cell):
                lemmas.append(logic.implies(case, same_state(end, cell)))
    return logic.all_of(*lemmas)


def _refines(prover: Subgoals, before: Term, after: Term, facts: Facts) -> bool:
    """Also where one side runs the last of its iterations in a loop of their own, or several of them at a time."""
    loops, counts = (opened(before), opened(after)), (before.poly(0), after.poly(0))
    if _layout(loops[0]) != _layout(loops[1]):
        return False
    if prover.attempt(logic.equal(*counts), facts):
        return _in_lockstep(prover, loops[0], loops[1], counts[0], facts)
    for whole, part in ((0, 1), (1, 0)):
        for cut in _cuts(prover, loops[whole], counts[whole], loops[part], counts[part], facts):
            pair = (cut, loops[part]) if whole == 0 else (loops[part], cut)
            if _in_lockstep(prover, *pair, counts[part], facts):
                return True
    return False


def _cuts(
    prover: Subgoals, whole: Recurrence, total: Poly, part: Recurrence, count: Poly, facts: Facts
) -> Iterator[Recurrence]:
    """Recurrences of `count` iterations that end as `whole` does."""
    if any(term.op in ITERATED for strand in part.strands for term in subterms(*strand.start)):
        if prover.attempt(logic.all_of(logic.nonnegative(count), logic.at_least(total, count)), facts):
            yield _resumed(whole, total - count)
        return
    for factor in range(2, _MAX_UNROLL_FACTOR + 1):
        if prover.attempt(logic.equal(total, count * factor), facts):
            yield _unrolled(whole, factor)


def _resumed(loop: Recurrence, first: Poly) -> Recurrence:
    """The rest of a loop, from iteration `first` on."""
    shift = Substitution(Facts(), {loop.iteration.atoms[0]: loop.iteration + first})
    strands = []
    for strand in loop.strands:
        so_far = replace(loop, strands=(strand, *(other for other in loop.strands if other is not strand)))
        strands.append(replace(strand, start=iterated(so_far, first, strand.index), step=shift.cell(strand.step)))
    return replace(loop, strands=tuple(strands))


def _unrolled(loop: Recurrence, factor: int) -> Recurrence:
    def after(copies: int, strand: Strand, index: Sequence[Poly], facts: Facts) -> Cell:
        if not copies:
            return carried(strand.name, index, strand.bounds)
        earlier: dict[Term, Contents] = {other.name: partial(after, copies - 1, other) for other in loop.strands}
        place = {loop.iteration.atoms[0]: loop.iteration * factor + copies - 1, **_placed(strand, index)}
        return Substitution(facts, place, earlier).cell(strand.step)

    strands = (replace(strand, step=after(factor, strand, strand.index, Facts())) for strand in loop.strands)
    return replace(loop, strands=tuple(strands))


def _in_lockstep(prover: Subgoals, before: Recurrence, after: Recurrence, count: Poly, facts: Facts) -> bool:
    def less_defined(strand: Strand, spoilt: Term, index: Sequence[Poly], _: Facts) -> Cell:
        """Where a value is poison it has no effect, so both sides may share one."""
        value, poison = carried(strand.name, index, strand.bounds)
        return value, logic.any_of(poison, carried(spoilt, index, strand.bounds)[1])

    pairs = list(zip(before.strands, after.strands, strict=True))
    state: dict[Term, Contents] = {
        old.name: partial(less_defined, new, fresh("carried", ANY).atoms[0]) for old, new in pairs
    }
    running = facts.assume(logic.less(after.iteration, count))
    for old, new in pairs:
        move = Substitution(facts, {before.iteration.atoms[0]: after.iteration, **_placed(old, new.index)}, state)
        if not prover.attempt(state_refines(move.cell(old.start), new.start), facts):
            return False
        if not prover.attempt(state_refines(move.cell(old.step), new.step), running):
            return False
    return True
