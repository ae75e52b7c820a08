"""Proves the symbolic program of an instance, counting on as little of its path as will do."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, Term
from prover.dialects.canonical import canonical
from prover.folders.audit.path import Path
from prover.folders.audit.symbolic import OpaqueCall, SymbolicLowering
from prover.folders.audit.work import Effort, spend, spend_steps
from prover.folders.match.application import Replacement
from prover.ir.assumptions import Assumption, IndexOverflow
from prover.ir.ops import Function
from prover.refinement.memref.signatures import closed
from prover.refinement.obligations import Problem
from prover.refinement.overflow import cannot_overflow
from prover.refinement.prove.fastmath import readings
from prover.refinement.prove.proof import Prover
from prover.refinement.smt.solver import Solver
from prover.refinement.tasks import Options


@dataclass(frozen=True)
class Attempt:
    # None if it is proved. Otherwise the claim that is not.
    open_claim: str | None
    # What holds where BEFORE is defined.
    defined: list[Term]
    # For each case that was not proved, what holds there if the claim is false.
    suspects: list[list[Term]]
    # If just one obligation is open: what holds exactly where it fails.
    failure: list[Term] | None = None
    assumptions: frozenset[Assumption] = frozenset()
    # The replacement has `index` arithmetic that wraps, and that may overflow.
    may_wrap: bool = False

    @property
    def is_proved(self) -> bool:
        return self.open_claim is None


Attempts = dict[Hashable, Attempt]
Depth = Literal["algebra", "quick", "thorough"]


class Claim:
    """That the replacement refines the root, on one path. `attempts` is shared between paths."""

    def __init__(self, path: Path, replacement: Replacement, attempts: Attempts, options: Options) -> None:
        used = [
            (old, new) for old, new in replacement if new is not None and path.known(old._is_used) is not logic.FALSE
        ]
        lowering = SymbolicLowering(path, [old for old, _ in used], [new for _, new in used])
        self._path, self._attempts, self._solver = path, attempts, Solver(options.timeout)
        self._legality = options.legality
        self._before = lowering.before([old for old, _ in used])
        self._after = lowering.after(self._before, list(used))
        self._key = (canonical(self._before.body), canonical(self._after.body))

    @cached_property
    def _closed(self) -> tuple[Function, Function]:
        return closed(self._before, self._after)

    def quick_attempt(self, nonempty: bool = False) -> Attempt:
        """Most replacements are right whatever the guard learned, and then one proof serves every path."""
        attempt = self.attempt((), nonempty, "algebra")
        if not attempt.is_proved:
            fixed = self._path.fixed_numbers(attempt.defined)
            attempt = self.attempt(fixed, nonempty)
            if not attempt.is_proved:
                attempt = self.attempt([*fixed, *self._path.answers], nonempty)
        return attempt

    def attempt(self, given: Iterable[Term], nonempty: bool = False, depth: Depth = "quick") -> Attempt:
        key = (self._key, logic.all_of(*given), nonempty, depth)
        if key not in self._attempts:
            steps = self._solver.steps_taken
            try:
                self._attempts[key] = self._first_proof(Facts().assume(key[1]), nonempty, depth)
            finally:
                spend_steps(self._solver.steps_taken - steps)
        return self._attempts[key]

    def _first_proof(self, given: Facts, nonempty: bool, depth: Depth) -> Attempt:
        failed = []
        for problem in self._problems(given, nonempty):
            attempt = _by_algebra(problem) if depth == "algebra" else self._discharge(problem, depth == "thorough")
            if attempt.is_proved and Assumption.NO_INDEX_OVERFLOW in attempt.assumptions:
                attempt = self._with_overflow_settled(attempt, problem, depth)
            if attempt.is_proved:
                return attempt
            failed.append(attempt)
        return failed[0]

    def _with_overflow_settled(self, attempt: Attempt, problem: Problem, depth: Depth) -> Attempt:
        spend(Effort.PROOF)
        if cannot_overflow(problem, self._solver):
            return replace(attempt, assumptions=attempt.assumptions - {Assumption.NO_INDEX_OVERFLOW})
        if self._legality.index_overflow is IndexOverflow.EXACT:
            return self._discharge(problem.with_overflow(), depth == "thorough")
        return replace(attempt, may_wrap=not all(risk.is_affine for risk in problem.risks_after))

    def _problems(self, given: Facts, nonempty: bool) -> Iterator[Problem]:
        # Reading as BEFORE puts a body's conditions into each element. Those of an opaque body would only hide that
        # the two sides are one term.
        is_opaque = any(isinstance(op, OpaqueCall) for op in self._before.body.walk())
        legality = replace(self._legality, nonempty=nonempty or self._legality.nonempty)
        for reading in readings(*self._closed, legality):
            yield Problem(*self._closed, replace(reading, is_before=not is_opaque), given)

    def _discharge(self, problem: Problem, thorough: bool) -> Attempt:
        spend(Effort.PROOF)
        unproved, suspects = [], []
        for obligation in problem.obligations():
            prover = Prover(self._solver, thorough)
            if not prover.prove(obligation.goal, obligation.facts) or prover.reordered_floats:
                unproved.append(obligation)
                suspects += [[*_stated(stuck.facts), logic.negate(stuck.goal)] for stuck in prover.stuck]
                if len(unproved) == 2:
                    break
        failure = [*_stated(unproved[0].facts), logic.negate(unproved[0].goal)] if len(unproved) == 1 else None
        return Attempt(
            unproved[0].claim if unproved else None,
            _stated(problem.facts),
            suspects,
            failure,
            problem.assumptions,
        )


def _by_algebra(problem: Problem) -> Attempt:
    left = (
        obligation.claim
        for obligation in problem.obligations()
        if not obligation.facts.impossible and obligation.facts.simplify(obligation.goal) is not logic.TRUE
    )
    return Attempt(next(left, None), _stated(problem.facts), [], None, problem.assumptions)


def _stated(facts: Facts) -> list[Term]:
    return [*facts.hypotheses(), *(logic.equal(Poly.of(variable), value) for variable, value in facts.solved.items())]
