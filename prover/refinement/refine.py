"""Proves or refutes that one function refines another. A proof comes with what it assumes."""

from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.terms import Poly, subterms
from prover.ir.assumptions import Assumption, Legality
from prover.ir.ops import Function
from prover.refinement.obligations import Obligation, Problem
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.goals import is_exact_in_integers
from prover.refinement.prove.proof import Prover
from prover.refinement.search.comparison import Failure
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import Query, Solver

_MAX_SMALL_TERMS, _MAX_SMALL_HEIGHT = 100, 2
ADVICE = "try a larger --timeout, or split the rewrite into smaller steps"
_REORDERED = (
    "a float reduction is only reordered, which changes its rounding; "
    "put fastmath<reassoc> on its combiner if that is allowed"
)


@dataclass(frozen=True)
class Proof:
    assumes: frozenset[Assumption]


@dataclass(frozen=True)
class Open:
    """Neither proved nor refuted."""

    reason: str
    location: str


Finding = Proof | Failure | Open


def refine(before: Function, after: Function, legality: Legality, solver: Solver) -> tuple[Finding, Search]:
    """A proof under one reading is enough. All quick attempts come before any thorough one.

    The search that comes back can tell whether BEFORE is defined anywhere, which a proof does not show.
    """
    attempts = []
    for reading in readings(before, after, legality):
        attempts.append(attempt := Attempt(Problem(before, after, reading), solver))
        if not isinstance(found := attempt.discharge(thorough=False), Open):
            return found, attempt.search
    unsettled = []
    for attempt in attempts:
        if not isinstance(found := attempt.discharge(thorough=True), Open):
            return found, attempt.search
        unsettled.append(found)
    return unsettled[0], attempts[0].search


class Attempt:
    """The obligations of one problem that are not proved yet."""

    def __init__(self, problem: Problem, solver: Solver) -> None:
        self.problem, self.search, self._solver = problem, Search(problem, solver), solver
        self._left = list(problem.obligations())

    def discharge(self, thorough: bool) -> Finding:
        left = []
        for obligation in self._left:
            found = self._settle(obligation, thorough)
            if isinstance(found, Failure):
                return found
            if found:
                left.append((obligation, found))
        self._left = [obligation for obligation, _ in left]
        return left[0][1] if left else Proof(self.problem.assumptions)

    def _settle(self, obligation: Obligation, thorough: bool) -> Failure | Open | None:
        search, solver = self.search, self._solver
        solver.topic = f"{obligation.location}: {obligation.claim}"
        if solver.emits and not thorough:
            _emit_whole(obligation, solver)
        if _is_large(obligation) and (found := search.counterexample_by_chance):
            return found
        prover = Prover(solver, thorough)
        if prover.prove(obligation.goal, obligation.facts):
            return Open(_REORDERED, obligation.location) if prover.reordered_floats else None
        found = search.counterexample(obligation, prover.stuck, thorough)
        if found := found or (search.counterexample_at_small_sizes(obligation) if thorough else None):
            return found
        why = (
            search.replayer.doubt or f"the solver's step limit was reached, or its abstraction is too coarse; {ADVICE}"
        )
        return Open(f"neither proved nor refuted that {obligation.claim}: {why}", obligation.location)


def _is_large(obligation: Obligation) -> bool:
    """The solver is slow to fail on such a goal, and the interpreter is not."""
    return obligation.goal.height > _MAX_SMALL_HEIGHT or len(subterms(obligation.goal, closed=())) > _MAX_SMALL_TERMS


def _emit_whole(obligation: Obligation, solver: Solver) -> None:
    solved = (logic.equal(Poly.of(variable), value) for variable, value in obligation.facts.solved.items())
    assertions = [*obligation.facts.hypotheses(), *solved, logic.negate(obligation.goal)]
    script = Query(solver, IntegerEncoding(states_huge_bounds=True), assertions).script
    remark = "Nothing is abstracted" if is_exact_in_integers(subterms(*assertions)) else "Only unsat is conclusive"
    solver.emit(script, f"The whole obligation, negated, after the index algebra. {remark}.")
