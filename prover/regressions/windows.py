"""Finds the few ops of a model on which a compiler still shows its fault, by bisection."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress

from prover.regressions.finding import Finding
from prover.regressions.worker_calls import call
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError


def narrowed(pool: Workers, finding: Finding, same_fault: Callable[[str, str], Finding | None]) -> Finding:
    """Single edits would take a run of the compiler for each op that goes, and a model has thousands."""
    smallest = finding

    def shows_fault(start: int, stop: int) -> bool:
        nonlocal smallest
        program = call(pool, "excerpts:window", finding, start, stop)
        found = program and same_fault(*program)
        smallest = found or smallest
        return bool(found)

    with suppress(WorkerError):
        count = call(pool, "excerpts:count_steps", finding)
        if count and shows_fault(0, count):
            stop = bisect_left(range(count), True, 1, key=lambda stop: shows_fault(0, stop))
            bisect_left(range(stop), True, 1, key=lambda start: not shows_fault(start, stop))
    return smallest
