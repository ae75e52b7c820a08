"""Turns the values of a folder into ops: the part that a concrete program and a symbolic one have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from prover.dialects.affine import AffineApply
from prover.dialects.arith.constants import Constant
from prover.dialects.canonical import inline
from prover.dialects.linalg.structured import LoopIndex
from prover.dialects.memref.views import ViewOp
from prover.folders.dsl.bodies import Call, Region
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.indices import Computed, DimOf, Folded, Index
from prover.folders.dsl.nodes import Element, Node, Part
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.signatures import described
from prover.folders.dsl.types import Type, with_element
from prover.folders.match.application import Replacement
from prover.ir import affine, ops
from prover.ir.description import ResultSizes
from prover.ir.types import INDEX, MemRefType, ScalarType, Shape, with_shape
from prover.ir.types import Type as IrType

_FOREIGN = "the replacement uses a value that is unbound here: it is from another body, or from another run"


def _is_local(part: Any) -> bool:
    """It belongs in the body that uses it: it needs its arguments, or may be undefined where that never runs."""
    if not part._is_new or isinstance(part, DimOf | Literal):
        return False
    if isinstance(part, Operation):
        return isinstance(part._results[0], Element)
    return isinstance(part, Call) or (
        isinstance(part, Element) and (part._is_argument or any(map(_is_local, part._parts)))
    )


class Lowering(ABC):
    def __init__(self) -> None:
        self.arguments: list[ops.Value] = []
        self.ops: list[ops.Op] = []
        # The region that is being built, its ops, and by `id` what has been lowered in it.
        self._region: Region | None = None
        self._body: list[ops.Op] = self.ops
        self._done: dict[int, Any] = {}
        self._locals = self._done
        self._constants: dict[int, ops.Value] = {}
        self._dims: dict[tuple[ops.Value, int], ops.Value] = {}
        self._is_sealed = False

    @abstractmethod
    def element_type(self, element: Type) -> ScalarType: ...

    @abstractmethod
    def shape(self, node: Node) -> Shape: ...

    @abstractmethod
    def entries(self, indices: Sequence[Index], skeleton: ops.Mixed) -> ops.Mixed:
        """Those of a list of offsets or the like. The skeleton has the literals that the op's structure needs."""

    @abstractmethod
    def leaf(self, node: Node) -> ops.Value:
        """A free value, or a static index."""

    @abstractmethod
    def literal(self, operation: Literal) -> ops.Value: ...

    @abstractmethod
    def call(self, call: Call) -> Sequence[ops.Value]: ...

    def static_value(self, index: Index) -> int | None:
        return None

    def emit_op(self, op: ops.Op, operation: Operation) -> Sequence[ops.Value]:
        self._body.append(op)
        return op.results

    def type_of(self, node: Node) -> IrType:
        element = self.element_type(node.element)
        return element if node._family is None else with_element(with_shape(node._family, self.shape(node)), element)

    def before(self, results: Sequence[Node]) -> ops.Function:
        """The pattern as a function."""
        yields = tuple(map(self.value, results))
        self.seal()
        return ops.Function("f", "", ops.Block(tuple(self.arguments), tuple(self.ops), yields))

    def seal(self) -> None:
        """After this, no new argument may turn up."""
        self._is_sealed = True

    def after(self, before: ops.Function, replacement: Replacement) -> ops.Function:
        changes = {self.value(old): self.value(new) for old, new in replacement if new is not None}
        known = set(before.body.ops)
        ops_ = (*before.body.ops, *(op for op in self.ops if op not in known))
        yields = tuple(changes.get(value, value) for value in before.body.yields)
        return ops.Function("f", "", ops.Block(before.body.arguments, ops_, yields).cone(range(len(yields))))

    def argument(self, type_: IrType) -> ops.Value:
        if self._is_sealed:
            raise RuleError(_FOREIGN)
        self.arguments.append(ops.Value(type_, f"%arg{len(self.arguments)}"))
        return self.arguments[-1]

    def emit(self, kind: type[ops.Op], name: str, type_: IrType, *contents: Any) -> ops.Value:
        result = ops.Value(type_, is_constant=kind is Constant)
        self._body.append(kind(name, "", (result,), *contents))
        return result

    def constant(self, number: int) -> ops.Value:
        if number not in self._constants:
            self._constants[number] = result = ops.Value(INDEX, is_constant=True)
            self.ops.append(Constant("arith.constant", "", (result,), (number,)))
        return self._constants[number]

    def value(self, node: Node) -> ops.Value:
        node = node._resolved
        lowered: ops.Value = node._origin or self._once(node, self._value)
        return lowered

    def _once(self, part: Part, lower: Callable[[Any], Any]) -> Any:
        """What no iteration changes is computed before the loops."""
        outer = self._region, self._body, self._locals
        if self._region is not None and not _is_local(part):
            self._region, self._body, self._locals = None, self.ops, self._done
        if id(part) not in self._locals:
            self._locals[id(part)] = lower(part)
        lowered = self._locals[id(part)]
        self._region, self._body, self._locals = outer
        return lowered

    def _value(self, node: Node) -> Any:
        match node:
            case Index() if (number := self.static_value(node)) is not None:
                return self.constant(number)
            case Element() if node._is_argument:
                loops = [id(loop) for loop in self._region.loops] if self._region is not None else []
                if id(node) not in loops:
                    raise RuleError(_FOREIGN)
                return self.emit(LoopIndex, "linalg.index", INDEX, loops.index(id(node)))
            case DimOf():
                return self.dim(node)
            case Folded():
                return self.value(node._parts[0])
            case Computed():
                return self._computed(node)
        if not node._parts:
            return self.leaf(node)
        return self._once(node._parts[0], self.call if node._operation is None else self._operation)[node._number]

    def dim(self, node: DimOf) -> ops.Value:
        key = (self.value(node.source), node.position)
        if key not in self._dims:
            name = "memref.dim" if isinstance(key[0].type, MemRefType) else "tensor.dim"
            self._dims[key] = self.emit(described(name).op_class, name, INDEX, key[0], self.constant(node.position))
        return self._dims[key]

    def _computed(self, node: Computed) -> ops.Value:
        left, right = self.entries(node._parts, ())
        for other, neutral in ((left, right), (right, left)) if node._operator in ("+", "*") else ():
            if isinstance(other, ops.Value) and neutral == (node._operator == "*"):
                return other
        operands = tuple(side for side in (left, right) if isinstance(side, ops.Value))
        sides = [side if isinstance(side, int) else affine.Position(operands.index(side)) for side in (left, right)]
        map_ = (affine.Binary(node._operator, sides[0], sides[1]),)
        return self.emit(AffineApply, "affine.apply", INDEX, map_, operands, 0)

    def _operation(self, operation: Operation) -> Sequence[ops.Value]:
        if isinstance(operation, Literal):
            return [self.literal(operation)]
        parts, contents = described(operation.name).parts, dict[str, Any]()
        for name, content in operation._fields.items():
            if isinstance(parts[name], ResultSizes):
                contents[name] = self.entries(content, getattr(operation._skeleton, name))
            elif isinstance(content, Region):
                contents[name] = self._block(content)
            else:
                contents[name] = tuple(map(self.value, content)) if isinstance(content, tuple) else self.value(content)
        results = tuple(ops.Value(self.type_of(result)) for result in operation._results)
        op = replace(operation._skeleton, results=results, **contents)
        return self.emit_op(op.resized() if isinstance(op, ViewOp) and operation._is_new else op, operation)

    def _block(self, region: Region) -> ops.Block:
        arguments = tuple(ops.Value(self.type_of(argument)) for argument in region.arguments)
        outer = self._region, self._body, self._locals
        self._region, self._body = region, []
        self._locals = dict(zip(map(id, region.arguments), arguments, strict=True))
        yields = tuple(map(self.value, region.yielded))
        block = ops.Block(arguments, tuple(self._body), yields)
        self._region, self._body, self._locals = outer
        return block

    def inlined(self, call: Call, block: ops.Block) -> Sequence[ops.Value]:
        live = block.cone(range(len(block.yields)), with_partial_ops=True)
        given = zip(block.arguments, call.arguments, strict=True)
        values = {own: self.value(node) for own, node in given if node is not None and own in live.used_values}
        copy = inline(live, values, (lambda loop: self.value(call.index[loop])) if call.index else None)
        self._body += copy.ops
        return copy.yields
