"""Both sides with each cut replaced by an unknown tensor. Sizes, scalars and what is known of them stay as they are.

In BEFORE the unknown is only a name for the value. In AFTER it stands for the twin, which may be defined where that
value is poison, or hold another NaN. That is sound once each twin is shown to refine its value, since no op gives less
for more: whatever AFTER makes of the twin refines what it makes of the value. The exception is an op that sees the
bits of a NaN. Where there is one, a twin must keep those bits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.division import linearize
from prover.algebra.facts import Facts
from prover.algebra.intervals import signed_range
from prover.algebra.terms import Poly, make, product
from prover.ir.ops import Block, Function, Op, Value
from prover.ir.types import ScalarType, element_type
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.kinds import is_tensor, nested
from prover.refinement.cuts.twins import Twin, Twins
from prover.refinement.obligations import Problem
from prover.semantics.frame import Frame, meaning
from prover.semantics.reading import Reading
from prover.semantics.tensor.reshapes import Reshaped
from prover.semantics.values import Element, Index, Symbolic, Tensor


@dataclass(frozen=True, eq=False)
class _Step(Op):
    """An op whose meaning is given from outside."""

    effect: Callable[[Frame], Sequence[Symbolic]]


@meaning.register
def _step(op: _Step, frame: Frame) -> Sequence[Symbolic]:
    return op.effect(frame)


def _unknown(number: int, shape: Index, type_: ScalarType) -> Tensor:
    """It is numbered after the arguments, and like them it may hold poison and any NaN."""

    def element(index: Index, facts: Facts) -> Element:
        offset = linearize(index, [facts.normal(size) for size in shape])
        value = make("read", offset, data=number, bounds=signed_range(type_.width))
        return Element(Poly.of(value), make("read.poison", offset, data=number))

    return Tensor(shape, element)


def transposed(tensor: Symbolic, order: Sequence[int] | None) -> Symbolic:
    if order is None:
        return tensor
    places = [order.index(dim) for dim in range(len(order))]
    return Tensor([tensor.shape[dim] for dim in order], lambda at, facts: tensor.at([at[p] for p in places], facts))


def reshaped(tensor: Symbolic, shape: Index, facts: Facts) -> Symbolic:
    """The element counts must be equal."""
    old, new = ([facts.normal(size) for size in sizes] for sizes in (tensor.shape, shape))
    if old == new:
        return tensor
    boundaries: list[tuple[int, int]] = []
    for i in range(1, len(old)):
        later = range(boundaries[-1][1] + 1 if boundaries else 1, len(new))
        alike = (j for j in later if (product(old[:i]), product(old[i:])) == (product(new[:j]), product(new[j:])))
        boundaries += [(i, j) for j in alike][:1]
    return Reshaped(tensor, shape, boundaries)


class Outline:
    def __init__(self, twins: Twins, reading: Reading, models_overflow: bool) -> None:
        self.twins, self.models_overflow, self._picks_floats = twins, models_overflow, reading.picks_floats
        # Of each side, as it is at the end.
        self._frames: dict[Function, Frame] = {}
        self._unknowns: dict[Value, Tensor] = {}
        originals = {twin.original for twin in twins.cuts.values()}
        # By each value that is cut, on either side, the value of BEFORE that its unknown stands for.
        self.cuts = {value: twins.first[value] for value in twins.before.producer if twins.first[value] in originals}
        self.cuts |= {value: twin.original for value, twin in twins.cuts.items()}
        before, after = (self._outlined(side.function) for side in (twins.before, twins.after))
        self.problem = Problem(before, after, reading, models_overflow=models_overflow)

    @property
    def facts(self) -> Facts:
        """True where BEFORE is defined, once the obligations of the problem are proved."""
        return self._frames[self.twins.after.function].facts

    def seen(self, value: Value) -> Symbolic:
        """What the ops that use it get."""
        side = self.twins.before if value in self.twins.before.position else self.twins.after
        return self._frames[side.function][value]

    def recomputed(self, side: Dataflow, values: Sequence[Value], root: Value) -> Symbolic:
        """`root`, where these values, which are in order, are worked out by their ops even if they are cut."""
        ops = dict.fromkeys(side.producer[value] for value in values)
        kept = (replace(op, results=tuple(own if own in values else replace(own) for own in op.results)) for op in ops)
        outer = self._frames[side.function]
        return Frame(outer.reading, self.facts, outer).run(Block((), tuple(kept), (root,)))[0]

    def number(self, original: Value) -> int:
        """That of the argument or the unknown, in terms."""
        return self.twins.before.position[original]

    def _outlined(self, function: Function) -> Function:
        body = function.body
        ops = [step for op in body.ops for step in self._steps(op)]

        def record(frame: Frame) -> list[Symbolic]:
            self._frames[function] = frame
            return []

        ops.append(_Step("func.return", function.location, (), record))
        return replace(function, body=replace(body, ops=tuple(ops)))

    def _steps(self, op: Op) -> list[Op]:
        own = tuple(replace(result) if result in self.cuts else result for result in op.results)
        renamed = op if own == op.results else replace(op, results=own)
        steps = [self._repetition(renamed, original) if (original := self.twins.repeated.get(op)) else renamed]
        for raw, value in zip(own, op.results, strict=True):
            if raw is not value:
                steps.append(_Step(op.name, op.location, (value,), self._cutter(raw, value)))
        return steps

    def _repetition(self, op: Op, original: Op) -> Op:
        """BEFORE has run this op on the same operands, so it is defined."""
        # A term for a float, or for anything made of one, may hold a choice that only BEFORE has.
        values = (value for inner in nested(op) for value in (*inner.reads, *inner.results))
        is_plain = not any(map(is_tensor, op.results)) and all(element_type(v.type).kind != "float" for v in values)

        def effect(frame: Frame) -> Sequence[Symbolic]:
            if (is_plain and not self._picks_floats) or not op.results:
                return [self.seen(result) for result in original.results]
            return Frame(frame.reading, frame.facts, frame).run(Block((), (op,), op.results))

        return _Step(op.name, op.location, op.results, effect)

    def _cutter(self, raw: Value, value: Value) -> Callable[[Frame], list[Symbolic]]:
        original = self.cuts[value]

        def effect(frame: Frame) -> list[Symbolic]:
            own = frame[raw]
            if value is original:
                self._unknowns[value] = _unknown(self.number(value), own.shape, element_type(value.type))
            twin, unknown = self.twins.guessed.get(value), self._unknowns[original]
            return [_in_the_shape_of(own, unknown, twin, frame) if twin else unknown]

        return effect


def _in_the_shape_of(own: Symbolic, unknown: Symbolic, twin: Twin, frame: Frame) -> Symbolic:
    turned = transposed(unknown, twin.order)
    if twin.has_same_shape:
        frame.require(logic.all_of(*map(logic.equal, own.shape, turned.shape)), "it has the shape of its twin")
        return turned
    frame.require(logic.equal(product(own.shape), product(turned.shape)), "it has as many elements as its twin")
    return reshaped(turned, own.shape, frame.facts)
