"""Gives one pair of functions its verdict."""

import re
import time
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.terms import LimitError, Poly, subterms, term_scope
from prover.ir.assumptions import Legality
from prover.ir.ops import UnsupportedError
from prover.refinement.obligations import Obligation, Problem
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.goals import is_exact_in_integers
from prover.refinement.prove.proof import Prover
from prover.refinement.results import Verdict
from prover.refinement.search.comparison import Failure
from prover.refinement.search.counterexamples import Search
from prover.refinement.search.refutation import refutation
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import Query, Solver
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome

_MAX_SMALL_TERMS, _MAX_SMALL_HEIGHT = 100, 2
_ADVICE = "try a larger --timeout, or split the rewrite into smaller steps"
_REORDERED = (
    "a float reduction is only reordered, which changes its rounding; "
    "put fastmath<reassoc> on its combiner if that is allowed"
)


@dataclass(frozen=True)
class _Open:
    """Neither proved nor refuted."""

    reason: str
    location: str


def decide(pair: Pair, options: Options) -> Outcome:
    started = time.perf_counter()
    safe_name = re.sub(r"[^A-Za-z0-9_]+", "_", pair.name)[:60]
    solver = Solver(
        options.timeout, options.emit_smt and options.emit_smt / f"{pair.chunk}-{pair.position}-{safe_name}"
    )
    try:
        with term_scope():
            outcome = _decide(pair, options.legality, solver)
    except UnsupportedError as error:
        outcome = plain_outcome(pair.chunk, pair.name, Verdict.UNSUPPORTED, error.what, error.location)
    except LimitError as error:
        outcome = plain_outcome(pair.chunk, pair.name, Verdict.UNKNOWN, f"{error}; {_ADVICE}", pair.location)
    except RecursionError:
        reason = "the chain of ops is too long; split the rewrite into smaller steps"
        outcome = plain_outcome(pair.chunk, pair.name, Verdict.UNKNOWN, reason, pair.location)
    return replace(outcome, result=replace(outcome.result, seconds=time.perf_counter() - started))


def _decide(pair: Pair, legality: Legality, solver: Solver) -> Outcome:
    def outcome(verdict: Verdict, reason: str, location: str = pair.location) -> Outcome:
        return plain_outcome(pair.chunk, pair.name, verdict, reason, location)

    found, search = _refinement(pair, legality, solver)
    if isinstance(found, Failure):
        return _refuted(pair, found, legality, solver)
    is_defined = search.before_is_defined_somewhere()
    if is_defined is False:
        return outcome(
            Verdict.VACUOUS,
            f"BEFORE is undefined on every {'non-empty ' * legality.nonempty}input, so nothing is shown",
        )
    if found is not None:
        return outcome(Verdict.UNKNOWN, found.reason, found.location)
    if is_defined is None:
        doubt = f" ({search.replayer.doubt})" * bool(search.replayer.doubt)
        return outcome(
            Verdict.UNKNOWN,
            f"AFTER refines BEFORE, but no input was found on which BEFORE is defined{doubt}; {_ADVICE}",
        )
    return outcome(
        Verdict.PROVED, "for all sizes and values" + ", assuming that no tensor is empty" * legality.nonempty
    )


def _refuted(pair: Pair, failure: Failure, legality: Legality, solver: Solver) -> Outcome:
    if not failure.is_empty:
        return refutation(pair, failure, needs_empty=False)
    try:
        found, _ = _refinement(pair, replace(legality, nonempty=True), solver)
    except LimitError:
        return refutation(pair, failure, needs_empty=None)
    if isinstance(found, Failure):
        return refutation(pair, found, needs_empty=False)
    return refutation(pair, failure, needs_empty=True if found is None else None)


def _refinement(pair: Pair, legality: Legality, solver: Solver) -> tuple[Failure | _Open | None, Search]:
    """None if every obligation is proved, under one reading. All quick attempts come before any thorough one."""
    problems = []
    for reading in readings(pair.before, pair.after, legality):
        problem = Problem(pair.before, pair.after, reading)
        search = Search(problem, solver)
        left = _discharge(list(problem.obligations()), search, solver, thorough=False)
        if isinstance(left, Failure) or not left:
            return (left if isinstance(left, Failure) else None), search
        problems.append((search, left))
    unsettled = []
    for search, quick_left in problems:
        left = _discharge([obligation for obligation, _ in quick_left], search, solver, thorough=True)
        if isinstance(left, Failure) or not left:
            return (left if isinstance(left, Failure) else None), search
        unsettled.append(left[0][1])
    return unsettled[0], problems[0][0]


def _discharge(
    obligations: list[Obligation], search: Search, solver: Solver, thorough: bool
) -> Failure | list[tuple[Obligation, _Open]]:
    left = []
    for obligation in obligations:
        solver.topic = f"{obligation.location}: {obligation.claim}"
        if solver.emits and not thorough:
            _emit_whole(obligation, solver)
        if _is_large(obligation) and (found := search.counterexample_by_chance):
            return found
        prover = Prover(solver, thorough)
        if prover.prove(obligation.goal, obligation.facts):
            if prover.reordered_floats:
                left.append((obligation, _Open(_REORDERED, obligation.location)))
            continue
        found = search.counterexample(obligation, prover.stuck, thorough)
        if found := found or (search.counterexample_at_small_sizes(obligation) if thorough else None):
            return found
        why = (
            search.replayer.doubt or f"the solver's step limit was reached, or its abstraction is too coarse; {_ADVICE}"
        )
        left.append(
            (obligation, _Open(f"neither proved nor refuted that {obligation.claim}: {why}", obligation.location))
        )
    return left


def _is_large(obligation: Obligation) -> bool:
    """The solver is slow to fail on such a goal, and the interpreter is not."""
    return obligation.goal.height > _MAX_SMALL_HEIGHT or len(subterms(obligation.goal, closed=())) > _MAX_SMALL_TERMS


def _emit_whole(obligation: Obligation, solver: Solver) -> None:
    solved = (logic.equal(Poly.of(variable), value) for variable, value in obligation.facts.solved.items())
    assertions = [*obligation.facts.hypotheses(), *solved, logic.negate(obligation.goal)]
    script = Query(solver, IntegerEncoding(states_huge_bounds=True), assertions).script
    remark = "Nothing is abstracted" if is_exact_in_integers(subterms(*assertions)) else "Only unsat is conclusive"
    solver.emit(script, f"The whole obligation, negated, after the index algebra. {remark}.")
