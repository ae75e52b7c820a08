"""Audits one rule at ever larger bounds, while a budget of work lasts.

Work is counted and not timed, and tasks are summed in a fixed order, so neither load nor the number of workers changes
what is covered.
"""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from prover.folders.audit.reports import MAX_STRUCTURES, Instance, Plan, Prefix, Sample, Scope, Tally
from prover.folders.bounds import Bounds, largest
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import ship
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.workers.opening import Workers
from prover.workers.pool import WorkerDiedError, WorkerError, WorkerTimeoutError

# Each step up to these bounds is audited, in full or by a sample. Steps past them are only for cheap folders.
_TARGET, _CEILING = Bounds(3, 3), Bounds(6, 3)
# Up to here an undecided instance makes the verdict `unknown`. Further up it only limits what is covered.
# A folder that has failed already is not taken further.
_MUST_DECIDE = Bounds(2, 2)
# A unit of work takes about a millisecond.
_BUDGET, _BUDGET_PAST_TARGET, _WORK_PER_SAMPLE = 45_000, 2_500, 1_500
_LEAST_WORK_PER_STRUCTURE = 3
# Odd subscripts, scalars and further results make about as many structures as twice the rank does.
_COST_OF_ANY_GENERIC = 2
_STRUCTURES_PER_TASK = 6
_TIMEOUTS_PER_TASK, _PLANNING_SECONDS = 20, 120.0

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Job:
    """One rule on a pool of workers."""

    pool: Workers
    rule: Rule
    options: Options

    def plan(self, scope: Scope, earlier: Sequence[Bounds] = (), most: int = MAX_STRUCTURES) -> Plan:
        arguments = (ship(self.rule), scope, tuple(earlier), most)
        try:
            plan: Plan = self.pool.submit("prover.folders.audit.tasks:plan", arguments, _PLANNING_SECONDS).result()
        except WorkerTimeoutError:
            return Plan([], is_complete=False)
        except WorkerError as error:
            raise RuleError(f"a worker process cannot load it: {error}", self.rule._location) from None
        return plan

    def results(self, function: str, scope: Scope, prefixes: Sequence[Prefix]) -> Iterator[Any]:
        """In order. Few tasks run ahead, for the caller may stop at any one."""
        shipped, seconds = ship(self.rule), min(self.options.timeout * _TIMEOUTS_PER_TASK + _PLANNING_SECONDS, 1e6)
        parts = (prefixes[at : at + _STRUCTURES_PER_TASK] for at in range(0, len(prefixes), _STRUCTURES_PER_TASK))
        tasks = (self.pool.submit(function, (shipped, scope, part, self.options), seconds) for part in parts)
        ahead = list(itertools.islice(tasks, 2 * self.pool.size))
        try:
            while ahead:
                yield ahead[0].result()
                ahead = [*ahead[1:], *itertools.islice(tasks, 1)]
        finally:
            for task in ahead:
                task.cancel()


