"""Replays stored findings: on their stored inputs, or through the compiler or rules that the user names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from prover.compilers import flags
from prover.compilers.compiler import Compiler, CompilerError
from prover.compilers.jobs import ask, require
from prover.ir.source import ReadError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, plain_outcome
from prover.regressions.finding import Finding
from prover.regressions.store import BEFORE, RECORD, Stored, load
from prover.regressions.subjects import Subject, rerun
from prover.regressions.tools import call
from prover.workers.opening import Workers
from prover.workers.pool import WorkerDiedError, WorkerError


@dataclass(frozen=True)
class Replayed:
    outcome: Outcome
    # None if the folder is damaged.
    finding: Finding | None = None
    # The fault showed just as it is stored.
    is_as_stored: bool = False


class Replay:
    def __init__(self, pool: Workers, options: Options, compiler: Compiler | None = None) -> None:
        """A `compiler` without flags gets those of each finding. Raises `CompilerError` if it cannot run."""
        self._pool, self._options, self._compiler = pool, options, compiler
        self._usable: set[Compiler] = set()
        if compiler:
            require(pool, compiler, options.timeout)

    def folder(self, path: Path) -> Replayed | None:
        """None if the user has named what to run, and the finding is not about that."""
        try:
            stored = load(path)
        except ReadError as error:
            return Replayed(plain_outcome(0, None, Verdict.ERROR, error.message, error.location))
        try:
            return self._replayed(stored)
        except (WorkerError, CompilerError, flags.RefusedFlagError) as error:
            headline, _, rest = str(error).partition("\n")
            outcome = plain_outcome(0, stored.finding.function, Verdict.ERROR, headline, str(path / RECORD), rest)
            return Replayed(outcome, stored.finding)

    def _replayed(self, stored: Stored) -> Replayed | None:
        finding = stored.finding
        if self._compiler is None:
            return self._on_stored_input(stored)
        if finding.before is None or not (self._compiler.flags or finding.origin.flags):
            return None
        return self._through(
            self._compiler if self._compiler.flags else self._with_stored(finding.origin.flags), stored
        )

    def _on_stored_input(self, stored: Stored) -> Replayed:
        finding = stored.finding
        try:
            outcome, results = call(self._pool, "stored_input:replay", stored)
        except WorkerDiedError:
            if finding.verdict is not Verdict.INVALID or not stored.is_unedited:
                raise
            # AFTER is invalid in that it crashes MLIR's parser.
            outcome = plain_outcome(0, finding.function, finding.verdict, finding.reason, str(stored.path))
            results = None
        return Replayed(outcome, finding, (outcome.result.verdict, results) == (finding.verdict, finding.results))

    def _through(self, subject: Subject, stored: Stored) -> Replayed:
        finding = stored.finding
        outcome = rerun(self._pool, subject, finding.before or "", finding.function, self._options).outcome
        place = outcome.result.location or ""
        result = replace(outcome.result, location=str(stored.path / (place if place.startswith(BEFORE) else BEFORE)))
        return Replayed(replace(outcome, result=result), finding)

    @cached_property
    def _offer(self) -> flags.Offer:
        assert self._compiler
        offered: flags.Offer = ask(self._pool, "flags:offer", self._compiler, self._options.timeout)
        return offered

    def _with_stored(self, stored: Sequence[str]) -> Compiler:
        """Stored flags are trusted no more than a RUN line. None is left out, for the fault may need it."""
        assert self._compiler
        try:
            passes, others = flags.from_file(stored, self._offer)
        except flags.RefusedFlagError:
            passes, others = (), list(stored)
        # A transform script in the stored program could run any pass, with any options.
        others = others or [flag for flag in passes if "interpreter" in flag]
        if others:
            raise flags.RefusedFlagError(
                f"the stored flags may do more than run passes: {' '.join(others)}; "
                "if you trust them, give the flags after `--`"
            )
        if (compiler := self._compiler.with_flags(*passes)) not in self._usable:
            require(self._pool, compiler, self._options.timeout)
            self._usable.add(compiler)
        return compiler
