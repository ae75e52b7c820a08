"""The bit patterns of constants, from and to the text that MLIR prints for them."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from prover.ir.floats import IEEE_FORMATS, FloatFormat
from prover.ir.types import ScalarType, Type, element_type, scalar_type, static_count, static_shape, to_signed

_LITERAL = re.compile(r"[-+.\w]+")


def _parts(type_: ScalarType) -> list[ScalarType]:
    """A complex element has two."""
    is_complex = type_.name.startswith("complex<")
    return [scalar_type(type_.name.removeprefix("complex<").removesuffix(">"))] * 2 if is_complex else [type_]


def parse_elements(text: str, type_: Type) -> tuple[int, ...]:
    """The bits of each element in row-major order, or of just one for a splat.

    Raises `ValueError` unless the text is a literal, or a `dense<...>` attribute, of this type.
    """
    shape, parts = static_shape(type_), _parts(element_type(type_))
    if text not in ("true", "false") and not text.endswith(f" : {type_}"):
        raise ValueError
    text = text.removesuffix(f" : {type_}")
    if None in shape or parts[0].kind == "foreign" or not (text.startswith("dense<") or _LITERAL.fullmatch(text)):
        raise ValueError
    text, width, count = text.removeprefix("dense<").removesuffix(">"), parts[0].width, static_count(type_)
    if count == 0:
        return (0,)
    if text.startswith('"0x'):
        raw, size = bytes.fromhex(text[3:-1]), (width + 7) // 8
        patterns = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
    else:
        patterns = [_pattern(literal, parts[0]) for literal in _LITERAL.findall(text)]
    if len(parts) == 2:
        pairs = zip(patterns[::2], patterns[1::2], strict=True)
        patterns = [real % (1 << width) + (imaginary << width) for real, imaginary in pairs]
    if len(patterns) not in (1, count):
        raise ValueError
    return tuple(to_signed(pattern, width * len(parts)) for pattern in patterns)


def _pattern(literal: str, type_: ScalarType) -> int:
    if literal in ("true", "false"):
        return int(literal == "true")
    # MLIR prints infinities and NaNs in hex.
    if type_.kind in ("index", "integer") or literal.startswith("0x"):
        return int(literal, 0)
    value, is_negative = Fraction(literal), literal.startswith("-")
    if type_.name in IEEE_FORMATS:
        return type_.format.encode(value, negative_zero=is_negative)
    return _small_float_magnitude(abs(value), type_.name) + (is_negative << (type_.width - 1))


def _small_float_magnitude(value: Fraction, name: str) -> int:
    """Formats such as f8E4M3FN differ from IEEE in their bias, and in having numbers at the highest exponent."""
    found = re.fullmatch(r"f\dE(\d)M(\d)(?:B(\d+))?(\w*)", name)
    if not found:
        raise ValueError
    exponent_bits, fraction_bits = int(found[1]), int(found[2])
    bias = int(found[3] or (1 << (exponent_bits - 1)) - (found[4] != "FNUZ"))
    if fraction_bits == 0:
        return round(math.log2(value)) + bias
    wider = FloatFormat(exponent_bits + 1, fraction_bits)
    return wider.encode(value * Fraction(2) ** (bias + wider.min_exponent - 1))


def print_elements(elements: Sequence[int], type_: Type) -> str:
    literals = [print_literal(bits, element_type(type_)) for bits in elements]
    if isinstance(type_, ScalarType):
        return literals[0] if type_.name == "i1" else f"{literals[0]} : {type_}"
    shape = [size or 0 for size in type_.shape]
    return f"dense<{'' if 0 in shape else nested(literals, shape) if len(literals) > 1 else literals[0]}> : {type_}"


def nested(literals: Sequence[str], shape: Sequence[int]) -> str:
    if not shape:
        return literals[0]
    step = math.prod(shape[1:])
    return f"[{', '.join(nested(literals[at : at + step], shape[1:]) for at in range(0, len(literals), step))}]"


def print_literal(bits: int, type_: ScalarType) -> str:
    if type_.name == "i1":
        return "true" if bits else "false"
    if type_.kind in ("index", "integer"):
        return str(bits % (1 << type_.width) if type_.name.startswith("u") else bits)
    if len(parts := _parts(type_)) == 2:
        width = parts[0].width
        return f"({', '.join(print_literal(to_signed(half, width), parts[0]) for half in (bits, bits >> width))})"
    return f"0x{bits % (1 << type_.width):X}"
