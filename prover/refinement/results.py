"""What a check reports. These are the public types."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

# An element as users read it: a number, a float that JSON cannot hold as its bits in hex, or None for poison.
Shown = int | float | str | None


class Verdict(StrEnum):
    PROVED = "proved"
    UNCHANGED = "unchanged"
    REFUTED = "refuted"
    INVALID = "invalid"
    CRASHED = "crashed"
    ERROR = "error"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True, kw_only=True)
class Argument:
    """A scalar has a `value` and no `shape`. A tensor is `elements`, repeated row-major, but for `overrides`."""

    name: str
    type: str
    shape: tuple[int, ...] | None = None
    value: Shown = None
    elements: tuple[Shown, ...] = ()
    overrides: tuple[tuple[int, Shown], ...] = ()
    # Of a memref. Its `elements` are those of its view, or of its `buffer` if some op reaches beyond the view.
    offset: int | None = None
    strides: tuple[int, ...] | None = None
    # The type of all of that buffer, such as `memref<12xf32>`.
    buffer: str | None = None


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """An input on which the interpreter saw AFTER fail."""

    arguments: tuple[Argument, ...]
    needs_empty: bool | None
    obligation: Literal["defined", "shape", "element", "alias"]
    result: int | None = None
    index: tuple[int, ...] | None = None
    # The argument or global whose final contents differ. Then there is no `result`.
    memory: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    chunk: int
    function: str | None
    verdict: Verdict
    reason: str
    location: str | None = None
    seconds: float = 0.0
    counterexample: Counterexample | None = None
    # The sorted names of the assumptions that a `proved` rests on.
    assumes: tuple[str, ...] = ()
    # In a pass log, the pass that made the change.
    pass_name: str | None = None
    # Of a refutation: the first op of AFTER whose value has gone wrong on the counterexample.
    diverges_at: str | None = None
    # The passes and functions that this result's pass log gives no means to check, such as `pass cse` or `@f`.
    unchecked: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """The object that `check --json` prints."""
        found = self.counterexample
        of_a_log = {"pass": self.pass_name, "unchecked": list(self.unchecked)}
        return {
            "chunk": self.chunk,
            "function": self.function,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "location": self.location,
            "seconds": round(self.seconds, 4),
            "assumes": list(self.assumes),
            "diverges_at": self.diverges_at,
            "counterexample": found
            and {
                "arguments": [_argument_json(argument) for argument in found.arguments],
                "needs_empty": found.needs_empty,
                "obligation": found.obligation,
                "result": found.result,
                "index": None if found.index is None else list(found.index),
                **({"memory": found.memory} if found.memory else {}),
            },
        } | {name: content for name, content in of_a_log.items() if content}


def _argument_json(argument: Argument) -> dict[str, Any]:
    named = {"name": argument.name, "type": argument.type}
    if argument.shape is None:
        return named | {"value": argument.value}
    overrides = [list(override) for override in argument.overrides]
    data = {"shape": list(argument.shape), "elements": list(argument.elements), "overrides": overrides}
    if argument.strides is None:
        return named | data
    return named | data | {"offset": argument.offset, "strides": list(argument.strides), "buffer": argument.buffer}
