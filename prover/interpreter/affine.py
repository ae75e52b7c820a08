"""Affine expressions, and the index ops of the affine dialect."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence

from prover.dialects.affine import AffineApply, Delinearize, Linearize
from prover.interpreter.machine import Monitor, Scope, determined, execute, require
from prover.interpreter.values import Concrete, Scalar, is_inside, unravel
from prover.ir import affine, ops
from prover.ir.types import INDEX, to_signed


def evaluate(op: ops.Op, expr: affine.Expr, point: Sequence[Scalar], monitor: Monitor) -> Scalar:
    if not isinstance(expr, affine.Binary):
        return expr if isinstance(expr, int) else point[expr.number]
    left, right = evaluate(op, expr.left, point, monitor), evaluate(op, expr.right, point, monitor)
    if expr.operator not in ("+", "*"):
        require(op, determined(op, right, "a divisor") >= 1, f"the divisor {right} is not positive")
    if left is None or right is None:
        return None
    match expr.operator:
        case "+":
            exact = left + right
        case "*":
            exact = left * right
        case "floordiv":
            exact = left // right
        case "ceildiv":
            exact = -(-left // right)
        case "mod":
            exact = left % right
    is_folded = isinstance(op, AffineApply) and op.results[0].is_constant
    return to_signed(exact, INDEX.width) if is_folded else monitor.index_result(exact, is_affine=True)


@execute.register
def apply(op: AffineApply, scope: Scope) -> list[Concrete]:
    point = [scope.scalar(operand) for operand in op.operands]
    values = [evaluate(op, expr, point, scope.monitor) for expr in op.map]
    known = [value for value in values if value is not None]
    return [(max if op.name == "affine.max" else min)(known) if len(known) == len(values) else None]


def _all_fit(values: Iterable[int], monitor: Monitor) -> bool:
    return all(monitor.index_result(value, is_affine=True) is not None for value in values)


@execute.register
def linearize(op: Linearize, scope: Scope) -> list[Concrete]:
    if not op.disjoint and any(scope.scalar(entry) is None for entry in (*op.indices, *op.basis)):
        return [None]
    index, basis = scope.numbers(op, op.indices, "an index"), scope.numbers(op, op.basis, "a basis")
    has_outer_bound = len(basis) == len(index)
    inner = basis[has_outer_bound:]
    if op.disjoint:
        kept = is_inside(index[1:], inner) and (not has_outer_bound or (basis[0] >= 0 and index[0] < basis[0]))
        require(op, kept, f"index {index} is outside basis {basis}, against the promise of `disjoint`")
    strides = [math.prod(inner[dim:]) for dim in range(len(index))]
    terms = list(map(operator.mul, index, strides))
    return [sum(terms) if _all_fit([*strides, *terms, *itertools.accumulate(terms)], scope.monitor) else None]


@execute.register
def delinearize(op: Delinearize, scope: Scope) -> Sequence[Concrete]:
    offset, basis = scope.scalar(op.index), scope.numbers(op, op.basis, "a basis")
    require(op, min(basis, default=1) >= 1, f"basis {basis} is not positive")
    if len(basis) == len(op.results):
        offset = determined(op, offset, "the index")
        require(op, 0 <= offset < math.prod(basis), f"index {offset} is outside basis {basis}")
    if offset is None or not _all_fit([math.prod(basis)], scope.monitor):
        return [None] * len(op.results)
    return unravel(offset, basis if len(basis) == len(op.results) else [1, *basis])
