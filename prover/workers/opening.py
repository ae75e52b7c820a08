"""Opens a pool on this machine or on a cluster. Tasks cannot tell the two apart."""

import os
import sys
from concurrent.futures import Future
from importlib.util import find_spec
from typing import Any, Protocol

from prover.workers.pool import ClusterError, Pool


class Workers(Protocol):
    # How many tasks run at once.
    size: int

    def submit(self, function: str, arguments: tuple[object, ...], seconds: float) -> Future[Any]: ...

    def close(self) -> None: ...


def open_pool(jobs: int | None = None, scheduler: str | None = None) -> Workers:
    """Without `jobs`, it uses all cores: those of this machine, or those of the Dask scheduler at that address."""
    if scheduler is None:
        return Pool(jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1))
    if find_spec("distributed") is None:
        raise ClusterError("a scheduler needs Dask: install mlir-prover with its `cluster` extra")
    from prover.workers.cluster import ClusterPool

    return ClusterPool(scheduler, jobs)


def cores_for_each(pool: Workers, tasks: int) -> int:
    """How many processes each of so many tasks may fork. Only on Linux is that safe in a process with threads."""
    return max(1, pool.size // max(tasks, 1)) if isinstance(pool, Pool) and sys.platform == "linux" else 1
