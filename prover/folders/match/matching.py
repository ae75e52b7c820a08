"""Matches a pattern against the ops of a program."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

from prover.algebra import logic
from prover.algebra.terms import ZERO, Poly
from prover.dialects.arith.constants import Constant as ConstantOp
from prover.dialects.canonical import canonical
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.builders import Empty as EmptyOp
from prover.dialects.tensor.reshapes import Cast as CastOp
from prover.dialects.tensor.reshapes import Collapse as CollapseOp
from prover.dialects.tensor.reshapes import Dim
from prover.dialects.tensor.reshapes import Expand as ExpandOp
from prover.dialects.tensor.slices import ExtractSlice as ExtractSliceOp
from prover.dialects.tensor.slices import Slice
from prover.folders.dsl.indices import DimOf, Index, as_index
from prover.folders.dsl.linalg import CopyBody, Generic, Maps, MatchedBody
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.patterns import ANY_VALUE, Pattern
from prover.folders.dsl.shapes import Shape, known_type
from prover.folders.dsl.tensors import Cast, Collapse, Constant, Empty, Expand, ExtractSlice, InsertSlice, Value
from prover.folders.dsl.tensors import dropped_dims as find_dropped
from prover.folders.match.application import Match
from prover.ir import affine, ops
from prover.ir.types import TensorType, element_type, static_shape

Bindings = dict[str, Node]

# The MLIR op that each kind of pattern matches.
OP_NAMES = {
    **{kind: f"tensor.{kind}" for kind in ("collapse_shape", "expand_shape", "cast", "dim", "empty")},
    **{kind: f"tensor.{kind}" for kind in ("extract_slice", "insert_slice")},
    **dict.fromkeys(("generic", "elementwise", "broadcast"), "linalg.generic"),
    "constant": "arith.constant",
}


class Program(Protocol):
    def producer(self, value: ops.Value, name: str) -> ops.Op | None:
        """The op that defines a value, if it has that name and is modelled."""

    def has_one_use(self, value: ops.Value) -> bool: ...


class FunctionProgram:
    def __init__(self, function: ops.Function) -> None:
        self._body = function.body
        self._producers = {result: op for op in self._body.ops for result in op.results}

    def producer(self, value: ops.Value, name: str) -> ops.Op | None:
        op = self._producers.get(value)
        return op if op and op.name == name else None

    def has_one_use(self, value: ops.Value) -> bool:
        return [*(read for op in self._body.walk() for read in op.reads), *self._body.yields].count(value) == 1


def matches(pattern: Pattern, root: ops.Value, program: Program) -> Iterator[Match]:
    return itertools.starmap(Match, _Matcher(program).match(pattern, root, {}))


class _Matcher:
    def __init__(self, program: Program) -> None:
        self._program = program

    def match(self, pattern: Pattern, value: ops.Value, bound: Bindings) -> Iterator[tuple[Node, Bindings]]:
        if pattern.name in bound:
            if bound[pattern.name]._origin is value:
                yield bound[pattern.name], bound
            return
        for node, more in self._unnamed(pattern, value, bound):
            yield self._matched(node, value), (more | {pattern.name: node} if pattern.name else more)

    def _matched(self, node: Node, value: ops.Value) -> Node:
        node._is_new, node._origin = False, value
        if isinstance(node, Value):
            node._is_shared = logic.truth(not self._program.has_one_use(value))
        return node

    def _all(
        self, patterns: Sequence[Pattern], values: Sequence[ops.Value], bound: Bindings
    ) -> Iterator[tuple[list[Value], Bindings]]:
        if not patterns:
            yield [], bound
            return
        for first, more in self.match(patterns[0], values[0], bound):
            assert isinstance(first, Value)
            for rest, most in self._all(patterns[1:], values[1:], more):
                yield [first, *rest], most

    def _unnamed(self, pattern: Pattern, value: ops.Value, bound: Bindings) -> Iterator[tuple[Node, Bindings]]:
        if pattern.kind == "either":
            for option in pattern.operands:
                yield from self.match(option, value, bound)
        elif pattern.kind == "value":
            if isinstance(value.type, TensorType):
                yield _tensor(value), bound
        elif op := self._program.producer(value, OP_NAMES[pattern.kind]):
            if isinstance(op, Structured):
                yield from self._generic(pattern, op, bound)
                return
            tensors = [read for read in op.reads if isinstance(read.type, TensorType)]
            for operands, more in self._all(pattern.operands, tensors, bound):
                if (node := self._node(op, operands)) is not None:
                    yield node, more

    def _node(self, op: ops.Op, operands: list[Value]) -> Node | None:
        result = op.results[0].type
        shape, element = Shape(static_shape(result)), known_type(element_type(result))
        match op:
            case CollapseOp():
                return Collapse(operands[0], op.groups)
            case ExpandOp():
                return Expand(operands[0], op.groups, self._indices(op.sizes))
            case CastOp():
                return Cast(operands[0], shape)
            case EmptyOp():
                return Empty(self._indices(op.sizes), element)
            case Dim() if (position := self._position(op)) is not None:
                return DimOf(operands[0], position, folds=False)
            case ConstantOp() if isinstance(result, TensorType):
                constant = Constant(shape, element, logic.truth(len(op.elements) <= 1))
                constant._elements = op.elements
                return constant
            case Slice():
                offsets, sizes, strides = map(self._indices, (op.offsets, op.sizes, op.strides))
                if isinstance(op, ExtractSliceOp):
                    return ExtractSlice(operands[0], offsets, sizes, strides, dropped=find_dropped(sizes, shape))
                dropped = find_dropped(sizes, operands[0].shape)
                return InsertSlice(operands[0], operands[1], offsets, sizes, strides, dropped)
        return None

    def _constant(self, value: ops.Value) -> int | None:
        op = self._program.producer(value, "arith.constant")
        return op.elements[0] if isinstance(op, ConstantOp) else None

    def _position(self, op: Dim) -> int | None:
        position = self._constant(op.index)
        return position if position is not None and 0 <= position < len(static_shape(op.source.type)) else None

    def _indices(self, entries: ops.Mixed) -> tuple[Index, ...]:
        return tuple(as_index(entry) if isinstance(entry, int) else self._index(entry) for entry in entries)

    def _index(self, value: ops.Value) -> Index:
        op, constant = self._program.producer(value, "tensor.dim"), self._constant(value)
        index = Index(logic.FALSE, ZERO if constant is None else Poly.of(constant), logic.truth(constant is not None))
        if isinstance(op, Dim) and (position := self._position(op)) is not None:
            index._dim_of = DimOf(_tensor(op.source), position, folds=False)
        self._matched(index, value)
        return index

    def _generic(self, pattern: Pattern, op: Structured, bound: Bindings) -> Iterator[tuple[Node, Bindings]]:
        maps, count = _projections(op), len(op.inputs)
        fits = count >= len(pattern.operands) if pattern.has_other_inputs else count == len(pattern.operands)
        if maps is None or not fits or (pattern.kind != "generic" and len(maps[-1]) != op.loop_count):
            return
        body = pattern.body or MatchedBody(op.body, op.loop_count)
        if pattern.kind == "broadcast":
            body = CopyBody()
            if op.body.yields[0] is not op.body.arguments[0] or not op.body.is_total:
                return
        elif pattern.body and pattern.body._block and not self._computes_the_same(pattern.body._block, op.body):
            return
        for places in itertools.combinations(range(count), len(pattern.operands)):
            inputs = [pattern.operands[places.index(at)] if at in places else ANY_VALUE for at in range(count)]
            for operands, more in self._all([*inputs, pattern.outs or ANY_VALUE], [*op.inputs, *op.outputs], bound):
                node = Generic(operands[:-1], operands[-1], maps, body)
                node.body = body
                yield node, more

    def _computes_the_same(self, given: ops.Block, body: ops.Block) -> bool:
        """The body may take its constants from outside."""
        producers = {result: op for block in (given, body) for op in block.ops for result in op.results}

        def same(wanted: ops.Value, found: ops.Value) -> bool:
            if wanted in given.arguments:
                return found is body.arguments[given.arguments.index(wanted)] and found.type == wanted.type
            a, b = producers[wanted], producers.get(found) or self._program.producer(found, "arith.constant")
            if b is None or canonical(ops.Block((), (a,), (wanted,))) != canonical(ops.Block((), (b,), (found,))):
                return False
            return not a.blocks and all(map(same, a.reads, b.reads))

        return same(given.yields[0], body.yields[0])


def _tensor(value: ops.Value) -> Value:
    node = Value(Shape(static_shape(value.type)), known_type(element_type(value.type)))
    node._is_new, node._origin = False, value
    return node


def _projections(op: Structured) -> Maps | None:
    """None unless the op has the structure that patterns fix."""
    maps = tuple(tuple(expr.number for expr in map_ if isinstance(expr, affine.Position)) for map_ in op.maps)
    are_projections = all(len(set(loops)) == len(map_) for loops, map_ in zip(maps, op.maps, strict=True))
    return maps if are_projections and len(op.outputs) == 1 else None
