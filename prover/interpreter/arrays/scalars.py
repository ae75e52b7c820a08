"""The common scalar ops on all lanes at once. Each gives None for a case that it leaves to the scalar interpreter."""

import math
import operator
import zlib
from collections.abc import Callable, Sequence

import numpy

from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.arith.floats import ERROR_ULPS
from prover.interpreter.arith.latitude import SUMS_AND_PRODUCTS, relaxing_flags
from prover.interpreter.arrays.lanes import Array, Lanes, combined, has_floats, nan_tags, storage, with_poison
from prover.interpreter.machine import Monitor
from prover.ir.types import ScalarType, element_type

# For `f16` and `bf16` these round twice, through `f32`, which is wide enough for that to change nothing.
_ROUNDED: dict[str, Callable[..., Array]] = {
    "addf": numpy.add,
    "subf": numpy.subtract,
    "mulf": numpy.multiply,
    "divf": numpy.divide,
    "sqrt": numpy.sqrt,
    "floor": numpy.floor,
    "ceil": numpy.ceil,
    "trunc": numpy.trunc,
    "roundeven": numpy.rint,
}
_IN_DOUBLE: dict[str, Callable[..., Array]] = {
    "erf": numpy.vectorize(math.erf, [float]),
    "rsqrt": lambda x: 1 / numpy.sqrt(x),
    "powf": numpy.power,
    "fpowi": numpy.power,
    **{kind: getattr(numpy, kind) for kind in ("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh")},
}
_EXACT: dict[str, Callable[[Array, Array], Array]] = {
    "addi": numpy.add,
    "subi": numpy.subtract,
    "muli": numpy.multiply,
    "andi": numpy.bitwise_and,
    "ori": numpy.bitwise_or,
    "xori": numpy.bitwise_xor,
    "maxsi": numpy.maximum,
    "minsi": numpy.minimum,
}
_ON_NATURALS: dict[str, Callable[[Array, Array], Array]] = {
    "maxui": numpy.maximum,
    "minui": numpy.minimum,
    "divsi": numpy.floor_divide,
    "divui": numpy.floor_divide,
    "floordivsi": numpy.floor_divide,
    "remsi": numpy.remainder,
    "remui": numpy.remainder,
}


def on_lanes(op: Elementwise, operands: Sequence[Lanes], monitor: Monitor) -> Lanes | None:
    types = [*(operand.type for operand in operands), element_type(op.results[0].type)]
    if op.kind == "select":
        condition = operands[0]

        def choose(then: Array, otherwise: Array) -> Array:
            return numpy.where(condition.bits, then, otherwise)

        chosen = combined(choose, *operands[1:])
        return with_poison(chosen, condition.poison)
    if not all(has_floats(type_) or (type_.kind in ("index", "integer") and type_.width <= 64) for type_ in types):
        return None
    is_float = any(type_.kind == "float" for type_ in types)
    result = _float_op(op, operands, types[-1], monitor) if is_float else _integer_op(op, operands, types[-1])
    return result and with_poison(result, *(operand.poison for operand in operands))


def _boolean(type_: ScalarType, holds: Array) -> Lanes:
    return Lanes(type_, numpy.asarray(-numpy.asarray(holds, numpy.int8)))


def _wrapped(type_: ScalarType, exact: Array) -> Lanes:
    spare = 64 - type_.width
    return Lanes(type_, numpy.asarray(exact << spare >> spare).astype(storage(type_)))


def _is_within(array: Array, low: int, high: int) -> bool:
    return bool(low <= array.min() and array.max() <= high)


def _integer_op(op: Elementwise, operands: Sequence[Lanes], target: ScalarType) -> Lanes | None:
    a, b = operands[0].bits.astype(numpy.int64), operands[-1].bits.astype(numpy.int64)
    if op.flags or len(op.results) > 1:
        return None
    if op.kind == "cmpi":
        reading = numpy.uint64 if op.predicate[0] == "u" else numpy.int64
        return _boolean(target, getattr(operator, op.predicate[-2:])(a.view(reading), b.view(reading)))
    if op.kind in ("extsi", "trunci", "index_cast"):
        return _wrapped(target, a)
    if op.kind == "extui":
        return _wrapped(target, a & (1 << operands[0].type.width) - 1)
    may_overflow = target.kind == "index" and not all(_is_within(x, -(1 << 31), 1 << 31) for x in (a, b))
    if op.kind in _EXACT and not may_overflow:
        return _wrapped(target, _EXACT[op.kind](a, b))
    if op.kind in _ON_NATURALS and a.min() >= 0 and b.min() > 0 and operands[1].poison is None:
        return _wrapped(target, _ON_NATURALS[op.kind](a, b))
    return None


def _float_op(op: Elementwise, operands: Sequence[Lanes], target: ScalarType, monitor: Monitor) -> Lanes | None:
    if op.rounding != "to_nearest_even" or (result := _float_result(op, operands, target, monitor)) is None:
        return None
    if monitor.skew and target.kind == "float" and not (is_finite := numpy.isfinite(result.floats)).all():
        for lanes in (lanes for lanes in operands if lanes.type.kind == "float"):
            is_finite = is_finite | ~numpy.isfinite(lanes.floats)
        monitor.saw_overflow |= not is_finite.all()
    if not op.flags:
        return with_error(op, result, monitor) if op.kind in _IN_DOUBLE or is_regrouped(op, monitor) else result
    floats = [lanes.floats for lanes in (*operands, result) if lanes.type.kind == "float"]
    tests = [test for flag, test in (("nnan", numpy.isnan), ("ninf", numpy.isinf)) if flag in op.flags]
    broken = [test(values) for test in tests for values in floats]
    monitor.saw_fastmath |= (flags := relaxing_flags(op, monitor))
    if monitor.approximation and "afn" in flags:
        result = Lanes.of_floats(target, monitor.approximation * (3 * abs(result.floats) + 7))
    if target.kind == "float" and (flags or op.kind in _IN_DOUBLE or is_regrouped(op, monitor)):
        # On such operands, the flags may permit results that are far apart.
        monitor.saw_extreme_fastmath |= bool(flags) and not all(numpy.isfinite(values).all() for values in floats[:-1])
        result = with_error(op, result, monitor)
    return with_poison(result, *broken)


