"""Turns the values of a folder into ops: the part that a concrete program and a symbolic one have in common."""

from abc import ABC, abstractmethod
from typing import Any

from prover.dialects.affine import AffineApply
from prover.dialects.arith.constants import Constant as ConstantOp
from prover.dialects.canonical import inline
from prover.dialects.linalg.structured import LoopIndex as LoopIndexOp
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.builders import Empty as EmptyOp
from prover.dialects.tensor.reshapes import Collapse as CollapseOp
from prover.dialects.tensor.reshapes import Dim
from prover.dialects.tensor.reshapes import Expand as ExpandOp
from prover.dialects.tensor.slices import ExtractSlice
from prover.dialects.tensor.slices import InsertSlice as InsertSliceOp
from prover.folders.dsl.indices import Computed, DimOf, Folded, Index, LoopIndex
from prover.folders.dsl.linalg import Call, Element, Generic
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.shapes import Type
from prover.folders.dsl.tensors import Cast, Collapse, Constant, Empty, Expand, InsertSlice, Slice, Value
from prover.ir import affine, ops
from prover.ir.types import INDEX, ScalarType, TensorType
from prover.ir.types import Type as IrType

_FOREIGN = "the replacement uses a value that is unbound here: it is from another body, or from another run"


class Lowering(ABC):
    def __init__(self) -> None:
        self.arguments: list[ops.Value] = []
        self.ops: list[ops.Op] = []
        # The ops of the body that is being built, and the elements and loop indices that it has.
        self._body: list[ops.Op] | None = None
        self._locals: dict[int, ops.Value] = {}
        self._generic: Generic | None = None
        self._done: dict[int, ops.Value] = {}
        self._constants: dict[int, ops.Value] = {}
        self._dims: dict[tuple[ops.Value, int], ops.Value] = {}
        self._is_sealed = False

    @abstractmethod
    def element_type(self, element: Type) -> ScalarType: ...

    @abstractmethod
    def tensor_type(self, node: Value) -> TensorType: ...

    @abstractmethod
    def static_value(self, index: Index) -> int | None:
        """The number, if the index is to be an attribute."""

    @abstractmethod
    def leaf(self, node: Value | Index) -> ops.Value:
        """A free tensor or index, a static index, or a constant."""

    @abstractmethod
    def cast(self, node: Cast, source: ops.Value) -> ops.Value: ...

    @abstractmethod
    def call(self, node: Call) -> ops.Value: ...

    def before(self, root: Node, *further_results: Node) -> ops.Function:
        """The pattern as a function."""
        results = tuple(map(self.value, (root, *further_results)))
        self.seal()
        return ops.Function("f", "", ops.Block(tuple(self.arguments), tuple(self.ops), results))

    def seal(self) -> None:
        """After this, no new argument may turn up."""
        self._is_sealed = True

    def after(self, before: ops.Function, replacement: Node) -> ops.Function:
        results = (self.value(replacement), *before.body.yields[1:])
        known = set(before.body.ops)
        new = [op for op in self.ops if op not in known]
        body = ops.Block(before.body.arguments, (*before.body.ops, *new), results)
        return ops.Function("f", "", body.cone(range(len(results))))

    def argument(self, type_: IrType) -> ops.Value:
        if self._is_sealed:
            raise RuleError(_FOREIGN)
        self.arguments.append(ops.Value(type_, f"%arg{len(self.arguments)}"))
        return self.arguments[-1]

    def emit(self, kind: type[ops.Op], name: str, type_: IrType, *contents: Any) -> ops.Value:
        result = ops.Value(type_, is_constant=kind is ConstantOp)
        (self.ops if self._body is None else self._body).append(kind(name, "", (result,), *contents))
        return result

    def constant(self, number: int) -> ops.Value:
        if number not in self._constants:
            self._constants[number] = result = ops.Value(INDEX, is_constant=True)
            self.ops.append(ConstantOp("arith.constant", "", (result,), (number,)))
        return self._constants[number]

    def mixed(self, indices: tuple[Index, ...]) -> ops.Mixed:
        return tuple(self.value(index) if (n := self.static_value(index)) is None else n for index in indices)

    def value(self, node: Node) -> ops.Value:
        node = node._resolved
        if node._origin:
            return node._origin
        is_local = isinstance(node, Element) or (
            isinstance(node, Index)
            and any(isinstance(part, LoopIndex) for part in walk(node, only_new=True))
            and not isinstance(node, DimOf)
        )
        done, body = self._locals if is_local else self._done, self._body
        if id(node) not in done:
            if is_local and body is None:
                raise RuleError(_FOREIGN)
            # What no iteration changes is computed before the loops.
            self._body = body if is_local else None
            done[id(node)] = self._tensor(node) if isinstance(node, Value) else self._scalar(node)
            self._body = body
        return done[id(node)]

    def _scalar(self, node: Node) -> ops.Value:
        match node:
            case Call():
                return self.call(node)
            case Index() if (number := self.static_value(node)) is not None:
                return self.constant(number)
            case LoopIndex() if self._generic is not None and any(node is own for own in self._generic._loops):
                return self.emit(LoopIndexOp, "linalg.index", INDEX, node._loop)
            case DimOf():
                return self._dim(self.value(node.source), node.position)
            case Folded():
                return self.value(node._operands[0])
            case Computed():
                return self._computed(node)
            case Index() if not isinstance(node, LoopIndex):
                return self.leaf(node)
        raise RuleError(_FOREIGN)

    def _dim(self, source: ops.Value, position: int) -> ops.Value:
        if (source, position) not in self._dims:
            self._dims[source, position] = self.emit(Dim, "tensor.dim", INDEX, source, self.constant(position))
        return self._dims[source, position]

    def _computed(self, node: Computed) -> ops.Value:
        left, right = self.mixed(node._operands)
        for other, neutral in ((left, right), (right, left)) if node._operator in ("+", "*") else ():
            if isinstance(other, ops.Value) and neutral == (node._operator == "*"):
                return other
        operands = tuple(side for side in (left, right) if isinstance(side, ops.Value))
        sides = [side if isinstance(side, int) else affine.Position(operands.index(side)) for side in (left, right)]
        map_ = (affine.Binary(node._operator, sides[0], sides[1]),)
        return self.emit(AffineApply, "affine.apply", INDEX, map_, operands, 0)

    def _tensor(self, node: Value) -> ops.Value:
        type_ = self.tensor_type(node)
        match node:
            case Collapse():
                return self.emit(CollapseOp, "tensor.collapse_shape", type_, self.value(node.source), node.groups)
            case Expand():
                source, sizes = self.value(node.source), self.mixed(node.sizes)
                return self.emit(ExpandOp, "tensor.expand_shape", type_, source, node.groups, sizes)
            case Cast():
                return self.cast(node, self.value(node.source))
            case Empty():
                return self.emit(EmptyOp, "tensor.empty", type_, self.mixed(node.sizes))
            case InsertSlice():
                source, dest = self.value(node.source), self.value(node.dest)
                return self.emit(InsertSliceOp, "tensor.insert_slice", type_, source, *self.window(node), dest)
            case Slice():
                source = self.value(node.source)
                return self.emit(ExtractSlice, "tensor.extract_slice", type_, source, *self.window(node))
            case Generic():
                return self._structured(node, type_)
        assert type(node) is Value or isinstance(node, Constant)
        return self.leaf(node)

    def window(self, node: Slice) -> tuple[ops.Mixed, ...]:
        return tuple(map(self.mixed, (node.offsets, node.sizes, node.strides)))

    def _structured(self, node: Generic, type_: TensorType) -> ops.Value:
        *inputs, output = map(self.value, node.operands)
        arguments = tuple(ops.Value(self.element_type(operand.element)) for operand in node.operands)
        outer = self._locals, self._generic
        self._body, self._generic = [], node
        self._locals = dict(zip(map(id, node._arguments), arguments, strict=True))
        yielded = self.value(node._yielded)
        body = ops.Block(arguments, tuple(self._body), (yielded,))
        self._body, (self._locals, self._generic) = None, outer
        maps = tuple(tuple(map(affine.Position, map_)) for map_ in node.maps)
        return self.emit(Structured, "linalg.generic", type_, tuple(inputs), (output,), maps, node.loop_count, body)

    def inlined(self, node: Call, block: ops.Block) -> ops.Value:
        assert self._body is not None
        live = block.cone([0], with_partial_ops=True)
        values = dict(zip(block.arguments, map(self.value, node._inputs), strict=False))
        if node._output is not None:
            values[block.arguments[-1]] = self.value(node._output)
        copy = inline(live, values, lambda loop: self.value(node._index[loop]))
        self._body += copy.ops
        return copy.yields[0]
