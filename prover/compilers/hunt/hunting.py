"""Feeds generated programs to the workers in batches, the families in turn, until they or the budget run out."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import islice

from prover.compilers.hunt.groups import Groups
from prover.compilers.hunt.lanes import QUIET
from prover.compilers.run.compiler import Compiler, CompilerError
from prover.compilers.validate.failures import REJECTED
from prover.compilers.validate.jobs import ask
from prover.compilers.validate.results import Trial
from prover.compilers.validate.validation import Validation
from prover.generate.builder import Scope
from prover.generate.families import FAMILIES
from prover.generate.tiling_family import script
from prover.ir.source import Chunk
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError

# Batches start small, so that a short budget still reaches every family.
_FIRST_BATCH, _LARGEST_BATCH = 16, 256
_BATCHES_PER_WORKER = 3
_SPARE_SECONDS = 30.0
_TRIVIAL = "func.func @f() {\n  return\n}"
_PACK = """func.func @f(%x: tensor<2xi32>, %d: tensor<1x2xi32>) {
  %0 = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<2xi32> -> tensor<1x2xi32>
  return
}"""


@dataclass
class Coverage:
    family: str
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    # Programs that this compiler does not accept, which are no test of its passes.
    rejected: int = 0
    # The size that was reached, and how many programs of it were checked. All smaller ones were.
    size: int = 0
    of_that_size: int = 0
    is_complete: bool = False

    @property
    def programs(self) -> int:
        return self.verdicts.total() + self.rejected


@dataclass
class _Stream:
    coverage: Coverage
    programs: Iterator[tuple[int, str]]
    made: int = 0


@dataclass(frozen=True)
class _Batch:
    coverage: Coverage
    sizes: dict[int, int]
    chunks: list[tuple[int, Chunk]]
    is_last: bool
    future: Future[list[Trial]]


class Hunt:
    def __init__(
        self, pool: Workers, compiler: Compiler, families: Sequence[str], max_rank: int, seed: int, options: Options
    ) -> None:
        """Raises `CompilerError` if the passes fail on every program, as one does that lacks its transform script."""
        self._pool, self._compiler, self._options = pool, compiler, options
        if message := ask(pool, "run.compiler:refusal", compiler, options.timeout, _TRIVIAL):
            if ask(pool, "run.compiler:refusal", compiler, options.timeout, f"{_TRIVIAL}\n{script()}"):
                raise CompilerError(message)
            if list(families) != ["tiling"]:
                raise CompilerError(f"{message}\nonly the programs of `--family tiling` bring a transform script")
        is_old = "pack" in families and ask(
            pool, "run.compiler:refusal", compiler.without_passes(), options.timeout, _PACK
        )
        scope = Scope(max_rank, pack_dialect="tensor" if is_old else "linalg", has_scripts=bool(message))
        self.coverage = [Coverage(family) for family in families]
        self.groups = Groups()
        self._streams = deque(_Stream(one, FAMILIES[one.family].programs(scope, seed)) for one in self.coverage)

    def trials(self, budget: float) -> Iterator[tuple[str, Trial | None]]:
        """Each trial that is more than a count, with its family and in a fixed order; and None after each batch."""
        deadline = time.monotonic() + budget
        running: deque[_Batch] = deque()
        while self._streams or running:
            while self._streams and len(running) < _BATCHES_PER_WORKER * self._pool.size:
                running.append(self._next_batch())
            batch = running.popleft()
            try:
                trials = self._results(batch, deadline)
            except TimeoutError:
                return
            for trial in trials:
                if counted := self._counted(batch, trial):
                    yield batch.coverage.family, counted
            reached = max((trial.result.chunk for trial in trials), default=math.inf)
            if rest := [chunk for chunk in batch.chunks if chunk[0] > reached]:
                running.appendleft(replace(batch, chunks=rest, future=self._submit(rest)))
            batch.coverage.is_complete = batch.is_last and not rest
            yield batch.coverage.family, None
            if time.monotonic() >= deadline:
                return

    def _next_batch(self) -> _Batch:
        stream = self._streams.popleft()
        wanted = min(max(stream.made, _FIRST_BATCH), _LARGEST_BATCH)
        programs = dict(enumerate(islice(stream.programs, wanted), stream.made))
        stream.made += len(programs)
        if len(programs) == wanted:
            self._streams.append(stream)
        chunks = [(number, Chunk(f"<{stream.coverage.family}>", text)) for number, (_, text) in programs.items()]
        sizes = {number: size for number, (size, _) in programs.items()}
        return _Batch(stream.coverage, sizes, chunks, len(programs) < wanted, self._submit(chunks))

    def _submit(self, chunks: list[tuple[int, Chunk]]) -> Future[list[Trial]]:
        arguments, seconds = (self._compiler, chunks, self._options), _SPARE_SECONDS + 6 * self._options.timeout
        return self._pool.submit("prover.compilers.hunt.generated:check_generated", arguments, seconds)

    def _results(self, batch: _Batch, deadline: float) -> list[Trial]:
        try:
            return batch.future.result(max(0.0, deadline - time.monotonic()))
        except WorkerError:
            # Some program in it is too much for one task. This way is slower, but gives each its own limits.
            return list(Validation(self._pool, self._compiler, batch.chunks, self._options, deadline).trials())

    def _counted(self, batch: _Batch, trial: Trial) -> Trial | None:
        coverage, size, result = batch.coverage, batch.sizes[trial.result.chunk], trial.result
        coverage.size, coverage.of_that_size = size, 1 + coverage.of_that_size * (size == coverage.size)
        if result.reason.startswith(REJECTED):
            coverage.rejected += 1
            return None
        coverage.verdicts[result.verdict] += 1
        return None if result.verdict in QUIET else replace(trial, group=self.groups.add(trial, size).name)
