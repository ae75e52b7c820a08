"""Scalar ops, their extension to tensors, and `scf.if`."""

from collections.abc import Sequence
from dataclasses import replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Term
from prover.ir import catalog, ops
from prover.ir.types import element_type
from prover.semantics.floats import float_op
from prover.semantics.frame import Frame, meaning
from prover.semantics.integers import integer_op
from prover.semantics.values import UNDETERMINED, Element, Index, Symbolic, Tensor, as_condition, branch, merge


def _scalar(op: ops.Elementwise, operands: list[Element], frame: Frame) -> list[Element]:
    if op.kind == "select":
        results = [merge(frame.facts.decide(as_condition(operands[0].value)), operands[1], operands[2])]
        operands = operands[:1]
    elif op.kind == "bitcast":
        is_same = element_type(op.operands[0].type) == element_type(op.results[0].type)
        results = [operands[0] if is_same else Element(operands[0].value)]
    elif any(element_type(value.type).kind == "float" for value in (*op.operands, *op.results)):
        results = float_op(op, operands, frame)
    else:
        results = integer_op(op, operands, frame)
    spread = [operand.undetermined for operand in operands]
    return [replace(result, undetermined=logic.any_of(result.undetermined, *spread)) for result in results]


@meaning.register
def elementwise(op: ops.Elementwise, frame: Frame) -> Sequence[Symbolic]:
    operands = [frame[operand] for operand in op.operands]

    if op.kind == "select" and isinstance(operands[0], Element) and isinstance(operands[1], Tensor):
        return [_select_whole(operands[0], operands[1], operands[2], frame)]

    def body(inner: Frame, index: Index) -> list[Element]:
        return _scalar(op, [operand.at(index, inner.facts) for operand in operands], inner)

    shapes = [operand.shape for operand in operands if isinstance(operand, Tensor)]
    if not shapes:
        return body(frame, ())
    for shape in shapes[1:]:
        frame.require(logic.all_of(*map(logic.equal, shape, shapes[0])), "the operands have the same sizes")
    return frame.pointwise(shapes[0], body, len(op.results), op.kind not in catalog.PARTIAL)


def _select_whole(choice: Element, then: Symbolic, otherwise: Symbolic, frame: Frame) -> Tensor:
    """A scalar condition picks one tensor, shape and all."""
    same_shape = logic.all_of(*map(logic.equal, then.shape, otherwise.shape))
    frame.require(logic.implies(choice.undetermined, same_shape), "the shape is determined")
    picked = _joined(frame.facts.decide(as_condition(choice.value)), then, otherwise)
    return Tensor(picked.shape, lambda index, facts: merge(choice.undetermined, UNDETERMINED, picked.at(index, facts)))


def _joined(condition: Term, then: Symbolic, otherwise: Symbolic) -> Symbolic:
    if isinstance(then, Element) and isinstance(otherwise, Element):
        return merge(condition, then, otherwise)

    def element(index: Index, facts: Facts) -> Element:
        return branch(
            condition,
            facts,
            lambda taken: then.at(index, taken),
            lambda: otherwise.at(index, facts.assume(logic.negate(condition))),
        )

    return Tensor([logic.ite(condition, *sizes) for sizes in zip(then.shape, otherwise.shape, strict=True)], element)


@meaning.register
def if_(op: ops.If, frame: Frame) -> list[Symbolic]:
    condition = as_condition(frame.determined(frame.scalar(op.condition), "the condition"))
    condition, arms = frame.facts.decide(condition), []
    for guard, block in ((condition, op.then), (logic.negate(condition), op.otherwise)):
        arm = Frame(frame.reading, frame.facts.assume(guard), frame)
        arms.append(arm.run(block))
        frame.adopt(guard, arm)
    return [_joined(condition, *results) for results in zip(*arms, strict=True)]
