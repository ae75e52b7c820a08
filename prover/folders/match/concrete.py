"""Lowers the values of a folder that has matched a program, where everything is known."""

from collections.abc import Sequence

from prover.algebra.logic import TRUE
from prover.algebra.terms import Node as Formula
from prover.algebra.terms import Poly
from prover.dialects.arith.constants import Constant
from prover.dialects.memref import views
from prover.dialects.tensor.reshapes import Cast, Regrouping
from prover.folders.dsl.bodies import Call
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.indices import Index
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.types import Type, coded_element
from prover.folders.match.lowering import Lowering
from prover.ir import ops
from prover.ir.types import ScalarType, Shape


class ConcreteLowering(Lowering):
    def known(self, formula: Formula) -> int:
        return formula.offset if isinstance(formula, Poly) else formula is TRUE

    def element_type(self, element: Type) -> ScalarType:
        return coded_element(self.known(element._code))

    def shape(self, node: Node) -> Shape:
        return tuple(self.known(dim._size) if self.known(dim._static) else None for dim in node.shape)

    def static_value(self, index: Index) -> int | None:
        return self.known(index._value) if self.known(index._static) else None

    def entries(self, indices: Sequence[Index], skeleton: ops.Mixed) -> ops.Mixed:
        return tuple(self.value(index) if (n := self.static_value(index)) is None else n for index in indices)

    def leaf(self, node: Node) -> ops.Value:
        return self.argument(self.type_of(node))

    def elements(self, operation: Literal) -> tuple[int, ...]:
        return operation._elements

    def literal(self, operation: Literal) -> ops.Value:
        return self.emit(
            Constant, "arith.constant", self.type_of(operation._results[0]), self.elements(operation._like)
        )

    def emit_op(self, op: ops.Op, operation: Operation) -> Sequence[ops.Value]:
        # As MLIR's `createOrFold`: a new op that would change nothing is left out.
        if (
            operation._is_new
            and isinstance(op, Cast | views.Cast | Regrouping)
            and op.source.type == op.results[0].type
        ):
            is_identity = not isinstance(op, Regrouping) or op.groups == tuple((dim,) for dim in range(len(op.groups)))
            if is_identity and not op.why_unmodelled():
                return [op.source]
        return super().emit_op(op, operation)

    def call(self, call: Call) -> Sequence[ops.Value]:
        return self.inlined(call, call.body._block)
