"""What an op does with data, as far as cutting a function cares."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.canonical import canonical
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.reshapes import Dim, Rank
from prover.dialects.weights import Weight
from prover.ir import affine
from prover.ir.description import Effect, effects
from prover.ir.graph import captured_values, mapped
from prover.ir.ops import Block, Function, Op, Value
from prover.ir.types import ScalarType, TensorType, element_type, static_shape

WORK_OF_A_LARGE_MODEL = 300_000_000
# Ops on tensors, one after the other.
_DEEP_CHAIN, _DEEP_REDUCTIONS = 10, 4
_MAX_ELEMENTS_OF_A_LITERAL = 1024


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)


def is_pure(op: Op) -> bool:
    """Its results, and whether it is defined, follow from its operands alone."""
    values = (*op.results, *captured_values(op))
    return effects(op) in Effect.MAY_BE_UNDEFINED and all(isinstance(v.type, ScalarType | TensorType) for v in values)


def is_weight(op: Op) -> bool:
    return isinstance(op, Weight) or (isinstance(op, Constant) and len(op.elements) > _MAX_ELEMENTS_OF_A_LITERAL)


def nested(op: Op) -> list[Op]:
    """The op, and all those in its regions."""
    return [op, *(inner for block in op.blocks for inner in block.walk())]


def computes(op: Op) -> bool:
    """It does more than move elements."""
    return any(isinstance(inner, Elementwise) for inner in nested(op))


def reduces(op: Op) -> bool:
    return isinstance(op, Structured) and bool(op.reductions)


def sees_bits_of_nans(op: Op) -> bool:
    """To any other op, one NaN is as good as another."""
    takes_floats = any(element_type(value.type).kind == "float" for value in op.reads)
    name = op.kind if isinstance(op, Elementwise) else op.name
    return Effect.UNKNOWN in effects(op) or (takes_floats and name.endswith(("bitcast", "copysign")))


def data_operands(op: Op) -> list[Value]:
    """Those whose elements can matter, and not only their sizes."""
    if isinstance(op, Dim | Rank):
        return [value for value in op.reads if value is not op.source]
    if not isinstance(op, Structured):
        return captured_values(op)
    kept = tuple(output for output, is_read, is_covered in _outputs(op) if is_read or not is_covered)
    return captured_values(replace(op, outputs=kept))


def may_keep_unread_outs(op: Structured) -> bool:
    return any(not is_read and not is_covered for _, is_read, is_covered in _outputs(op))


def _outputs(op: Structured) -> Iterator[tuple[Value, bool, bool]]:
    """Each with whether the body reads it, and whether all of it is surely written."""
    loops, first = set(map(affine.Position, range(op.loop_count))), len(op.inputs)
    for output, map_, argument in zip(op.outputs, op.maps[first:], op.body.arguments[first:], strict=True):
        yield output, argument in op.body.used_values, len(map_) == len(loops) and set(map_) == loops


def least_work(function: Function) -> int:
    """How many scalar ops its linalg ops run if every dynamic size is 1."""
    total = 0
    for op in function.body.ops:
        if isinstance(op, Structured):
            shapes = (static_shape(operand.type) for operand in op.reads)
            sizes = {
                expr: size
                for map_, shape in zip(op.maps, shapes, strict=True)
                for expr, size in zip(map_, shape, strict=True)
                if size and isinstance(expr, affine.Position)
            }
            total += math.prod(sizes.values()) * len(op.body.ops)
    return total


def is_deep(function: Function) -> bool:
    """Whether a single term for its result would cost more than running it and cutting it."""
    is_large = cache(lambda: least_work(function) > WORK_OF_A_LARGE_MODEL)
    chain: dict[Value, tuple[int, int]] = {}
    for op in function.body.ops:
        depths = [chain.get(value, (0, 0)) for value in captured_values(op)]
        computing, reducing = (max(column) for column in zip((0, 0), *depths, strict=True))
        if any(map(is_tensor, op.results)):
            computing, reducing = computing + computes(op), reducing + any(map(reduces, nested(op)))
        if computing >= _DEEP_CHAIN or reducing >= _DEEP_REDUCTIONS:
            return True
        if computing >= _DEEP_CHAIN / 2 and reducing >= _DEEP_REDUCTIONS / 2 and not is_large():
            return True
        chain.update(dict.fromkeys(op.results, (computing, reducing)))
    return False


@dataclass(frozen=True)
class Form:
    """Two pure ops of one `kind` mean the same where their `operands` do, in this order."""

    kind: int
    operands: tuple[Value, ...]
    is_pure: bool


class Forms:
    """Numbers ops by all that they are but for their operands, names and locations."""

    def __init__(self) -> None:
        self._kinds: dict[Hashable, int] = {}
        self._forms: dict[Op, Form] = {}

    def __getitem__(self, op: Op) -> Form:
        if op not in self._forms:
            plain = replace(op.generalized(), marked_reductions=op.reductions) if isinstance(op, Structured) else op
            # An operand that is used twice counts twice, so that it does not matter here which operands are one.
            originals: dict[Value, Value] = {}

            def copied(value: Value) -> Value:
                originals[copy := replace(value)] = value
                return copy

            apart = mapped(plain, copied, lambda block: block)
            operands = captured_values(apart)
            key = canonical(Block(tuple(operands), (apart,), ()))
            kind = self._kinds.setdefault(key, len(self._kinds))
            self._forms[op] = Form(kind, tuple(originals.get(value, value) for value in operands), is_pure(op))
        return self._forms[op]
