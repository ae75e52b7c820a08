"""Ops that keep the row-major order of elements, and those that ask about a shape."""

from collections.abc import Iterable
from itertools import pairwise

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, product
from prover.dialects.tensor.reshapes import Cast, Collapse, Dim, Expand, Rank, Reshape
from prover.ir.types import static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, pick


class Reshaped(Tensor):
    """Reads the tensor that a chain of reshapes starts from directly, however long the chain is.

    A cut `(i, j)` says that the source's dims before `i` hold as many elements as this tensor's dims before `j`.
    """

    def __init__(self, source: Symbolic, shape: Index, cuts: Iterable[tuple[int, int]]) -> None:
        super().__init__(shape, self._read)
        self.source: Symbolic = source
        self.cuts: list[tuple[int, int]] = list(cuts)
        if isinstance(source, Reshaped):
            own_dims = dict(self.cuts)
            self.source, self.cuts = source.source, [(i, own_dims[j]) for i, j in source.cuts if j in own_dims]

    def _read(self, index: Index, facts: Facts) -> Element:
        digits = []
        for (i, j), (i_end, j_end) in pairwise([(0, 0), *self.cuts, (len(self.source.shape), len(self.shape))]):
            digits += delinearize(linearize(index[j:j_end], self.shape[j:j_end]), self.source.shape[i:i_end], facts)
        return self.source.at(digits, facts)


def _require_one_element(sizes: Index, frame: Frame) -> None:
    frame.require(logic.all_of(*(logic.equal(size, 1) for size in sizes)), "a rank-0 reshape has one element")


@meaning.register
def expand(op: Expand, frame: Frame) -> list[Symbolic]:
    source, sizes = frame[op.source], frame.sizes(op.sizes)
    if not op.groups:
        _require_one_element(sizes, frame)
    for group, size in zip(op.groups, source.shape, strict=True):
        frame.require(
            logic.equal(product(sizes[dim] for dim in group), size), "each group multiplies to the source size"
        )
    return [Reshaped(source, sizes, [(dim, group[0]) for dim, group in enumerate(op.groups) if dim])]


@meaning.register
def collapse(op: Collapse, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    if not op.groups:
        _require_one_element(source.shape, frame)
    sizes = [product(source.shape[dim] for dim in group) for group in op.groups]
    return [Reshaped(source, sizes, [(group[0], dim) for dim, group in enumerate(op.groups) if dim])]


@meaning.register
def reshape(op: Reshape, frame: Frame) -> list[Symbolic]:
    source, shape, rank = frame[op.source], frame[op.shape], len(static_shape(op.results[0].type))
    frame.require(logic.equal(shape.shape[0], rank), "the shape has one entry for each dim")
    sizes = [frame.determined(shape.at([Poly.of(dim)], frame.facts), "a size") for dim in range(rank)]
    frame.require(logic.all_of(*map(logic.nonnegative, sizes)), "a size is not negative")
    frame.require(logic.equal(product(sizes), product(source.shape)), "the element count stays the same")
    return [Reshaped(source, sizes, [])]


@meaning.register
def cast(op: Cast, frame: Frame) -> list[Symbolic]:
    # The frame holds every result to its static type.
    return [frame[op.source]]


@meaning.register
def dim(op: Dim, frame: Frame) -> list[Symbolic]:
    shape, (position,) = frame[op.source].shape, frame.indices((op.index,), "an index")
    frame.require(logic.in_range(position, Poly.of(len(shape))), "the dim exists")
    return [pick(position, [Element(size) for size in shape], frame.facts)]


@meaning.register
def rank(op: Rank, frame: Frame) -> list[Symbolic]:
    return [Element(Poly.of(len(frame[op.source].shape)))]
