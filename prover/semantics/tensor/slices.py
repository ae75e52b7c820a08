"""Ops that read or write a part of a tensor."""

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term
from prover.dialects.tensor.slices import Extract, ExtractSlice, Insert, InsertSlice, Slice
from prover.ir import ops
from prover.ir.types import static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch


def _checked_index(indices: ops.Operands, shape: Index, frame: Frame) -> list[Poly]:
    index = frame.indices(indices, "an index")
    frame.require(logic.in_box(index, shape), "the index is in range")
    return index


@meaning.register
def extract(op: Extract, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    index = _checked_index(op.indices, source.shape, frame)
    return [source.at(index, frame.facts)]


@meaning.register
def insert(op: Insert, frame: Frame) -> list[Symbolic]:
    dest, inserted = frame[op.dest], frame.scalar(op.element)
    target = _checked_index(op.indices, dest.shape, frame)

    def element(index: Index, facts: Facts) -> Element:
        is_target = logic.all_of(*map(logic.equal, index, target))
        return branch(is_target, facts, lambda _: inserted, lambda: dest.at(index, facts))

    return [Tensor(dest.shape, element)]


def _checked_window(op: Slice, shape: Index, frame: Frame) -> tuple[list[Poly], list[Poly], list[Poly]]:
    offsets, sizes = frame.indices(op.offsets, "an offset"), frame.sizes(op.sizes)
    strides = frame.indices(op.strides, "a stride")
    for dim, (offset, size, stride, extent) in enumerate(zip(offsets, sizes, strides, shape, strict=True)):
        last = offset + (size - 1) * stride
        ends_fit = logic.less(last, extent) if stride.constant == 1 else logic.in_box((offset, last), (extent, extent))
        fits = logic.all_of(logic.nonnegative(offset), logic.any_of(logic.less(size, 1), ends_fit))
        frame.require(fits, f"the slice is in range in dim {dim}")
        if frame.reading.is_before:
            # Nothing else bounds the offset of an empty slice, and the sum of two such must not overflow.
            frame.hold([offset])
    return offsets, sizes, strides


@meaning.register
def extract_slice(op: ExtractSlice, frame: Frame) -> list[Symbolic]:
    source, kept = frame[op.source], op.kept_dims(static_shape(op.results[0].type))
    offsets, sizes, strides = _checked_window(op, source.shape, frame)

    def element(index: Index, facts: Facts) -> Element:
        steps = dict(zip(kept, index, strict=True))
        return source.at([offset + steps.get(dim, ZERO) * strides[dim] for dim, offset in enumerate(offsets)], facts)

    return [Tensor([sizes[dim] for dim in kept], element)]


def _step_that_reaches(distance: Poly, size: Poly, stride: Poly, facts: Facts) -> tuple[Poly, Term]:
    """The step below `size` that moves by `distance`, and whether there is one."""
    if facts.normal(size).constant == 1:
        return ZERO, logic.zero(distance)
    forward = facts.decide(logic.at_least(stride, 1))
    step = logic.ite(forward, quotient(distance, stride, facts), quotient(-distance, -stride, facts))
    return step, logic.all_of(logic.equal(step * stride, distance), logic.in_range(step, size))


@meaning.register
def insert_slice(op: InsertSlice, frame: Frame) -> list[Symbolic]:
    source, dest, kept = frame[op.source], frame[op.dest], op.kept_dims(static_shape(op.source.type))
    offsets, sizes, strides = _checked_window(op, dest.shape, frame)
    for dim, size in zip(kept, source.shape, strict=True):
        frame.require(logic.equal(size, sizes[dim]), "the source has the sizes of the slice")
    writes_nothing = logic.any_of(*map(logic.zero, sizes))
    for size, stride in zip(sizes, strides, strict=True):
        repeats = logic.all_of(logic.zero(stride), logic.at_least(size, 2))
        frame.require(logic.implies(repeats, writes_nothing), "no element is written twice")

    def element(index: Index, facts: Facts) -> Element:
        steps = [_step_that_reaches(at - offsets[dim], sizes[dim], strides[dim], facts) for dim, at in enumerate(index)]
        return branch(
            logic.all_of(*(exists for _, exists in steps)),
            facts,
            lambda inside: source.at([steps[dim][0] for dim in kept], inside),
            lambda: dest.at(index, facts),
        )

    return [Tensor(dest.shape, element)]
