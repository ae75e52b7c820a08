"""A function on memrefs as the prover holds it, and what a caller observes of it."""

from dataclasses import dataclass
from typing import Literal

from prover.ir.ops import Block, Function, Operands


@dataclass(frozen=True)
class Observation:
    """What one result of a `Threaded` function stands for."""

    kind: Literal["result", "life", "owner", "positions", "sharing", "view", "buffer", "layout", "writable"]
    # As the user knows it: `result 0`, `%out` or `@table`.
    subject: str
    # The number of the result that it is about, if any.
    result: int | None = None

    @property
    def is_about_aliasing(self) -> bool:
        return self.kind in ("life", "owner", "positions", "sharing")

    @property
    def why_unmodelled(self) -> str | None:
        """For one that a proof must find the same on both sides, although a difference need not be a fault."""
        return {
            "layout": f"{self.subject} may overlap itself or another result, and AFTER lays it out differently",
            "writable": f"only AFTER returns read-only memory as {self.subject}",
        }.get(self.kind)

    def __str__(self) -> str:
        return {
            "result": "{}",
            "life": "the buffer of {}",
            "owner": "the argument that {} aliases",
            "positions": "the place in its argument's buffer of {}",
            "sharing": "whether {} share a buffer",
            "layout": "the place in its buffer of {}",
            "writable": "whether {} is writable",
            "view": "the final {}",
            "buffer": "the final buffer of {}",
        }[self.kind].format(self.subject)


@dataclass(frozen=True, eq=False)
class Threaded(Function):
    """A function on memrefs, as one that takes and gives tensors and scalars. In `body`, buffers are tensors too."""

    # The same with its ops on memrefs, which is what the interpreter runs. Its first ops bind the caller's buffers.
    on_buffers: Block
    observations: tuple[Observation, ...]
    # The arguments and the globals as the user wrote them, then what `to_buffer` may choose of its layouts.
    declared: Operands


def observation(function: Function, result: int) -> Observation:
    if isinstance(function, Threaded):
        return function.observations[result]
    return Observation("result", f"result {result}", result)
