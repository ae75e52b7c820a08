"""Spreads the chunks of a job over workers, with a hard time limit on each proof, and reports in input order."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import chain
from typing import Any, TypeVar

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.results import Pending, Trial, digest
from prover.ir.source import Chunk
from prover.refinement.decisions import submit_decision, submit_quick_decisions, undecided
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome
from prover.workers.opening import Workers
from prover.workers.pool import WorkerCrashedError, WorkerError

# A compiler takes as long to start as to compile hundreds of small chunks, but each worker needs a few batches.
_FEWEST_IN_BATCH, _MOST_IN_BATCH, _BATCHES_PER_WORKER = 32, 512, 3
# The compiler has its own limit on each run, so only a fault of ours reaches this one.
_RUNS_PER_CHUNK, _SPARE_SECONDS = 8, 60.0
# With so many pairs for each worker, they are handed over in groups.
_MANY_PAIRS, _PAIRS_IN_GROUP = 128, 32

T = TypeVar("T")
Numbered = Sequence[tuple[int, Chunk]]


class Validation:
    """Compiling starts at once, so that several of these keep the workers busy."""

    def __init__(
        self, pool: Workers, compiler: Compiler, chunks: Numbered, options: Options, deadline: float | None = None
    ) -> None:
        """Past the deadline, on the monotonic clock, `trials` raises `TimeoutError`."""
        self._pool, self._compiler, self._options, self._deadline = pool, compiler, options, deadline
        size = min(max(len(chunks) // (_BATCHES_PER_WORKER * pool.size), _FEWEST_IN_BATCH), _MOST_IN_BATCH)
        batches = (chunks[at : at + size] for at in range(0, len(chunks), size))
        self._batches = [(batch, self._prepare(batch)) for batch in batches]

    def trials(self) -> Iterator[Trial]:
        started = []
        for batch, future in self._batches:
            prepared = self._prepared(batch, future)
            pairs = [case.pair for case in prepared if isinstance(case, Pending)]
            started.append((prepared, self._decide(pairs, len(self._batches) * len(pairs))))
        for prepared, outcomes in started:
            for case in prepared:
                trial = case.decided(next(outcomes)) if isinstance(case, Pending) else case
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
                halves = [(half, self._prepare(half)) for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :])]
                return [case for half in halves for case in self._prepared(*half)]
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

    def _decide(self, pairs: Sequence[Pair], tasks: int) -> Iterator[Outcome]:
        """The work starts at once."""
        if tasks < _MANY_PAIRS * self._pool.size:
            return self._decide_each(pairs, tasks)
        groups = [pairs[at : at + _PAIRS_IN_GROUP] for at in range(0, len(pairs), _PAIRS_IN_GROUP)]
        started = [(group, submit_quick_decisions(self._pool, group, self._options)) for group in groups]
        return (outcome for group, future in started for outcome in self._outcomes_of_group(group, future, tasks))

    def _decide_each(self, pairs: Sequence[Pair], tasks: int) -> Iterator[Outcome]:
        return map(self._outcome, pairs, [submit_decision(self._pool, pair, self._options, tasks) for pair in pairs])

    def _outcomes_of_group(self, pairs: Sequence[Pair], future: Future[list[Outcome]], tasks: int) -> Iterator[Outcome]:
        try:
            quick = self._awaited(future)
        except WorkerError:
            # One at a time, only the guilty pair is lost.
            quick = []
        return chain(quick, self._decide_each(pairs[len(quick) :], tasks))

    def _outcome(self, pair: Pair, decision: Future[Outcome]) -> Outcome:
        try:
            return self._awaited(decision)
        except WorkerError as error:
            return undecided(pair, self._options, error)

    def _explained(self, finding: Trial) -> Trial:
        try:
            explained: list[Trial] = self._awaited(self._submit("explain", ([finding],), 1))
        except WorkerError:
            # The finding stands, even without the name of its pass.
            return finding
        return explained[0]
