"""Ops that access one computed position for each lane."""

from dataclasses import dataclass
from itertools import combinations

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize
from prover.algebra.facts import Facts
from prover.algebra.terms import ZERO, Poly, Term, product
from prover.dialects.vector.gathers import Gathering, Indexed, Scattering
from prover.ir.types import ScalarType, element_type
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import Element, Index, Symbolic, Tensor, branch, merge
from prover.semantics.vector.lanes import Box, few_lanes, fold_lanes, is_on, require_determined, require_of_lanes

_COUNT = ScalarType("i64", "integer", 64)


@dataclass(frozen=True)
class _Line:
    """The elements that the lanes choose among: the dims of the base from `split` on, in row-major order."""

    base: Symbolic
    start: Index
    split: int
    mask: Symbolic
    distances: Symbolic

    def position(self, lane: Index, facts: Facts) -> Poly:
        return self.position_of(self.start) + self.distances.at(lane, facts).value

    def position_of(self, index: Index) -> Poly:
        return linearize(index[self.split :], self.base.shape[self.split :])

    def is_valid(self, lane: Index, facts: Facts) -> Term:
        in_range = logic.all_of(
            logic.negate(self.distances.at(lane, facts).poison),
            logic.in_box(self.start[: self.split], self.base.shape),
            logic.in_range(self.position(lane, facts), product(self.base.shape[self.split :])),
        )
        return logic.implies(is_on(self.mask, lane, facts), in_range)


def _lanes_on_before(mask: Symbolic) -> Tensor:
    """For a lane that is on."""
    if isinstance(mask, Box):
        return Tensor(mask.shape, lambda lane, _: Element(lane[0]))

    def step(count: Element, lane: Index, facts: Facts) -> Element:
        return Element(count.value + logic.ite(is_on(mask, lane, facts), 1, 0))

    return Tensor(mask.shape, lambda lane, facts: fold_lanes(lane, Element(ZERO), step, _COUNT, facts))


def _checked_line(op: Indexed, frame: Frame) -> _Line:
    require_determined(frame, mask := frame[op.mask])
    distances = _lanes_on_before(mask) if op.lane_offsets is None else frame[op.lane_offsets]
    line = _Line(frame[op.base], frame.indices(op.indices, "an index"), op.first_open_dim, mask, distances)
    require_of_lanes(frame, mask.shape, line.is_valid, "every lane that is accessed is in range")
    return line


@meaning.register
def gather(op: Gathering, frame: Frame) -> list[Symbolic]:
    line, passthru = _checked_line(op, frame), frame[op.passthru]

    def element(lane: Index, facts: Facts) -> Element:
        def read(known: Facts) -> Element:
            digits = delinearize(line.position(lane, known), line.base.shape[line.split :], known)
            return line.base.at([*line.start[: line.split], *digits], known)

        return branch(is_on(line.mask, lane, facts), facts, read, lambda: passthru.at(lane, facts))

    return [Tensor(passthru.shape, element)]


def _require_distinct(line: _Line, frame: Frame) -> None:
    shape, message = line.mask.shape, "no element is written twice"

    def differ(a: Index, b: Index, facts: Facts) -> Term:
        same = logic.equal(line.position(a, facts), line.position(b, facts))
        return logic.negate(logic.all_of(is_on(line.mask, a, facts), is_on(line.mask, b, facts), same))

    def holds(pair: Index, facts: Facts) -> Term:
        a, b = pair[: len(shape)], pair[len(shape) :]
        return logic.any_of(logic.all_of(*map(logic.equal, a, b)), differ(a, b, facts))

    if (lanes := few_lanes(shape)) is None:
        require_of_lanes(frame, shape * 2, holds, message)
    else:
        frame.require(logic.all_of(*(differ(a, b, frame.facts) for a, b in combinations(lanes, 2))), message)


@meaning.register
def scatter(op: Scattering, frame: Frame) -> list[Symbolic]:
    line, source = _checked_line(op, frame), frame[op.source]
    if op.lane_offsets is not None:
        _require_distinct(line, frame)

    def element(index: Index, facts: Facts) -> Element:
        def step(held: Element, lane: Index, known: Facts) -> Element:
            hits = logic.all_of(
                is_on(line.mask, lane, known),
                *map(logic.equal, index, line.start[: line.split]),
                logic.equal(line.position(lane, known), line.position_of(index)),
            )
            return merge(known.decide(hits), source.at(lane, known), held)

        return fold_lanes(source.shape, line.base.at(index, facts), step, element_type(op.source.type), facts)

    return [Tensor(line.base.shape, element)]
