"""Ops that make a tensor out of scalars, or out of nothing."""

from prover.algebra.division import linearize
from prover.dialects.tensor.builders import Empty, FromElements, Generate, Splat
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, pick, static_sizes


@meaning.register
def empty(op: Empty, frame: Frame) -> list[Symbolic]:
    return [Tensor(frame.sizes(op.sizes), POISON.at)]


@meaning.register
def splat(op: Splat, frame: Frame) -> list[Symbolic]:
    return [Tensor(frame.sizes(op.sizes), frame.scalar(op.element).at)]


@meaning.register
def from_elements(op: FromElements, frame: Frame) -> list[Symbolic]:
    sizes, elements = static_sizes(op.results[0].type), [frame.scalar(element) for element in op.elements]
    return [Tensor(sizes, lambda index, facts: pick(linearize(index, sizes), elements, facts))]


@meaning.register
def generate(op: Generate, frame: Frame) -> list[Tensor]:
    def body(inner: Frame, index: Index) -> list[Element]:
        return inner.run_body(op.body, [Element(at) for at in index])

    return frame.pointwise(frame.sizes(op.sizes), body, 1, op.body.is_total)
