"""How the text of an attribute stands for a Python value, in both directions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from prover.ir import affine, syntax

# Most ops repeat the lists of another.
_remembered = lru_cache(maxsize=1024)


@dataclass(frozen=True)
class Codec:
    """`parse` gets what MLIR printed, and raises `ValueError` on what is not modelled."""

    parse: Callable[[str], Any]
    print: Callable[[Any], str]


def integer(type_: str = "i64") -> Codec:
    return Codec(lambda text: int(text.partition(" : ")[0]), lambda number: f"{number} : {type_}")


def dense_array(type_: str = "i64") -> Codec:
    """`array<i64: 1, 2>`"""
    return Codec(
        _remembered(lambda text: tuple(map(int, syntax.split(text[:-1].partition(":")[2])))),
        lambda numbers: f"array<{type_}{': ' * bool(numbers)}{', '.join(map(str, numbers))}>",
    )


def list_of(entry: Codec) -> Codec:
    """`[a, b]`"""
    return Codec(
        _remembered(lambda text: tuple(map(entry.parse, syntax.entries(text)))),
        lambda entries: f"[{', '.join(map(entry.print, entries))}]",
    )


def numbered(names: Sequence[str], type_: str = "i64") -> Codec:
    """An enum that MLIR holds as a number. The names are in its order."""
    number = integer(type_)
    return Codec(lambda text: names[number.parse(text)], lambda name: number.print(names.index(name)))


def keyword(template: str) -> Codec:
    """An enum that MLIR prints as a word, where the template has `{}`: `#vector.kind<{}>`."""
    prefix, _, suffix = template.partition("{}")
    return Codec(lambda text: text.removeprefix(prefix).removesuffix(suffix), template.format)


INTEGER = integer()
INTEGERS = dense_array()
BOOLEAN = Codec(lambda text: text != "false", lambda is_set: "true" if is_set else "false")
# It is there or not; give it the default False. One that is held as a property prints as `false` when it is not.
UNIT = Codec(BOOLEAN.parse, lambda _: "unit")
# A symbol, a string or anything else, with its `@` or its quotes.
TEXT = Codec(str, str)
AFFINE_MAP = Codec(affine.parse_map, str)
REASSOCIATION = list_of(list_of(INTEGER))
