"""Checks whole files: reads and decides their chunks in worker processes, and reports in input order."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from prover.ir.source import Chunk, ReadError, read_limited, split_chunks
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome
from prover.workers.pool import Pool, WorkerDiedError, WorkerError, WorkerTimeoutError

# A worker that outlives its own time limit by this much is killed.
_GRACE_SECONDS = 2.0
_MIN_READ_SECONDS = 60.0


@dataclass(frozen=True)
class Text:
    name: str
    content: str | bytes


Source = Path | Text


def read_chunks(source: Source) -> list[Chunk]:
    if isinstance(source, Text):
        return split_chunks(source.name, source.content)
    try:
        with source.open("rb") as stream:
            return split_chunks(str(source), read_limited(stream))
    except OSError as error:
        raise ReadError(f"cannot read this file: {error.strerror}", str(source)) from None


class Batch:
    def __init__(self, before: Source, after: Source | None, options: Options, jobs: int | None) -> None:
        self._before, self._after, self._options = before, after, options
        self._pool = Pool(
            jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
        )
        self._work: list[Outcome | tuple[Pair, Future[Outcome]]] = []
        self._reported = 0
        self.chunks: list[tuple[Chunk, Chunk | None]] = []

    def outcomes(self, on_progress: Callable[[int, int], object] = lambda done, total: None) -> Iterator[Outcome]:
        try:
            self._start(on_progress)
            while self._reported < len(self._work):
                on_progress(self._reported, len(self._work))
                outcome = self._outcome(self._work[self._reported])
                self._reported += 1
                yield outcome
        finally:
            self._pool.close()

    def interrupt(self) -> tuple[list[Outcome], int]:
        """Stops all work. Returns what was decided but not yet reported, and how many functions were not decided."""
        self._pool.close()
        waiting = self._work[self._reported :]
        decided = [
            self._outcome(item)
            for item in waiting
            if isinstance(item, Outcome) or (item[1].done() and not item[1].cancelled() and not item[1].exception())
        ]
        return decided, len(waiting) - len(decided)

    def _start(self, on_progress: Callable[[int, int], object]) -> None:
        try:
            self.chunks = chunks = self._read_sources()
        except ReadError as error:
            self._work = [plain_outcome(0, None, Verdict.ERROR, error.message, error.location)]
            return
        readings = [self._read(number, *sides) for number, sides in enumerate(chunks)]
        for number, reading in enumerate(readings):
            on_progress(0, max(len(readings), len(self._work)))
            try:
                found = reading.result()
            except WorkerError as error:
                found = [self._unreadable(number, *chunks[number], error)]
            self._work += [item if isinstance(item, Outcome) else (item, self._submit(item)) for item in found]
        if not self._work:
            reason = "no function to compare: BEFORE has none that is public or that AFTER also has"
            self._work = [plain_outcome(0, None, Verdict.ERROR, reason, chunks[0][0].file)]

    def _read(self, number: int, before: Chunk, after: Chunk | None) -> Future[list[Pair | Outcome]]:
        limit = max(self._options.timeout, _MIN_READ_SECONDS)
        return self._pool.submit("prover.refinement.pairing:read_pairs", (number, before, after), limit)

    def _unreadable(self, number: int, before: Chunk, after: Chunk | None, error: WorkerError) -> Outcome:
        """MLIR's parser crashes on some malformed text. Reading BEFORE alone tells whose text it was."""
        side, verdict, chunk = "BEFORE", Verdict.ERROR, before
        if after and isinstance(error, WorkerDiedError) and not self._read(number, before, None).exception():
            side, verdict, chunk = "AFTER", Verdict.INVALID, after
        cause = "it crashes MLIR's parser; mlir-opt may show the place" if isinstance(error, WorkerDiedError) else error
        return plain_outcome(number, None, verdict, f"this chunk of {side} cannot be read: {cause}", chunk.place(1, 1))

    def _read_sources(self) -> list[tuple[Chunk, Chunk | None]]:
        before = read_chunks(self._before)
        after = read_chunks(self._after) if self._after else None
        if after and len(before) != len(after):
            counts = f"{before[0].file} has {len(before)} and {after[0].file} has {len(after)}"
            raise ReadError(f"the files differ in their number of `// -----` chunks: {counts}")
        if (folder := self._options.emit_smt) is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ReadError(f"cannot make this folder for SMT files: {error.strerror}", str(folder)) from None
            self._options = replace(self._options, emit_smt=folder.resolve())
        return list(zip_longest(before, after or []))

    def _submit(self, pair: Pair) -> Future[Outcome]:
        return self._pool.submit(
            "prover.refinement.decide:decide", (pair, self._options), self._options.timeout + _GRACE_SECONDS
        )

    def _outcome(self, item: Outcome | tuple[Pair, Future[Outcome]]) -> Outcome:
        if isinstance(item, Outcome):
            return item
        pair, decision = item
        try:
            return decision.result()
        except WorkerTimeoutError:
            reason = f"the time limit of {self._options.timeout:g} s was reached; try a larger --timeout"
            outcome = plain_outcome(pair.chunk, pair.name, Verdict.UNKNOWN, reason, pair.location)
            return Outcome(replace(outcome.result, seconds=self._options.timeout + _GRACE_SECONDS))
        except WorkerError as error:
            return plain_outcome(pair.chunk, pair.name, Verdict.ERROR, f"the check failed: {error}", pair.location)
