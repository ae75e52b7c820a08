"""The two sides of a pair on memory, and the arguments and globals that their caller holds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from prover.dialects.bufferization import ToTensor
from prover.dialects.memref.boundary import (
    Lease,
)
from prover.dialects.memref.buffers import GetGlobal
from prover.dialects.memref.building import tensor_of
from prover.ir.graph import rewritten
from prover.ir.ops import Function, Op, UnsupportedError, Value
from prover.ir.types import TensorType, Type, element_type
from prover.refinement.memref.rights import Rights
from prover.semantics.memref.aliases import Aliases, is_memref


class Side:
    def __init__(self, function: Function, unrecovered: Collection[Value] | None) -> None:
        self.function, self.unrecovered = function, unrecovered
        # One op for each global, however often it is asked for.
        self.getters: dict[str, GetGlobal] = {}
        values: dict[Value, Value] = {}

        def hoisted(op: Op) -> list[Op]:
            if not isinstance(op, GetGlobal):
                return [op]
            values[op.results[0]] = self.getters.setdefault(op.symbol, op).results[0]
            return []

        self.body = rewritten(function.body, values, hoisted)
        # Those whose contents are unknown.
        self.globals = {symbol: op.results[0] for symbol, op in self.getters.items() if op.elements is None}
        self.aliases = Aliases(self.body, unrecovered)
        self.rights = Rights(function.body)


@dataclass(frozen=True, eq=False)
class Parameter:
    """An argument or a global."""

    declared: Value
    # On each side. A side that never asks for a global has a value that it does not use.
    values: tuple[Value, Value]
    lease: Lease
    # What the caller passes for it: its elements, or its whole buffer if some op reaches outside of the view.
    contents: Type
    is_whole_buffer: bool = False
    is_written: bool = False
    # Bufferization is free to overwrite it.
    is_given_up: bool = False


def parameters_of(sides: Sequence[Side], read_only: Collection[int]) -> list[Parameter]:
    found = [_argument(number, sides, number in read_only) for number in range(len(sides[0].body.arguments))]
    symbols = enumerate(sides[0].globals | sides[1].globals, len(found))
    return found + [_global(number, symbol, sides) for number, symbol in symbols]


def _argument(number: int, sides: Sequence[Side], is_read_only: bool) -> Parameter:
    old, new = (side.body.arguments[number] for side in sides)
    declared = replace(new, name=old.name)
    if not is_memref(new):
        return Parameter(declared, (old, new), Lease(), new.type)
    pairs = list(zip(sides, (old, new), strict=True))
    is_whole = any(value in side.aliases.reinterpreted for side, value in pairs)
    elements = [side.aliases.viewed_as[value] for side, value in pairs if value in side.aliases.viewed_as]
    contents = TensorType((None,), [*elements, element_type(new.type)][0]) if is_whole else tensor_of(new.type)
    is_given_up = _is_handed_over(old, new, sides) if is_memref(old) else not is_read_only
    is_given_up &= new not in sides[1].aliases.freed_in(sides[1].body)
    is_written = any(value in side.aliases.written for side, value in pairs)
    return Parameter(
        declared, (old, new), Lease(number, is_freeable=is_memref(old)), contents, is_whole, is_written, is_given_up
    )


def _is_handed_over(old: Value, new: Value, sides: Sequence[Side]) -> bool:
    ops = [op for op in sides[0].body.walk() if isinstance(op, ToTensor) and op.is_writable and op.source is old]
    if not ops or old in sides[0].aliases.written:
        return False
    if new in sides[1].aliases.written and set(ops).isdisjoint(sides[0].body.ops):
        what = f"AFTER writes {old.name}, which BEFORE hands over only in a branch or loop; that is not modelled"
        raise UnsupportedError(what, ops[0].location)
    return True


def _global(number: int, symbol: str, sides: Sequence[Side]) -> Parameter:
    getter = next(side.getters[symbol] for side in sides if symbol in side.globals)
    type_ = getter.results[0].type
    old, new = (side.globals.get(symbol, Value(type_)) for side in sides)
    is_written = old in sides[0].aliases.written or new in sides[1].aliases.written
    lease = Lease(number, is_writable=not getter.is_constant)
    return Parameter(Value(type_, symbol), (old, new), lease, tensor_of(type_), is_written=is_written)
