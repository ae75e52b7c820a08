"""Writes MLIR in custom form, line by line, for `run.mlir`."""

import itertools
import math
from collections.abc import Iterator, Sequence

from prover.dialects.vector.shapes import vector_shape
from prover.ir import ops
from prover.ir.types import VectorType, static_shape


class Lines:
    """Straight-line MLIR, with fresh names."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self.lines: list[str] = []
        self._numbers = numbers or itertools.count()
        self._constants: dict[int, str] = {}

    def fresh(self, hint: str) -> str:
        return f"%{hint}.{next(self._numbers)}"

    def nested(self) -> "Lines":
        return Lines(self._numbers)

    def define(self, hint: str, op: str) -> str:
        self.lines.append(f"{(name := self.fresh(hint))} = {op}")
        return name

    def index(self, value: int | str) -> str:
        if isinstance(value, int) and value not in self._constants:
            self._constants[value] = self.define("c", f"arith.constant {value} : index")
        return value if isinstance(value, str) else self._constants[value]

    def arith(self, kind: str, left: int | str, right: int | str) -> str:
        return self.define("n", f"arith.{kind} {self.index(left)}, {self.index(right)} : index")

    def dim(self, tensor: str, value: ops.Value, dim: int) -> int | str:
        size = static_shape(value.type)[dim]
        return self.define("dim", f"tensor.dim {tensor}, {self.index(dim)} : {value.type}") if size is None else size

    def extract(self, tensor: str, value: ops.Value, index: Sequence[str]) -> str:
        if isinstance(value.type, VectorType):
            return self._lane(tensor, value.type, index)
        return self.define("element", f"tensor.extract {tensor}[{', '.join(index)}] : {value.type}")

    def _lane(self, vector: str, type_: VectorType, index: Sequence[str]) -> str:
        """MLIR lowers a dynamic position only in the last dim."""
        flat, offset = VectorType((math.prod(vector_shape(type_)),), type_.element), self.index(0)
        for at, size in zip(index, vector_shape(type_), strict=True):
            offset = self.arith("addi", self.arith("muli", offset, size), at)
        lanes = self.define("lanes", f"vector.shape_cast {vector} : {type_} to {flat}")
        return self.define("element", f"vector.extract {lanes}[{offset}] : {type_.element} from {flat}")

    def region(self, opening: str, inner: "Lines", closing: str = "}") -> None:
        self.lines += [opening, *(f"  {line}" for line in inner.lines), closing]

    def as_function(self, header: str, *last: str) -> str:
        return "\n".join([f"func.func {header} {{", *(f"  {line}" for line in (*self.lines, *last)), "}"])

    def generate(self, result: str, type_: object, sizes: Sequence[str], index: Sequence[str], body: "Lines") -> None:
        arguments = ", ".join(f"{at}: index" for at in index)
        opening = f"{result} = tensor.generate {', '.join(sizes)}{' ' * bool(sizes)}{{"
        self.lines += [opening, f"^bb0({arguments}):", *(f"  {line}" for line in body.lines), f"}} : {type_}"]
