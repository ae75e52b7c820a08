"""Integer and `index` arithmetic on operands that are not poison."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.machine import Monitor, determined, require
from prover.interpreter.values import Scalar
from prover.ir import ops
from prover.ir.types import element_type, to_signed

RELATIONS: dict[str, Callable[[float | Fraction, float | Fraction], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_RING: dict[str, Callable[[int, int], int]] = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}
_BITWISE: dict[str, Callable[[int, int], int]] = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}


def check_defined(op: Elementwise, a: Scalar, b: Scalar) -> None:
    if op.kind == "ipowi":
        require(op, bool(a) or (b is not None and b >= 0), "zero may be raised to a negative power")
        return
    require(op, determined(op, b, "the divisor") != 0, "division by zero")
    overflows = (
        op.kind in arith_kinds.SIGNED_DIVISIONS and b == -1 and a in (None, element_type(op.operands[0].type).lowest)
    )
    require(op, not overflows, f"{'a poison value' if a is None else a} is divided by -1")


def _wrapped(op: Elementwise, exact: int, monitor: Monitor) -> Scalar:
    type_ = element_type(op.results[0].type)
    is_watched = type_.kind == "index" and not op.results[0].is_constant
    return monitor.index_result(exact) if is_watched else to_signed(exact, type_.width)


def _ring(op: Elementwise, signed: int, unsigned: int, monitor: Monitor) -> Scalar:
    """From the exact results on the signed and on the unsigned operands."""
    type_, value = element_type(op.results[0].type), _wrapped(op, signed, monitor)
    if ("nsw" in op.flags and value != signed) or ("nuw" in op.flags and not 0 <= unsigned < 1 << type_.width):
        return None
    return value


def _divide(op: Elementwise, a: int, b: int) -> Scalar:
    rounding = math.ceil if op.kind.startswith("ceil") else math.floor if op.kind.startswith("floor") else math.trunc
    whole: int = rounding(Fraction(a, b))
    if "exact" in op.flags and whole * b != a:
        return None
    return a - whole * b if op.kind.startswith("rem") else whole


def _power(op: Elementwise, base: int, exponent: int, width: int, monitor: Monitor) -> Scalar:
    if exponent < 0:
        return (base if exponent % 2 else 1) if abs(base) == 1 else 0
    if element_type(op.results[0].type).kind == "index":
        # Only to notice an overflow.
        _wrapped(op, base ** min(exponent, width), monitor)
    return pow(base, exponent, 1 << width)


def _bits(op: Elementwise, a: int, b: int, monitor: Monitor) -> list[Scalar]:
    """The results, not yet cut to their width."""
    kind, width = op.kind, element_type(op.operands[0].type).width
    unsigned_a, unsigned_b = a % (1 << width), b % (1 << width)
    is_unsigned = op.predicate.startswith("u") or kind.endswith(("ui", "ui_extended"))
    x, y = (unsigned_a, unsigned_b) if is_unsigned else (a, b)
    match kind:
        case "addi" | "subi" | "muli":
            return [_ring(op, _RING[kind](a, b), _RING[kind](unsigned_a, unsigned_b), monitor)]
        case "andi" | "ori" | "xori":
            return [_BITWISE[kind](a, b)]
        case _ if kind in arith_kinds.DIVISIONS:
            return [_divide(op, x, y)]
        case "shli" | "shrsi" | "shrui" if unsigned_b >= width:
            return [None]
        case "shli":
            return [_ring(op, a << unsigned_b, unsigned_a << unsigned_b, monitor)]
        case "shrsi" | "shrui":
            return [None if "exact" in op.flags and x % (1 << unsigned_b) else x >> unsigned_b]
        case "minsi" | "minui" | "maxsi" | "maxui":
            return [min(x, y) if kind.startswith("min") else max(x, y)]
        case "cmpi":
            return [int(RELATIONS[op.predicate[-2:]](x, y))]
        case "trunci":
            return [_ring(op, a, unsigned_a, monitor)]
        case "extsi" | "extui" | "index_cast" | "index_castui":
            return [None if "nneg" in op.flags and a < 0 else x]
        case "addui_extended":
            return [x + y, (x + y) >> width]
        case "mulsi_extended" | "mului_extended":
            return [x * y, (x * y) >> width]
        case "absi":
            return [_ring(op, abs(a), 0, monitor)]
        case "ipowi":
            return [_power(op, a, b, width, monitor)]
        case "ctlz":
            return [width - unsigned_a.bit_length()]
        case "cttz":
            return [(a & -a).bit_length() - 1 if a else width]
        case "ctpop":
            return [unsigned_a.bit_count()]
    raise ops.UnsupportedError(f"{op.name} is not modelled", op.location)


def integer_op(op: Elementwise, operands: list[int], monitor: Monitor) -> list[Scalar]:
    results = zip(_bits(op, operands[0], operands[-1], monitor), op.results, strict=True)
    return [None if bits is None else to_signed(bits, element_type(result.type).width) for bits, result in results]
