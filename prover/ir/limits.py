"""The limits on input, far above what compilers print. Past them, input is refused before any work is spent on it."""

import re

MAX_FILE_BYTES = 64 << 20
MAX_BRACKET_DEPTH = 1000
MAX_REGION_DEPTH = 100
MAX_RANK = 64
MAX_INTEGER_WIDTH = 4096
# A larger constant is a weight, whose elements a proof does not look at.
MAX_CONSTANT_ELEMENTS = 1 << 16
# Of a function that is read as a whole, with the ops in its bodies and in its callees.
MAX_OPS = 20_000
MAX_CALL_DEPTH = 64

_BRACKET = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|//.*|->|>=|<=|([][(){}<>])')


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
