"""Ops that make a mask, and the op that applies one."""

from prover.algebra import logic
from prover.algebra.terms import Poly
from prover.dialects.vector.masks import ConstantMask, CreateMask, Mask
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic, static_sizes
from prover.semantics.vector.lanes import Box


@meaning.register
def create_mask(op: CreateMask, frame: Frame) -> list[Symbolic]:
    bounds = [frame.scalar(bound) for bound in op.bounds]
    poison = logic.any_of(*(bound.poison for bound in bounds))
    return [Box(static_sizes(op.results[0].type), [bound.value for bound in bounds], poison)]


@meaning.register
def constant_mask(op: ConstantMask, frame: Frame) -> list[Symbolic]:
    return [Box(static_sizes(op.results[0].type), list(map(Poly.of, op.bounds)))]


@meaning.register
def masked(op: Mask, frame: Frame) -> list[Symbolic]:
    return frame.run(op.lowered)
