"""Spreads the chunks of a job over workers, with a hard time limit on each proof, and reports in input order."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.results import Pending, Trial, digest
from prover.ir.source import Chunk
from prover.refinement.decisions import submit_decision, undecided
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, plain_outcome
from prover.workers.opening import Workers
from prover.workers.pool import WorkerCrashedError, WorkerError

_CHUNKS_PER_PROCESS = 32
# The compiler has its own limit on each run, so only a fault of ours reaches this one.
_RUNS_PER_CHUNK, _SPARE_SECONDS = 8, 60.0

T = TypeVar("T")
Numbered = Sequence[tuple[int, Chunk]]


class Validation:
    """Compiling starts at once, so that several of these keep the workers busy."""

    def __init__(
        self, pool: Workers, compiler: Compiler, chunks: Numbered, options: Options, deadline: float | None = None
    ) -> None:
        """Past the deadline, on the monotonic clock, `trials` raises `TimeoutError`."""
        self._pool, self._compiler, self._options, self._deadline = pool, compiler, options, deadline
        batches = (chunks[at : at + _CHUNKS_PER_PROCESS] for at in range(0, len(chunks), _CHUNKS_PER_PROCESS))
        self._batches = [(batch, self._prepare(batch)) for batch in batches]

    def trials(self) -> Iterator[Trial]:
        cases = [
            (case, self._decide(case, prepared) if isinstance(case, Pending) else None)
            for prepared in (self._prepared(batch, future) for batch, future in self._batches)
            for case in prepared
        ]
        for case, decision in cases:
            trial = case.decided(self._outcome(case, decision)) if isinstance(case, Pending) else case
            yield self._explained(trial) if trial.is_finding else trial

    def _awaited(self, future: Future[T]) -> T:
        return future.result(None if self._deadline is None else max(0.0, self._deadline - time.monotonic()))

    def _submit(self, function: str, arguments: tuple[object, ...], chunks: int) -> Future[Any]:
        seconds = _SPARE_SECONDS + _RUNS_PER_CHUNK * chunks * self._options.timeout
        return self._pool.submit(f"prover.compilers.validate.checking:{function}", (*arguments, self._options), seconds)

    def _prepare(self, batch: Numbered) -> Future[list[Trial | Pending]]:
        return self._submit("prepare", (self._compiler, batch), len(batch))

    def _prepared(self, batch: Numbered, future: Future[list[Trial | Pending]]) -> list[Trial | Pending]:
        try:
            return self._awaited(future)
        except WorkerError as error:
            if len(batch) > 1:
                singles = [([one], self._prepare([one])) for one in batch]
                return [case for single in singles for case in self._prepared(*single)]
            ((number, chunk),) = batch
            verdict, reason = Verdict.ERROR, f"the check failed: {error}"
            if isinstance(error, WorkerCrashedError):
                verdict, reason = (
                    Verdict.UNSUPPORTED,
                    "this chunk, or the compiler's output, crashes the bundled parser",
                )
            text = chunk.content if isinstance(chunk.content, str) else ""
            outcome = plain_outcome(number, None, verdict, reason, chunk.place(1, 1))
            return [Trial(outcome, self._compiler, text, digest=digest(text))]

    def _decide(self, case: Pending, batch: Sequence[Trial | Pending]) -> Future[Outcome]:
        tasks = len(self._batches) * sum(isinstance(other, Pending) for other in batch)
        return submit_decision(self._pool, case.pair, self._options, tasks)

    def _outcome(self, case: Pending, decision: Future[Outcome] | None) -> Outcome:
        assert decision
        try:
            return self._awaited(decision)
        except WorkerError as error:
            return undecided(case.pair, self._options, error)

    def _explained(self, finding: Trial) -> Trial:
        try:
            explained: list[Trial] = self._awaited(self._submit("explain", ([finding],), 1))
        except WorkerError:
            # The finding stands, even without the name of its pass.
            return finding
        return explained[0]
