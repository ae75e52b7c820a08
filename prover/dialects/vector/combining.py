"""`#vector.kind`: the scalar op that each kind stands for, and its neutral element."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from prover.dialects.arith import kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir.ops import Block, Op, UnsupportedError, Value
from prover.ir.types import INDEX, ScalarType, scalar_type

_ON_FLOATS = {"add": "addf", "mul": "mulf"} | {name: name for name in ("minnumf", "maxnumf", "minimumf", "maximumf")}
_ON_INTEGERS = {name: f"{name}i" for name in ("add", "mul", "and", "or", "xor")} | {
    name: name for name in ("minsi", "minui", "maxsi", "maxui")
}


def combiner(kind: str, type_: ScalarType) -> kinds.Kind | None:
    table = {"float": _ON_FLOATS, "integer": _ON_INTEGERS, "index": _ON_INTEGERS}.get(type_.kind, {})
    return cast(kinds.Kind | None, table.get(kind))


def neutral(kind: str, type_: ScalarType, flags: frozenset[str]) -> int:
    """It breaks none of the fastmath flags."""
    if type_.kind != "float":
        one = -1 if type_.width == 1 else 1
        return {"mul": one, "and": -1, "minui": -1, "minsi": type_.highest, "maxsi": type_.lowest}.get(kind, 0)
    format_ = type_.format
    if kind in ("add", "mul"):
        return format_.with_sign(0, True) if kind == "add" else format_.encode(1)
    if kind.endswith("numf") and "nnan" not in flags:
        return format_.quiet_nan
    return format_.with_sign(format_.infinity - ("ninf" in flags), kind.startswith("max"))


@dataclass
class StepBuilder:
    """Builds the scalar block that takes the running value and one lane of each input, and gives the next value."""

    owner: Op
    type: ScalarType
    ops: list[Op] = field(default_factory=list)

    def __post_init__(self) -> None:
        # The lanes of an `index` vector wrap when they are combined.
        self.type = scalar_type("i64") if self.type == INDEX else self.type
        self.arguments = [Value(self.type)]

    def lane(self, type_: ScalarType) -> Value:
        """A further argument, widened to the running value's type."""
        self.arguments.append(argument := Value(self.type if type_ == INDEX else type_))
        if argument.type == self.type:
            return argument
        return self.apply("extf" if type_.kind == "float" else "extsi", [argument])

    def apply(self, kind: kinds.Kind, operands: Sequence[Value], flags: frozenset[str] = frozenset()) -> Value:
        result = Value(self.type)
        self.ops.append(Elementwise(self.owner.name, self.owner.location, (result,), kind, tuple(operands), flags))
        return result

    def combine(self, kind: str, a: Value, b: Value, flags: frozenset[str] = frozenset()) -> Value:
        scalar_kind = combiner(kind, self.type)
        if scalar_kind is None:
            # The reader refuses such an op, but an edit of its element type can make one.
            raise UnsupportedError(f"<{kind}> does not combine values of type {self.type}", self.owner.location)
        return self.apply(scalar_kind, [a, b], flags if self.type.kind == "float" else frozenset())

    def accumulated(self, kind: str, value: Value, flags: frozenset[str] = frozenset()) -> Block:
        return self.block(self.combine(kind, self.arguments[0], value, flags))

    def block(self, result: Value) -> Block:
        return Block(tuple(self.arguments), tuple(self.ops), (result,))
