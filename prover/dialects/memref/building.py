"""Builds ops out of formulas."""

from collections.abc import Iterable, Sequence

from prover.dialects.arith.constants import Constant
from prover.dialects.memref.formulas import Compute, Number, Require, with_operands
from prover.dialects.tensor.builders import Empty
from prover.dialects.tensor.reshapes import Cast
from prover.ir.assumptions import Assumption
from prover.ir.graph import Builder
from prover.ir.ops import Mixed, Op, Value, literals
from prover.ir.types import BOOL, INDEX, ScalarType, TensorType, Type, element_type, static_shape


def tensor_of(type_: Type) -> TensorType:
    return TensorType(static_shape(type_), element_type(type_))


def tensor_type(sizes: Iterable[Number], element: ScalarType) -> TensorType:
    return TensorType(literals(sizes), element)


class FormulaBuilder(Builder):
    def __init__(self, location: str = "") -> None:
        super().__init__(location)
        # The op of the user's that the new ones stand for.
        self.name = "memref"
        self._computed: dict[Number, Value] = {}

    def follow(self, op: Op) -> None:
        self.name, self.location = op.name, op.location

    def internal(self, op_class: type[Op], types: Sequence[Type], *contents: object) -> tuple[Value, ...]:
        return self.op(op_class, types, *contents, name=self.name)

    def define(self, result: Value, number: Number) -> Value:
        if isinstance(number, int) and INDEX.lowest <= number <= INDEX.highest:
            self.ops.append(
                Constant("arith.constant", self.location, (result,), (-number if result.type == BOOL else number,))
            )
        else:
            self.ops.append(Compute(self.name, self.location, (result,), *with_operands(number)))
        return result

    def index(self, number: Number) -> Value:
        if isinstance(number, Value) and number.type == INDEX:
            return number
        if number not in self._computed:
            self._computed[number] = self.define(Value(INDEX), number)
        return self._computed[number]

    def mixed(self, numbers: Iterable[Number]) -> Mixed:
        return tuple(number if isinstance(number, int) else self.index(number) for number in numbers)

    def require(
        self, condition: Number, message: str, not_poison: Sequence[Number] = (), assumption: Assumption | None = None
    ) -> None:
        formula, operands = with_operands(condition, not_poison)
        if formula != 1 or operands:
            self.internal(Require, [], formula, operands, message, assumption)

    def empty(self, sizes: Sequence[Number], element: ScalarType) -> Value:
        return self.value(Empty, tensor_type(sizes, element), self.mixed(sizes))

    def typed(self, tensor: Value, type_: Type) -> Value:
        return tensor if tensor.type == type_ else self.value(Cast, type_, tensor)
