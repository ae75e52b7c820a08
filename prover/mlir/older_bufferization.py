"""MLIR 19 and 20 call `to_buffer` `to_memref`, and 19 writes only the memref's type on it and on `to_tensor`."""

import re
from collections.abc import Callable

from prover.ir import syntax

_CONVERSION = re.compile(r"(bufferization\.to_(buffer|tensor)\s+%[^:\n]*:\s*)(memref<.*)")


def _with_both_types(found: re.Match[str]) -> str:
    head, target, rest = found.groups()
    try:
        end = syntax.end_of_bracket(rest, len("memref"))
        memref, tensor = rest[:end], f"tensor<{syntax.entries(rest[:end])[0]}>"
    except (StopIteration, ValueError, KeyError, IndexError):
        return found[0]
    if re.match(r"\s*to\b", found.string[found.start(3) + end :]):
        return found[0]
    return head + (f"{tensor} to {memref}" if target == "buffer" else f"{memref} to {tensor}") + rest[end:]


RESPELLINGS: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r'(=\s*"?bufferization\.to_)memref\b'), r"\1buffer"),
    (_CONVERSION, _with_both_types),
]
