"""Spells out ops on the float types that have no infinity, such as f8E4M3FN, as ops on their bits and on f32.

They round to nearest even, as MLIR's folders do. Past the largest number lies NaN, or that number where the type has no
NaN. Arithmetic is done in f32 and rounded again, which gives the same as rounding once, since f32 is so much wider.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise, build_arith
from prover.dialects.arith.kinds import ELEMENTWISE_KINDS, INEXACT_MATH, Kind, Predicate
from prover.dialects.tensor.builders import Splat
from prover.dialects.tensor.reshapes import build_size
from prover.ir.description import BY_CLASS
from prover.ir.graph import Builder, with_regions
from prover.ir.ops import Block, Function, Op, Opaque, Value
from prover.ir.types import BOOL, ScalarType, element_type, scalar_type, static_shape, to_signed, with_element
from prover.mlir.lifting import MISREAD

_F32, _F64 = scalar_type("f32"), scalar_type("f64")
_SCALE = "f8E8M0FNU"
# In f32 these would round twice to another result, or take a subnormal for a normal number.
_OTHER_IN_F32 = INEXACT_MATH | {"fma", "isnormal"}
# An `extf` to fewer bits than this may round, overflow or lose the sign of a zero.
_MIN_EXACT_WIDTH = 16


@dataclass(frozen=True)
class _Format:
    fraction_bits: int
    bias: int
    # Which patterns are NaN: those with all bits of the magnitude set, or the one that would be -0.
    nan: Literal["all ones", "minus zero", "none"]


_FORMATS = {
    "f8E4M3FN": _Format(3, 7, "all ones"),
    "f8E4M3FNUZ": _Format(3, 8, "minus zero"),
    "f8E4M3B11FNUZ": _Format(3, 11, "minus zero"),
    "f8E5M2FNUZ": _Format(2, 16, "minus zero"),
    "f6E2M3FN": _Format(3, 1, "none"),
    "f6E3M2FN": _Format(2, 3, "none"),
    "f4E2M1FN": _Format(1, 1, "none"),
}


def without_small_floats(function: Function) -> Function:
    """An op that cannot be spelled out stays opaque."""
    names = (element_type(value.type).name for op in function.body.walk() for value in (*op.reads, *op.results))
    if {*_FORMATS, _SCALE}.isdisjoint(names):
        return function
    return replace(function, body=_spelled_out(function.body, {}))


def _spelled_out(block: Block, widened: dict[Value, Value]) -> Block:
    ops: list[Op] = []
    for op in block.ops:
        if isinstance(op, Opaque):
            ops += _in_a_wider_type(op, widened) or [op]
        else:
            ops.append(with_regions(op, lambda inner: _spelled_out(inner, widened)))
    return replace(block, ops=tuple(ops))


def _in_a_wider_type(op: Opaque, widened: dict[Value, Value]) -> Sequence[Op] | None:
    """`widened` gains the source of each exact `extf`."""
    kind = ELEMENTWISE_KINDS.get(op.name)
    if kind is None or kind in _OTHER_IN_F32 or MISREAD in op.implied or len(op.results) != 1:
        return None
    out, (result,) = _Bits(op.location, op.operands[0]), op.results
    target = element_type(result.type)
    is_small = [element_type(operand.type).name in (*_FORMATS, _SCALE) for operand in op.operands]
    operands = tuple(out.widened(one) if small else one for one, small in zip(op.operands, is_small, strict=True))
    wide = Value(with_element(result.type, _F32) if target.name in _FORMATS else result.type)
    lifted = BY_CLASS[Elementwise].lifted(replace(op, operands=operands, results=(wide,), reason=""))
    if not isinstance(lifted, Elementwise) or lifted.flags or lifted.rounding != "to_nearest_even" or op.attributes:
        return None
    if kind not in ("extf", "truncf"):
        out.ops.append(lifted)
    elif element_type((wide := operands[0]).type).width > _F64.width:
        return None
    if kind == "extf" and target.width >= _MIN_EXACT_WIDTH:
        widened[result] = op.operands[0]
    if kind == "truncf" and (source := widened.get(op.operands[0])) and source.type == result.type:
        wide = out.cast("bitcast", out.cast("bitcast", source, _integer(target)), target)
    elif target.name in _FORMATS:
        wide = out.narrowed(wide, target)
    elif wide.type != result.type:
        wide = out.cast("extf" if target.width > _F32.width else "truncf", wide, target)
    return [*out.ops[:-1], replace(out.ops[-1], results=(result,))]


def _integer(type_: ScalarType) -> ScalarType:
    return scalar_type(f"i{type_.width}")


class _Bits(Builder):
    """Builds elementwise ops, all of the shape of one value."""

    def __init__(self, location: str, like: Value) -> None:
        super().__init__(location)
        self._like = like

    def constant(self, bits: int, element: ScalarType) -> Value:
        type_, elements = with_element(self._like.type, element), (to_signed(bits, element.width),)
        if None not in static_shape(type_):
            return self.value(Constant, type_, elements)
        sizes = [build_size(self, self._like, dim) for dim in range(len(static_shape(type_)))]
        return self.value(Splat, type_, self.value(Constant, element, elements), tuple(sizes))

    def cast(self, kind: Kind, value: Value, element: ScalarType) -> Value:
        return build_arith(self, kind, with_element(value.type, element), value)

    def apply(self, kind: Kind, left: Value, right: Value | int, dialect: str = "arith") -> Value:
        right = self.constant(right, element_type(left.type)) if isinstance(right, int) else right
        return self.value(Elementwise, left.type, kind, (left, right), name=f"{dialect}.{kind}")

    def where(self, left: Value, predicate: Predicate, right: int, then: Value | int, otherwise: Value) -> Value:
        operands = (left, self.constant(right, element_type(left.type)))
        holds = build_arith(self, "cmpi", with_element(left.type, BOOL), *operands, predicate=predicate)
        then = self.constant(then, element_type(otherwise.type)) if isinstance(then, int) else then
        return build_arith(self, "select", otherwise.type, holds, then, otherwise)

    def widened(self, value: Value) -> Value:
        """The value as an f32. Its bits go where f32 has them, and a power of two makes up for the other bias."""
        type_, nan = element_type(value.type), _F32.format.quiet_nan
        bits = self.cast("extui", self.cast("bitcast", value, _integer(type_)), _integer(_F32))
        if type_.name == _SCALE:
            # It has no sign, no fraction and no zero.
            placed = self.where(bits, "eq", 0, 1 << 22, self.where(bits, "eq", 255, nan, self.apply("shli", bits, 23)))
            return self.apply("mulf", self.cast("bitcast", placed, _F32), _F32.format.encode(1))
        format_, sign_bit = _FORMATS[type_.name], 1 << type_.width - 1
        magnitude = self.apply("andi", bits, sign_bit - 1)
        placed = self.apply("shli", magnitude, 23 - format_.fraction_bits)
        if format_.nan != "none":
            seen, pattern = (magnitude, sign_bit - 1) if format_.nan == "all ones" else (bits, sign_bit)
            placed = self.where(seen, "eq", pattern, nan, placed)
        sign = self.apply("shli", self.apply("andi", bits, sign_bit), 32 - type_.width)
        signed = self.cast("bitcast", self.apply("ori", placed, sign), _F32)
        scaled = self.apply("mulf", signed, _F32.format.encode(1 << 127 - format_.bias))
        return self.apply("copysign", scaled, signed, "math") if format_.nan == "all ones" else scaled

    def narrowed(self, value: Value, type_: ScalarType) -> Value:
        if element_type(value.type).width < _F32.width:
            value = self.cast("extf", value, _F32)
        source, format_, sign_bit = element_type(value.type), _FORMATS[type_.name], 1 << type_.width - 1
        wide, dropped = source.format, source.format.fraction_bits - format_.fraction_bits
        bits = self.cast("bitcast", value, _integer(source))
        magnitude = self.apply("andi", bits, source.highest)
        is_odd = self.apply("andi", self.apply("shrui", magnitude, dropped), 1)
        rounded = self.apply("addi", self.apply("addi", magnitude, (1 << dropped - 1) - 1), is_odd)
        rebias = 1 - wide.min_exponent - format_.bias << format_.fraction_bits
        normal = self.apply("subi", self.apply("shrui", rounded, dropped), rebias)
        # Adding a number whose last bit is worth the smallest subnormal rounds to a multiple of that.
        smallest_normal = Fraction(2) ** (1 - format_.bias)
        addend = wide.encode(smallest_normal * (1 << dropped))
        small = self.apply("minui", magnitude, wide.encode(smallest_normal))
        total = self.apply("addf", self.cast("bitcast", small, source), addend)
        subnormal = self.apply("subi", self.cast("bitcast", total, _integer(source)), addend)
        code = self.where(magnitude, "ult", wide.encode(smallest_normal), subnormal, normal)
        sign = self.apply("andi", self.apply("shrui", bits, source.width - type_.width), sign_bit)
        if format_.nan == "minus zero":
            signed = self.where(code, "eq", 0, 0, self.apply("ori", code, sign))
            signed = self.where(code, "uge", sign_bit, sign_bit, signed)
        else:
            signed = self.apply("ori", self.apply("minui", code, sign_bit - 1), sign)
        return self.cast("bitcast", self.cast("trunci", signed, _integer(type_)), type_)
