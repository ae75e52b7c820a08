"""`prover.audit` and `prover.assert_sound`."""

from contextlib import closing
from dataclasses import replace

from prover.folders.audit.auditing import Auditor
from prover.folders.audit.reports import AuditResult
from prover.folders.dsl.definitions import Rule
from prover.folders.loading import find
from prover.ir.assumptions import IndexOverflow
from prover.refinement.api import check_limits
from prover.refinement.results import Verdict
from prover.refinement.tasks import DEFAULT_TIMEOUT, Options
from prover.workers.opening import open_pool


def audit(
    rule: Rule | str,
    *,
    max_rank: int | None = None,
    repair: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    assume_nonempty: bool = False,
    assume_reassoc: bool = False,
    index_overflow: str = "introduced",
) -> AuditResult:
    """Proves or refutes a folder or a lemma, or the catalog's entry of that name, for all sizes up to a rank."""
    check_limits(timeout, jobs)
    if max_rank is not None and max_rank < 0:
        raise ValueError("max_rank must be at least 0")
    options = Options(timeout, assume_nonempty, None, assume_reassoc, IndexOverflow(index_overflow))
    (found,) = find([rule])
    with closing(open_pool(jobs)) as pool:
        ranked = found if max_rank is None else replace(found, _max_rank=max_rank)
        auditor = Auditor(pool, options)
        (result,) = auditor.audit([ranked])
        return auditor.repaired(ranked, result) if repair else result


def assert_sound(
    rule: Rule | str,
    *,
    max_rank: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    assume_nonempty: bool = False,
    assume_reassoc: bool = False,
    index_overflow: str = "introduced",
) -> None:
    """For a test: fails, showing the smallest counterexample, unless the audit's verdict is `proved`."""
    __tracebackhide__ = True
    result = audit(
        rule,
        max_rank=max_rank,
        timeout=timeout,
        jobs=jobs,
        assume_nonempty=assume_nonempty,
        assume_reassoc=assume_reassoc,
        index_overflow=index_overflow,
    )
    if result.verdict is not Verdict.PROVED:
        lines = [f"{result.name}: {result.verdict}: {result.reason}"]
        for failure in result.failures[:1]:
            inputs = failure.counterexample.arguments if failure.counterexample else failure.picks
            lines += [*filter(None, (failure.before, failure.after)), *map(str, inputs)]
        raise AssertionError("\n".join(lines))
