"""Runs a whole function: the elementwise ops and `scf.if` are here, the rest registers itself."""

from collections.abc import Sequence
from functools import cache

from prover.interpreter import affine, structured, tensors  # noqa: F401
from prover.interpreter.floats import float_op, require_known_bits
from prover.interpreter.integers import check_defined, integer_op
from prover.interpreter.machine import Monitor, Scope, determined, execute, require
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, element_of, show_shape
from prover.ir import catalog, ops
from prover.ir.types import element_type


def run(function: ops.Function, arguments: Sequence[Concrete], monitor: Monitor) -> list[Concrete]:
    """Raises `UndefinedError` or `InconclusiveError`. So may reading a result, if the monitor is not `complete`."""
    return Scope(monitor).run(function.body, arguments)


def _scalar(op: ops.Elementwise, operands: list[Scalar], monitor: Monitor) -> list[Scalar]:
    if op.kind == "select":
        return [None if operands[0] is None else operands[1] if operands[0] else operands[2]]
    if op.kind in catalog.PARTIAL:
        check_defined(op, *operands)
    known = [operand for operand in operands if operand is not None]
    if len(known) < len(operands):
        return [None] * len(op.results)
    source, target = element_type(op.operands[0].type), element_type(op.results[0].type)
    if op.kind == "bitcast":
        if source != target:
            require_known_bits(known[0])
        return operands
    return float_op(op, known, monitor) if "float" in (source.kind, target.kind) else integer_op(op, known)


@execute.register
def elementwise(op: ops.Elementwise, scope: Scope) -> Sequence[Concrete]:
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
    if op.kind in catalog.PARTIAL:
        scope.check_everywhere(shapes[0], elements)

    def result(number: int) -> Tensor:
        return Tensor(shapes[0], lambda index: elements(index)[number])

    return [result(number) for number in range(len(op.results))]


@execute.register
def if_(op: ops.If, scope: Scope) -> list[Concrete]:
    return scope.run(op.then if determined(op, scope.scalar(op.condition), "the condition") else op.otherwise)
