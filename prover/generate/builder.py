"""Collects the arguments and ops of one generated function."""

from collections.abc import Sequence
from dataclasses import dataclass

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import build_arith
from prover.dialects.arith.kinds import Kind
from prover.dialects.linalg.indexing import projection
from prover.dialects.linalg.structured import Structured, moving
from prover.dialects.printer import print_function
from prover.dialects.tensor.builders import Empty
from prover.dialects.tensor.reshapes import Dim
from prover.generate.enumeration import Costed, Draw
from prover.ir.choices import DeadEnd
from prover.ir.graph import Builder
from prover.ir.ops import Function, Mixed, Value
from prover.ir.sizes import Axis, rank
from prover.ir.types import INDEX, ScalarType, Shape, Size, TensorType, Type, element_type, static_shape

ELEMENT = ScalarType("i32", "integer", 32)
SIZES: Costed[Size] = ((None, 0), (1, 1), (2, 1), (0, 2), (3, 2), (4, 2))
# How a size, offset or stride that is not a literal is given.
FORMS: Costed[str] = (("argument", 0), ("constant", 1), ("dim", 2))


@dataclass(frozen=True)
class Scope:
    """What programs may hold."""

    max_rank: int
    sizes: Costed[Size] = SIZES
    # MLIR 19 and 20 have pack and unpack in the tensor dialect.
    pack_dialect: str = "linalg"
    # The passes run a transform script, which each program has to bring.
    has_scripts: bool = False


def arithmetic(builder: Builder, kind: Kind, left: Value, right: Value) -> Value:
    return build_arith(builder, kind, left.type, left, right)


def from_index(builder: Builder, index: Value, type_: ScalarType) -> Value:
    if type_.kind == "float":
        return build_arith(builder, "sitofp", type_, from_index(builder, index, ELEMENT))
    return index if type_ == INDEX else build_arith(builder, "index_cast", type_, index)


class ProgramBuilder(Builder):
    def __init__(self, draw: Draw, scope: Scope) -> None:
        super().__init__()
        self.draw, self.scope = draw, scope
        self.arguments: list[Value] = []
        self.script = ""
        # For a dim that a collapse made, the sizes that went into it.
        self.factors: dict[Axis, Shape] = {}
        self._constants: dict[tuple[int, Type], Value] = {}
        self._dims: dict[Axis, Value] = {}

    def argument(self, type_: Type) -> Value:
        self.arguments.append(Value(type_))
        return self.arguments[-1]

    def constant(self, number: int, type_: Type = INDEX) -> Value:
        if (number, type_) not in self._constants:
            self._constants[number, type_] = Value(type_, is_constant=True)
            self.ops.insert(0, Constant("arith.constant", "", (self._constants[number, type_],), (number,)))
        return self._constants[number, type_]

    def dim(self, axis: Axis) -> Value:
        if axis not in self._dims:
            self._dims[axis] = self.value(Dim, INDEX, axis.value, self.constant(axis.dim))
        return self._dims[axis]

    def size(self) -> Size:
        return self.draw.pick(self.scope.sizes)

    def rank(self) -> int:
        """Dims are cheap, for many faults need three of them but little else."""
        return self.draw.pick([(rank, rank // 2) for rank in range(self.scope.max_rank + 1)])

    def dynamic(self, constants: Costed[int] | None = None) -> Value:
        """An index that the types do not show: an argument, a constant, or a dim of the first tensor.

        Given the `constants`, it is an entry such as an offset. There a constant is as common as an argument.
        """
        form = self.draw.pick([(form, max(0, cost - (constants is not None))) for form, cost in FORMS])
        if form == "argument":
            return self.argument(INDEX)
        if form == "constant":
            static = [(size, cost) for size, cost in self.scope.sizes if size is not None]
            return self.constant(self.draw.pick(constants or static))
        if not (first := next((value for value in self.arguments if type(value.type) is TensorType), None)):
            raise DeadEnd
        return self.dynamic_dim(first)

    def dynamic_dim(self, tensor: Value) -> Value:
        # The options of a choice outlive the run, so they hold no value of it.
        dim = self.draw.pick([(dim, 0) for dim, size in enumerate(static_shape(tensor.type)) if size is None])
        return self.dim(Axis(tensor, dim))

    def destination(self, type_: Type, known_sizes: Sequence[Value | Axis | None] = ()) -> Value:
        """A tensor to write into: an argument, an empty one, or a filled one."""
        kind = self.draw.pick((("argument", 0), ("empty", 1), ("filled", 2))[: 3 if type(type_) is TensorType else 1])
        if kind == "argument":
            return self.argument(type_)

        def entry(size: Size, known: Value | Axis | None) -> int | Value:
            return size if size is not None else self.dim(known) if isinstance(known, Axis) else known or self.dynamic()

        shape = static_shape(type_)
        sizes: Mixed = tuple(map(entry, shape, known_sizes or [None] * len(shape)))
        empty = self.value(Empty, type_, sizes)
        if kind == "empty":
            return empty
        contents = moving(self.constant(0, element_type(type_)), empty, ((), projection(range(rank(empty)))))
        return self.value(Structured, type_, *contents, name="linalg.fill")

    def text(self, results: Sequence[Value]) -> str:
        text = print_function(Function("f", "", self.block(self.arguments, results)))
        for name in ("pack", "unpack"):
            text = text.replace(f'"linalg.{name}"', f'"{self.scope.pack_dialect}.{name}"')
        return text + self.script
