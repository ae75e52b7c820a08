"""Runs a whole function."""

from collections.abc import Sequence

from prover.dialects.memref.observations import Threaded
from prover.interpreter.machine import Monitor, Scope
from prover.interpreter.values import Concrete
from prover.ir import ops


def run(function: ops.Function, arguments: Sequence[Concrete], monitor: Monitor) -> list[Concrete]:
    """Raises `UndefinedError` or `InconclusiveError`. So may reading a result, if the monitor is not `complete`."""
    return Scope(monitor).run(function.on_buffers if isinstance(function, Threaded) else function.body, arguments)
