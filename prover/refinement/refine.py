"""Proves or refutes that one function refines another. A proof comes with what it assumes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from prover.algebra import logic
from prover.algebra.recurrences import ITERATED
from prover.algebra.terms import LimitError, subterms
from prover.dialects.vector.reductions import Contract
from prover.ir.assumptions import Assumption, IndexOverflow, Legality
from prover.ir.ops import Function, UnsupportedError
from prover.ir.types import INDEX
from prover.refinement import overflow
from prover.refinement.loops.boundary_runs import BoundaryRuns
from prover.refinement.loops.crossing import NO_RULE, across_tiles, fits_no_rule
from prover.refinement.loops.reading import has_loops, nest_depth, with_loops
from prover.refinement.obligations import Obligation, Problem
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.goals import is_exact_in_integers, is_linear, multiplies_data
from prover.refinement.prove.proof import Prover
from prover.refinement.search.comparison import Failure
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.integers import IntegerEncoding
from prover.refinement.smt.solver import Query, Solver

# A goal with more terms, or with reductions nested more deeply, is run on sample inputs before a proof is tried.
_MAX_SMALL_TERMS, _MAX_SMALL_HEIGHT = 100, 2
_DEEP_NEST = 4
ADVICE = "try a larger --timeout, or split the rewrite into smaller steps"
_REORDERED = (
    "a float reduction is only reordered, which changes its rounding; "
    "if that is allowed, pass --assume-reassoc or put fastmath<reassoc> on its combiner"
)
_CONTRACTED = (
    "MLIR leaves open how a float vector.contract orders and fuses its sum, so it may round differently; "
    "with --assume-reassoc this is proved"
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
    """The search that comes back can tell whether BEFORE is defined anywhere, which a proof does not show."""
    attempts = _attempts(before, after, legality, solver)
    found, attempt = _first_settled(attempts, lambda: _needs_reassoc(before, after, legality, solver))
    if isinstance(found, Proof) and Assumption.NO_INDEX_OVERFLOW in found.assumes:
        found = _with_overflow_settled(found, attempt, solver)
        is_assumed = isinstance(found, Proof) and Assumption.NO_INDEX_OVERFLOW in found.assumes
        if is_assumed and legality.index_overflow == IndexOverflow.EXACT:
            found, attempt = _first_settled([Attempt(attempt.problem.with_overflow(), solver)])
    return found, attempt.search


def _attempts(before: Function, after: Function, legality: Legality, solver: Solver) -> Iterator["Attempt"]:
    """One attempt for each reading of the two sides, and a second with 64-bit `index` values where that may help."""
    for reading in readings(before, after, legality):
        yield (attempt := Attempt(Problem(before, after, with_loops(reading, after, solver)), solver))
        if attempt.may_need_64_bits:
            yield Attempt(attempt.problem.with_overflow(), solver)


def _first_settled(
    attempts: Iterable["Attempt"], obstacle: Callable[[], Open | None] = lambda: None
) -> tuple[Finding, "Attempt"]:
    """Stops at the first proof or refutation. Quick proofs come before any search, and thorough tries last."""
    tried = []
    for attempt in attempts:
        if not isinstance(found := attempt.discharge(thorough=False, searches=False), Open):
            return found, attempt
        tried.append(attempt)
    for attempt in tried:
        found = attempt.discharge(thorough=False)
        if not isinstance(found, Open) or attempt.search.replayer.is_unprovable:
            return found, attempt
    if reason := obstacle():
        return reason, tried[0]
    unsettled = []
    for attempt in tried:
        if not isinstance(found := attempt.discharge(thorough=True), Open):
            return found, attempt
        unsettled.append(found)
    return unsettled[0], tried[0]


def _needs_reassoc(before: Function, after: Function, legality: Legality, solver: Solver) -> Open | None:
    """The reason, if only the free order of a float `vector.contract` in AFTER stands in the way of a proof.

    A thorough try would be wasted: it can show neither that the two sides round alike, nor that they do not.
    """
    old, new = (
        [op for op in side.body.walk() if isinstance(op, Contract) and op.element.kind == "float"]
        for side in (before, after)
    )
    if legality.reassoc or old or not new:
        return None
    *_, loosest = readings(before, after, replace(legality, reassoc=True))
    attempt = Attempt(Problem(before, after, with_loops(loosest, after, solver)), solver)
    is_proved = isinstance(attempt.discharge(thorough=False, searches=False), Proof)
    return Open(_CONTRACTED, new[0].location) if is_proved else None


def _with_overflow_settled(proof: Proof, attempt: "Attempt", solver: Solver) -> Proof | Failure:
    """Drops the assumption that nothing overflows, or refutes by an overflow, where it can."""
    # The question of definedness comes first, so that running out of time below cannot cost the verdict.
    if not attempt.search.before_is_defined_somewhere():
        return proof
    problem, mode = attempt.problem, attempt.problem.legality.index_overflow
    with suppress(LimitError):
        if overflow.cannot_overflow(problem, solver):
            return Proof(proof.assumes - {Assumption.NO_INDEX_OVERFLOW})
        wrapping = problem.with_overflow()
        if overflow.is_harmless(wrapping, solver):
            return Proof(wrapping.assumptions)
        can_wrap = not all(risk.is_affine for risk in problem.risks_after)
        if mode == IndexOverflow.EXACT or (mode == IndexOverflow.INTRODUCED and can_wrap):
            return overflow.introduced_failure(problem, wrapping, solver) or proof
    return proof


class Attempt:
    """The obligations of one problem that are not proved yet."""

    def __init__(self, problem: Problem, solver: Solver) -> None:
        self.problem, self.search, self._solver = problem, Search(problem, solver), solver
        self._left: list[Obligation] = []
        self._trials = BoundaryRuns(problem, self.search.replayer) if has_loops(problem.before, problem.after) else None
        self._failed: dict[tuple[int, bool], Prover] = {}
        # Those of `--emit-smt`, by obligation.
        self._files: dict[int, Path | None] = {}
        # The terms of a deep nest that has gone wrong can take long even to build.
        is_deep = nest_depth(problem.after.body) >= _DEEP_NEST
        self._refutation = self._trials.failure if self._trials and is_deep else None
        try:
            self._left.extend(() if self._refutation else problem.obligations())
        except UnsupportedError:
            # An obligation that comes before what is not modelled may fail all the same.
            if not isinstance(found := self.discharge(thorough=False), Failure):
                raise
            self._refutation = found

    @property
    def may_need_64_bits(self) -> bool:
        """What is left may hold only because `index` wraps, or only because sizes are bounded."""
        if self.problem.risks_before or self.problem.risks_after:
            return True
        terms = subterms(*(obligation.goal for obligation in self._left))
        has_sizes = any(size.constant is None for argument in self.problem.arguments for size in argument.shape)
        return has_sizes and any(term.op == "wrap" and term.data == INDEX.width for term in terms)

    def discharge(self, thorough: bool, searches: bool = True) -> Finding:
        """Tries the obligations that are left. Unless it `searches` for counterexamples, an open one stops it."""
        if self._refutation:
            return self._refutation
        left = []
        for position, obligation in enumerate(self._left):
            found = self._settle(obligation, thorough, searches)
            if isinstance(found, Failure):
                return found
            if found and not searches:
                self._left = self._left[position:]
                return found
            if found:
                left.append((obligation, found))
        self._left = [obligation for obligation, _ in left]
        return left[0][1] if left else Proof(self.problem.assumptions)

    def _settle(self, obligation: Obligation, thorough: bool, searches: bool) -> Failure | Open | None:
        search, solver = self.search, self._solver
        solver.topic = f"{obligation.location}: {obligation.claim}"
        if (prover := self._failed.pop((id(obligation), thorough), None)) is None:
            if solver.emits and not thorough:
                self._files[id(obligation)] = _emit_whole(obligation, solver)
            if _is_hard(obligation) and (found := search.counterexample_by_chance):
                return found
            if self._trials and _is_slow_to_fail(obligation) and (found := self._trials.failure):
                return found
            prover = Prover(solver, thorough)
            if prover.prove(obligation.goal, obligation.facts):
                if (file := self._files.get(id(obligation))) and not prover.reordered_floats:
                    file.write_text(f"{file.read_text()}; This obligation was proved.\n")
                return Open(_REORDERED, obligation.location) if prover.reordered_floats else None
        if self._trials and (found := self._trials.failure):
            return found
        if not searches:
            self._failed[id(obligation), thorough] = prover
            return Open(f"it is not proved that {obligation.claim}", obligation.location)
        found = search.counterexample(obligation, prover.stuck, thorough)
        if self._trials and not found and not thorough:
            found = search.counterexample(obligation, across_tiles(self.problem, obligation), thorough)
        if thorough and not found:
            found = search.counterexample_at_small_indices or search.counterexample_at_small_sizes(obligation)
        if found:
            return found
        why = NO_RULE if fits_no_rule(obligation.goal) else search.replayer.doubt
        why = why or f"the solver's step limit was reached, or its abstraction is too coarse; {ADVICE}"
        return Open(f"neither proved nor refuted that {obligation.claim}: {why}", obligation.location)


def _is_hard(obligation: Obligation) -> bool:
    """Whether to run sample inputs first. The solver is slow to fail on such a goal, and the interpreter is not."""
    terms = subterms(obligation.goal, closed=())
    height = obligation.goal.height
    return height > _MAX_SMALL_HEIGHT or len(terms) > _MAX_SMALL_TERMS or (height > 0 and multiplies_data(terms))


def _is_slow_to_fail(obligation: Obligation) -> bool:
    """Whether to run loops at their boundaries first, because the goal is nonlinear or holds a loop."""
    terms = subterms(obligation.facts.simplify(obligation.goal))
    return not is_linear(terms) or any(term.op in ("fold", *ITERATED) for term in terms)


def _emit_whole(obligation: Obligation, solver: Solver) -> Path | None:
    """Writes the obligation for `--emit-smt`, even if the index algebra settles it without a solver."""
    assertions = [*obligation.facts.hypotheses(), *obligation.facts.equations(), logic.negate(obligation.goal)]
    script = Query(solver, IntegerEncoding(states_huge_bounds=True), assertions).script
    remark = "Nothing is abstracted" if is_exact_in_integers(subterms(*assertions)) else "Only unsat is conclusive"
    return solver.emit(script, f"The whole obligation, negated, after the index algebra. {remark}.")
