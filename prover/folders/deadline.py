"""The last resort against work that never returns. Only for worker processes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# A busy machine may stall any process for a moment.
_LEAST_SECONDS = 2.0


def _set_alarm(seconds: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """The alarm kills this process: nothing else stops a folder that sleeps, or that loops inside a built-in."""
    _set_alarm(max(seconds, _LEAST_SECONDS))
    try:
        yield
    finally:
        _set_alarm(0)
