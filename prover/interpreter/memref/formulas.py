"""Formulas on plain integers."""

import math
from collections.abc import Callable, Sequence

from prover.dialects.memref.formulas import Compute, Formula, Number, Require
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, Scalar
from prover.ir.affine import Position
from prover.ir.ops import Value
from prover.ir.types import BOOL

_OPERATORS: dict[str, Callable[[list[int]], int]] = {
    "+": sum,
    "*": math.prod,
    "//": lambda parts: parts[0] // parts[1],
    "min": min,
    "max": max,
    "==": lambda parts: parts[0] == parts[1],
    "<=": lambda parts: parts[0] <= parts[1],
    "and": all,
    "or": any,
    "if": lambda parts: parts[1] if parts[0] else parts[2],
}


def _evaluate(number: Number, operands: Sequence[Value], scope: Scope) -> Scalar:
    match number:
        case Position(at):
            value = scope.scalar(operands[at])
            return -value if value and operands[at].type == BOOL else value
        case Formula("dim", (Position(at), int(dim))):
            return scope.tensor(operands[at]).shape[dim]
        case Formula("frozen", (part,)):
            return int(_evaluate(part, operands, scope) != 0)
        case Formula(operator, parts):
            values = [value for part in parts if (value := _evaluate(part, operands, scope)) is not None]
            return int(_OPERATORS[operator](values)) if len(values) == len(parts) else None
    assert isinstance(number, int)
    return number


@execute.register
def compute(op: Compute, scope: Scope) -> list[Concrete]:
    value = _evaluate(op.formula, op.operands, scope)
    if value is not None and op.is_seen:
        return [scope.monitor.index_result(value, is_affine=True)]
    return [-1 if value and op.results[0].type == BOOL else value]


@execute.register
def require_(op: Require, scope: Scope) -> list[Concrete]:
    require(
        op, all(scope[operand] is not None for operand in op.operands), "an index, size, offset or stride is poison"
    )
    require(op, bool(_evaluate(op.formula, op.operands, scope)), f"it is not so that {op.message}")
    return []
