"""Calls the modules of this package that need MLIR, in a worker."""

from typing import Any

from prover.workers.opening import Workers

SECONDS = 120.0


def call(pool: Workers, function: str, *arguments: object, more_seconds: float = 0) -> Any:
    return pool.submit(f"prover.regressions.{function}", arguments, SECONDS + more_seconds).result()
