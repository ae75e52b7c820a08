"""A run in which each op computes its whole result at once. An op that has no such form runs as it always does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy

from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.linalg.structured import Structured
from prover.dialects.tensor.builders import Generate
from prover.interpreter.arrays.bodies import Iterations, generated, is_scalar_code, operand_lanes
from prover.interpreter.arrays.lanes import Dense
from prover.interpreter.arrays.structured import LoopNest, loop_sizes
from prover.interpreter.arrays.tensors import elements
from prover.interpreter.machine import Monitor, Scope
from prover.interpreter.memref.arrays import gathered
from prover.interpreter.memref.storage import Snapshot
from prover.interpreter.values import Concrete, Tensor, TooLargeError
from prover.ir import ops
from prover.ir.types import TensorType, element_type

# However small its tensors are, as in a loop over tiles, an op on arrays costs as much as so many on scalars.
_STEPS_FOR_AN_OP = 40


@dataclass
class ArrayMonitor(Monitor):
    """It cannot be `unrounded`, for arrays hold only bits."""

    steps_left: int = 1_000_000
    # Scalar ops, over all lanes. A billion take about a second.
    max_work: int = 12_000_000_000
    # Of one array.
    max_elements: int = 1 << 26
    work: int = 0

    def spend_on_arrays(self, work: int, elements: int) -> None:
        self.work += work + elements
        if self.work > self.max_work or elements > self.max_elements:
            raise TooLargeError("the tensors are too large to compute in full")

    def execute(self, op: ops.Op, scope: Scope) -> Sequence[Concrete]:
        if not op.results or not isinstance(op.results[0].type, TensorType):
            return super().execute(op, scope)
        self.spend(_STEPS_FOR_AN_OP)
        with numpy.errstate(all="ignore"):
            return self._computed(op, scope) or self._moved(op, scope)

    def elements_of(self, view: Tensor) -> Tensor:
        assert isinstance(view, Snapshot)
        self.spend_on_arrays(0, max(view.buffer.extent, math.prod(view.shape)))
        return gathered(view, self.spend)

    def _computed(self, op: ops.Op, scope: Scope) -> Sequence[Concrete] | None:
        if isinstance(op, Structured) and (sizes := loop_sizes(op, scope)) is not None:
            count = math.prod(scope.tensor(op.outputs[0]).shape)
            self.spend_on_arrays(math.prod(sizes) * len(op.body.ops), count)
            return LoopNest(op, sizes, scope, self.spend_on_arrays).results()
        if isinstance(op, Elementwise) and all(isinstance(operand.type, TensorType) for operand in op.operands):
            shape, *others = {scope.tensor(operand).shape for operand in op.operands}
            if not others and 0 not in shape:
                self.spend_on_arrays(0, math.prod(shape))
                return _elementwise(op, scope)
        if isinstance(op, Generate) and is_scalar_code(op.body) and 0 not in (sizes := scope.sizes(op, op.sizes)):
            self.spend_on_arrays(math.prod(sizes) * len(op.body.ops), math.prod(sizes))
            return [Dense(generated(op.body, numpy.indices(sizes, sparse=True), scope).spread(tuple(sizes)))]
        return None

    def _moved(self, op: ops.Op, scope: Scope) -> Sequence[Concrete]:
        results = super().execute(op, scope)
        if len(results) != 1 or not isinstance(result := results[0], Tensor) or 0 in result.shape:
            return results
        self.spend_on_arrays(0, math.prod(result.shape))
        lanes = elements(op, result.shape, scope)
        return results if lanes is None else [Dense(lanes)]


def _elementwise(op: Elementwise, scope: Scope) -> list[Concrete]:
    operands = tuple(ops.Value(element_type(operand.type)) for operand in op.operands)
    results = tuple(replace(result, type=element_type(result.type)) for result in op.results)
    iterations = Iterations(scope)
    iterations.values.update({new: operand_lanes(scope, old) for new, old in zip(operands, op.operands, strict=True)})
    iterations.run([replace(op, operands=operands, results=results)])
    return [Dense(iterations[result]) for result in results]
