"""Takes a finding from a command to its folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from prover.compilers.compiler import BUNDLED_NAME
from prover.compilers.trials import Trial
from prover.ir.source import Chunk
from prover.refinement.results import Result
from prover.refinement.tasks import Options
from prover.regressions.finding import Finding, Origin, finding_of
from prover.regressions.reduction import Reducer
from prover.regressions.store import Store
from prover.regressions.tools import call
from prover.workers.opening import Workers


@dataclass(frozen=True)
class Saved:
    path: Path
    is_new: bool
    notes: tuple[str, ...] = ()


class Saver:
    """Its methods raise `OSError` or `WorkerError`, and then have written nothing."""

    def __init__(self, root: Path, pool: Workers, options: Options) -> None:
        self._store, self._pool, self._reducer = Store(root), pool, Reducer(pool, options)

    def of_check(self, result: Result, before: Chunk, after: Chunk | None, flags: tuple[str, ...]) -> Finding:
        *programs, function = call(self._pool, "programs:cut_out", before, after, result.function)
        return finding_of(replace(result, function=function), Origin(flags=flags), *programs)

    def of_trial(self, trial: Trial, is_generated: bool) -> Finding:
        origin = Origin(compiler=trial.compiler.executable or BUNDLED_NAME, flags=trial.compiler.flags)
        finding = finding_of(trial.result, origin, trial.before, trial.after)
        return self._reducer.reduced(finding, trial.compiler, is_generated)

    def save(self, finding: Finding) -> Saved:
        if known := self._store.holding(finding):
            return Saved(known, is_new=False)
        finding, tests, notes = call(self._pool, "contents:contents", finding)
        return Saved(self._store.add(finding, tests), True, tuple(notes))
