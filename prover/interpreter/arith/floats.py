"""IEEE 754 arithmetic on determined operands, computed exactly and rounded once."""

import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction

import numpy

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.arith.integers import RELATIONS
from prover.interpreter.arith.latitude import SUMS_AND_PRODUCTS, Unrounded, approximated, relaxing_flags, unrounded
from prover.interpreter.machine import Monitor
from prover.interpreter.values import AnyNaN, InconclusiveError, Scalar, SignedNaN
from prover.ir.floats import FloatFormat, Rounding, round_to_integer
from prover.ir.types import ScalarType, element_type, to_signed

# A Fraction is finite and not zero. The zeros, infinities and NaN are floats, whose arithmetic Python has right.
Number = Fraction | float

ERROR_ULPS = 4
_BASIC: dict[str, Callable[[float, float], float]] = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul}
_STRUCT_CODES = {"f16": ("e", "h"), "f32": ("f", "i"), "f64": ("d", "q")}
_TO_INTEGRAL: dict[str, Rounding] = {
    "ceil": "upward",
    "floor": "downward",
    "trunc": "toward_zero",
    "round": "to_nearest_away",
    "roundeven": "to_nearest_even",
}
_IN_DOUBLE: dict[str, Callable[..., float]] = {
    "erf": math.erf,
    "erfc": math.erfc,
    "rsqrt": lambda x: 1 / numpy.sqrt(x),
    "powf": numpy.power,
    "fpowi": numpy.power,
}


def _decode(bits: int, format_: FloatFormat) -> Number:
    if format_.is_nan(bits):
        return math.nan
    sign = -1.0 if bits < 0 else 1.0
    return (format_.decode(bits) or sign * 0.0) if format_.is_finite(bits) else sign * math.inf


def _encode(number: Number, format_: FloatFormat, rounding: Rounding = "to_nearest_even") -> int:
    if isinstance(number, Fraction):
        return format_.encode(number, rounding)
    if math.isnan(number):
        return AnyNaN(format_.quiet_nan)
    if math.isinf(number):
        return format_.with_sign(format_.infinity, number < 0)
    return format_.encode(Fraction(number), rounding, negative_zero=_is_negative(number))


def _is_negative(number: Number) -> bool:
    return number < 0 if isinstance(number, Fraction) else math.copysign(1, number) < 0


def _stand_in(number: Number) -> float:
    """Next to a zero, an infinity or a NaN, only the sign of an ordinary number matters."""
    return (1.0 if number > 0 else -1.0) if isinstance(number, Fraction) else number


def _add(a: Number, b: Number) -> Number:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a + b or 0.0
    if a == 0 and b != 0:
        return b
    return a if b == 0 and a != 0 else _stand_in(a) + _stand_in(b)


def _multiply(a: Number, b: Number) -> Number:
    return a * b if isinstance(a, Fraction) and isinstance(b, Fraction) else _stand_in(a) * _stand_in(b)


def _reciprocal(a: Number) -> Number:
    return math.copysign(math.inf, a) if a == 0 else 1 / a


def _remainder(a: Number, b: Number) -> Number:
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return a - math.trunc(a / b) * b or _stand_in(a) * 0.0
    return a if math.isfinite(_stand_in(a)) and abs(_stand_in(b)) > 0 else math.nan


def _square_root(a: Number, format_: FloatFormat) -> Number:
    if a < 0 or not isinstance(a, Fraction):
        return math.nan if a < 0 else a
    scale = a.denominator << 2 * format_.fraction_bits + 8
    square = int(a * scale * scale)
    root = math.isqrt(square)
    # The half stands for all that lies between two integers, and rounds as they do.
    return (root + Fraction(root * root != square, 2)) / scale


def _extreme(kind: str, a: Number, b: Number, monitor: Monitor) -> Number:
    numbers = [x for x in (a, b) if not math.isnan(_stand_in(x))]
    if not numbers or (len(numbers) == 1 and not kind.endswith("numf")):
        return math.nan
    ordered = sorted(numbers, key=lambda x: (x, not _is_negative(x)))
    is_open = kind.endswith("numf") and a == b == 0
    return ordered[0 if (monitor.error_direction() < 0 if is_open else kind.startswith("min")) else -1]


def _compare(predicate: str, a: Number, b: Number) -> bool:
    unordered = math.isnan(_stand_in(a)) or math.isnan(_stand_in(b))
    fixed = {"false": False, "true": True, "ord": not unordered, "uno": unordered}
    if predicate in fixed:
        return fixed[predicate]
    return predicate.startswith("u") if unordered else RELATIONS[predicate[1:]](a, b)


