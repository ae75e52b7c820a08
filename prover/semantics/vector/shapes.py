"""Ops that rearrange whole vectors, and those that make a vector out of scalars."""

import itertools
import math

from prover.algebra import logic
from prover.algebra.division import digits, linearize, quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, Poly, product
from prover.algebra.words import Table, wrap
from prover.dialects.vector.shapes import (
    BitCast,
    Broadcast,
    Deinterleave,
    FromElements,
    Interleave,
    ShapeCast,
    Shuffle,
    Step,
    ToElements,
    Transpose,
)
from prover.ir.types import element_type
from prover.semantics.frame import Frame, meaning
from prover.semantics.tensor.reshapes import Reshaped
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, branch, pick, static_sizes


@meaning.register
def shape_cast(op: ShapeCast, frame: Frame) -> list[Symbolic]:
    source, shape = frame[op.source], frame.sizes(op.sizes)
    frame.require(logic.equal(product(shape), product(source.shape)), "the number of lanes stays the same")
    dims = {product(source.shape[:dim]): dim for dim in range(1, len(source.shape))}
    own_dims = {product(shape[:dim]): dim for dim in range(1, len(shape))}
    return [Reshaped(source, shape, [(dim, own_dims[count]) for count, dim in dims.items() if count in own_dims])]


@meaning.register
def broadcast(op: Broadcast, frame: Frame) -> list[Symbolic]:
    source, shape = frame[op.source], frame.sizes(op.sizes)
    leading = len(shape) - len(source.shape)
    for own, wide in zip(source.shape, shape[leading:], strict=True):
        frame.require(logic.any_of(logic.equal(own, 1), logic.equal(own, wide)), "only a dim of size 1 is stretched")

    def element(index: Index, facts: Facts) -> Element:
        trailing = zip(index[leading:], source.shape, strict=True)
        return source.at([logic.ite(facts.decide(logic.equal(size, 1)), 0, at) for at, size in trailing], facts)

    return [Tensor(shape, element)]


@meaning.register
def transpose(op: Transpose, frame: Frame) -> list[Symbolic]:
    source, inverse = frame[op.source], [op.permutation.index(dim) for dim in range(len(op.permutation))]
    shape = [source.shape[dim] for dim in op.permutation]
    return [Tensor(shape, lambda index, facts: source.at([index[dim] for dim in inverse], facts))]


@meaning.register
def shuffle(op: Shuffle, frame: Frame) -> list[Symbolic]:
    first, second, picks = frame[op.first], frame[op.second], Table(op.picks)
    count = first.shape[0] if first.shape else ONE

    def element(index: Index, facts: Facts) -> Element:
        row = picks.at(index[0])

        def read(source: Symbolic, at: Poly, known: Facts) -> Element:
            return source.at([at, *index[1:]] if source.shape else [], known)

        def from_second() -> Element:
            is_second = logic.at_least(row, count)
            return branch(is_second, facts, lambda known: read(second, row - count, known), lambda: POISON)

        return branch(logic.in_range(row, count), facts, lambda known: read(first, row, known), from_second)

    return [Tensor(static_sizes(op.results[0].type), element)]


@meaning.register
def interleave(op: Interleave, frame: Frame) -> list[Symbolic]:
    sources = frame[op.even], frame[op.odd]

    def element(index: Index, facts: Facts) -> Element:
        pair, parity = digits(index[-1], [Poly.of(2)], facts)
        lane = [*index[:-1], pair] if sources[0].shape else []
        return pick(parity, [source.at(lane, facts) for source in sources], facts)

    *rows, last = sources[0].shape or (ONE,)
    return [Tensor([*rows, last * 2], element)]


@meaning.register
def deinterleave(op: Deinterleave, frame: Frame) -> list[Symbolic]:
    source, shape = frame[op.source], static_sizes(op.results[0].type)

    def half(parity: int) -> Tensor:
        return Tensor(shape, lambda index, facts: source.at([*index[:-1], index[-1] * 2 + parity], facts))

    return [half(0), half(1)]


@meaning.register
def bitcast(op: BitCast, frame: Frame) -> list[Symbolic]:
    source, old, new = frame[op.source], element_type(op.source.type), element_type(op.results[0].type)
    if old == new:
        return [source]
    # A piece lies within one lane of the source and within one of the result. The lowest bits come first.
    width = math.gcd(old.width, new.width)
    per_old, per_new, base = old.width // width, new.width // width, Poly.of(1 << width)

    def piece(index: Index, number: int, facts: Facts) -> Element:
        """Right but for multiples of `base`."""
        if not index:
            return source.at(index, facts)
        lane, position = digits(index[-1] * per_new + number, [Poly.of(per_old)], facts)
        whole = source.at([*index[:-1], lane], facts)
        shifted = [Element(quotient(whole.value, Poly.of(1 << width * at), facts)) for at in range(per_old)]
        return Element(pick(position, shifted, facts).value, whole.poison)

    def element(index: Index, facts: Facts) -> Element:
        pieces = [piece(index, number, facts) for number in range(per_new)]
        value, half = wrap(pieces[-1].value, width, facts), 1 << width - 1
        for low in reversed(pieces[:-1]):
            # The unsigned value, in a form whose range the algebra knows.
            value = value * base + wrap(low.value - half, width, facts) + half
        return Element(value, logic.any_of(*(part.poison for part in pieces)))

    return [Tensor(static_sizes(op.results[0].type), element)]


@meaning.register
def from_elements(op: FromElements, frame: Frame) -> list[Symbolic]:
    elements, shape = [frame.scalar(element) for element in op.elements], static_sizes(op.results[0].type)
    return [Tensor(shape, lambda index, facts: pick(linearize(index, shape), elements, facts))]


@meaning.register
def to_elements(op: ToElements, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    lanes = itertools.product(*(range(size.offset) for size in source.shape))
    return [source.at(list(map(Poly.of, lane)), frame.facts) for lane in lanes]


@meaning.register
def step(op: Step, frame: Frame) -> list[Symbolic]:
    return [Tensor(static_sizes(op.results[0].type), lambda index, _: Element(index[0]))]
