"""Ops that run one of their regions."""

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects.scf.branches import ExecuteRegion, If, IndexSwitch
from prover.ir.ops import Block
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic, as_condition, joined


def _run_arm(guard: Term, block: Block, frame: Frame) -> list[Symbolic]:
    arm = Frame(frame.reading, frame.facts.assume(guard), frame)
    results = arm.run(block)
    frame.adopt(guard, arm)
    return results


@meaning.register
def if_(op: If, frame: Frame) -> list[Symbolic]:
    condition = as_condition(frame.determined(frame.scalar(op.condition), "the condition"))
    condition = frame.facts.decide(condition)
    arms = _run_arm(condition, op.then, frame), _run_arm(logic.negate(condition), op.otherwise, frame)
    return [joined(condition, *results) for results in zip(*arms, strict=True)]


@meaning.register
def index_switch(op: IndexSwitch, frame: Frame) -> list[Symbolic]:
    (index,) = frame.indices((op.index,), "the index")
    guards = [frame.facts.decide(logic.equal(index, case)) for case in op.cases]
    results = _run_arm(logic.negate(logic.any_of(*guards)), op.default, frame)
    for guard, block in zip(guards, op.arms, strict=True):
        results = [joined(guard, *pair) for pair in zip(_run_arm(guard, block, frame), results, strict=True)]
    return results


@meaning.register
def execute_region(op: ExecuteRegion, frame: Frame) -> list[Symbolic]:
    return frame.run(op.body)
