"""Ops that combine lanes with an accumulator."""

import math

from prover.dialects.vector.reductions import Accumulating, MaskedAccumulation, Scan
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, element_of, every_index
from prover.ir import ops
from prover.ir.types import TensorType


@execute.register
def accumulating(op: Accumulating | MaskedAccumulation, scope: Scope) -> list[Concrete]:
    mask = scope.tensor(op.mask) if isinstance(op, MaskedAccumulation) else None
    nest = op.nest
    start = scope[nest.start] if isinstance(nest.start, ops.Value) else nest.start
    inputs = [(scope[value], loops) for value, loops in nest.inputs]

    def element(index: Index) -> Scalar:
        total, sizes = element_of(start, index), [nest.sizes[loop] for loop in nest.reduced]
        scope.monitor.afford(math.prod(sizes))
        for steps in every_index(sizes):
            point = [at for _, at in sorted(zip((*nest.kept, *nest.reduced), index + steps, strict=True))]
            if (is_on := -1 if mask is None else mask[point]) is None:
                return None
            if is_on:
                operands = [element_of(source, [point[loop] for loop in loops]) for source, loops in inputs]
                (total,) = scope.run_body(nest.step, [total, *operands])
            else:
                scope.monitor.spend()
        return total

    is_vector = isinstance(op.results[0].type, TensorType)
    return [Tensor([nest.sizes[loop] for loop in nest.kept], element) if is_vector else element(())]


@execute.register
def scan(op: Scan, scope: Scope) -> list[Concrete]:
    source, initial = scope.tensor(op.source), scope.tensor(op.initial)

    def combined(row: Index, position: int) -> Scalar:
        scope.monitor.afford(position)
        lanes = [source[(*row[: op.dim], at, *row[op.dim :])] for at in range(position + op.inclusive)]
        total, *rest = lanes if op.inclusive else [initial[row], *lanes]
        for lane in rest:
            (total,) = scope.run_body(op.step, [total, lane])
        return total

    return [
        Tensor(source.shape, lambda index: combined(index[: op.dim] + index[op.dim + 1 :], index[op.dim])),
        Tensor(initial.shape, lambda row: combined(row, source.shape[op.dim] - 1)),
    ]
