"""`prover.check`."""

import os
import warnings
from dataclasses import replace
from pathlib import Path

from prover.ir.assumptions import IndexOverflow, Lowering
from prover.refinement.batch import Batch, Source, Text
from prover.refinement.results import Result
from prover.refinement.tasks import DEFAULT_TIMEOUT, MAX_TIMEOUT, Options


def check(
    before: str | bytes | os.PathLike[str],
    after: str | bytes | os.PathLike[str] | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    assume_nonempty: bool = False,
    assume_reassoc: bool = False,
    index_overflow: str = "introduced",
    lower: str | None = None,
    emit_smt: str | os.PathLike[str] | None = None,
) -> list[Result]:
    """Proves or refutes that each function of `after` refines its namesake in `before`.

    Each side is MLIR text, the bytes of a file, or a path. A `str` is a path if it is one line with no `{` in it.
    Without `after`, `before` holds both `@src` and `@tgt`. The last of the two may also be a pass log.
    `lower` is `tosa`, `stablehlo`, `torch` or a pipeline of the bundled compiler, which both sides go through first.
    The list is never empty: input that cannot be read gives a result with the verdict `error`.
    """
    check_limits(timeout, jobs)
    smt_folder = None if emit_smt is None else Path(emit_smt)
    options = Options(timeout, assume_nonempty, smt_folder, assume_reassoc, IndexOverflow(index_overflow))
    options = replace(options, lowering=None if lower is None else Lowering(lower))
    batch = Batch(as_source(before, "<before>"), None if after is None else as_source(after, "<after>"), options, jobs)
    results = [outcome.result for outcome in batch.outcomes()]
    for note in batch.notes:
        warnings.warn(note, stacklevel=2)
    return results


def check_limits(timeout: float, jobs: int | None) -> None:
    if not 0 < timeout <= MAX_TIMEOUT:
        raise ValueError(f"timeout must be above 0 and at most {MAX_TIMEOUT:.0f} seconds")
    if jobs is not None and jobs < 1:
        raise ValueError("jobs must be at least 1")


def as_source(given: str | bytes | os.PathLike[str], name: str) -> Source:
    if isinstance(given, bytes) or (isinstance(given, str) and (not given.strip() or "{" in given or "\n" in given)):
        return Text(name, given)
    return Path(given)
