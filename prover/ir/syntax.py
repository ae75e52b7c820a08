"""Takes apart text that MLIR's own printer wrote. Users' text goes through MLIR's parser first."""

import re
from collections.abc import Iterator

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
# The first kind of string is among the second, and is passed over several times as fast. Weights are of that kind.
_TOKEN = re.compile(r'"0x[^"]*(?<!\\)"|' + STRING + r"|->|>=|[][(){}<>,]| [=:] ")
_DEPTH_CHANGES = dict.fromkeys("([{<", 1) | dict.fromkeys(")]}>", -1)


def _outermost(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The separators that stand in no bracket, and the brackets that close an outermost one."""
    depth = 0
    for found in _TOKEN.finditer(text, start):
        depth += _DEPTH_CHANGES.get(found[0], 0)
        if depth == 0:
            yield found


def split(text: str, separator: str = ",") -> list[str]:
    """Splits at each separator that stands in no bracket and no string. It is `,`, ` = `, ` : ` or `->`."""
    parts, start = [], 0
    for found in _outermost(text):
        if found[0] == separator:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def end_of_bracket(text: str, start: int) -> int:
    """The position just past the bracket that closes the one at `start`."""
    return next(_outermost(text, start)).end()


def entries(text: str) -> list[str]:
    """What stands in the brackets that end the text, as in `[a, b]` or `#arith.overflow<nsw, nuw>`."""
    return split(text[text.index({")": "(", "]": "[", "}": "{", ">": "<"}[text[-1]]) + 1 : -1])


def dictionary(text: str) -> dict[str, str]:
    """A name that stands alone has the value `unit`."""
    pairs = (split(entry, " = ") for entry in entries(text))
    return {name: " = ".join(value) or "unit" for name, *value in pairs}
