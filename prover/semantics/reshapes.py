"""Ops that keep the row-major order of elements, and those that ask about a shape."""

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, product
from prover.ir import ops
from prover.ir.types import static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, pick


def _require_one_element(sizes: Index, frame: Frame) -> None:
    frame.require(logic.all_of(*(logic.equal(size, 1) for size in sizes)), "a rank-0 reshape has one element")


@meaning.register
def expand(op: ops.Expand, frame: Frame) -> list[Symbolic]:
    source, sizes = frame[op.source], frame.sizes(op.sizes)
    if not op.groups:
        _require_one_element(sizes, frame)
    for group, size in zip(op.groups, source.shape, strict=True):
        frame.require(
            logic.equal(product(sizes[dim] for dim in group), size), "each group multiplies to the source size"
        )

    def element(index: Index, facts: Facts) -> Element:
        offsets = [linearize([index[dim] for dim in group], [sizes[dim] for dim in group]) for group in op.groups]
        return source.at(offsets, facts)

    return [Tensor(sizes, element)]


@meaning.register
def collapse(op: ops.Collapse, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    if not op.groups:
        _require_one_element(source.shape, frame)
    groups = [[source.shape[dim] for dim in group] for group in op.groups]

    def element(index: Index, facts: Facts) -> Element:
        digits = [digit for at, sizes in zip(index, groups, strict=True) for digit in delinearize(at, sizes, facts)]
        return source.at(digits if groups else [ZERO] * len(source.shape), facts)

    return [Tensor([product(sizes) for sizes in groups], element)]


@meaning.register
def reshape(op: ops.Reshape, frame: Frame) -> list[Symbolic]:
    source, shape, rank = frame[op.source], frame[op.shape], len(static_shape(op.results[0].type))
    frame.require(logic.equal(shape.shape[0], rank), "the shape has one entry for each dim")
    sizes = [frame.determined(shape.at([Poly.of(dim)], frame.facts), "a size") for dim in range(rank)]
    frame.require(logic.all_of(*map(logic.nonnegative, sizes)), "a size is not negative")
    frame.require(logic.equal(product(sizes), product(source.shape)), "the element count stays the same")

    def element(index: Index, facts: Facts) -> Element:
        return source.at(delinearize(linearize(index, sizes), source.shape, facts), facts)

    return [Tensor(sizes, element)]


@meaning.register
def cast(op: ops.Cast, frame: Frame) -> list[Symbolic]:
    # The frame holds every result to its static type.
    return [frame[op.source]]


@meaning.register
def dim(op: ops.Dim, frame: Frame) -> list[Symbolic]:
    shape, (position,) = frame[op.source].shape, frame.indices((op.index,), "an index")
    frame.require(logic.in_range(position, Poly.of(len(shape))), "the dim exists")
    return [pick(position, [Element(size) for size in shape], frame.facts)]


@meaning.register
def rank(op: ops.Rank, frame: Frame) -> list[Symbolic]:
    return [Element(Poly.of(len(frame[op.source].shape)))]
