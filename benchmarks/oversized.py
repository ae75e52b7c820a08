"""Programs at and past each limit on input."""

from collections.abc import Callable

import sized
from sized import identity

from prover.ir import limits

# The limit, and a program that has a given amount of what is limited.
PROGRAMS: dict[str, tuple[int, Callable[[int], str]]] = {
    "bytes": (limits.MAX_TEXT_BYTES, lambda size: f"{identity('i1')}\n//".ljust(size, "x")),
    "rank": (limits.MAX_RANK, lambda rank: identity(f"tensor<{'?x' * rank}f32>")),
    "brackets": (
        limits.MAX_BRACKET_DEPTH,
        lambda depth: f"module attributes {{my.list = {'[' * (depth - 1)}{']' * (depth - 1)}}} {{ {identity('i1')} }}",
    ),
    "regions": (
        limits.MAX_REGION_DEPTH,
        lambda depth: identity("i1", "scf.if %x {" * (depth - 1) + "}" * (depth - 1)),
    ),
    "ops": (
        limits.MAX_OPS,
        lambda count: identity("i8", *(f"%v{at} = arith.addi %x, %x : i8" for at in range(count - 1))),
    ),
    "calls": (limits.MAX_CALL_DEPTH, sized.calls),
    "loops": (limits.MAX_LOOP_DEPTH, sized.loops),
    "lanes": (limits.MAX_VECTOR_LANES, sized.vector),
    "dumps": (limits.MAX_DUMPS, sized.log),
}


def files(name: str, amount: int) -> list[str]:
    """What `check` is given: a program twice, or a log."""
    return [PROGRAMS[name][1](amount)] * (1 if name == "dumps" else 2)
