"""The last resort against work that never returns. Only for worker processes."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager

# A busy machine may stall any process for a moment.
_LEAST_SECONDS = 2.0


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Kills this process: nothing else stops a folder that sleeps, or that loops inside a built-in."""
    faulthandler.dump_traceback_later(max(seconds, _LEAST_SECONDS), exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
