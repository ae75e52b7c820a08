"""Draws any described op for an audit: its description chooses the structure, and each size becomes a symbol."""

from collections.abc import Sequence
from typing import Any, TypeVar

from prover.algebra import logic
from prover.dialects.linalg import named
from prover.folders.audit.supply import Supply, Wanted
from prover.folders.dsl import sizes
from prover.folders.dsl.bodies import Body, Region, scalar
from prover.folders.dsl.indices import Index, as_index
from prover.folders.dsl.linalg import fixed_body
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.patterns import ANY_VALUE, Pattern
from prover.folders.dsl.shapes import Dim, Shape, as_dim
from prover.folders.dsl.signatures import described, signature_of, stand_in
from prover.folders.dsl.types import TENSOR, Type, coded_element, family_of, known_type, with_element
from prover.folders.dsl.values import Value
from prover.folders.dsl.windows import Window
from prover.folders.memref import layouts
from prover.ir import ops
from prover.ir.choices import DeadEnd
from prover.ir.description import OperandPart, ResultSizes
from prover.ir.ops import UnsupportedError
from prover.ir.sizes import Axis, Sized, axes
from prover.ir.types import INDEX, ScalarType, VectorType, element_type, static_shape, with_shape
from prover.ir.types import Type as IrType

T = TypeVar("T")
# What the ops of a dialect take as their shaped operands. All others take tensors.
_FAMILIES: dict[str, IrType] = {"vector": VectorType((), INDEX)}


def draw_operation(supply: Supply, pattern: Pattern, wanted: Wanted) -> tuple[Operation, list[Node]]:
    op_class = described(pattern.op).op_class
    if signature_of(pattern.op) is None or not issubclass(op_class, Sized) or not op_class.draws_all:
        raise UnsupportedError(f"an audit cannot draw a {pattern.op}, though `opt` can match one", "")
    drawer = _Drawer(supply, pattern, wanted)
    skeleton = op_class.draw(drawer)
    if any(drawer.waiting.values()):
        raise DeadEnd
    operation = Operation._of(skeleton, drawer.fields(skeleton))
    results = [drawer.result(operation, value) for value in skeleton.results]
    supply.assumed += layouts.keeps_layout_open(skeleton, operation)
    if isinstance(operation, Window):
        # Of two unit dims side by side the later one stays, so that each program has one reading.
        dropped = [dim for dim, size in enumerate(skeleton.sizes) if size == 1]  # type: ignore[attr-defined]
        supply.assumed += [operation.sizes[dim - 1]._dim != 1 for dim in dropped if dim and dim - 1 not in dropped]
    return operation, results


class _Drawer:
    def __init__(self, supply: Supply, pattern: Pattern, wanted: Wanted) -> None:
        self.name, self.max_rank = pattern.op, supply.bounds.rank
        self._supply, self._wanted = supply, wanted
        self.waiting = {field: supply.placed(listed) for field, listed in pattern.operands.items()}
        self._nodes: dict[ops.Value, Node] = {}
        self._bodies: dict[ops.Block, Body] = {}
        self._elements: dict[ScalarType, Type] = {}

    def pick(self, options: Sequence[T], costs: Sequence[int] = ()) -> T:
        return self._supply.pick(options)

    def tensor(self, field: str, element: ScalarType | None = None, rank: int | None = None) -> ops.Value:
        family = _FAMILIES.get(self.name.partition(".")[0], TENSOR)
        if self.name.startswith("memref."):
            family = self.pick(layouts.operand_families(described(self.name).op_class))
        node = self._operand(field, Wanted(self._type(element) if element else None, rank, family))
        return self._value(
            node, with_element(with_shape(family, [None] * node.rank), element or self._stand_in(node.element))
        )

    def scalar(self, field: str, type_: ScalarType) -> ops.Value:
        return self._value(self._operand(field, Wanted(self._type(type_), family=None)), type_)

    def element(self) -> ScalarType:
        return self._stand_in(self._supply.element() if self._wanted.element is None else self._wanted.element)

    def entries(self, count: int) -> ops.Operands:
        return tuple(ops.Value(INDEX) for _ in range(count))

    def body(
        self, arguments: Sequence[ScalarType], result: ScalarType, loop_count: int = 0, reduces: bool = False
    ) -> ops.Block:
        block = ops.Block((), (), ())
        self._bodies[block] = self._supply.body(list(map(self._type, arguments)), [self._type(result)], None)
        return block

    def op(self, op_class: type[ops.Op], results: Sequence[IrType], *contents: Any) -> ops.Op:
        return op_class(self.name, "", tuple(map(ops.Value, results)), *contents)

    def _operand(self, field: str, wanted: Wanted) -> Node:
        if not (patterns := self.waiting.get(field, [ANY_VALUE])):
            raise DeadEnd
        return self._supply.operand(patterns.pop(0), wanted)

    def _value(self, node: Node, type_: IrType) -> ops.Value:
        self._nodes[value := ops.Value(type_)] = node
        return value

    def _stand_in(self, element: Type) -> ScalarType:
        if (code := element._code.constant) is not None:
            return coded_element(code)
        self._elements[type_ := stand_in(len(self._elements))] = element
        return type_

    def _type(self, type_: ScalarType) -> Type:
        return self._elements[type_] if type_ in self._elements else known_type(type_)

    def fields(self, skeleton: ops.Op) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, part in described(self.name).parts.items():
            content = getattr(skeleton, name)
            if isinstance(content, ops.Block):
                found[name] = Region.of(
                    self._bodies[content] if content in self._bodies else self._named_body(skeleton)
                )
            elif isinstance(part, OperandPart) and isinstance(content, tuple):
                found[name] = tuple(self._entry(entry, name, isinstance(part, ResultSizes)) for entry in content)
            elif isinstance(content, ops.Value):
                found[name] = self._entry(content, name, may_be_static=False)
        return found

    def _entry(self, entry: int | ops.Value, field: str, may_be_static: bool) -> Node:
        if isinstance(entry, int):
            return as_index(entry)
        if entry in self._nodes:
            return self._nodes[entry]
        return self._supply.index("offset" if field == "offsets" else "count", may_be_static)

    def _named_body(self, skeleton: ops.Op) -> Body:
        if self.name not in named.NAMES:
            raise UnsupportedError(f"an audit cannot draw the region of a {self.name}", "")
        element = self._type(element_type(skeleton.results[0].type))
        return fixed_body(self.name, element if self.name in named.MOVING else self._supply.settled(element))

    def result(self, operation: Operation, value: ops.Value) -> Node:
        element = self._type(element_type(value.type))
        if (family := family_of(value.type)) is None:
            if isinstance(node := scalar(element), Index):
                node._value = self._supply.path.number("offset")
            return node
        self._supply.reach(rank=len(axes(value)))
        dims, are_open = (
            zip(*(self._dim(operation, axis, family) for axis in axes(value)), strict=True) if axes(value) else ((), ())
        )
        result = Value(Shape(dims), element, family)
        result._claims = tuple(map(logic.truth, are_open)) if any(are_open) else ()
        return result

    def _dim(self, operation: Operation, axis: Axis, family: IrType) -> tuple[Dim, bool]:
        """And whether it is a new symbol, because the operands leave the type a choice."""
        if (size := static_shape(axis.value.type)[axis.dim]) is not None:
            return as_dim(size), False
        dim, is_forced = sizes.inferred(axis, operation._rules, operation._dim_at) or (None, False)
        return (dim, False) if dim is not None and is_forced else (self._supply.dim(family), True)
