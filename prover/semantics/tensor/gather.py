"""Ops that read or write the slices which a tensor of coordinates lists."""

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY, NATURAL
from prover.algebra.logic import FALSE
from prover.algebra.rewrite import close_fold
from prover.algebra.terms import ONE, ZERO, Node, Poly, fresh, fresh_condition
from prover.dialects.tensor.gather import ByCoordinates, Gather, Scatter
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch


def _listed(op: ByCoordinates, frame: Frame, batch: Index, facts: Facts) -> list[Element]:
    return [frame[op.indices].at([*batch, Poly.of(at)], facts) for at in range(len(op.dims))]


def _coordinates(op: ByCoordinates, frame: Frame, batch: Index) -> list[Poly]:
    found = [frame.determined(element, "a coordinate") for element in _listed(op, frame, batch, frame.facts)]
    frame.require(logic.in_box(found, [frame[op.whole].shape[dim] for dim in op.dims]), "the coordinates are in range")
    return found


def _checked_shape_of_slices(op: ByCoordinates, frame: Frame) -> list[Poly]:
    *batch, count = frame[op.indices].shape
    frame.require(logic.equal(count, len(op.dims)), "there is a coordinate for each dim")

    def in_range(inner: Frame, point: Index) -> list[Element]:
        _coordinates(op, inner, point)
        return []

    def distinct(inner: Frame, points: Index) -> list[Element]:
        one, other = points[: len(batch)], points[len(batch) :]
        listed = ([element.value for element in _listed(op, inner, point, inner.facts)] for point in (one, other))
        alike, same = logic.all_of(*map(logic.equal, *listed)), logic.all_of(*map(logic.equal, one, other))
        inner.require(logic.implies(alike, same), "the coordinates are unique")
        return []

    frame.require_everywhere(batch, in_range)
    if op.unique:
        frame.require_everywhere([*batch, *batch], distinct)
    return [*batch, *(ONE if dim in op.dims else frame[op.whole].shape[dim] for dim in op.slice_dims)]


@meaning.register
def gather(op: Gather, frame: Frame) -> list[Symbolic]:
    shape, source = _checked_shape_of_slices(op, frame), frame[op.source]
    batch_rank = len(shape) - len(op.slice_dims)

    def element(inner: Frame, index: Index) -> list[Element]:
        position = dict(zip(op.slice_dims, index[batch_rank:], strict=True))
        position.update(zip(op.dims, _coordinates(op, inner, index[:batch_rank]), strict=True))
        return [source.at([position[dim] for dim in sorted(position)], inner.facts)]

    # The coordinates have been checked already, also where the slices are empty.
    return [*frame.pointwise(shape, element, 1, is_total=True)]


@meaning.register
def scatter(op: Scatter, frame: Frame) -> list[Symbolic]:
    shape, source, dest = _checked_shape_of_slices(op, frame), frame[op.source], frame[op.dest]
    frame.require(logic.all_of(*map(logic.equal, shape, source.shape)), "the source has the sizes of the slices")
    batch = shape[: len(shape) - len(op.slice_dims)]

    def element(index: Index, facts: Facts) -> Element:
        is_found, *writer = _writer(op, frame, batch, index, facts)
        within = [ZERO if dim in op.dims else index[dim] for dim in op.slice_dims]
        return branch(
            logic.equal(is_found, 1),
            facts,
            lambda found: source.at([*writer, *within], found),
            lambda: dest.at(index, facts),
        )

    return [Tensor(dest.shape, element)]


def _writer(op: Scatter, frame: Frame, batch: Index, index: Index, facts: Facts) -> list[Poly]:
    """1 and the point of the batch whose coordinates are those of the index, or 0 if there is none."""
    sizes, point = [facts.normal(size) for size in batch], [fresh("k", NATURAL) for _ in batch]
    listed = _listed(op, frame, point, facts.within(point, sizes))
    is_writer = logic.all_of(*(logic.equal(at.value, index[dim]) for at, dim in zip(listed, op.dims, strict=True)))
    if not batch:
        return [logic.ite(is_writer, ONE, ZERO)]
    state = [fresh("acc", ANY) for _ in range(1 + len(point))]
    variables: list[Node] = [*point, *(node for value in state for node in (value, fresh_condition("acc")))]
    stepped = (logic.ite(is_writer, new, old) for new, old in zip([ONE, *point], state, strict=True))
    step: list[Node] = [node for value in stepped for node in (value, FALSE)]
    end = close_fold(sizes, [ZERO, FALSE] * len(state), variables, step, facts).end
    return [value for value in end if isinstance(value, Poly)]
