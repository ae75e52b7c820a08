"""The ops of `arith`, `math` and `index`, on scalars and on each element of a tensor."""

from collections.abc import Sequence
from functools import cache

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.arith.floats import float_op, require_known_bits
from prover.interpreter.arith.integers import check_defined, integer_op
from prover.interpreter.machine import Monitor, Scope, execute, require
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, element_of, show_shape
from prover.ir.types import element_type


def _scalar(op: Elementwise, operands: list[Scalar], monitor: Monitor) -> list[Scalar]:
    if op.kind == "select":
        return [None if operands[0] is None else operands[1] if operands[0] else operands[2]]
    if op.kind in arith_kinds.PARTIAL:
        check_defined(op, *operands)
    known = [operand for operand in operands if operand is not None]
    if len(known) < len(operands):
        return [None] * len(op.results)
    source, target = element_type(op.operands[0].type), element_type(op.results[0].type)
    if op.kind == "bitcast":
        if source != target:
            require_known_bits(known[0])
        return operands
    return float_op(op, known, monitor) if "float" in (source.kind, target.kind) else integer_op(op, known, monitor)


@execute.register
def elementwise(op: Elementwise, scope: Scope) -> Sequence[Concrete]:
    operands = [scope[operand] for operand in op.operands]
    shapes = list(dict.fromkeys(operand.shape for operand in operands if isinstance(operand, Tensor)))

    def compute(index: Index) -> list[Scalar]:
        scope.monitor.spend()
        return _scalar(op, [element_of(operand, index) for operand in operands], scope.monitor)

    if not shapes:
        return compute(())
    if op.kind == "select" and isinstance(operands[0], int):
        return [operands[1] if operands[0] else operands[2]]
    require(op, len(shapes) == 1, f"the operands have shapes {' and '.join(map(show_shape, shapes))}")
    elements = cache(compute)
    if op.kind in arith_kinds.PARTIAL:
        scope.check_everywhere(shapes[0], elements)

    def result(number: int) -> Tensor:
        return Tensor(shapes[0], lambda index: elements(index)[number])

    return [result(number) for number in range(len(op.results))]
