"""Builds an instance of a pattern. Ranks, groupings and maps are chosen; sizes and staticness are symbols."""

import itertools
from collections.abc import Sequence
from typing import TypeVar

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.folders.audit.path import Path, Role
from prover.folders.bounds import Bounds
from prover.folders.dsl.indices import DimOf, Index, as_index
from prover.folders.dsl.linalg import Body, CopyBody, Generic, OpaqueBody
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.patterns import ANY_VALUE, Pattern
from prover.folders.dsl.shapes import Dim, Shape, Type
from prover.folders.dsl.symbols import Number, Truth, term_of
from prover.folders.dsl.tensors import Cast, Collapse, Constant, Empty, Expand, ExtractSlice, InsertSlice, Value
from prover.folders.match.application import Match
from prover.ir.choices import DeadEnd, groupings, projections

T = TypeVar("T")


class Generator:
    """It makes all of its choices before the path is asked anything, so they can be listed without a solver."""

    def __init__(self, path: Path, bounds: Bounds) -> None:
        self._path, self._max_rank, self._max_inputs = path, *bounds
        # The least bounds that have the structure.
        self.extent = Bounds(0, 0)
        self._bindings: dict[str, Node] = {}
        self._ops: list[Node] = []
        self._assumed: list[Truth] = []

    def match(self, pattern: Pattern) -> Match:
        return Match(self._node(pattern, None), self._bindings)

    def conditions(self) -> Term:
        """Under which the matched ops verify."""
        return logic.all_of(*map(term_of, (*self._assumed, *(op._verifies() for op in self._ops))))

    def _pick(self, options: Sequence[T]) -> T:
        return self._path.choices.pick(options)

    def _rank(self, least: int = 0) -> int:
        rank = self._pick(range(least, self._max_rank + 1))
        self.extent = self.extent._replace(rank=max(rank, self.extent.rank))
        return rank

    def _shape(self, rank: int) -> Shape:
        return Shape(Dim(self._path.flag("static"), self._path.number("size")) for _ in range(rank))

    def _indices(self, count: int, role: Role) -> tuple[Index, ...]:
        path = self._path
        indices = tuple(Index(path.flag("static"), path.number(role), path.flag("rare")) for _ in range(count))
        for index in indices:
            index._is_new, index._is_free = False, True
        return indices

    def _tensor(self, pattern: Pattern, element: Type | None) -> Value:
        node = self._node(pattern, element)
        assert isinstance(node, Value)
        if element is not None:
            self._assumed.append(node.element == element)
        return node

    def _node(self, pattern: Pattern, element: Type | None) -> Node:
        if pattern.name in self._bindings:
            node = self._bindings[pattern.name]
            if isinstance(node, Value):
                node._is_shared = logic.TRUE
            return node
        if pattern.kind == "either":
            node = self._node(self._pick(pattern.operands), element)
        else:
            node = self._op(pattern, element)
            node._is_new, node._is_free = False, pattern.kind == "value"
            self._ops.append(node)
            if isinstance(node, Value):
                node._is_shared = self._path.flag("rare")
        if pattern.name:
            self._bindings[pattern.name] = node
        return node

    def _element(self, element: Type | None) -> Type:
        return Type(self._path.number("element")) if element is None else element

    def _op(self, pattern: Pattern, element: Type | None) -> Node:
        match pattern.kind:
            case "value":
                return Value(self._shape(self._rank()), self._element(element))
            case "empty":
                return Empty(self._indices(self._rank(), "count"), self._element(element))
            case "constant":
                shape = Shape(Number(self._path.number("size")) for _ in range(self._rank()))
                constant = Constant(shape, self._element(element), self._path.flag("rare"))
                self._assumed.append(constant.is_splat | (shape.product.size > 1))
                return constant
            case "generic" | "elementwise" | "broadcast":
                return self._generic(pattern, element)
        source = self._tensor(pattern.operands[0], element)
        match pattern.kind:
            case "collapse_shape":
                return Collapse(source, self._pick(groupings(source.rank, self._pick(range(source.rank + 1)))))
            case "expand_shape":
                rank = self._rank(source.rank)
                return Expand(source, self._pick(groupings(rank, source.rank)), self._indices(rank, "count"))
            case "cast":
                return Cast(source, self._shape(source.rank))
            case "dim":
                return DimOf(source, self._pick(range(source.rank)), folds=False)
            case "extract_slice":
                dropped, window = self._window(source.rank, self._pick(range(source.rank + 1)))
                return ExtractSlice(source, *window, dropped=dropped)
        dest = self._tensor(pattern.operands[1], source.element)
        dropped, window = self._window(dest.rank, source.rank)
        op = InsertSlice(source, dest, window[0], window[1], window[2], dropped)
        self._assumed.append(source.shape == [op.sizes[dim]._dim for dim in op.kept])
        return op

    def _window(self, rank: int, kept_count: int) -> tuple[tuple[int, ...], list[tuple[Index, ...]]]:
        dropped = self._pick(list(itertools.combinations(range(rank), rank - kept_count)) if kept_count <= rank else ())
        sizes = tuple(as_index(1) if dim in dropped else self._indices(1, "count")[0] for dim in range(rank))
        # Of two unit dims side by side the later one stays, so that each program has one reading.
        for dim in dropped:
            if dim and dim - 1 not in dropped:
                self._assumed.append(sizes[dim - 1]._dim != 1)
        return dropped, [self._indices(rank, "offset"), sizes, self._indices(rank, "count")]

    def _generic(self, pattern: Pattern, element: Type | None) -> Generic:
        patterns = list(pattern.operands)
        if pattern.has_other_inputs:
            count = self._pick(range(len(patterns), max(len(patterns), self._max_inputs) + 1))
            self.extent = self.extent._replace(inputs=max(count * (count > len(patterns)), self.extent.inputs))
            places = self._pick(list(itertools.combinations(range(count), len(patterns))))
            patterns = [pattern.operands[places.index(at)] if at in places else ANY_VALUE for at in range(count)]
        is_copy = pattern.kind == "broadcast"
        types: Sequence[Type | None] = [*[element if is_copy else None] * len(patterns), element]
        types = pattern.body._types if pattern.body else types
        inputs = [self._tensor(*operand) for operand in zip(patterns, types, strict=False)]
        output = self._tensor(pattern.outs or ANY_VALUE, inputs[0].element if is_copy else types[-1])
        operands = (*inputs, output)
        loop_count = self._rank(max(operand.rank for operand in operands))
        if pattern.kind != "generic" and output.rank != loop_count:
            raise DeadEnd
        maps = tuple(self._pick(projections(loop_count, operand.rank)) for operand in operands)
        if len(set().union(*maps)) != loop_count:
            raise DeadEnd
        body = CopyBody() if is_copy else pattern.body or self._opaque_body(operands, loop_count)
        op = Generic(inputs, output, maps, body)
        op.body = body
        return op

    def _opaque_body(self, operands: Sequence[Value], loop_count: int) -> Body:
        path = self._path
        traits = (path.flag("plain"), path.flag("rare") if loop_count else logic.FALSE, path.flag("rare"))
        number = sum(isinstance(op, Generic) for op in self._ops)
        return OpaqueBody(number, [operand.element for operand in operands], traits, loop_count)
