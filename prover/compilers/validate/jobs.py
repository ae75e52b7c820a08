"""Works out what to run on each file, and makes sure that the compiler takes those flags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from prover.compilers.run import flags
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.run.run_lines import RunLine, passed_over, read_run_lines, substituted
from prover.ir.source import Chunk, ReadError
from prover.refinement.batch import Source, Text, read_chunks
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError

_MIN_START_SECONDS = 10.0


@dataclass(frozen=True)
class Job:
    """One file, under one set of flags."""

    file: str
    compiler: Compiler
    chunks: list[Chunk]
    # The flags as they were written, with `%p` and the like.
    written: tuple[str, ...]
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    """A file or a RUN line that cannot be used."""

    file: str
    message: str
    location: str | None


@dataclass(frozen=True)
class Note:
    """Tells of something that is not checked, where that is no error of its own."""

    file: str
    message: str
    location: str
    follows_error: bool = False


def ask(pool: Workers, function: str, compiler: Compiler, seconds: float, *arguments: object) -> Any:
    """A question about the compiler goes to a worker, which on a cluster is where the compiler is."""
    seconds = max(seconds, _MIN_START_SECONDS)
    try:
        return pool.submit(f"prover.compilers.{function}", (compiler, *arguments, seconds), 4 * seconds).result()
    except WorkerError as error:
        raise CompilerError(f"cannot run {compiler}: {error}") from None


def require(pool: Workers, compiler: Compiler, seconds: float) -> None:
    if message := ask(pool, "run.compiler:complaint", compiler, seconds):
        raise CompilerError(message)


class Planner:
    def __init__(self, pool: Workers, executable: str | None, given: Sequence[str], seconds: float) -> None:
        """Raises `CompilerError` if no file could be validated. Without `given` flags, RUN lines have them."""
        self._pool, self._seconds = pool, seconds
        self._compiler, self._reads_run_lines = Compiler(executable, flags.from_user(given)), not given
        self._complaints: dict[Compiler, str | None] = {}
        self._reported: set[str] = set()
        require(pool, self._compiler, seconds)

    def plan(self, source: Source) -> Iterator[Job | Problem | Note]:
        file = source.name if isinstance(source, Text) else str(source)
        try:
            chunks = read_chunks(source)
            lines = read_run_lines(chunks) if self._reads_run_lines else []
        except ReadError as error:
            yield Problem(file, error.message, error.location)
            return
        if not self._reads_run_lines:
            yield Job(file, self._compiler, chunks, self._compiler.flags)
        elif not lines:
            yield Problem(file, "no RUN line gives this file to a compiler; name the passes after `--`", file)
        for location in passed_over(chunks) if lines else ():
            yield Note(file, "a run of a compiler in this RUN line is not validated", location)
        seen = set()
        for line in lines:
            job = self._job(file, chunks, line)
            if (key := job.compiler if isinstance(job, Job) else job) not in seen:
                seen.add(key)
                yield job

    @cached_property
    def _offer(self) -> flags.Offer:
        offered: flags.Offer = ask(self._pool, "run.flags:offer", self._compiler, self._seconds)
        return offered

    def _job(self, file: str, chunks: list[Chunk], line: RunLine) -> Job | Problem | Note:
        texts = [str(chunk.content) for chunk in chunks]
        try:
            written, ignored = flags.from_file(line.arguments, self._offer, "".join(texts))
        except flags.RefusedFlagError as error:
            return Problem(file, str(error), line.location)
        compiler = self._compiler.with_flags(*(substituted(flag, file) for flag in written))
        if compiler not in self._complaints:
            self._complaints[compiler] = ask(self._pool, "run.compiler:complaint", compiler, self._seconds)
        if message := self._complaints[compiler]:
            if message in self._reported:
                return Note(
                    file, "this RUN line is not validated either, for an error given above", line.location, True
                )
            self._reported.add(message)
            return Problem(file, message + "".join(f"\nnot passed on: {flag}" for flag in ignored), line.location)
        is_split = len(chunks) == 1 or any(word.lstrip("-") == "split-input-file" for word in line.arguments)
        if not is_split and ask(self._pool, "run.batching:belong_together", compiler, self._seconds, texts):
            chunks = [Chunk(file, "//\n".join(texts))]
        return Job(file, compiler, chunks, written, tuple(ignored))
