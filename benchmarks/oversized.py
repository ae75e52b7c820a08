"""Programs at and past each limit on input."""

from collections.abc import Callable

from prover.ir import limits


def _identity(type_: str, *lines: str) -> str:
    return "\n".join([f"func.func @f(%x: {type_}) -> {type_} {{", *lines, f"return %x : {type_}", "}"])


def _calls(depth: int) -> str:
    def caller(head: str, callee: int) -> str:
        return _identity("i1", f"%r = func.call @g{callee}(%x) : (i1) -> i1").replace("@f", head)

    callers = (caller(f"private @g{at}", at + 1) for at in range(1, depth))
    return "\n".join([caller("@f", 1), *callers, _identity("i1").replace("@f", f"private @g{depth}")])


# The limit, and a program that has a given amount of what is limited.
PROGRAMS: dict[str, tuple[int, Callable[[int], str]]] = {
    "bytes": (limits.MAX_TEXT_BYTES, lambda size: f"{_identity('i1')}\n//".ljust(size, "x")),
    "rank": (limits.MAX_RANK, lambda rank: _identity(f"tensor<{'?x' * rank}f32>")),
    "brackets": (
        limits.MAX_BRACKET_DEPTH,
        lambda depth: f"module attributes {{my.list = {'[' * (depth - 1)}{']' * (depth - 1)}}} {{ {_identity('i1')} }}",
    ),
    "regions": (
        limits.MAX_REGION_DEPTH,
        lambda depth: _identity("i1", "scf.if %x {" * (depth - 1) + "}" * (depth - 1)),
    ),
    "ops": (
        limits.MAX_OPS,
        lambda count: _identity("i8", *(f"%v{at} = arith.addi %x, %x : i8" for at in range(count - 1))),
    ),
    "calls": (limits.MAX_CALL_DEPTH, _calls),
}
