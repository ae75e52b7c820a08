"""Steers a search to inputs on which the loops run several times. The smallest inputs stay within one tile."""

from collections.abc import Iterator, Sequence

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.recurrences import ITERATED
from prover.algebra.terms import ZERO, Poly, Term, subterms
from prover.refinement.instances import unfolded
from prover.refinement.obligations import Obligation, Problem
from prover.refinement.prove.proof import Stuck
from prover.semantics.frame import Everywhere
from prover.semantics.scf.iteration import LoopConditions

_MAX_LOOPS = 12
NO_RULE = (
    "a loop reads elements that its earlier iterations may have written elsewhere, or changes a shape; "
    "such a loop is proved only against one that runs the same steps in the same order"
)


def fits_no_rule(goal: Term) -> bool:
    return any(term.op in ITERATED for term in subterms(goal, closed=()))


def across_tiles(problem: Problem, obligation: Obligation) -> list[Stuck]:
    """Places to look: with two iterations of each loop, with three, and with five."""
    facts = obligation.facts
    loops = list(dict.fromkeys(_loops(problem.loops, facts)))[:_MAX_LOOPS]
    # A loop whose body cannot fail has no conditions, and shows only in the goal.
    terms = subterms(obligation.goal)
    counts = [size for term in terms if term.op == "fold" for size in Fold(term).sizes]
    counts += [term.poly(0) for term in terms if term.op in ITERATED]
    counts = [*(count for count, _ in loops), *counts]
    wide = [logic.at_least(step, 2) for _, step in loops]
    found = []
    for least in (2, 3, 5):
        known = facts
        for wish in dict.fromkeys([*(logic.at_least(count, least) for count in counts), *wide]):
            if not problem.reading.shows(logic.negate(wish), known):
                known = known.assume(wish)
        found.append(Stuck(logic.FALSE, known))
    return found


def _loops(bodies: Sequence[Everywhere], facts: Facts) -> Iterator[tuple[Poly, Poly]]:
    """The trip count and the step of each loop, with the outer ones at their first iteration."""
    for body in bodies:
        if isinstance(body, LoopConditions):
            yield from zip(body.sizes, body.steps, strict=True)
            yield from _loops(unfolded(body, [ZERO] * len(body.sizes), facts)[1], facts)
