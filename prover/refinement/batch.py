"""Checks whole files: reads and decides their chunks in worker processes, and reports in input order."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError, read_limited, require_within_limit, split_chunks
from prover.refinement.decisions import submit_decision, undecided
from prover.refinement.log_steps import Gap, LogReader, Step, is_log
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome
from prover.workers.opening import open_pool
from prover.workers.pool import WorkerCrashedError, WorkerError
from prover.workers.threads import WAKE_SECONDS

_MIN_READ_SECONDS = 60.0
# The time limit for reading a chunk allows for a parser as slow as this.
_BYTES_READ_PER_SECOND = 2 << 20
_READINGS_FOR_EACH_WORKER = 4


@dataclass(frozen=True)
class Text:
    name: str
    content: str | bytes


Source = Path | Text


def read_chunks(source: Source) -> list[Chunk]:
    if isinstance(source, Text):
        return split_chunks(source.name, source.content)
    try:
        require_within_limit(str(source), source.stat().st_size)
        with source.open("rb") as stream:
            return split_chunks(str(source), read_limited(stream))
    except OSError as error:
        raise ReadError(f"cannot read this file: {error.strerror}", str(source)) from None


def _is_ready(item: Outcome | tuple[Pair, Future[Outcome]]) -> bool:
    return isinstance(item, Outcome) or item[1].done()


class Batch:
    """One run of `check`: reads the sources, and gives the outcome of each function in turn."""

    def __init__(self, before: Source, after: Source | None, options: Options, jobs: int | None) -> None:
        self._before, self._after, self._options = before, after, options
        self._pool = open_pool(jobs)
        self._work: list[Outcome | tuple[Pair, Future[Outcome]]] = []
        self._file, self._steps = "", list[Step]()
        self._readings: dict[int, Future[list[Pair | Outcome]]] = {}
        # How many steps were given out to be read, how many have become work, and how much of that is reported.
        self._asked = self._taken = self._reported = 0
        self._gaps: list[Gap] = []

    @property
    def notes(self) -> list[str]:
        """What a pass log leaves unchecked, and why."""
        return [f"{self._file}: note: {gap}" for gap in self._gaps]

    def sides(self, chunk: int) -> tuple[Chunk, Chunk | None] | None:
        return self._steps[chunk].sides if self._steps else None

    def outcomes(self, on_progress: Callable[[int, int], object] = lambda done, total: None) -> Iterator[Outcome]:
        try:
            self._start()
            while self._taken < len(self._steps) or self._reported < len(self._work):
                on_progress(self._reported, len(self._work) + len(self._steps) - self._taken)
                if self._reported < len(self._work) and _is_ready(item := self._work[self._reported]):
                    outcome = self._outcome(item)
                    self._reported += 1
                    yield outcome
                else:
                    self._advance()
        finally:
            self._pool.close()

    def interrupt(self) -> tuple[list[Outcome], int]:
        """Stops all work. Returns what was decided but not yet reported, and how much was not decided."""
        self._pool.close()
        waiting = self._work[self._reported :]
        decided = [
            self._outcome(item)
            for item in waiting
            if isinstance(item, Outcome) or (item[1].done() and not item[1].cancelled() and not item[1].exception())
        ]
        unread = sum(step.sides is not None for step in self._steps[self._taken :])
        return decided, len(waiting) - len(decided) + unread

    def _start(self) -> None:
        try:
            self._file, self._steps = self._read_sources()
        except ReadError as error:
            self._work = [plain_outcome(0, None, Verdict.ERROR, error.message, error.location, error.excerpt)]
        except UnsupportedError as error:
            self._work = [plain_outcome(0, None, Verdict.UNSUPPORTED, error.what, error.location)]

    def _advance(self) -> None:
        """Takes the next step if it has been read, or else waits for that or for the next result.

        Only a few steps are read ahead. Tasks run in turn, so the first proof would wait for all readings.
        """
        while self._asked < len(self._steps) and len(self._readings) < _READINGS_FOR_EACH_WORKER * self._pool.size:
            if sides := self._steps[self._asked].sides:
                self._readings[self._asked] = self._read(self._asked, *sides)
            self._asked += 1
        reading = self._readings.get(self._taken)
        if self._taken < len(self._steps) and (reading is None or reading.done()):
            self._take(self._taken, self._readings.pop(self._taken, None))
            self._taken += 1
            return
        awaited: list[Future[Any]] = [reading] if reading else []
        awaited += [item[1] for item in self._work[self._reported : self._reported + 1] if isinstance(item, tuple)]
        wait(awaited, WAKE_SECONDS, FIRST_COMPLETED)

    def _take(self, number: int, reading: Future[list[Pair | Outcome]] | None) -> None:
        step = self._steps[number]
        try:
            found = reading.result() if reading else []
        except WorkerError as error:
            assert step.sides
            found = [self._unreadable(number, *step.sides, error)]
        tasks = len(self._steps) * sum(isinstance(item, Pair) for item in found)
        self._work += [item if isinstance(item, Outcome) else (item, self._submit(item, tasks)) for item in found]
        self._work += step.settled
        if not self._work and number == len(self._steps) - 1:
            reason = "no function to compare: BEFORE has none that is public or that AFTER also has"
            self._steps, self._work = [], [plain_outcome(0, None, Verdict.ERROR, reason, self._file)]

    def _call(self, function: str, *arguments: object) -> Future[Any]:
        size = sum(len(argument.content) for argument in arguments if isinstance(argument, Chunk))
        seconds = max(self._options.timeout, _MIN_READ_SECONDS) + size / _BYTES_READ_PER_SECOND
        return self._pool.submit(f"prover.{function}", arguments, seconds)

    def _read(self, number: int, before: Chunk, after: Chunk | None) -> Future[list[Pair | Outcome]]:
        arguments, options = (number, before, after, bool(self._steps[number].passes)), self._options
        if options.lowering:
            return self._call("compilers.run.lowering:lowered_pairs", options.lowering, options.timeout, *arguments)
        return self._call("refinement.pairing:read_pairs", *arguments)

    def _unreadable(self, number: int, before: Chunk, after: Chunk | None, error: WorkerError) -> Outcome:
        """MLIR's parser crashes on some malformed text, and then each time. Reading BEFORE alone tells whose it was."""
        again = isinstance(error, WorkerCrashedError) and self._read(number, before, after).exception()
        if not isinstance(again, WorkerCrashedError):
            return plain_outcome(number, None, Verdict.ERROR, f"reading this chunk failed: {error}", before.place(1, 1))
        side, verdict, chunk = "BEFORE", Verdict.ERROR, before
        if after and not self._read(number, before, None).exception():
            side, verdict, chunk = "AFTER", Verdict.INVALID, after
        reason = f"this chunk of {side} cannot be read: it crashes MLIR's parser; mlir-opt may show the place"
        return plain_outcome(number, None, verdict, reason, chunk.place(1, 1))

    def _read_sources(self) -> tuple[str, list[Step]]:
        """The name of the log or else of the first file, and what to compare."""
        before = read_chunks(self._before)
        after = read_chunks(self._after) if self._after else None
        file = before[0].file
        if is_log(before, after):
            file, steps = (after or before)[0].file, self._read_log(after or before, before if after else [])
        elif after and len(before) != len(after):
            counts = f"{before[0].file} has {len(before)} and {after[0].file} has {len(after)}"
            raise ReadError(f"the files differ in their number of `// -----` chunks: {counts}")
        else:
            steps = [Step(sides) for sides in zip_longest(before, after or [])]
        if (folder := self._options.emit_smt) is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ReadError(f"cannot make this folder for SMT files: {error.strerror}", str(folder)) from None
            self._options = replace(self._options, emit_smt=folder.resolve())
        return file, steps

    def _read_log(self, log: list[Chunk], program: list[Chunk]) -> list[Step]:
        if len(log) > 1 or len(program) > 1:
            raise ReadError("a pass log must be that of one chunk; use `validate` for a split file", log[0].file)
        is_generic = '.func"(' in str(log[0].content)
        try:
            printed = self._call("mlir.reader:reprint", program[0], is_generic).result() if program else ""
        except WorkerError as error:
            raise ReadError(f"reading this file failed: {error}", program[0].file) from None
        if isinstance(printed, Exception):
            raise printed
        reader = LogReader(log[0], (program[0], printed) if program else None)
        steps = list(reader.steps())
        self._gaps = reader.gaps()
        return steps

    def _submit(self, pair: Pair, tasks: int) -> Future[Outcome]:
        return submit_decision(self._pool, pair, self._options, tasks)

    def _outcome(self, item: Outcome | tuple[Pair, Future[Outcome]]) -> Outcome:
        outcome = self._awaited(item)
        if unchecked := tuple(subject for gap in self._gaps for subject in gap.subjects):
            outcome = outcome.with_result(unchecked=unchecked)
        return self._steps[outcome.result.chunk].with_pass(outcome) if self._steps else outcome

    def _awaited(self, item: Outcome | tuple[Pair, Future[Outcome]]) -> Outcome:
        if isinstance(item, Outcome):
            return item
        pair, decision = item
        try:
            return decision.result()
        except WorkerError as error:
            return undecided(pair, self._options, error)