def is_regrouped(op: Elementwise, monitor: Monitor) -> bool:
    """A sum that is off in its last place may be truncated to the next number of the narrower type."""
    return monitor.legality.reassoc and (op.kind in SUMS_AND_PRODUCTS or op.kind == "truncf")


def _float_result(op: Elementwise, operands: Sequence[Lanes], target: ScalarType, monitor: Monitor) -> Lanes | None:
    kind, source = op.kind, operands[0].type
    if kind in _ROUNDED:
        return Lanes.of_floats(target, _ROUNDED[kind](*(operand.floats for operand in operands)))
    if kind in ("negf", "absf"):
        return _signed(kind, operands[0].tagged())
    if kind == "cmpf":
        return _boolean(target, _compared(op.predicate, operands[0].floats, operands[1].floats))
    if kind in ("maximumf", "minimumf", "maxnumf", "minnumf"):
        return _extreme(kind, operands[0], operands[1], monitor)
    if kind in ("extf", "truncf") and (source.name, target.name) != ("f64", "bf16"):
        return Lanes.of_floats(
            target, operands[0].floats.astype("f4" if source.width < 32 else f"f{source.width // 8}")
        )
    if not all(_is_within(x.bits, -(1 << 24), 1 << 24) for x in operands if x.type.kind != "float"):
        return None
    if kind == "sitofp":
        return Lanes.of_floats(target, operands[0].bits.astype(numpy.float32))
    if kind in _IN_DOUBLE:
        numbers = ((x.floats if x.type.kind == "float" else x.bits).astype(float) for x in operands)
        exact = numpy.asarray(_IN_DOUBLE[kind](*numbers))
        return Lanes.of_floats(target, _rounded_to_odd(exact) if target.name == "bf16" else exact)
    return None


def _rounded_to_odd(exact: Array) -> Array:
    """To `f32`, in such a way that rounding once more to a narrower type gives the nearest value."""
    near = exact.astype(numpy.float32)
    below = near.view(numpy.int32) - (abs(near) > abs(exact))
    return numpy.asarray(below | (near != exact), numpy.int32).view(numpy.float32)


def _signed(kind: str, operand: Lanes) -> Lanes:
    type_ = operand.type
    if kind == "negf":
        return Lanes(type_, numpy.asarray(operand.bits ^ type_.lowest))
    magnitude, (any_nan, signed_nan) = operand.bits & type_.highest, nan_tags(type_)
    return Lanes(type_, numpy.where(magnitude == any_nan, signed_nan, magnitude))


def _compared(predicate: str, a: Array, b: Array) -> Array:
    unordered: Array = numpy.isnan(a) | numpy.isnan(b)
    if predicate in ("false", "true", "ord", "uno"):
        return {"false": unordered & False, "true": unordered | True, "ord": ~unordered, "uno": unordered}[predicate]
    related: Array = getattr(operator, predicate[1:])(a, b)
    return related | unordered if predicate[0] == "u" else related & ~unordered


def _extreme(kind: str, first: Lanes, second: Lanes, monitor: Monitor) -> Lanes:
    a, b, is_max = first.floats, second.floats, kind.startswith("max")
    zeros = (a == b) & (first.bits != second.bits)
    if kind.endswith("numf"):
        chosen = numpy.where(numpy.isnan(b) | ((a > b) if is_max else (a < b)), a, b)
        # Which of +0 and -0 these pick is open.
        is_positive = not zeros.any() or monitor.error_direction() >= 0
    else:
        chosen, is_positive = (numpy.maximum if is_max else numpy.minimum)(a, b), is_max
    return Lanes.of_floats(first.type, numpy.where(zeros, 0.0 if is_positive else -0.0, chosen))


def with_error(op: Elementwise, result: Lanes, monitor: Monitor) -> Lanes:
    """Moves results by the few last places that an inexact op may be off by. Equal results of one op move alike.

    An infinity stays. On sample inputs it is an overflow by far, which no rounding undoes.
    """
    direction: Array | int = monitor.error_direction()
    if not monitor.skew:
        return result
    format_, bits = result.type.format, result.bits.astype(numpy.int64)
    if monitor.skew >= 3:
        mixed = (bits ^ zlib.crc32(f"{op.kind}{monitor.skew}".encode())) * 0x5851F42D4C957F2D
        direction = numpy.where(mixed < 0, -1, 1)
    magnitude = bits & result.type.highest
    error = direction * (ERROR_ULPS << max(0, format_.fraction_bits - 50))
    position = numpy.where(bits < 0, -magnitude, magnitude) + error
    moved = numpy.minimum(abs(position), format_.infinity) + numpy.where(position < 0, result.type.lowest, 0)
    kept = numpy.where(magnitude >= format_.infinity, bits, moved).astype(storage(result.type))
    return Lanes(result.type, kept, None, result.is_untagged)
