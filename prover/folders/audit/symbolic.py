"""Lowers the values of a folder to a program in which every dim is dynamic, and gives its few extra ops a meaning.

A static size is one of the values that a dynamic size may have, so one proof of this program serves many programs.
"""

from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.functions import apply
from prover.algebra.terms import ZERO, Poly, Term
from prover.dialects.tensor.builders import FromElements, Splat
from prover.dialects.tensor.reshapes import Reshape
from prover.folders.audit.path import Path
from prover.folders.dsl.indices import Index
from prover.folders.dsl.linalg import Call, Generic, OpaqueBody
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.shapes import Type, coded_element
from prover.folders.dsl.symbols import Undecided
from prover.folders.dsl.tensors import Cast, Constant, Slice, Value
from prover.folders.match.lowering import Lowering
from prover.ir import ops
from prover.ir.types import INDEX, ScalarType, TensorType, element_type
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Symbolic, value_range

# Only moved, compared, and given to opaque bodies, so its width makes no difference.
_ANY_ELEMENT = ScalarType("element", "foreign", 64)


@dataclass(frozen=True, eq=False)
class _Symbol(ops.Op):
    value: Poly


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


@meaning.register
def _symbol(op: _Symbol, frame: Frame) -> list[Symbolic]:
    return [Element(frame.facts.normal(op.value))]


@meaning.register
def _sized(op: _Sized, frame: Frame) -> list[Symbolic]:
    for actual, condition, size in zip(frame[op.source].shape, op.conditions, op.sizes, strict=True):
        frame.require(logic.implies(condition, logic.equal(actual, size)), "a dim has the size that its type states")
    return [frame[op.source]]


@meaning.register
def _opaque_call(op: OpaqueCall, frame: Frame) -> list[Symbolic]:
    """Three unknown functions of the operands: the value, whether it is undetermined, and whether it is defined."""
    arguments = []
    for operand, condition in zip(op.operands, op.conditions, strict=True):
        element, counts = Element(ZERO) if operand is None else frame.scalar(operand), frame.facts.decide(condition)
        arguments += [logic.ite(counts, element.value, 0), logic.ite(logic.all_of(counts, element.poison), 1, 0)]

    def holds(what: str) -> Term:
        return logic.at_least(apply(f"body{op.number}_{what}", arguments, None, (0, 1)), 1)

    frame.require(logic.any_of(op.is_speculatable, holds("defined")), "the body is defined")
    value = apply(f"body{op.number}", arguments, None, value_range(element_type(op.results[0].type)))
    return [Element(value, holds("undetermined"))]


class SymbolicLowering(Lowering):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._contents: dict[int, ops.Value] = {}

    def settle_outputs(self, *roots: Node) -> None:
        """An element that no iteration writes keeps its value only if the body reads it, so that must be known."""
        for op in (node for root in roots for node in walk(root) if isinstance(node, Generic)):
            if sorted(op.maps[-1]) == list(range(op.loop_count)):
                continue
            own, calls = op._arguments[-1], [node for node in walk(op._yielded, True) if isinstance(node, Call)]
            calls += [op._yielded] if isinstance(op._yielded, Call) else []
            for call in calls:
                if any(own is given for given in call._inputs) or (call._output is own and call is not op._yielded):
                    raise Undecided("a reduction whose output is an input of a body, which may ignore it")
            if isinstance(op._yielded, Call):
                self._path.answer(op._yielded._body._traits[2])

    def element_type(self, element: Type) -> ScalarType:
        return _ANY_ELEMENT if element._code.constant is None else coded_element(element._code.constant)

    def tensor_type(self, node: Value) -> TensorType:
        return TensorType((None,) * node.rank, self.element_type(node.element))

    def static_value(self, index: Index) -> None:
        return None

    def window(self, node: Slice) -> tuple[ops.Mixed, ...]:
        # The slice verifies, so each dropped size is a static 1.
        offsets, sizes, strides = super().window(node)
        return offsets, tuple(1 if dim in node.dropped else size for dim, size in enumerate(sizes)), strides

    def leaf(self, node: Value | Index) -> ops.Value:
        if isinstance(node, Index):
            return self.emit(_Symbol, "an index", INDEX, node._value)
        type_, sizes = self.tensor_type(node), tuple(dim._size for dim in node.shape)
        if isinstance(node, Constant):
            entries = tuple(self.emit(_Symbol, "an index", INDEX, size) for size in sizes)
            if self._path.known(node._splat) is logic.TRUE:
                if id(node._like) not in self._contents:
                    self._contents[id(node._like)] = self.argument(type_.element)
                return self.emit(Splat, "a splat", type_, self._contents[id(node._like)], entries)
            if node._is_new:
                shape = self.emit(FromElements, "a shape", TensorType((node.rank,), INDEX), entries)
                return self.emit(Reshape, "a constant", type_, self.value(node._like), shape)
        return self.emit(_Sized, "an argument", type_, self.argument(type_), (logic.TRUE,) * node.rank, sizes)

    def cast(self, node: Cast, source: ops.Value) -> ops.Value:
        conditions, sizes = tuple(dim._static for dim in node.shape), tuple(dim._size for dim in node.shape)
        return self.emit(_Sized, "tensor.cast", self.tensor_type(node), source, conditions, sizes)

    def call(self, node: Call) -> ops.Value:
        body = node._body
        if not isinstance(body, OpaqueBody):
            assert body._block
            if any(element._type._code.constant is None for element in node._inputs):
                raise Undecided("a given body on elements whose type the pattern leaves open")
            return self.inlined(node, body._block)
        is_speculatable, uses_index, reads_output = map(self._path.known, body._traits)
        index = node._index or (None,) * (body._loop_count or 0)
        gated = [
            *((e, logic.TRUE) for e in node._inputs),
            (node._output, reads_output),
            *((i, uses_index) for i in index),
        ]
        operands = tuple(None if given is None or gate is logic.FALSE else self.value(given) for given, gate in gated)
        type_, gates = self.element_type(node._type), tuple(gate for _, gate in gated)
        return self.emit(OpaqueCall, "the body", type_, body._number, is_speculatable, operands, gates)
