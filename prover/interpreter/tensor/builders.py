"""Ops that make a tensor out of scalars, or out of nothing."""

from prover.dialects.tensor.builders import Empty, FromElements, Generate, Splat
from prover.interpreter.arith.constants import from_list
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Tensor


@execute.register
def from_elements(op: FromElements, scope: Scope) -> list[Concrete]:
    return from_list(op, [scope.scalar(element) for element in op.elements])


@execute.register
def empty(op: Empty, scope: Scope) -> list[Concrete]:
    return [Tensor(scope.sizes(op, op.sizes), lambda _: None)]


@execute.register
def splat(op: Splat, scope: Scope) -> list[Concrete]:
    return [Tensor(scope.sizes(op, op.sizes), lambda _: scope.scalar(op.element))]


@execute.register
def generate(op: Generate, scope: Scope) -> list[Concrete]:
    result = Tensor(scope.sizes(op, op.sizes), lambda index: scope.run_body(op.body, index)[0])
    if not op.body.is_total:
        scope.check_everywhere(result.shape, result.__getitem__)
    return [result]
