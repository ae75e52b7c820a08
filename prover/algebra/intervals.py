"""Integer intervals. An open end is a float infinity, which must never meet a huge integer in arithmetic."""

import math

Bound = int | float
Interval = tuple[Bound, Bound]

ANY: Interval = (-math.inf, math.inf)
NATURAL: Interval = (0, math.inf)
# Bounds beyond this come from the 64-bit range of `index`. They are true, but rarely of use, and slow the solver.
HUGE = 1 << 62


def signed_range(width: int) -> Interval:
    return -(1 << (width - 1)), (1 << (width - 1)) - 1


def _times(a: Bound, b: Bound) -> Bound:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    return 0 if a == 0 or b == 0 else math.inf if (a > 0) == (b > 0) else -math.inf


def multiply(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return a[0] * b[0], _times(a[1], b[1])
    corners = [_times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def floor_divide(a: Interval, divisor: int) -> Interval:
    low, high = (end // divisor if isinstance(end, int) else end for end in a)
    return low, high
