"""Lowers the values of a folder to a program in which every dim is dynamic, and gives its few extra ops a meaning.

A static size is one of the values that a dynamic size may have, so one proof of this program serves many programs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from prover.algebra import logic
from prover.algebra.functions import apply
from prover.algebra.terms import ZERO, Poly, Term
from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.builders import FromElements, Splat
from prover.dialects.tensor.reshapes import Reshape
from prover.folders.audit.opaque import OpaqueBody
from prover.folders.audit.path import Path
from prover.folders.audit.work import Effort, spend
from prover.folders.dsl.bodies import Call, Computed
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.indices import Index
from prover.folders.dsl.linalg import Loops, unwritten_loops
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.signatures import signature_of
from prover.folders.dsl.symbols import Undecided
from prover.folders.dsl.types import Type, coded_element
from prover.folders.match.lowering import Lowering
from prover.folders.memref.layouts import SizedView, narrows_layout
from prover.ir import ops
from prover.ir.sizes import Literals, Static
from prover.ir.types import INDEX, MemRefType, ScalarType, Shape, TensorType, element_type, static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Symbolic, value_range

# Only moved, compared, and given to opaque bodies, so its width makes no difference.
_ANY_ELEMENT = ScalarType("element", "foreign", 64)


@dataclass(frozen=True, eq=False)
class _Symbol(ops.Op):
    value: Poly
    is_poison: Term


@dataclass(frozen=True, eq=False)
class _Sized(ops.Op):
    """The source, whose dims must have these sizes where the conditions hold."""

    source: ops.Value
    conditions: tuple[Term, ...]
    sizes: tuple[Poly, ...]


@dataclass(frozen=True, eq=False)
class OpaqueCall(ops.Op):
    number: int
    is_speculatable: Term
    # An operand counts only where its condition holds. None is one that is known not to count.
    operands: tuple[ops.Value | None, ...]
    conditions: tuple[Term, ...]

    @property
    def is_total(self) -> bool:
        return self.is_speculatable is logic.TRUE


@meaning.register
def _symbol(op: _Symbol, frame: Frame) -> list[Symbolic]:
    return [Element(frame.facts.normal(op.value), frame.facts.decide(op.is_poison))]


@meaning.register
def _sized(op: _Sized, frame: Frame) -> list[Symbolic]:
    for actual, condition, size in zip(frame[op.source].shape, op.conditions, op.sizes, strict=True):
        frame.require(logic.implies(condition, logic.equal(actual, size)), "a dim has the size that its type states")
    return [frame[op.source]]


@meaning.register
def _opaque_call(op: OpaqueCall, frame: Frame) -> list[Symbolic]:
    """Unknown functions of the operands: each result, whether it is poison, and whether the body is defined."""
    spend(Effort.BODY)
    arguments = []
    for operand, condition in zip(op.operands, op.conditions, strict=True):
        element, counts = Element(ZERO) if operand is None else frame.scalar(operand), frame.facts.decide(condition)
        arguments += [logic.ite(counts, element.value, 0), logic.ite(logic.all_of(counts, element.poison), 1, 0)]

    def holds(what: str) -> Term:
        return logic.at_least(apply(f"body{op.number}_{what}", arguments, None, (0, 1)), 1)

    frame.require(logic.any_of(op.is_speculatable, holds("defined")), "the body is defined")
    ranges = (value_range(element_type(result.type)) for result in op.results)
    return [
        Element(apply(f"body{op.number}_result{at}", arguments, None, bounds), holds(f"poison{at}"))
        for at, bounds in enumerate(ranges)
    ]


class SymbolicLowering(Lowering):
    def __init__(self, path: Path, old: Sequence[Node], new: Sequence[Node]) -> None:
        """It settles on the path whatever the program's structure depends on."""
        super().__init__()
        self._path = path
        self._splats: dict[int, ops.Value] = {}
        parts = list(walk(*old, *new))
        # Only a body that the replacement runs anew can make it undefined. The others need not say where they are.
        self._reused = {id(part.body) for part in walk(*new, only_new=True) if isinstance(part, Call)}
        given = (part.body for part in parts if isinstance(part, Call) and not isinstance(part.body, OpaqueBody))
        types = (type_ for body in given if body._block.ops for type_ in body._types)
        # The element types that something computes on.
        self._arithmetic_types = dict.fromkeys([*path.arithmetic_types, *(type_._code.offset for type_ in types)])
        for operation in (part for part in parts if isinstance(part, Loops)):
            self._settle_reads(operation)

    def _settle_reads(self, operation: Loops) -> None:
        """Whether the iterations that write one element race depends on whether the body reads it at all."""
        region, maps = operation._fields["body"], operation.maps
        for position in range(len(operation.inputs), len(maps)):
            calls = (part for part in walk(region, only_new=True) if isinstance(part, Call))
            for call in calls if not maps[position].is_permutation(operation.loop_count) else ():
                for at, given in enumerate(call.arguments):
                    if given is region.arguments[position]:
                        self._path.answer(call.body._uses(at))

    def element_type(self, element: Type) -> ScalarType:
        if element._code.constant is not None:
            return coded_element(element._code.constant)
        codes = (code for code in self._arithmetic_types if self._path.answer(logic.equal(element._code, code)))
        return next(map(coded_element, codes), _ANY_ELEMENT)

    def shape(self, node: Node) -> Shape:
        """Dynamic, unless the op can have no dynamic size."""
        operation = None if isinstance(node._operation, Literal) else node._operation
        rules = () if operation is None else operation._rules
        if operation is None or not any(isinstance(rule, Static) and not isinstance(rule, Literals) for rule in rules):
            return (None,) * node.rank
        drawn = static_shape(operation._skeleton.results[node._number].type)
        sizes = tuple(size or dim._size.constant for size, dim in zip(drawn, node.shape, strict=True))
        if None in sizes:
            raise Undecided("the replacement needs a static size that the pattern leaves open")
        return sizes

    def entries(self, indices: Sequence[Index], skeleton: ops.Mixed) -> ops.Mixed:
        literals = dict(enumerate(skeleton))
        return tuple(
            own if isinstance(own := literals.get(at), int) else self.value(index) for at, index in enumerate(indices)
        )

    def _sized(self, node: Node, value: ops.Value, claims: tuple[Term, ...], new: ops.Op | None = None) -> ops.Value:
        sizes = tuple(dim._size for dim in node.shape)
        if claims and isinstance(value.type, MemRefType):
            return self.emit(SizedView, "a type", value.type, value, claims, sizes, narrows_layout(new, value))
        return self.emit(_Sized, "a type", value.type, value, claims, sizes) if claims else value

    def leaf(self, node: Node) -> ops.Value:
        if isinstance(node, Index):
            return self.emit(_Symbol, "an index", INDEX, node._value, node._is_poison)
        return self._sized(node, self.argument(self.type_of(node)), (logic.TRUE,) * node.rank)

    def emit_op(self, op: ops.Op, operation: Operation) -> Sequence[ops.Value]:
        if op.name.startswith("vector.") and not (signature_of(op.name) and getattr(op, "draws_all", False)):
            raise Undecided(f"the meaning of a {op.name} needs sizes that the pattern leaves open")
        if isinstance(op, Structured):
            # A loop that indexes each output cannot race, so one proof serves both of its iterator types.
            op = replace(op, marked_reductions=op.reductions & unwritten_loops(op))
        results = zip(operation._results, super().emit_op(op, operation), strict=True)
        return [self._sized(node, value, node._claims, op if operation._is_new else None) for node, value in results]

    def literal(self, operation: Literal) -> ops.Value:
        node, like = operation._results[0], operation._like
        type_ = self.type_of(node)
        if like._elements:
            return self.emit(Constant, "arith.constant", type_, like._elements)
        if isinstance(node, Index) and like is operation:
            return self.leaf(node)
        sizes = tuple(self.emit(_Symbol, "an index", INDEX, dim._size, logic.FALSE) for dim in node.shape)
        if self._path.known(operation._splat) is logic.TRUE:
            if id(like) not in self._splats:
                self._splats[id(like)] = self.argument(element_type(type_))
            element = self._splats[id(like)]
            return element if node._family is None else self.emit(Splat, "a splat", type_, element, sizes)
        if like is operation:
            return self.leaf(node)
        shape = self.emit(FromElements, "a shape", TensorType((node.rank,), INDEX), sizes)
        return self.emit(Reshape, "a constant", type_, self.value(like._results[0]), shape)

    def call(self, call: Call) -> Sequence[ops.Value]:
        body, known = call.body, self._path.known
        if not isinstance(body, OpaqueBody):
            return self.inlined(call, body._block)
        index = call.index or (None,) * (body._loop_count or 0)
        nodes, gates = [*call.arguments, *index], tuple(map(known, (*body.gates(), *[body._indexed] * len(index))))
        operands = tuple(
            None if node is None or gate is logic.FALSE else self.value(node)
            for node, gate in zip(nodes, gates, strict=True)
        )
        results = tuple(ops.Value(self.element_type(type_)) for type_ in body._result_types)
        is_total = known(body._total) if id(body) in self._reused else logic.TRUE
        self._body.append(OpaqueCall("the body", "", results, body.number, is_total, operands, gates))
        return [
            results[found.first]
            if isinstance(found, Computed)
            else self.value(cast(Node, nodes[found] if isinstance(found, int) else found))
            for found in body.yields()
        ]
