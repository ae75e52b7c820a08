"""Counts the work of an audit, in units of about a millisecond. Unlike a clock, the count does not depend on load."""

from collections import Counter
from enum import IntEnum

from prover.algebra.terms import fresh_condition

# The algebra's time follows the number of terms that it builds.
_TERMS_PER_UNIT = 8
_SOLVER_STEPS_PER_UNIT = 1000


class Effort(IntEnum):
    BODY = 1
    MODEL = 2
    INSTANCE = 4
    PROOF = 8
    CHECK = 15


_spent = Counter[Effort | None]()


def spend(effort: Effort) -> None:
    _spent[effort] += effort


def spend_steps(count: int) -> None:
    """As z3 counts them."""
    _spent[None] += count // _SOLVER_STEPS_PER_UNIT


def _reading() -> int:
    return _spent.total() * _TERMS_PER_UNIT + fresh_condition("").serial


class Meter:
    """Of the work since it was made."""

    def __init__(self) -> None:
        self._start = _reading()

    @property
    def work(self) -> int:
        return (_reading() - self._start) // _TERMS_PER_UNIT