class Deepening:
    def __init__(self, job: Job, keeps_programs: bool, on_progress: Progress) -> None:
        self._job, self._keeps_programs, self._on_progress = job, keeps_programs, on_progress
        self._floor = job.rule._floor
        self.tally = Tally()
        # Each structure within one of these bounds was audited.
        self._audited = [self._floor]
        # Those of them at which an instance was left undecided.
        self._undecided: list[Bounds] = []
        self.samples: list[Sample] = []

    @property
    def covered(self) -> tuple[Bounds, ...]:
        """The largest bounds within which each instance has a verdict."""
        return largest([bounds for bounds in self._audited if not any(map(bounds.covers, self._undecided))])

    def run(self) -> None:
        scope = Scope(self._floor, is_required=True, keeps_programs=self._keeps_programs)
        plan = self._job.plan(scope)
        too_many = f"the pattern has more than {MAX_STRUCTURES:,} structures, the limit; lower the rank"
        self.tally.add(self._audit(scope, plan, None) if plan.is_complete else _stopped(too_many))
        self._undecided += [self._floor] * bool(self.tally.doubts)
        steps = self._steps()
        for at, bounds in enumerate(steps):
            if self.tally.is_settled:
                return
            if self.tally.failures and not _MUST_DECIDE.covers(bounds):
                continue
            if _TARGET.covers(bounds):
                later = [step for step in steps[at + 1 :] if _TARGET.covers(step)]
                # The sample of a step with more inputs draws from this one too.
                if not (self._is_hopeless(bounds) and bounds._replace(inputs=bounds.inputs + 1) in later):
                    reserve = _WORK_PER_SAMPLE * len({(step.rank, step.simple) for step in later})
                    self._step(bounds, _BUDGET - self.tally.work - reserve, _WORK_PER_SAMPLE)
            elif not self.samples and self.tally.work < _BUDGET_PAST_TARGET:
                self._step(bounds, _BUDGET_PAST_TARGET - self.tally.work, 0)

    def _steps(self) -> list[Bounds]:
        """The smaller first, and each after those that it covers."""
        rule, floor = self._job.rule, self._floor
        if rule._pattern is None:
            return []
        top_rank = _CEILING.rank if rule._max_rank is None else floor.rank
        top_inputs = _CEILING.inputs if rule._max_inputs is None else floor.inputs
        inputs = range(min(1, top_inputs), top_inputs + 1) if rule._counts_inputs else [floor.inputs]
        grid = itertools.product(range(min(1, top_rank), top_rank + 1), inputs, {False, rule._has_any_generic})
        steps = [bounds for bounds in itertools.starmap(Bounds, grid) if not floor.covers(bounds)]

        def order(step: Bounds) -> tuple[int, ...]:
            comes_first = _MUST_DECIDE._replace(simple=rule._has_any_generic).covers(step)
            size = step.rank * (step.inputs + 1) * (1 if step.simple else _COST_OF_ANY_GENERIC)
            return (not _TARGET.covers(step), not comes_first, size, not step.simple, step.inputs, step.rank)

        return sorted(steps, key=order)

    def _is_hopeless(self, bounds: Bounds) -> bool:
        return any(bounds.covers(sample.bounds) for sample in self.samples)

    def _step(self, bounds: Bounds, allowance: int, work_per_sample: int) -> None:
        is_hopeless, is_required = self._is_hopeless(bounds), _MUST_DECIDE.covers(bounds)
        scope = Scope(bounds, is_required, self._keeps_programs, seeks_missed_folds=False)
        # The producers that a folder asks for are drawn within the bounds too, so then the small structures change.
        earlier = [] if self.tally.asks_for_producers else [*self._audited, *(each.bounds for each in self.samples)]
        # Listing structures takes work too, so it ends where there are clearly too many to audit.
        least_work = max(_LEAST_WORK_PER_STRUCTURE, self.tally.work // max(self.tally.structures, 1) // 3)
        plan = self._job.plan(scope, earlier, 0 if is_hopeless else max(allowance, 0) // least_work)
        share = max(allowance // 4 if plan.is_complete else 0, _WORK_PER_SAMPLE // 2)
        scope = replace(scope, most_work=share, is_sample=not plan.is_complete)
        part = self._audit(scope, plan, (max(allowance, work_per_sample), work_per_sample))
        part.work += plan.work
        doubt = None if is_required else part.set_doubts_aside()
        if plan.is_complete and part.structures == len(plan.prefixes) and not (doubt or is_hopeless):
            self._audited.append(bounds)
            self._undecided += [bounds] * bool(part.doubts)
        else:
            # A proof in a sample does not keep the covered bounds from being vacuous.
            part.has_witness = False
            self.samples.append(Sample(bounds, part.structures, doubt))
        self.tally.add(part)

    def _audit(self, scope: Scope, plan: Plan, limits: tuple[int, int] | None) -> Tally:
        """`limits` are the work for the whole plan and, once that is out of reach, for a sample of it."""
        tally, count = Tally(), len(plan.prefixes)
        with closing(self._tallies(scope, plan)) as parts:
            for part in parts:
                tally.add(part)
                self._on_progress(tally.structures, count)
                if tally.is_stopped or (limits and tally.is_settled):
                    break
                if limits and tally.work > limits[1]:
                    is_within_reach = plan.is_complete and tally.work * count <= limits[0] * tally.structures
                    if not is_within_reach or (tally.doubts and not scope.is_required):
                        break
        return tally

    def _tallies(self, scope: Scope, plan: Plan) -> Generator[Tally]:
        try:
            for part in self._job.results("prover.folders.audit.tasks:audit_structures", scope, plan.prefixes):
                if isinstance(part, RuleError):
                    raise part
                yield part
        except WorkerDiedError:
            yield _stopped(
                f"it ran on one instance for {self._job.options.timeout:g} s, the time limit, or its process died"
            )
        except WorkerError as error:
            yield _stopped(f"a part of the audit failed: {error}")


def _stopped(reason: str) -> Tally:
    return Tally(smallest={Verdict.UNKNOWN: Instance(verdict=Verdict.UNKNOWN, reason=reason)}, is_stopped=True)
