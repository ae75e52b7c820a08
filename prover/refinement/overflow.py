"""What is left to show about `index` overflow once a proof over mathematical integers is found."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Term
from prover.refinement.obligations import Obligation, Problem
from prover.refinement.prove.proof import Prover
from prover.refinement.search.comparison import Failure
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.solver import Solver
from prover.semantics.overflow import Risk, fits, size_bounds

_MAX_PROVOKED_RISKS = 4


def cannot_overflow(problem: Problem, solver: Solver) -> bool:
    """Whether it is proved that no `index` value overflows which the obligations have computed so far."""
    return all(_is_safe(risk, solver) for risk in (*problem.risks_before, *problem.risks_after))


def is_harmless(wrapping: Problem, solver: Solver) -> bool:
    """Whether AFTER also refines BEFORE when both wrap. Only a quick attempt is made."""
    return all(_holds(each.goal, each.facts, solver) for each in wrapping.obligations())


def introduced_failure(problem: Problem, wrapping: Problem, solver: Solver) -> Failure | None:
    """Aims at an input on which BEFORE does not overflow, and AFTER wraps to a wrong result."""
    search = Search(problem, solver)
    if found := search.counterexample_at_extremes():
        return found
    risks = (risk for risk in problem.risks_after if not risk.is_affine and not _is_safe(risk, solver))
    for risk in itertools.islice(risks, _MAX_PROVOKED_RISKS):
        facts = _without_excluded_runs(problem, risk.facts.assume(size_bounds(risk.shapes)))
        if found := search.counterexample(Obligation("", "", fits(risk.exact), facts), [], thorough=False):
            return found
    # The smallest overflow may do no harm where another does.
    search = Search(wrapping, solver)
    for obligation in list(wrapping.obligations()):
        covered = replace(obligation, facts=_without_excluded_runs(wrapping, obligation.facts))
        prover = Prover(solver, thorough=False)
        if not prover.prove(covered.goal, covered.facts) or prover.reordered_floats:
            return search.counterexample(covered, prover.stuck, thorough=False)
    return None


def _is_safe(risk: Risk, solver: Solver) -> bool:
    solver.topic = "an index value does not overflow"
    return _holds(fits(risk.exact), risk.facts.assume(size_bounds(risk.shapes)), solver)


def _holds(goal: Term, facts: Facts, solver: Solver) -> bool:
    prover = Prover(solver, thorough=False)
    return prover.prove(goal, facts) and not prover.reordered_floats


def _without_excluded_runs(problem: Problem, facts: Facts) -> Facts:
    """Only steers a search: the replay decides whether a run counts."""
    excluded = (*problem.risks_before, *(risk for risk in problem.risks_after if risk.is_affine))
    avoided = (logic.implies(logic.all_of(*_path(risk, problem.facts)), fits(risk.exact)) for risk in excluded)
    return facts.assume(logic.all_of(*avoided))


def _path(risk: Risk, known: Facts) -> Iterator[Term]:
    yield from (condition for condition in risk.facts.conditions if condition not in known.conditions)
    yield from risk.facts.equations()
