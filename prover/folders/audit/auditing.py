"""Spreads audits over worker processes, and sums up what they find."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from prover.folders.audit.repair import Cells, best_guard
from prover.folders.audit.reports import FAILURES, MAX_STRUCTURES, AuditResult, Instance, Tally
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import ship_all
from prover.ir.assumptions import in_words, names
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.workers.opening import Workers
from prover.workers.pool import WorkerDiedError, WorkerError, WorkerTimeoutError

# Fixed, so that the result does not depend on the number of workers.
_STRUCTURES_PER_TASK = 16
_TIMEOUTS_PER_TASK = 20
_PLANNING_SECONDS = 120.0

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class _Started:
    rule: Rule
    # None if there are too many structures.
    tasks: list[Future[Any]] | None


class Auditor:
    def __init__(self, pool: Workers, options: Options) -> None:
        options = options if isinstance(options, Options) else Options(options)
        self._pool, self._options, self._timeout = pool, options, options.timeout

    def audit(
        self, rules: Sequence[Rule], repairs: bool = False, on_progress: Progress = lambda done, total: None
    ) -> Iterator[AuditResult]:
        started = self._start(rules, "prover.folders.audit.tasks:audit_structures")
        done, total = 0, sum(len(audit.tasks or ()) for audit in started)
        for audit in started:
            tally = Tally()
            for part in self._tallies(audit):
                tally.add(part)
                on_progress(done := done + 1, total)
            result = _result(audit.rule, tally)
            is_unsound = any(failure._is_fault for failure in result.failures)
            can_repair = repairs and is_unsound and audit.rule._pattern and not tally.is_stopped
            yield replace(result, repair=self._repair(audit.rule)) if can_repair else result

    def _start(self, rules: Sequence[Rule], function: str) -> list[_Started]:
        shipped = ship_all(rules)
        plans = [self._pool.submit("prover.folders.audit.tasks:plan", (rule,), _PLANNING_SECONDS) for rule in shipped]
        started = []
        for rule, packed, plan in zip(rules, shipped, plans, strict=True):
            try:
                prefixes = plan.result()
            except WorkerTimeoutError:
                prefixes = None
            except WorkerError as error:
                raise RuleError(f"a worker process cannot load it: {error}", rule._location) from None
            seconds = min(self._timeout * _TIMEOUTS_PER_TASK + _PLANNING_SECONDS, 1e6)
            tasks = prefixes and [
                self._pool.submit(function, (packed, prefixes[at : at + _STRUCTURES_PER_TASK], self._options), seconds)
                for at in range(0, len(prefixes), _STRUCTURES_PER_TASK)
            ]
            started.append(_Started(rule, tasks))
        return started

    def _tallies(self, audit: _Started) -> Iterator[Tally]:
        """Up to the first that stops the audit."""
        if audit.tasks is None:
            yield _stopped(f"the pattern has more than {MAX_STRUCTURES:,} structures, the limit; lower the rank")
        try:
            for task in audit.tasks or ():
                yield (part := self._tally(task))
                if part.is_stopped:
                    return
        finally:
            for task in audit.tasks or ():
                task.cancel()

    def _tally(self, task: Future[Tally | RuleError]) -> Tally:
        try:
            part = task.result()
        except WorkerDiedError:
            return _stopped(f"it ran on one instance for {self._timeout:g} s, the time limit, or its process died")
        except WorkerError as error:
            return _stopped(f"a part of the audit failed: {error}")
        if isinstance(part, RuleError):
            raise part
        return part

    def _repair(self, rule: Rule) -> str | None:
        (survey,) = self._start([rule], "prover.folders.audit.repair_samples:survey")
        cells = Cells()
        try:
            for task in survey.tasks or ():
                cells.add(task.result())
        except WorkerError:
            return None
        if (guard := best_guard(rule, cells)) is None:
            return None
        (trial,) = self.audit([replace(rule, _added_guard=guard)], repairs=False)
        return guard if trial.verdict is Verdict.PROVED else None


def _stopped(reason: str) -> Tally:
    return Tally(smallest={Verdict.UNKNOWN: Instance(verdict=Verdict.UNKNOWN, reason=reason)}, is_stopped=True)


def _result(rule: Rule, tally: Tally) -> AuditResult:
    is_known = tally.fails_only_when_empty and tally.smallest.keys().isdisjoint((Verdict.UNKNOWN, Verdict.UNSUPPORTED))
    failures = [tally.smallest[verdict]._in_folder(is_known) for verdict in FAILURES if verdict in tally.smallest]
    if failures:
        verdict, reason = failures[0].verdict, failures[0].reason
    elif tally.has_witness:
        verdict = Verdict.PROVED
        reason = f"for all static and dynamic sizes, up to rank {rule._max_rank}{in_words(tally.assumptions)}"
    elif tally.funnel:
        verdict, reason = Verdict.VACUOUS, "the guard passes only where no input was found on which BEFORE is defined"
    else:
        what = "the guard never passes" if rule._pattern else "the premises never hold"
        verdict, reason = Verdict.VACUOUS, f"{what}, up to rank {rule._max_rank}"
    return AuditResult(
        name=rule.name,
        verdict=verdict,
        expected=rule._expected,
        reason=reason,
        max_rank=rule._max_rank,
        structures=tally.structures,
        instances=tally.instances,
        funnel=dict(tally.funnel),
        failures=tuple(failures),
        missed=tally.missed,
        smallest_missed=tally.smallest.get(Verdict.PROVED),
        seconds=tally.seconds,
        assumes=names(tally.assumptions) if verdict is Verdict.PROVED else (),
    )
