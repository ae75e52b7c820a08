"""Ops that read, write or surround a part of a tensor."""

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term
from prover.ir import ops
from prover.ir.types import static_shape
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch


def _checked_index(indices: ops.Operands, shape: Index, frame: Frame) -> list[Poly]:
    index = frame.indices(indices, "an index")
    frame.require(logic.in_box(index, shape), "the index is in range")
    return index


@meaning.register
def extract(op: ops.Extract, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    index = _checked_index(op.indices, source.shape, frame)
    return [source.at(index, frame.facts)]


@meaning.register
def insert(op: ops.Insert, frame: Frame) -> list[Symbolic]:
    dest, inserted = frame[op.dest], frame.scalar(op.element)
    target = _checked_index(op.indices, dest.shape, frame)

    def element(index: Index, facts: Facts) -> Element:
        is_target = logic.all_of(*map(logic.equal, index, target))
        return branch(is_target, facts, lambda _: inserted, lambda: dest.at(index, facts))

    return [Tensor(dest.shape, element)]


def _checked_window(op: ops.Slice, shape: Index, frame: Frame) -> tuple[list[Poly], list[Poly], list[Poly]]:
    offsets, sizes = frame.indices(op.offsets, "an offset"), frame.sizes(op.sizes)
    strides = frame.indices(op.strides, "a stride")
    for dim, (offset, size, stride, extent) in enumerate(zip(offsets, sizes, strides, shape, strict=True)):
        last = offset + (size - 1) * stride
        if stride.constant == 1:
            # The same rule, without a case for size 0.
            ends_fit = logic.less(last, extent)
        else:
            ends_fit = logic.any_of(logic.zero(size), logic.in_box((offset, last), (extent, extent)))
        frame.require(logic.all_of(logic.in_range(offset, extent + 1), ends_fit), f"the slice is in range in dim {dim}")
    return offsets, sizes, strides


@meaning.register
def extract_slice(op: ops.ExtractSlice, frame: Frame) -> list[Symbolic]:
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
def insert_slice(op: ops.InsertSlice, frame: Frame) -> list[Symbolic]:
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


@meaning.register
def pad(op: ops.Pad, frame: Frame) -> list[Tensor]:
    source, low, high = frame[op.source], frame.sizes(op.low, "a pad"), frame.sizes(op.high, "a pad")
    shape = [before + size + after for before, size, after in zip(low, source.shape, high, strict=True)]

    def shifted(index: Index) -> list[Poly]:
        return [at - before for at, before in zip(index, low, strict=True)]

    def padding(inner: Frame, index: Index) -> list[Element]:
        return inner.run_body(op.body, [Element(at) for at in index])

    def run_outside_source(inner: Frame, index: Index) -> list[Element]:
        outside = logic.negate(logic.in_box(shifted(index), source.shape))
        arm = Frame(inner.reading, inner.facts.assume(outside), inner)
        padding(arm, index)
        inner.adopt(outside, arm)
        return []

    def element(index: Index, facts: Facts) -> Element:
        return branch(
            logic.in_box(shifted(index), source.shape),
            facts,
            lambda inside: source.at(shifted(index), inside),
            lambda: frame.evaluate(facts, lambda inner: padding(inner, index))[0],
        )

    if not op.body.is_total:
        frame.require_everywhere(shape, run_outside_source)
    return [Tensor(shape, element)]


def _join(first: Symbolic, second: Symbolic, dim: int) -> Tensor:
    def element(index: Index, facts: Facts) -> Element:
        beyond = [at - first.shape[dim] if other == dim else at for other, at in enumerate(index)]
        in_first = logic.less(index[dim], first.shape[dim])
        return branch(in_first, facts, lambda inside: first.at(index, inside), lambda: second.at(beyond, facts))

    return Tensor([size + second.shape[dim] if at == dim else size for at, size in enumerate(first.shape)], element)


@meaning.register
def concat(op: ops.Concat, frame: Frame) -> list[Symbolic]:
    *others, joined = (frame[source] for source in op.sources)
    for other in reversed(others):
        for dim, sizes in enumerate(zip(other.shape, joined.shape, strict=True)):
            if dim != op.dim:
                frame.require(logic.equal(*sizes), f"the operands agree on dim {dim}")
        joined = _join(other, joined, op.dim)
    return [joined]
