"""Scalar ops, and their extension to tensors."""

from collections.abc import Sequence
from dataclasses import replace

from prover.algebra import logic
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir.types import element_type
from prover.semantics.arith.floats import float_op
from prover.semantics.arith.integers import integer_op
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, as_condition, joined, merge


def _scalar(op: Elementwise, operands: list[Element], frame: Frame) -> list[Element]:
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
    spread = [operand.poison for operand in operands]
    return [replace(result, poison=logic.any_of(result.poison, *spread)) for result in results]


@meaning.register
def elementwise(op: Elementwise, frame: Frame) -> Sequence[Symbolic]:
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
    return frame.pointwise(shapes[0], body, len(op.results), op.kind not in arith_kinds.PARTIAL)


def _select_whole(choice: Element, then: Symbolic, otherwise: Symbolic, frame: Frame) -> Tensor:
    """A scalar condition picks one tensor, shape and all."""
    same_shape = logic.all_of(*map(logic.equal, then.shape, otherwise.shape))
    frame.require(logic.implies(choice.poison, same_shape), "the shape is not poison")
    picked = joined(frame.facts.decide(as_condition(choice.value)), then, otherwise)
    return Tensor(picked.shape, lambda index, facts: merge(choice.poison, POISON, picked.at(index, facts)))