def _approximate(kind: str, numbers: list[Number]) -> float:
    function = _IN_DOUBLE.get(kind) or getattr(numpy, "arc" + kind[1:] if kind.startswith("a") else kind)
    if kind == "fpowi" and not -(1 << 53) <= numbers[1] <= 1 << 53:
        raise InconclusiveError("math.fpowi is only replayed with exponents that f64 holds exactly")
    try:
        with numpy.errstate(all="ignore"):
            return float(function(*map(float, numbers)))
    except OverflowError:
        raise InconclusiveError(f"math.{kind} is only replayed within the range of f64") from None


def _compute(kind: str, numbers: list[Number], format_: FloatFormat, monitor: Monitor) -> Number | None:
    a, b = numbers[0], numbers[-1]
    match kind:
        case "addf" | "subf":
            return _add(a, b if kind == "addf" else -b)
        case "mulf" | "divf":
            return _multiply(a, b if kind == "mulf" else _reciprocal(b))
        case "fma":
            return _add(_multiply(a, numbers[1]), b)
        case "remf":
            return _remainder(a, b)
        case "sqrt":
            return _square_root(a, format_)
        case "extf" | "truncf":
            return a
        case "minimumf" | "maximumf" | "minnumf" | "maxnumf":
            return _extreme(kind, a, b, monitor)
        case "clampf":
            clamped = _extreme("maximumf", _extreme("minimumf", a, b, monitor), numbers[1], monitor)
            return None if _compare("ogt", numbers[1], b) else clamped
        case _ if kind in _TO_INTEGRAL:
            if not isinstance(a, Fraction):
                return a
            whole = round_to_integer(abs(a), a < 0, _TO_INTEGRAL[kind])
            return Fraction(-whole if a < 0 else whole) or _stand_in(a) * 0.0
    return _approximate(kind, numbers)


def _to_integer(op: Elementwise, number: Number, type_: ScalarType) -> Scalar:
    if not math.isfinite(_stand_in(number)):
        return None
    whole = math.trunc(number)
    fits = type_.lowest <= whole <= type_.highest if op.kind == "fptosi" else 0 <= whole < 1 << type_.width
    return to_signed(whole, type_.width) if fits else None


def _signed(op: Elementwise, operands: list[int], format_: FloatFormat) -> int:
    """`negf`, `absf` and `copysign` only touch the sign bit."""
    if op.kind == "copysign":
        require_known_bits(operands[1])
    negative = {"negf": operands[0] >= 0, "absf": False, "copysign": operands[-1] < 0}[op.kind]
    bits = format_.with_sign(format_.magnitude(operands[0]), negative)
    if isinstance(operands[0], Unrounded):
        size = abs(operands[0].exact)
        return unrounded(bits, -size if negative else size)
    if not isinstance(operands[0], AnyNaN):
        return bits
    return type(operands[0])(bits) if op.kind == "negf" else SignedNaN(bits)


def require_known_bits(bits: int) -> None:
    if isinstance(bits, AnyNaN):
        raise InconclusiveError("the bits of a computed NaN are not specified")


def _with_error(bits: int, format_: FloatFormat, monitor: Monitor) -> int:
    """Moves a result by the few last places that an inexact op may be off by."""
    if format_.is_nan(bits):
        return bits
    # Inexact ops are computed in f64.
    error = monitor.error_direction() * ERROR_ULPS << max(0, format_.fraction_bits - 50)
    position = (-format_.magnitude(bits) if bits < 0 else bits) + error
    return format_.with_sign(min(abs(position), format_.infinity), position < 0) if error else bits


def _is_extreme(op: Elementwise, numbers: list[Number]) -> bool:
    """Whether fastmath flags permit results that are far apart on these operands."""
    tame = all(x == 0 or Fraction(1, 1 << 8) <= max(x, -x) <= 1 << 16 for x in numbers)
    hides_a_sign = "nsz" in op.flags and op.kind in ("divf", "copysign", "atan2", "powf", "rsqrt") and 0 in numbers
    return not tame or hides_a_sign


