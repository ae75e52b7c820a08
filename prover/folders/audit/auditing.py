"""Audits rules on a pool of workers, and sums up what is found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from prover.folders.audit.deepening import Deepening, Job, Progress
from prover.folders.audit.repair import Cells, best_guard
from prover.folders.audit.reports import AuditResult, Scope
from prover.folders.bounds import Bounds
from prover.folders.dsl.definitions import Rule
from prover.ir.assumptions import in_words, names
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError

_REPAIR_BUDGET = 20_000


class Auditor:
    def __init__(self, pool: Workers, options: Options) -> None:
        self._pool, self._options = pool, options

    def audit(
        self, rules: Sequence[Rule], on_progress: Progress = lambda done, total: None, keeps_programs: bool = False
    ) -> Iterator[AuditResult]:
        for rule in rules:
            deepening = Deepening(Job(self._pool, rule, self._options), keeps_programs, on_progress)
            deepening.run()
            yield _result(rule, deepening)

    def repaired(self, rule: Rule, result: AuditResult) -> AuditResult:
        """With a guard that makes the folder sound, if one is found within a budget of work."""
        if not result._can_be_repaired:
            return result
        job, cells = Job(self._pool, rule, self._options), Cells()
        # The bounds at which the audit ended show the fault.
        bounds = result.sampled[-1].bounds if result.sampled else (rule._floor, *result.covered)[-1]
        scope = Scope(bounds, is_required=False, seeks_missed_folds=False)
        try:
            for part in job.results(
                "prover.folders.audit.repair_samples:sort_instances", scope, job.plan(scope).prefixes
            ):
                cells.add(part)
                if cells.work > _REPAIR_BUDGET:
                    break
        except WorkerError:
            return result
        if (guard := best_guard(rule, cells)) is None:
            return result
        (trial,) = self.audit([replace(rule, _added_guard=guard)])
        return (
            replace(result, repair=guard, _repair_covers=trial._coverage) if trial.verdict is Verdict.PROVED else result
        )


def _coverage(rule: Rule, covered: Sequence[Bounds]) -> str:
    if not covered:
        return "no rank in full"
    return "up to " + ", and ".join(bounds.in_words(rule._counts_inputs) for bounds in covered)


def _result(rule: Rule, deepening: Deepening) -> AuditResult:
    tally, covered = deepening.tally, deepening.covered
    failures, coverage = tally.failures, _coverage(rule, covered)
    coverage += f", and chains of up to {tally.depth} further producers" * bool(tally.depth)
    if failures:
        verdict, reason = failures[0].verdict, failures[0].reason
    elif tally.has_witness:
        verdict, reason = Verdict.PROVED, f"for all static and dynamic sizes, {coverage}{in_words(tally.assumptions)}"
    elif tally.funnel[Verdict.PROVED] and deepening.samples:
        verdict, reason = Verdict.UNKNOWN, f"the guard passes only beyond what is covered, {coverage}; give `max_rank`"
    elif tally.funnel:
        verdict, reason = Verdict.VACUOUS, "the guard passes only where no input was found on which BEFORE is defined"
    else:
        what = "the guard never passes" if rule._pattern else "the premises never hold"
        verdict, reason = Verdict.VACUOUS, f"{what}, {coverage}"
    return AuditResult(
        name=rule.name,
        verdict=verdict,
        expected=rule._expected,
        reason=reason,
        max_rank=max((bounds.rank for bounds in covered if bounds.covers(rule._floor)), default=rule._floor.rank),
        covered=covered,
        sampled=tuple(deepening.samples),
        # An audit that ends at a fault has not tried to reach them.
        unreached=() if failures else tuple(f"{file}:{line}" for file, line in sorted(tally.lines - tally.reached)),
        structures=tally.structures,
        instances=tally.instances,
        funnel=dict(tally.funnel),
        failures=failures,
        missed=tally.missed,
        smallest_missed=tally.smallest.get(Verdict.PROVED),
        seconds=tally.seconds,
        assumes=names(tally.assumptions) if verdict is Verdict.PROVED else (),
        _coverage=coverage,
        _notes=tuple(sorted(tally.notes - {""})),
        _can_be_repaired=bool(rule._pattern) and any(found._is_fault for found in failures) and not tally.is_stopped,
        _programs=tuple(tally.programs.values()),
    )
