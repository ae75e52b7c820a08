"""Takes a finding from a command to its folder."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from prover.compilers.run.compiler import BUNDLED_NAME
from prover.compilers.validate.results import Trial
from prover.folders.audit.reports import Instance
from prover.folders.dsl.definitions import Rule
from prover.folders.loading import catalog, ship
from prover.ir.source import Chunk
from prover.refinement.results import Result, Verdict
from prover.refinement.tasks import Options
from prover.regressions.finding import CannotSaveError, Finding, Origin, finding_of
from prover.regressions.reducer import Reducer
from prover.regressions.store import Store
from prover.regressions.worker_calls import SECONDS, call
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError


@dataclass(frozen=True)
class Saved:
    path: Path
    is_new: bool
    notes: tuple[str, ...] = ()


class Saver:
    """Its methods raise `OSError` or `WorkerError`, and then have written nothing."""

    def __init__(self, root: Path, pool: Workers, options: Options) -> None:
        self._store, self._pool, self._reducer = Store(root), pool, Reducer(pool, options)
        self._options = options

    def of_check(self, result: Result, before: Chunk, after: Chunk | None, flags: tuple[str, ...]) -> Finding:
        *programs, function = call(self._pool, "programs:cut_out", before, after, result.function)
        finding = finding_of(replace(result, function=function), Origin(flags=flags), *programs)
        with suppress(WorkerError):
            finding = call(
                self._pool, "excerpts:of_both_sides", finding, self._options, more_seconds=self._options.timeout
            )
        return finding

    def of_trial(self, trial: Trial, is_generated: bool) -> Finding:
        origin = Origin(compiler=trial.compiler.executable or BUNDLED_NAME, flags=trial.compiler.flags)
        finding = finding_of(trial.result, origin, trial.before, trial.after)
        return self._reducer.reduced(finding, trial.compiler, is_generated)

    def of_rule(self, rule: Rule, failure: Instance, flags: tuple[str, ...]) -> Finding:
        entry = catalog().get(rule.name)
        file = None if entry and entry._function is rule._function else rule._function.__code__.co_filename
        # Where a rule crashes differs from one machine and one edit to the next.
        reason = re.sub(r"^.*?:\d+: ", "", failure.reason) if failure.verdict is Verdict.CRASHED else failure.reason
        if rule._pattern is None:
            origin = Origin(lemma=rule.name, rules=file)
            return Finding(verdict=failure.verdict, reason=reason, origin=origin, picks=list(failure.picks))
        if failure.before is None:
            raise CannotSaveError("it shows only inside its program")
        _, function = call(self._pool, "programs:isolate", failure.before, None)
        result = Result(
            chunk=0, function=function, verdict=failure.verdict, reason=reason, counterexample=failure.counterexample
        )
        finding = finding_of(result, Origin(folder=rule.name, rules=file, flags=flags), failure.before, failure.after)
        return self._reducer.reduced(finding, ship(rule), is_generated=True)

    def save(self, finding: Finding) -> Saved:
        lowering, seconds = self._options.lowering, self._options.timeout
        finding = replace(finding, legality=self._options.legality, lower=lowering.pipeline if lowering else None)
        if known := self._store.holding(finding):
            return Saved(known, is_new=False)
        if lowering and finding.counterexample:
            arguments = (lowering, seconds, finding.before, finding.after)
            task = self._pool.submit("prover.compilers.run.lowering:lowered_texts", arguments, SECONDS + 2 * seconds)
            finding = replace(finding, lowered=task.result())
        finding, tests, notes = call(self._pool, "lit.lit_tests:contents", finding)
        return Saved(self._store.add(finding, tests), True, tuple(notes))
