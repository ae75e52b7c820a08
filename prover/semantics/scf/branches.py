"""Ops that run one of their regions."""

from prover.algebra import logic
from prover.dialects.scf.branches import If
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic, as_condition, joined


@meaning.register
def if_(op: If, frame: Frame) -> list[Symbolic]:
    condition = as_condition(frame.determined(frame.scalar(op.condition), "the condition"))
    condition, arms = frame.facts.decide(condition), []
    for guard, block in ((condition, op.then), (logic.negate(condition), op.otherwise)):
        arm = Frame(frame.reading, frame.facts.assume(guard), frame)
        arms.append(arm.run(block))
        frame.adopt(guard, arm)
    return [joined(condition, *results) for results in zip(*arms, strict=True)]
