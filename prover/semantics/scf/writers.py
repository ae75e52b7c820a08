"""Which iterations of a loop write a given element. Each answer is guessed from the terms, and then proved."""

from collections.abc import Iterator, Set
from functools import cache

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.rewrite import Rewriter
from prover.algebra.substitution import Substitution
from prover.algebra.terms import ZERO, Poly, Term, fresh, subterms
from prover.semantics.arith.integers import minimum
from prover.semantics.scf.iteration import Iteration, Slot
from prover.semantics.values import Element, Index

_MAX_GUESSES = 6


def write_condition(iteration: Iteration, slot: Slot, step: Element, names: Set[Term]) -> Term:
    """Where this is false the iteration leaves the element as it is. It reads none of the named slots."""
    facts = iteration.facts_at(slot)
    kept = slot.held([facts.normal(at) for at in iteration.index(slot)])

    @cache
    def changes(value: Poly) -> Term:
        if value == kept.value or not (atom := value.atom) or atom.op != "ite":
            return logic.truth(value != kept.value)
        arms = changes(atom.poly(1)), changes(atom.poly(2))
        return logic.either(atom.term(0), *arms) if names.isdisjoint(atom.term(0).variables) else logic.any_of(*arms)

    # A write of poison shows in the flag alone.
    poisons = Rewriter(Facts(), {kept.poison: logic.FALSE}, deep=False).condition(step.poison)
    same_poison = logic.either(step.poison, kept.poison, logic.negate(kept.poison))
    for guess in (changes(step.value), logic.any_of(changes(step.value), poisons)):
        if names.isdisjoint(guess.variables) and iteration.shows(logic.any_of(guess, same_poison), facts):
            return guess
    return logic.TRUE


def only_writer(iteration: Iteration, writes: Term, facts: Facts) -> Poly | None:
    """The number of the one iteration that can write the element."""
    number, known = iteration.number, facts.assume(writes)
    for distance, stride in _guesses(writes, number, facts):
        if iteration.shows(logic.in_range(distance - stride * number, stride), known):
            return quotient(distance, stride, iteration.outside)
    return None


def last_writer(iteration: Iteration, writes: Term, facts: Facts, count: Poly) -> Poly | None:
    """Among the first `count` iterations, the last that writes the element, if any does."""
    number = iteration.number
    if number.atoms[0] not in writes.variables:
        return count - 1
    known = facts.assume(logic.all_of(logic.less(number, count), iteration.trips.includes(count - 1), writes))
    for distance, stride in _guesses(writes, number, facts):
        last = minimum(quotient(distance, stride, iteration.outside), count - 1, iteration.outside)
        also_writes = Substitution(Facts(), {number.atoms[0]: last}).condition(writes)
        if iteration.shows(logic.all_of(logic.at_least(last, number), also_writes), known):
            return last
    return None


def is_unwritten(iteration: Iteration, slot: Slot, writes: Term, index: Index, facts: Facts) -> bool:
    """Whether no earlier iteration writes the element at `index`."""
    earlier = fresh("k", NATURAL)
    moved = Substitution(Facts(), {iteration.number.atoms[0]: earlier, **iteration.placed(slot, index)})
    is_earlier = logic.all_of(logic.less(earlier, iteration.number), logic.in_box(index, slot.initial.shape))
    return iteration.shows(logic.negate(moved.condition(writes)), facts.assume(is_earlier))


def _guesses(writes: Term, number: Poly, facts: Facts) -> list[tuple[Poly, Poly]]:
    """Pairs whose quotient may be the number of the writer."""
    variable = number.atoms[0]
    terms = subterms(writes, closed=("fold", "ite"))
    comparisons = [term for term in terms if term.op in (">=0", "=0") and variable in term.variables]
    # A coalesced loop finds its position by dividing its number. Those quotients are solved for first.
    digits: dict[Term, Poly] = {}
    guesses: list[tuple[Poly, Poly]] = []
    for _ in comparisons:
        solved = len(digits)
        for comparison in comparisons:
            for unknown, distance, stride in _limits(comparison, comparison.poly(0).replace(digits), variable):
                if unknown is variable:
                    guesses.append((distance, stride))
                elif unknown.op == "quotient":
                    digits[unknown] = quotient(distance, stride, facts)
        if len(digits) == solved:
            break
    # Where threads take tiles in turn, the round that reaches an element is the same for its writer and for thread 0.
    at_first = Substitution(facts, {variable: ZERO})
    for comparison in comparisons:
        others = {atom: at_first.poly(Poly.of(atom)) for atom in comparison.poly(0).atoms if atom is not variable}
        guesses += [found[1:] for found in _limits(comparison, comparison.poly(0).replace(others), variable)]
    usable = (
        pair for pair in dict.fromkeys(guesses) if all(part.variables <= writes.variables - {variable} for part in pair)
    )
    return list(usable)[:_MAX_GUESSES]


def _limits(comparison: Term, poly: Poly, variable: Term) -> Iterator[tuple[Term, Poly, Poly]]:
    """The one atom of `poly` that depends on the variable, if the comparison says `stride * atom <= distance`."""
    unknowns = [atom for atom in poly.atoms if variable in atom.variables]
    if len(unknowns) == 1:
        factor, rest = poly.split(unknowns[0])
        if variable not in factor.variables and factor.lead[1] < 0:
            yield unknowns[0], rest, -factor
        elif variable not in factor.variables and comparison.op == "=0":
            yield unknowns[0], -rest, factor
