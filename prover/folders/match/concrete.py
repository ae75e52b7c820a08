"""Lowers the values of a folder to a program that MLIR can read, with a model's values for any symbols."""

import math
from collections.abc import Sequence

from prover.dialects.arith.constants import Constant as ConstantOp
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import LoopIndex
from prover.dialects.tensor.reshapes import Cast as CastOp
from prover.folders.audit.models import Model, evaluate
from prover.folders.dsl.indices import Index
from prover.folders.dsl.linalg import Call, OpaqueBody
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.shapes import Type, coded_element
from prover.folders.dsl.symbols import Undecided
from prover.folders.dsl.tensors import Cast, Constant, Reshape, Value
from prover.folders.match.lowering import Lowering
from prover.ir import ops
from prover.ir.types import INDEX, ScalarType, TensorType, static_shape
from prover.refinement.search.inputs import number

_MAX_CONSTANT_ELEMENTS = 1 << 16
_WORD = ScalarType("i32", "integer", 32)


class ConcreteLowering(Lowering):
    def __init__(self, model: Model, variant: int = 0) -> None:
        """`variant` picks the operand that the stand-in for an opaque body divides by."""
        super().__init__()
        self._model, self._variant = model, variant

    def program(self, root: Node) -> ops.Function:
        """A value that has other uses is returned as well."""
        shared = [node for node in walk(root) if isinstance(node, Value) and evaluate(node._is_shared, self._model)]
        return self.before(root, *shared)

    def element_type(self, element: Type) -> ScalarType:
        return coded_element(evaluate(element._code, self._model))

    def tensor_type(self, node: Value) -> TensorType:
        sizes = (evaluate(dim._size, self._model) if evaluate(dim._static, self._model) else None for dim in node.shape)
        return TensorType(tuple(sizes), self.element_type(node.element))

    def static_value(self, index: Index) -> int | None:
        return evaluate(index._value, self._model) if evaluate(index._static, self._model) else None

    def leaf(self, node: Value | Index) -> ops.Value:
        if isinstance(node, Index):
            if evaluate(node._constant, self._model):
                # Not shared with an equal constant: the folder may have asked whether the two are one value.
                return self.emit(ConstantOp, "arith.constant", INDEX, (evaluate(node._value, self._model),))
            return self.argument(INDEX)
        type_ = self.tensor_type(node)
        if isinstance(node, Constant):
            return self.emit(ConstantOp, "arith.constant", type_, node._like._elements or self._counting(node._like))
        return self.argument(type_)

    def _counting(self, node: Constant) -> tuple[int, ...]:
        type_ = self.tensor_type(node)
        count = 1 if evaluate(node._splat, self._model) else math.prod(size or 0 for size in static_shape(type_))
        if count > _MAX_CONSTANT_ELEMENTS:
            raise Undecided(f"an example would need a constant of more than {_MAX_CONSTANT_ELEMENTS:,} elements")
        return tuple(number(at + 1, type_.element) for at in range(count))

    def _tensor(self, node: Value) -> ops.Value:
        # As MLIR's `createOrFold`: a new op that would change nothing is left out.
        if node._is_new and isinstance(node, Cast | Reshape):
            keeps_dims = isinstance(node, Cast) or node.groups == tuple((dim,) for dim in range(node.rank))
            if keeps_dims and self.tensor_type(node) == self.tensor_type(node.source):
                return self.value(node.source)
        return super()._tensor(node)

    def cast(self, node: Cast, source: ops.Value) -> ops.Value:
        return self.emit(CastOp, "tensor.cast", self.tensor_type(node), source)

    def call(self, node: Call) -> ops.Value:
        body = node._body
        if not isinstance(body, OpaqueBody):
            assert body._block
            return self.inlined(node, body._block)
        traits = [bool(evaluate(trait, self._model)) for trait in body._traits]
        return self.inlined(node, _stand_in(body, list(map(self.element_type, body._types)), traits, self._variant))


def _stand_in(body: OpaqueBody, types: Sequence[ScalarType], traits: Sequence[bool], variant: int) -> ops.Block:
    """A body with the given traits, in which each operand counts, and so does their order."""
    if any(type_.kind != "integer" for type_ in types):
        raise Undecided("an example would need an opaque body on other than integers")
    is_speculatable, uses_index, reads_output = traits
    arguments, emitted = tuple(map(ops.Value, types)), list[ops.Op]()

    def arith(kind: str, *operands: ops.Value, type_: ScalarType = _WORD) -> ops.Value:
        emitted.append(Elementwise(f"arith.{kind}", "", (ops.Value(type_),), kind, operands))
        return emitted[-1].results[0]

    def constant(value: int) -> ops.Value:
        emitted.append(ConstantOp("arith.constant", "", (ops.Value(_WORD, is_constant=True),), (value,)))
        return emitted[-1].results[0]

    def resized(value: ops.Value, was: ScalarType, type_: ScalarType) -> ops.Value:
        return value if was == type_ else arith("extsi" if was.width < type_.width else "trunci", value, type_=type_)

    count = len(arguments) - (not reads_output)
    terms = [resized(argument, type_, _WORD) for argument, type_ in zip(arguments[:count], types, strict=False)]
    total = constant(2 * body._number + 3)
    factor = total
    if not is_speculatable:
        total = arith("divui", factor, terms[variant % len(terms)] if terms else factor)
    for loop in range((body._loop_count or 0) if uses_index else 0):
        emitted.append(LoopIndex("linalg.index", "", (ops.Value(INDEX),), loop))
        terms.append(arith("index_cast", emitted[-1].results[0]))
    for term in terms:
        total = arith("muli", arith("addi", total, term), factor)
    yielded = resized(total, _WORD, types[-1])
    return ops.Block(arguments, tuple(emitted), (yielded,))
