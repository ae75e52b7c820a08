"""Ops that make a mask, and the op that applies one."""

from prover.dialects.vector.masks import ConstantMask, CreateMask, Mask
from prover.dialects.vector.shapes import vector_shape
from prover.interpreter.machine import Scope, execute
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, is_inside


@execute.register
def make_mask(op: CreateMask | ConstantMask, scope: Scope) -> list[Concrete]:
    bounds = [known for bound in op.bounds if (known := scope.scalar(bound)) is not None]

    def element(lane: Index) -> Scalar:
        return -is_inside(lane or (0,), bounds) if len(bounds) == len(op.bounds) else None

    return [Tensor(vector_shape(op.results[0].type), element)]


@execute.register
def masked(op: Mask, scope: Scope) -> list[Concrete]:
    return scope.run(op.lowered)
