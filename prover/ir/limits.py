"""The limits on input, far above what compilers print. Past them, input is refused before any work is spent on it."""

import re
from collections.abc import Callable, Iterator

# Weights are in hex, or as they are in bytecode. Without them, a text has the second limit.
MAX_FILE_BYTES = 1 << 30
MAX_TEXT_BYTES = 64 << 20
MAX_BRACKET_DEPTH = 1000
MAX_REGION_DEPTH = 100
MAX_LOOP_DEPTH = 24
MAX_RANK = 64
MAX_VECTOR_LANES = 1 << 32
MAX_INTEGER_WIDTH = 4096
# A larger constant is a weight, whose elements a proof does not look at.
MAX_CONSTANT_ELEMENTS = 1 << 16
# Of a function that is read as a whole, with the ops in its bodies and in its callees.
MAX_OPS = 20_000
MAX_CALL_DEPTH = 64
MAX_DUMPS = 50_000

_BLOB_START = re.compile(r'"0x[0-9A-Fa-f]{1024}')
_BRACKET = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|//.*|->|>=|<=|([][(){}<>])')


def blobs(text: str) -> Iterator[tuple[int, int]]:
    """Where the long strings of hex digits are, without their quotes and the `0x`."""
    end = 0
    while found := _BLOB_START.search(text, end):
        start, end = found.start() + len('"0x'), text.find('"', found.end())
        if end < 0:
            return
        if text[start:end].isascii() and text[start:end].encode().isalnum():
            yield start, end


def without_blobs(text: str, spans: list[tuple[int, int]] | None = None) -> str:
    """A NUL stands for each."""
    spans = list(blobs(text)) if spans is None else spans
    ends = zip([(0, 0), *spans], [*spans, (len(text), 0)], strict=True)
    return "\0".join(text[end:start] for (_, end), (start, _) in ends)


def around_blobs(text: str, change: Callable[[str], str]) -> str:
    """Hides the weights from `change`, which would take long over them."""
    old = without_blobs(text, spans := list(blobs(text)))
    if (new := change(old)) == old:
        return text
    first, *rest = new.split("\0") if spans else [new]
    return first + "".join(text[start:end] + part for (start, end), part in zip(spans, rest, strict=True))


def line_nested_too_deeply(text: str) -> int | None:
    """MLIR's parser recurses on brackets, and crashes when its stack runs out."""
    if sum(map(text.count, "([{<")) <= MAX_BRACKET_DEPTH:
        return None
    depth = 0
    for found in _BRACKET.finditer(text):
        if bracket := found[1]:
            depth += 1 if bracket in "([{<" else -1
            if depth > MAX_BRACKET_DEPTH:
                return text.count("\n", 0, found.start()) + 1
    return None
