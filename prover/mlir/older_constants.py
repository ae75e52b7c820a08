"""MLIR 19 and 22 print a long `i1` constant in hex with a bit for each element. The bundled MLIR wants a byte."""

import math
import re
from collections.abc import Callable

from prover.dialects.arith.literals import nested
from prover.ir import limits

_DENSE = r'dense<"0x(?P<digits>(?:[0-9A-Fa-f]{2})++)">'
_SHAPE = r"(?P<shape>(?:\d{1,18}x)+)i1"
_PATTERNS = (
    re.compile(rf"{_DENSE}\s*:\s*(?:tensor|vector)<{_SHAPE}[,>]"),
    # A `memref.global` has its type in front.
    re.compile(rf"memref<{_SHAPE}(?:,[^=\n]*)?>\s*=\s*{_DENSE}"),
)
_BYTES_FOR_BITS = ["".join(f"0{byte >> bit & 1}" for bit in range(8)) for byte in range(256)]


def with_bits_unpacked(text: str) -> str:
    """A text that could grow past the limit on files is left for the parser to complain of."""
    return _respelled(text, _unpacked) if 8 * len(text) <= limits.MAX_FILE_BYTES else text


def with_bits_listed(text: str) -> str:
    """For what the bundled MLIR has printed. Every version reads a list."""
    return _respelled(text, _listed)


def _respelled(text: str, respell: Callable[[re.Match[str], list[int]], str]) -> str:
    for pattern in _PATTERNS if "xi1" in text and 'dense<"0x' in text else ():
        text = pattern.sub(lambda found: respell(found, [*map(int, found["shape"].split("x")[:-1])]), text)
    return text


def _listed(found: re.Match[str], shape: list[int]) -> str:
    literals = ["true" if byte else "false" for byte in bytes.fromhex(found["digits"])]
    is_whole = len(literals) == math.prod(shape)
    return found[0].replace(f'"0x{found["digits"]}"', nested(literals, shape)) if is_whole else found[0]


def _unpacked(found: re.Match[str], shape: list[int]) -> str:
    count, digits = math.prod(shape), found["digits"]
    if count == 1 or len(digits) != 2 * -(-count // 8):
        return found[0]
    unpacked = "".join(map(_BYTES_FOR_BITS.__getitem__, bytes.fromhex(digits)))[: 2 * count]
    return found[0].replace(f'"0x{digits}"', f'"0x{unpacked}"')