def _results(op: Elementwise, operands: list[int], numbers: list[Number], monitor: Monitor) -> list[Scalar]:
    source, target = element_type(op.operands[0].type), element_type(op.results[0].type)
    match op.kind:
        case "sitofp" | "uitofp":
            whole = operands[0] if op.kind == "sitofp" else operands[0] % (1 << source.width)
            return [None if "nneg" in op.flags and operands[0] < 0 else target.format.encode(whole)]
        case "fptosi" | "fptoui":
            return [_to_integer(op, numbers[0], target)]
        case "negf" | "absf" | "copysign":
            return [_signed(op, operands, target.format)]
        case "cmpf":
            return [-_compare(op.predicate, *numbers)]
        case "isnan" | "isinf" | "isfinite" | "isnormal":
            format_, size = source.format, source.format.magnitude(operands[0])
            is_normal = 1 << format_.fraction_bits <= size < format_.infinity
            classes = {"isnan": size > format_.infinity, "isinf": size == format_.infinity, "isnormal": is_normal}
            return [-classes.get(op.kind, size < format_.infinity)]
    kinds = ("sin", "cos") if op.kind == "sincos" else (op.kind,)
    computed = (_compute(kind, numbers, target.format, monitor) for kind in kinds)
    return [None if number is None else _rounded(op, number, target.format, monitor) for number in computed]


def _rounded(op: Elementwise, number: Number, format_: FloatFormat, monitor: Monitor) -> int:
    flags = relaxing_flags(op, monitor)
    if monitor.approximation and "afn" in flags:
        number = approximated(number, monitor.approximation)
    bits = _encode(number, format_, op.rounding)
    if op.kind not in SUMS_AND_PRODUCTS or not isinstance(number, Fraction):
        return bits
    if monitor.unrounded:
        return unrounded(bits, number)
    may_be_regrouped = monitor.legality.reassoc and not flags
    return _with_error(bits, format_, monitor) if may_be_regrouped and _decode(bits, format_) != number else bits


def _operand(op: Elementwise, bits: int, type_: ScalarType) -> Number:
    if isinstance(bits, Unrounded) and op.kind in SUMS_AND_PRODUCTS:
        return bits.exact
    return _decode(bits, type_.format) if type_.kind == "float" else Fraction(bits)


def _in_hardware(op: Elementwise, operands: list[int]) -> int | None:
    """A short cut for long reductions. Rounding first to f64 does not change these results in a narrower format."""
    name = element_type(op.results[0].type).name
    if op.flags or op.kind not in _BASIC or name not in _STRUCT_CODES:
        return None
    as_float, as_bits = _STRUCT_CODES[name]
    value = _BASIC[op.kind](*struct.unpack(f"2{as_float}", struct.pack(f"2{as_bits}", *operands)))
    # Larger values may overflow f16, and NaN is not smaller either.
    is_ordinary = abs(value) < (6e4 if name == "f16" else 1e38)
    return int(struct.unpack(as_bits, struct.pack(as_float, value))[0]) if is_ordinary else None


def without_zero_sign(bits: int, type_: ScalarType) -> int:
    is_zero = type_.kind == "float" and not type_.format.magnitude(bits) and not isinstance(bits, Unrounded)
    return 0 if is_zero else bits


def float_op(op: Elementwise, operands: list[int], monitor: Monitor) -> list[Scalar]:
    is_plain = not monitor.unrounded and not (monitor.skew and monitor.legality.reassoc)
    if is_plain and (quick := _in_hardware(op, operands)) is not None:
        return [quick]
    types = [element_type(value.type) for value in (*op.operands, *op.results)]
    if monitor.unrounded:
        operands = [without_zero_sign(bits, type_) for bits, type_ in zip(operands, types, strict=False)]
    numbers = [_operand(op, bits, type_) for bits, type_ in zip(operands, types, strict=False)]
    results = _results(op, operands, numbers, monitor)
    if types[-1].kind == "float" and all(math.isfinite(_stand_in(number)) for number in numbers):
        monitor.saw_overflow |= not all(bits is None or types[-1].format.is_finite(bits) for bits in results)
    for bits, type_ in zip((*operands, *results), types, strict=True):
        if bits is not None and type_.kind == "float" and not type_.format.is_finite(bits):  # noqa: SIM102
            if ("nnan" if type_.format.is_nan(bits) else "ninf") in op.flags:
                return [None] * len(results)
    flags = relaxing_flags(op, monitor)
    monitor.saw_fastmath |= flags
    is_relaxed = bool(flags)
    if monitor.unrounded:
        return [None if bits is None else without_zero_sign(bits, types[-1]) for bits in results]
    if types[-1].kind != "float" or not (is_relaxed or op.kind in arith_kinds.INEXACT_MATH):
        return results
    monitor.saw_extreme_fastmath |= is_relaxed and _is_extreme(op, numbers)
    return [None if bits is None else _with_error(bits, types[-1].format, monitor) for bits in results]
