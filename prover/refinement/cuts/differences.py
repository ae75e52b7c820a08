"""Tells whether a run of both sides refutes, and at which element."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.kinds import INEXACT_MATH
from prover.interpreter.arrays.lanes import Array, Lanes, has_floats, lanes_of, nan_tags
from prover.interpreter.values import Index, UndefinedError, shape_of
from prover.ir.types import element_type
from prover.refinement.cuts.traces import Runs, Trace
from prover.refinement.search.comparison import Failure

# Each further run costs as much as the first, so a large model gets few of them.
_SKEWS, _WORK_FOR_SKEWS = (3, 1, 2, 4, 5, 6), 2_000_000_000
_TIMES_THE_NOISE = 4


@dataclass(frozen=True, kw_only=True)
class TracedFailure(Failure):
    runs: Runs
    # In one of the runs with a skew.
    saw_overflow: bool


def wrong_elements(before: Lanes, after: Lanes) -> Array:
    """Where `after` does not refine `before`. They have one shape."""
    same = before.bits == after.bits
    if (type_ := before.type).kind == "float":
        (any_nan, signed_nan), wanted, found = nan_tags(type_), before.bits & type_.highest, after.bits & type_.highest
        is_nan = (found > type_.format.infinity) & type_.format.is_nan(any_nan)
        keeps_sign = (found != any_nan) & ((before.bits < 0) == (after.bits < 0))
        same = same | is_nan & ((wanted == any_nan) | (wanted == signed_nan) & keeps_sign)
    return numpy.asarray(~before.is_poison & (after.is_poison | ~same))


def _numbers(lanes: Lanes) -> Array:
    return numpy.asarray(lanes.floats if has_floats(lanes.type) else lanes.bits).astype(float)


def distances(before: Lanes, after: Lanes) -> Array:
    """0 where `after` refines `before`, and infinite where one of them is no number."""
    with numpy.errstate(all="ignore"):
        gap = numpy.nan_to_num(abs(_numbers(before) - _numbers(after)), nan=numpy.inf, posinf=numpy.inf)
    gap = numpy.where(after.is_poison, numpy.inf, numpy.maximum(gap, numpy.finfo(float).tiny))
    return numpy.where(wrong_elements(before, after), gap, 0)


def worst_index(gaps: Array) -> Index:
    return tuple(map(int, numpy.unravel_index(gaps.argmax(), gaps.shape)))


def _result(trace: Trace, number: int) -> Lanes:
    return lanes_of(trace.results[number], element_type(trace.function.body.yields[number].type), trace.spend)


def _differences(runs: Runs) -> Iterator[Failure]:
    before, after, is_empty = runs.before, runs.after, runs.before.saw_empty
    if before.stop is None and isinstance(after.stop, UndefinedError):
        yield Failure(runs.input, is_empty, "defined", after.stop)
    if before.stop or after.stop:
        return
    pairs = list(enumerate(zip(before.results, after.results, strict=True)))
    for number, (wanted, found) in pairs:
        if shape_of(wanted) != shape_of(found):
            yield Failure(runs.input, is_empty, "shape", None, number, (), wanted, found)
            return
    for number, (wanted, found) in pairs:
        if wanted is not found and (gaps := distances(_result(before, number), _result(after, number))).any():
            yield Failure(runs.input, is_empty, "element", None, number, worst_index(gaps), wanted, found)


def differ(runs: Runs) -> bool:
    """If only by rounding."""
    return next(_differences(runs), None) is not None


def failure(runs: Runs, rerun: Callable[[int], Runs]) -> TracedFailure | None:
    """`rerun` repeats the runs with a skew. A difference counts only if no open choice of rounding explains it."""
    before, after = runs.before, runs.after
    if before.saw_extreme_fastmath or after.saw_extreme_fastmath:
        return None
    for found in _differences(runs):
        # One run shows the noise in a tensor of floats, but may well miss a comparison that it can turn.
        is_smooth = found.obligation == "element" and has_floats(_result(before, found.result).type)
        count = max(1 if is_smooth and not before.may_regroup else 3, _WORK_FOR_SKEWS // (runs.work + 1))
        is_exact = not (before.saw_inexact or after.saw_inexact or before.may_regroup)
        skews = () if is_exact or (is_smooth and _is_large_with_the_same_functions(found, runs)) else _SKEWS[:count]
        if not _is_beyond_regrouping(found, runs):
            continue
        saw_overflow = False
        for skewed in map(rerun, skews):
            saw_overflow |= skewed.before.saw_overflow or skewed.after.saw_overflow
            if not _survives(found, runs, skewed):
                break
        else:
            return TracedFailure(**vars(found), runs=runs, saw_overflow=saw_overflow)
    return None


def _is_large_with_the_same_functions(found: Failure, runs: Runs) -> bool:
    """Both sides call the same inexact functions as often, so their rounding is not what sets the two far apart."""
    wanted, given = _result(runs.before, found.result), _result(runs.after, found.result)
    calls = [
        Counter(
            (op.kind, element_type(op.results[0].type))
            for op in side.function.body.walk()
            if isinstance(op, Elementwise) and op.kind in (*INEXACT_MATH, "maxnumf", "minnumf")
        )
        for side in (runs.before, runs.after)
    ]
    gap = distances(wanted, given)[found.index]
    return calls[0] == calls[1] and not runs.before.may_regroup and gap < numpy.inf and is_large(gap, wanted)


def _is_beyond_regrouping(found: Failure, runs: Runs) -> bool:
    """Where sums may be regrouped, only a large difference between ordinary numbers counts."""
    if found.obligation != "element" or not runs.before.may_regroup:
        return True
    wanted, given = _result(runs.before, found.result), _result(runs.after, found.result)
    if wanted.type.kind != "float" or given.is_poison[found.index]:
        return True
    gap = distances(wanted, given)[found.index]
    return has_floats(wanted.type) and gap < numpy.inf and is_large(gap, wanted)


def is_large(gap: float, wanted: Lanes) -> bool:
    """Whether it shows in the first half of the digits of the largest element."""
    largest = abs(numpy.nan_to_num(_numbers(wanted), posinf=0, neginf=0)).max()
    return bool(gap > largest * 2.0 ** -(wanted.type.format.fraction_bits // 2) + 2 * numpy.finfo(float).tiny)


def _survives(found: Failure, plain: Runs, skewed: Runs) -> bool:
    if found.obligation != "element":
        return any(again.obligation == found.obligation for again in _differences(skewed))
    if skewed.before.stop or skewed.after.stop:
        return False
    before, after, *moved = (
        _result(trace, found.result) for trace in (plain.before, plain.after, skewed.before, skewed.after)
    )
    if any(lanes.bits.shape != before.bits.shape for lanes in moved) or not wrong_elements(*moved)[found.index]:
        return False
    # One element may stay put by chance, so the noise is that of the whole tensor.
    gap, noises = distances(before, after)[found.index], [distances(before, moved[0]), distances(after, moved[1])]
    noise = max(max(each[found.index], each[each < numpy.inf].max(initial=0)) for each in noises)
    return bool(gap > _TIMES_THE_NOISE * noise)
