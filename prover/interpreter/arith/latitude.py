"""What fastmath flags and `--assume-reassoc` leave open. A difference counts only if it rests on none of that."""

from fractions import Fraction

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.machine import Monitor
from prover.interpreter.values import TooLargeError

SUMS_AND_PRODUCTS = frozenset({"addf", "subf", "mulf", "fma"})
_APPROXIMABLE = arith_kinds.INEXACT_MATH | {"sqrt", "divf", "remf"}
_MAX_BITS = 1 << 16


class Unrounded(int):
    """The bits of a rounded sum or product, which remembers its exact value for the next one."""

    exact: Fraction


def unrounded(bits: int, exact: Fraction) -> Unrounded:
    if exact.numerator.bit_length() + exact.denominator.bit_length() > _MAX_BITS:
        raise TooLargeError("a product has too many digits to compute without rounding")
    value = Unrounded(bits)
    value.exact = exact
    return value


def relaxing_flags(op: Elementwise, monitor: Monitor) -> frozenset[str]:
    """AFTER must be right for each value that its flags permit, and so also for the plain one."""
    is_free = monitor.is_before or not op.name.startswith(("arith.", "math."))
    flags = op.flags & arith_kinds.RELAXING_FLAGS if is_free else frozenset()
    return flags if op.kind in _APPROXIMABLE else flags - {"afn"}


def approximated(number: Fraction | float, direction: int) -> Fraction:
    """A value far from the right one, as `afn` permits."""
    return direction * (3 * abs(number) + 7) if isinstance(number, Fraction) else Fraction(7 * direction)
