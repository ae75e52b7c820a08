"""Builds an instance of a pattern. Ranks, groupings and maps are chosen; sizes and staticness are symbols."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects.linalg.structured import GENERIC
from prover.folders.audit.drawing import draw_operation
from prover.folders.audit.generics import draw_generic
from prover.folders.audit.opaque import OpaqueBody
from prover.folders.audit.path import Path
from prover.folders.audit.supply import Supply, Wanted
from prover.folders.bounds import Bounds
from prover.folders.dsl.bodies import scalar
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.definitions import counts_inputs, fixed_structure
from prover.folders.dsl.indices import DimOf, Index
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.op_types import name_class
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.patterns import Form, Pattern
from prover.folders.dsl.shapes import Shape
from prover.folders.dsl.symbols import Number, Undecided, some, term_of
from prover.folders.dsl.tracing import untraced
from prover.folders.dsl.types import Type
from prover.folders.dsl.values import Value
from prover.folders.match.application import Match
from prover.ir.choices import DeadEnd

# Of the producers that a folder finds by `isinstance`, beyond those of its pattern.
MAX_DEPTH = 2


class Generator(Supply):
    def __init__(self, path: Path, bounds: Bounds) -> None:
        super().__init__(path, bounds)
        self._bindings: dict[str, Node] = {}
        self._unverified: list[Operation] = []
        self._depth = 0

    def match(self, pattern: Pattern) -> Match:
        root = self._node(pattern, None)
        if root._operation is not None and len(results := root._operation._results) > 1:
            self.assumed.append(some(result.is_used for result in results))
        return Match(root, self._bindings)

    def conditions(self) -> Term:
        """Under which the ops that were drawn since the last call verify."""
        found = [*self.assumed, *(operation._verifies() for operation in self._unverified)]
        self.assumed, self._unverified = [], []
        return logic.all_of(*map(term_of, found))

    def body(self, types: Sequence[Type], result_types: Sequence[Type], loop_count: int | None) -> OpaqueBody:
        def outside(type_: Type) -> Any:
            return self._free(Wanted(type_, family=None), depth)

        depth = self._depth
        return OpaqueBody(self.path, types, result_types, loop_count, outside)

    def operand(self, pattern: Pattern, wanted: Wanted) -> Node:
        node = self._node(pattern, wanted)
        if node._family != wanted.family or wanted.rank not in (None, node.rank):
            raise DeadEnd
        if wanted.element is not None:
            self.assumed.append(node.element == wanted.element)
        return node

    def _node(self, pattern: Pattern, wanted: Wanted | None) -> Node:
        """Nothing is wanted of the root."""
        if pattern.name in self._bindings:
            node = self._bindings[pattern.name]
            node._is_shared = logic.TRUE
            return node
        if pattern.options:
            node = self._node(self.pick(pattern.options), wanted)
        elif pattern.op:
            node = name_class(self._result(pattern, wanted), pattern)
        else:
            node = self._free(wanted or Wanted(), self._depth)
        if pattern.name:
            self._bindings[pattern.name] = node
        return node

    def _free(self, wanted: Wanted, depth: int) -> Node:
        element = self.element() if wanted.element is None else wanted.element
        node: Node
        if wanted.family is not None:
            self.reach(rank := self.rank() if wanted.rank is None else wanted.rank)
            node = Value(Shape(self.dim(wanted.family) for _ in range(rank)), element, wanted.family)
            node._claims = (logic.TRUE,) * rank
        elif isinstance(node := scalar(element), Index):
            return self.index("offset", may_be_static=False)
        node._is_new, node._is_shared = False, self.path.flag("rare")
        node._reveal = partial(self._reveal, node, depth, set())
        return node

    @untraced
    def _reveal(self, node: Node, depth: int, denied: set[tuple[str, Form]], pattern: Pattern) -> None:
        """The folder asks whether this op defines a free value. Both answers are explored."""
        path, question = self.path, (pattern.op, pattern.form)
        if path.is_declined or not denied.isdisjoint({question, (pattern.op, Form.ANY)}):
            return
        path.asks_for_producers = True
        if depth == MAX_DEPTH:
            path.depth = depth
        if depth == MAX_DEPTH or not path.choose(question, (False, True)):
            denied.add(question)
            return
        path.notes.add(fixed_structure(pattern))
        if counts_inputs(pattern) or pattern.op == GENERIC:
            path.notes.add(f"a {pattern.op} that the folder asks for has at most {self.bounds.inputs} inputs")
        self._depth = depth + 1
        try:
            self._result(pattern, Wanted(node.element, node.rank, node._family, node))
        except (DeadEnd, Undecided) as stop:
            path.stop(stop)
        path.assume(self.conditions())

    def _result(self, pattern: Pattern, wanted: Wanted | None) -> Node:
        if pattern.form is Form.CONSTANT_POSITION:
            source = self.operand(pattern.operands["source"].patterns[0], Wanted())
            dim = DimOf(source, self.pick(range(source.rank)), folds=False)
            dim._is_new = False
            return dim
        draw = (
            _draw_constant
            if pattern.op == "arith.constant"
            else draw_generic
            if pattern.op == GENERIC
            else draw_operation
        )
        operation, results = draw(self, pattern, wanted or Wanted())
        number = 0 if wanted is None else self.pick(range(len(results)))
        for result in results:
            result._is_new, result._is_shared = False, self.path.flag("rare")
            if len(results) > 1 and (wanted is None or result is not results[number]):
                result._is_used = self.path.flag("rare" if wanted else "plain")
                result._is_shared = logic.all_of(result._is_used, result._is_shared)
        if wanted is not None and (node := wanted.node) is not None:
            if (node.rank, node._family) != (results[number].rank, results[number]._family):
                raise DeadEnd
            self.assumed.append(node._can_be(results[number]))
            results[number] = node
        operation._is_new = False
        operation._define(results)
        self._unverified.append(operation)
        return results[number]


def _draw_constant(supply: Supply, pattern: Pattern, wanted: Wanted) -> tuple[Operation, list[Node]]:
    element = supply.element() if wanted.element is None else wanted.element
    if wanted.family is None:
        node = scalar(element)
        if isinstance(node, Index):
            node._value, node._constant = supply.path.number("offset"), logic.TRUE
        return Literal(logic.TRUE), [node]
    supply.reach(rank := supply.rank() if wanted.rank is None else wanted.rank)
    shape, operation = Shape(Number(supply.path.number("size")) for _ in range(rank)), Literal(supply.path.flag("rare"))
    supply.assumed.append(operation.is_splat | (shape.product.size > 1))
    return operation, [Value(shape, element, wanted.family)]
