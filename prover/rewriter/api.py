"""`prover.rewrite`."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing

from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import catalog, find, ship_all
from prover.ir.assumptions import IndexOverflow
from prover.ir.source import ReadError
from prover.refinement.api import as_source, check_limits
from prover.refinement.batch import Source, read_chunks
from prover.refinement.results import Verdict
from prover.refinement.tasks import DEFAULT_TIMEOUT, MAX_TIMEOUT, Options
from prover.rewriter.results import RewriteResult
from prover.workers.opening import open_pool
from prover.workers.pool import WorkerDiedError, WorkerError


class RewriteError(Exception):
    """The program cannot be read or rewritten. The message has the place."""


def rewrite(
    program: str | bytes | os.PathLike[str],
    folders: Iterable[Rule | str] | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    max_rewrites: int | None = None,
    jobs: int | None = None,
    assume_nonempty: bool = False,
    assume_reassoc: bool = False,
    index_overflow: str = "introduced",
) -> RewriteResult:
    """Applies folders until nothing changes, each only where that application is proved.

    `program` is as for `check`. A name in `folders` stands for the catalog's entry; without any, its sound ones run.
    """
    check_limits(timeout, jobs)
    if max_rewrites is not None and max_rewrites < 0:
        raise ValueError("max_rewrites must be at least 0")
    options = Options(timeout, assume_nonempty, None, assume_reassoc, IndexOverflow(index_overflow))
    rules = default_folders() if folders is None else find([folders] if isinstance(folders, str | Rule) else folders)
    return rewrite_source(as_source(program, "<program>"), rules, options, max_rewrites, jobs)


def default_folders() -> list[Rule]:
    chosen = (rule for rule in catalog().values() if rule._pattern and rule._by_default)
    return [rule for rule in chosen if rule._is_proof_guarded or rule._expected is Verdict.PROVED]


def rewrite_source(
    source: Source, rules: Sequence[Rule], options: Options, budget: int | None, jobs: int | None
) -> RewriteResult:
    for rule in rules:
        if rule._pattern is None:
            raise RuleError(f"`{rule.name}` is a lemma, and only a folder can be applied")
    try:
        chunks, shipped = read_chunks(source), ship_all(rules)
    except ReadError as error:
        raise _unreadable(error) from None
    parts = []
    with closing(open_pool(jobs)) as pool:
        function = "prover.rewriter.driver:rewrite_chunk"
        tasks = [pool.submit(function, (*chunk, shipped, options, budget), MAX_TIMEOUT) for chunk in enumerate(chunks)]
        for chunk, task in zip(chunks, tasks, strict=True):
            try:
                part = task.result()
            except WorkerDiedError:
                limit = f"the time limit of {options.timeout:g} s"
                cause = f"MLIR's parser crashed, or a folder or a proof ran far past {limit}"
                raise RewriteError(f"{chunk.place(1, 1)}: the work on this chunk died: {cause}") from None
            except WorkerError as error:
                raise RewriteError(f"{chunk.place(1, 1)}: {error}") from None
            if not isinstance(part, RewriteResult):
                raise _unreadable(part) if isinstance(part, ReadError) else part
            parts.append(part)
    return RewriteResult(
        text="\n// -----\n".join(part.text for part in parts),
        steps=tuple(step for part in parts for step in part.steps),
        stop_reason="budget" if any(part.stop_reason == "budget" for part in parts) else "fixed point",
    )


def _unreadable(error: ReadError) -> RewriteError:
    return RewriteError(f"{f'{error.location}: ' * bool(error.location)}{error.message}\n{error.excerpt}".rstrip())
