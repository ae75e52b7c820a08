"""Ops that surround a tensor with more elements."""

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly
from prover.dialects.tensor.padding import Concat, Pad
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch


@meaning.register
def pad(op: Pad, frame: Frame) -> list[Tensor]:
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
def concat(op: Concat, frame: Frame) -> list[Symbolic]:
    *others, joined = (frame[source] for source in op.sources)
    for other in reversed(others):
        for dim, sizes in enumerate(zip(other.shape, joined.shape, strict=True)):
            if dim != op.dim:
                frame.require(logic.equal(*sizes), f"the operands agree on dim {dim}")
        joined = _join(other, joined, op.dim)
    return [joined]
