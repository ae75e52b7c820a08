"""A run in which an assertion fails counts as undefined: those of BEFORE are assumed, and those of AFTER are proved."""

from prover.dialects.cf import Assert
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Symbolic, as_condition


@meaning.register
def assert_(op: Assert, frame: Frame) -> list[Symbolic]:
    condition = frame.determined(frame.scalar(op.condition), "the condition")
    frame.require(as_condition(condition), f"the assertion {op.message} holds")
    return []
