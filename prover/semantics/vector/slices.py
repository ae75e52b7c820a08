"""Ops that read or write a part of a vector."""

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, Poly, Term
from prover.dialects.vector.slices import Extract, ExtractStridedSlice, Insert, InsertStridedSlice
from prover.ir import ops
from prover.ir.types import TensorType
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, branch, merge


def _position(entries: ops.Mixed, shape: Index, frame: Frame) -> tuple[list[Poly], Term]:
    """The position, and whether it is valid. One that is out of range or poison gives poison."""
    elements = [Element(Poly.of(entry)) if isinstance(entry, int) else frame.scalar(entry) for entry in entries]
    position = [element.value for element in elements]
    determined = (logic.negate(element.poison) for element in elements)
    return position, logic.all_of(logic.in_box(position, shape), *determined)


def _with_part(dest: Symbolic, source: Symbolic, offsets: Index) -> Tensor:
    """`source` fills the last dims of `dest`, from `offsets` on."""
    leading = len(dest.shape) - len(source.shape)

    def element(index: Index, facts: Facts) -> Element:
        steps = [at - offset for at, offset in zip(index, offsets, strict=True)]
        inside = (
            logic.zero(step) if size == ONE else logic.in_range(step, size)
            for step, size in zip(steps, (*[ONE] * leading, *source.shape), strict=True)
        )
        return branch(
            logic.all_of(*inside), facts, lambda known: source.at(steps[leading:], known), lambda: dest.at(index, facts)
        )

    return Tensor(dest.shape, element)


@meaning.register
def extract(op: Extract, frame: Frame) -> list[Symbolic]:
    source = frame[op.source]
    position, is_valid = _position(op.position, source.shape, frame)

    def element(index: Index, facts: Facts) -> Element:
        return branch(is_valid, facts, lambda known: source.at([*position, *index], known), lambda: POISON)

    is_vector = isinstance(op.results[0].type, TensorType)
    return [Tensor(source.shape[len(position) :], element) if is_vector else element((), frame.facts)]


@meaning.register
def insert(op: Insert, frame: Frame) -> list[Symbolic]:
    source, dest = frame[op.source], frame[op.dest]
    position, is_valid = _position(op.position, dest.shape, frame)
    whole = _with_part(dest, source, [*position, *(Poly.of(0) for _ in source.shape)])
    if (is_valid := frame.facts.decide(is_valid)) is logic.TRUE:
        return [whole]
    return [Tensor(dest.shape, lambda index, facts: merge(is_valid, whole.at(index, facts), POISON))]


@meaning.register
def extract_strided_slice(op: ExtractStridedSlice, frame: Frame) -> list[Symbolic]:
    source, offsets, sizes = frame[op.source], frame.indices(op.offsets, "an offset"), frame.sizes(op.sizes)

    def element(index: Index, facts: Facts) -> Element:
        return source.at([*map(Poly.__add__, index, offsets), *index[len(offsets) :]], facts)

    return [Tensor([*sizes, *source.shape[len(sizes) :]], element)]


@meaning.register
def insert_strided_slice(op: InsertStridedSlice, frame: Frame) -> list[Symbolic]:
    return [_with_part(frame[op.dest], frame[op.source], frame.indices(op.offsets, "an offset"))]
