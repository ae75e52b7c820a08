"""The bit patterns of MLIR constants.

They are taken from MLIR's printed form, which round-trips. The bindings raise on f16, bf16, i4 and complex elements.
"""

import re
from fractions import Fraction
from functools import cache
from typing import Any

from iree.compiler import ir as mlir

from prover.ir.floats import IEEE_FORMATS
from prover.ir.limits import MAX_CONSTANT_ELEMENTS
from prover.ir.types import ScalarType, to_signed
from prover.mlir.attributes import generic_text

_VALUE = re.compile(r"<\{value = (?:dense<([^>]*)>|([-+.\w]+)(?: : \w+)?\}>)")
_LITERAL = re.compile(r"[-+.\w]+")


def constant_elements(op: Any, parts: list[ScalarType], count: int) -> tuple[int, ...] | None:
    """The `count` elements of a constant op, or one for a splat. A complex element has two parts; others have one."""
    printed = generic_text(op, MAX_CONSTANT_ELEMENTS)
    found = _VALUE.match(printed, printed.index("<{"))
    if not found:
        return None
    text, part = found[2] or found[1], parts[0]
    if text.startswith('"0x'):
        raw, size = bytes.fromhex(text[3:-1]), (part.width + 7) // 8
        patterns = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
    else:
        try:
            patterns = [_pattern(literal, part, op.context) for literal in _LITERAL.findall(text)]
        except KeyError:
            return None
    if len(parts) == 2:
        pairs = zip(patterns[::2], patterns[1::2], strict=True)
        patterns = [real % (1 << part.width) + (imaginary << part.width) for real, imaginary in pairs]
    if count == 0:
        return (0,)
    if len(patterns) not in (1, count):
        return None
    return tuple(to_signed(pattern, part.width * len(parts)) for pattern in patterns)


def _pattern(literal: str, type_: ScalarType, context: Any) -> int:
    if literal in ("true", "false"):
        return int(literal == "true")
    if type_.kind in ("index", "integer") or literal.startswith("0x"):
        return int(literal, 0)
    if type_.name in IEEE_FORMATS:
        return type_.format.encode(Fraction(literal), negative_zero=literal.startswith("-"))
    return _small_float_patterns(type_, context)[literal]


@cache
def _small_float_patterns(type_: ScalarType, context: Any) -> dict[str, int]:
    """Formats such as f8E4M3FN each bend IEEE in their own way, so MLIR is asked how it prints each pattern."""
    patterns = range(1 << type_.width) if type_.width <= 8 else ()
    return {str(mlir.Attribute.parse(f"0x{bits:X} : {type_}", context)).split()[0]: bits for bits in patterns}
