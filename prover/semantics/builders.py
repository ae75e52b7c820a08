"""Ops that make a tensor out of scalars, or out of nothing."""

from prover.algebra.division import linearize
from prover.algebra.terms import ZERO, Poly
from prover.algebra.words import Table
from prover.ir import ops
from prover.ir.types import TensorType, static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import UNDETERMINED, Element, Index, Symbolic, Tensor, pick


def _static_sizes(op: ops.Op) -> list[Poly]:
    return [Poly.of(size) for size in static_shape(op.results[0].type) if size is not None]


@meaning.register
def constant(op: ops.Constant, frame: Frame) -> list[Symbolic]:
    sizes, table = _static_sizes(op), Table(op.elements)
    if not isinstance(op.results[0].type, TensorType):
        return [Element(table.at(ZERO))]
    return [Tensor(sizes, lambda index, _: Element(table.at(linearize(index, sizes))))]


@meaning.register
def poison(op: ops.Poison, frame: Frame) -> list[Symbolic]:
    is_tensor = isinstance(op.results[0].type, TensorType)
    return [Tensor(_static_sizes(op), UNDETERMINED.at) if is_tensor else UNDETERMINED]


@meaning.register
def empty(op: ops.Empty, frame: Frame) -> list[Symbolic]:
    return [Tensor(frame.sizes(op.sizes), UNDETERMINED.at)]


@meaning.register
def splat(op: ops.Splat, frame: Frame) -> list[Symbolic]:
    return [Tensor(frame.sizes(op.sizes), frame.scalar(op.element).at)]


@meaning.register
def from_elements(op: ops.FromElements, frame: Frame) -> list[Symbolic]:
    sizes, elements = _static_sizes(op), [frame.scalar(element) for element in op.elements]
    return [Tensor(sizes, lambda index, facts: pick(linearize(index, sizes), elements, facts))]


@meaning.register
def generate(op: ops.Generate, frame: Frame) -> list[Tensor]:
    def body(inner: Frame, index: Index) -> list[Element]:
        return inner.run_body(op.body, [Element(at) for at in index])

    return frame.pointwise(frame.sizes(op.sizes), body, 1, op.body.is_total)
