"""Counts the work of an audit, in units of about a millisecond. Unlike a clock, the count does not depend on load."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum

from prover.algebra.terms import fresh_condition

# The algebra's time follows the number of terms that it builds.
_TERMS_PER_UNIT = 8


class Effort(IntEnum):
    BODY = 1
    MODEL = 2
    INSTANCE = 4
    PROOF = 8
    CHECK = 15
    THOROUGH_PROOF = 1000


@dataclass
class Meter:
    work: int = 0


_ALL = Meter()


def spend(effort: Effort) -> None:
    _ALL.work += effort


def _reading() -> int:
    return _ALL.work * _TERMS_PER_UNIT + fresh_condition("").serial


@contextmanager
def metered() -> Iterator[Meter]:
    """The meter has the work of the block once that ends."""
    meter, start = Meter(), _reading()
    yield meter
    meter.work = (_reading() - start) // _TERMS_PER_UNIT
