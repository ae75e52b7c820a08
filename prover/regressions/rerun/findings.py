"""Replays stored findings: on their stored inputs, or through the compiler or rules that the user names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from prover.compilers.run import flags
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.run.lowering import NAMED_PIPELINES, LoweringError, lowerers
from prover.compilers.validate.jobs import ask, require
from prover.compilers.validate.results import FAULTS
from prover.folders.audit.auditing import Auditor
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import find, ship
from prover.ir.assumptions import IndexOverflow, Legality, Lowering
from prover.ir.source import ReadError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, plain_outcome
from prover.regressions.finding import Finding
from prover.regressions.rerun.dispatch import Subject, rerun
from prover.regressions.store import BEFORE, RECORD, Stored, load
from prover.regressions.worker_calls import call
from prover.workers.opening import Workers
from prover.workers.pool import WorkerCrashedError, WorkerError


@dataclass(frozen=True)
class Replayed:
    outcome: Outcome
    # None if the folder is damaged.
    finding: Finding | None = None
    # The fault showed just as it is stored.
    is_as_stored: bool = False


class Replay:
    def __init__(
        self,
        pool: Workers,
        options: Options,
        compiler: Compiler | None = None,
        rules: Mapping[str, Rule] | None = None,
        index_overflow: IndexOverflow | None = None,
    ) -> None:
        """A `compiler` without flags gets those of each finding. Raises `CompilerError` if it cannot run.

        The assumptions of `options` add to each finding's own, and an `index_overflow` replaces its own.
        """
        self._index_overflow = index_overflow
        self._pool, self._options, self._compiler, self._rules = pool, options, compiler, rules or {}
        self._usable: set[Compiler] = set()
        if compiler:
            require(pool, compiler, options.timeout)

    def folder(self, path: Path) -> Replayed | None:
        """Replays one finding. None if the user has named a compiler or rules, and the finding is about neither."""
        try:
            stored = load(path)
        except ReadError as error:
            return Replayed(plain_outcome(0, None, Verdict.ERROR, error.message, error.location))
        try:
            return self._replayed(self._with_options(stored))
        except (WorkerError, CompilerError, LoweringError, RuleError, flags.RefusedFlagError) as error:
            headline, _, rest = str(error).partition("\n")
            outcome = plain_outcome(0, stored.finding.function, Verdict.ERROR, headline, str(path / RECORD), rest)
            return Replayed(outcome, stored.finding)

    def _with_options(self, stored: Stored) -> Stored:
        own, given = stored.finding.legality, self._options.legality
        legality = Legality(
            own.nonempty or given.nonempty, own.reassoc or given.reassoc, self._index_overflow or own.index_overflow
        )
        return replace(stored, finding=replace(stored.finding, legality=legality))

    def _replayed(self, stored: Stored) -> Replayed | None:
        origin = stored.finding.origin
        if rule := self._rules.get(origin.folder or origin.lemma or ""):
            return self._audited(rule, stored) if origin.lemma else self._through(ship(rule), stored)
        if self._compiler and not origin.lemma and (self._compiler.flags or origin.flags):
            return self._through(self._compiler if self._compiler.flags else self._with_stored(origin.flags), stored)
        if self._compiler or self._rules:
            return None
        if origin.lemma and origin.rules is None:
            return self._on_stored_picks(find([origin.lemma])[0], stored)
        return self._on_stored_input(stored)

    def _on_stored_picks(self, lemma: Rule, stored: Stored) -> Replayed:
        if lemma._pattern:
            raise RuleError(f"`{lemma.name}` is a folder, not a lemma")
        outcome = call(self._pool, "rerun.folders:claim_again", ship(lemma), stored.finding.picks)
        result = replace(outcome.result, location=str(stored.path / RECORD))
        return Replayed(replace(outcome, result=result), stored.finding, result.verdict is stored.finding.verdict)

    def _audited(self, lemma: Rule, stored: Stored) -> Replayed:
        """Audits the lemma again. That the stored picks no longer break it does not show that it is fixed."""
        if (replayed := self._on_stored_picks(lemma, stored)).outcome.result.verdict in FAULTS:
            return replayed
        (audit,) = Auditor(self._pool, self._options).audit([lemma])
        return Replayed(plain_outcome(0, None, audit.verdict, audit.reason, str(stored.path / RECORD)), stored.finding)

    def _on_stored_input(self, stored: Stored) -> Replayed:
        finding = stored.finding
        try:
            outcome, results = call(self._pool, "rerun.stored_input:replay", stored)
        except WorkerCrashedError:
            if finding.verdict is not Verdict.INVALID or not stored.is_unedited:
                raise
            # AFTER is invalid in that it crashes MLIR's parser.
            outcome = plain_outcome(0, finding.function, finding.verdict, finding.reason, str(stored.path))
            results = None
        return Replayed(outcome, finding, (outcome.result.verdict, results) == (finding.verdict, finding.results))

    def _through(self, subject: Subject, stored: Stored) -> Replayed:
        finding = stored.finding
        options = self._options.under(finding.legality)
        if finding.lower is not None and isinstance(subject, Compiler):
            options = replace(options, lowering=self._stored_lowering(Lowering(finding.lower, subject.executable)))
        outcome = rerun(self._pool, subject, finding.before or "", finding.function, options).outcome
        place = outcome.result.location or ""
        result = replace(outcome.result, location=str(stored.path / (place if place.startswith(BEFORE) else BEFORE)))
        return Replayed(replace(outcome, result=result), finding)

    def _stored_lowering(self, lowering: Lowering) -> Lowering:
        if lowering.pipeline not in NAMED_PIPELINES:
            self._with_stored(lowerers(lowering)[0].flags)
        return lowering

    @cached_property
    def _offer(self) -> flags.Offer:
        assert self._compiler
        offered: flags.Offer = ask(self._pool, "run.flags:offer", self._compiler, self._options.timeout)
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
