"""Matches a pattern against the ops of a program."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol

from prover.algebra import logic
from prover.algebra.terms import ZERO, Poly
from prover.dialects.arith.constants import Constant
from prover.dialects.canonical import canonical
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.reshapes import Dim
from prover.folders.dsl.bodies import BlockBody, Body
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.indices import DimOf, Index, as_index
from prover.folders.dsl.nodes import Element, Node
from prover.folders.dsl.op_types import name_class
from prover.folders.dsl.operations import Operation, each
from prover.folders.dsl.patterns import ANY_VALUE, Form, Operands, Pattern
from prover.folders.dsl.shapes import Shape
from prover.folders.dsl.signatures import described, value_fields
from prover.folders.dsl.types import family_of, known_type
from prover.folders.dsl.values import Value
from prover.folders.match.application import Match
from prover.ir import ops
from prover.ir.description import ResultSizes
from prover.ir.types import INDEX, ScalarType, element_type, static_shape

Bindings = dict[str, Node]


class Program(Protocol):
    def definition(self, value: ops.Value) -> ops.Op | None:
        """The op that defines a value, if a folder may look at it."""

    def use_count(self, value: ops.Value) -> int: ...


class FunctionProgram:
    def __init__(self, function: ops.Function) -> None:
        body = function.body
        self._definitions = {result: op for op in body.ops for result in op.results}
        yields = (value for op in body.walk() for block in op.blocks for value in block.yields)
        self._uses = Counter([*(read for op in body.walk() for read in op.reads), *yields, *body.yields])

    def definition(self, value: ops.Value) -> ops.Op | None:
        return self._definitions.get(value)

    def use_count(self, value: ops.Value) -> int:
        return self._uses[value]


def matches(pattern: Pattern, value: ops.Value, program: Program) -> Iterator[Match]:
    """With the op that defines the value as their root."""
    op = program.definition(value)
    if op is None or (isinstance(op, Constant) and isinstance(value.type, ScalarType)):
        return iter(())
    return itertools.starmap(Match, _Matcher(program).match(pattern, op.results[0], {}))


def placements(listed: Operands, count: int) -> Iterator[list[Pattern]]:
    """Each way to spread the patterns over so many operands."""
    if listed.has_others or count == len(listed.patterns):
        for places in itertools.combinations(range(count), len(listed.patterns)):
            yield [listed.patterns[places.index(at)] if at in places else ANY_VALUE for at in range(count)]


class _Matcher:
    def __init__(self, program: Program) -> None:
        self._program = program

    def match(self, pattern: Pattern, value: ops.Value, bound: Bindings) -> Iterator[tuple[Node, Bindings]]:
        if pattern.name in bound:
            if bound[pattern.name]._origin is value:
                yield bound[pattern.name], bound
            return
        for node, more in self._unnamed(pattern, value, bound):
            yield node, (more | {pattern.name: node} if pattern.name else more)

    def _unnamed(self, pattern: Pattern, value: ops.Value, bound: Bindings) -> Iterator[tuple[Node, Bindings]]:
        if pattern.options:
            for option in pattern.options:
                yield from self.match(option, value, bound)
        elif not pattern.op:
            yield self._free(value), bound
        elif (op := self._program.definition(value)) and op.name == pattern.op and self._has_body(op, pattern):
            for operands, more in self._operands(op, pattern, list(value_fields(described(op.name))), bound):
                if (node := self._result(op, value, operands, pattern)) is not None:
                    yield node, more

    def _operands(
        self, op: ops.Op, pattern: Pattern, fields: list[str], bound: Bindings
    ) -> Iterator[tuple[dict[str, Any], Bindings]]:
        if not fields:
            yield {}, bound
            return
        field, *others = fields
        values = each(content := getattr(op, field))
        for patterns in placements(pattern.operands.get(field, Operands((), has_others=True)), len(values)):
            for nodes, more in self._all(patterns, values, bound):
                own = {field: tuple(nodes)} if isinstance(content, tuple) else dict(zip([field], nodes, strict=False))
                for rest, most in self._operands(op, pattern, others, more):
                    yield own | rest, most

    def _all(
        self, patterns: Sequence[Pattern], values: Sequence[ops.Value], bound: Bindings
    ) -> Iterator[tuple[list[Node], Bindings]]:
        if not patterns:
            yield [], bound
            return
        for first, more in self.match(patterns[0], values[0], bound):
            for rest, most in self._all(patterns[1:], values[1:], more):
                yield [first, *rest], most

    def _result(self, op: ops.Op, value: ops.Value, operands: dict[str, Any], pattern: Pattern) -> Node | None:
        """None unless the op has the form that the pattern asks for."""
        if pattern.form is Form.CONSTANT_POSITION:
            position = self._position(op)
            return None if position is None else self._matched(DimOf(operands["source"], position, folds=False), value)
        node = self._node(value)
        operation = self._define(node, op, operands, pattern.body)
        reduces = pattern.form in (Form.ELEMENTWISE, Form.BROADCAST) and not operation.is_parallel
        return (
            None if reduces or not (pattern.form is Form.ANY or operation._is_simple()) else name_class(node, pattern)
        )

    def _define(self, node: Node, op: ops.Op, operands: dict[str, Any], body: Body | None = None) -> Operation:
        fields = dict(operands)
        for name, part in described(op.name).parts.items():
            content = getattr(op, name)
            if isinstance(part, ResultSizes):
                fields[name] = tuple(as_index(at) if isinstance(at, int) else self._free(at) for at in content)
            elif isinstance(content, ops.Block):
                fields[name] = body or self._body(op, content)
        if isinstance(op, Constant):
            operation: Operation = Literal(logic.truth(len(op.elements) <= 1), op.elements)
        else:
            operation = Operation._of(op, fields)
        operation._is_new = False
        operation._define([node if value is node._origin else self._node(value) for value in op.results])
        return operation

    def _body(self, op: ops.Op, block: ops.Block) -> Body:
        body = BlockBody(block, *((len(op.outputs), op.loop_count) if isinstance(op, Structured) else (0, 0)))
        body._outside = self._free
        return body

    def _matched(self, node: Node, value: ops.Value) -> Any:
        count = self._program.use_count(value)
        node._is_new, node._origin = False, value
        node._is_used, node._is_shared = logic.truth(count > 0), logic.truth(count > 1)
        return node

    def _node(self, value: ops.Value) -> Any:
        element = known_type(element_type(value.type))
        if family := family_of(value.type):
            return self._matched(Value(Shape(static_shape(value.type)), element, family), value)
        if value.type != INDEX:
            return self._matched(Element(element), value)
        op, constant = self._program.definition(value), self._constant(value)
        index = Index(logic.FALSE, ZERO if constant is None else Poly.of(constant), logic.truth(constant is not None))
        if isinstance(op, Dim) and (position := self._position(op)) is not None:
            index._dim_of = DimOf(self._node(op.source), position, folds=False)
        return self._matched(index, value)

    def _free(self, value: ops.Value) -> Any:
        node = self._node(value)
        node._reveal = partial(self._reveal, node, value)
        return node

    def _reveal(self, node: Node, value: ops.Value, pattern: Pattern) -> None:
        if (op := self._program.definition(value)) and op.name == pattern.op:
            operands, _ = next(self._operands(op, ANY_VALUE, list(value_fields(described(op.name))), {}))
            self._define(node, op, operands)

    def _constant(self, value: ops.Value) -> int | None:
        op = self._program.definition(value)
        return op.elements[0] if isinstance(op, Constant) else None

    def _position(self, op: Any) -> int | None:
        position = self._constant(op.index)
        return position if position is not None and 0 <= position < len(static_shape(op.source.type)) else None

    def _has_body(self, op: Any, pattern: Pattern) -> bool:
        if pattern.form is Form.BROADCAST:
            return op.body.yields[0] is op.body.arguments[0] and bool(op.body.is_total)
        if pattern.body is None:
            return True
        return len(op.body.arguments) == len(pattern.body._types) and self._is_same(pattern.body._block, op.body)

    def _is_same(self, given: ops.Block, body: ops.Block) -> bool:
        """Whether the two compute the same. The body may take its constants from outside."""
        producers = {result: op for block in (given, body) for op in block.ops for result in op.results}

        def same(wanted: ops.Value, found: ops.Value) -> bool:
            if wanted in given.arguments:
                return found is body.arguments[given.arguments.index(wanted)] and found.type == wanted.type
            outside = self._program.definition(found)
            a, b = producers[wanted], producers.get(found) or (outside if isinstance(outside, Constant) else None)
            if b is None or canonical(ops.Block((), (a,), (wanted,))) != canonical(ops.Block((), (b,), (found,))):
                return False
            return not a.blocks and all(map(same, a.reads, b.reads))

        return same(given.yields[0], body.yields[0])
