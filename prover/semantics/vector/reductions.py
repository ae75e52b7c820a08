"""Ops that combine lanes with an accumulator."""

from dataclasses import replace

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import ONE, ZERO, Poly
from prover.dialects.vector.reductions import Accumulating, MaskedAccumulation, Scan
from prover.ir import ops
from prover.ir.types import TensorType, element_type
from prover.semantics.arith.integers import maximum
from prover.semantics.frame import Frame, meaning
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, as_condition, branch, merge
from prover.semantics.vector.lanes import Box, active_box, fold, fold_lanes


def _combined(step: ops.Block, operands: list[Element], frame: Frame, facts: Facts) -> Element:
    return frame.evaluate(facts, lambda inner: inner.run_body(step, operands))[0]


@meaning.register
def accumulating(op: Accumulating | MaskedAccumulation, frame: Frame) -> list[Symbolic]:
    mask = frame[op.mask] if isinstance(op, MaskedAccumulation) else None
    nest, type_ = op.nest, element_type(op.results[0].type)
    inputs = [(frame[value], loops) for value, loops in nest.inputs]
    sizes = [Poly.of(size) for size in nest.sizes]
    box = active_box(mask, sizes, frame.facts)
    first = frame[nest.start] if isinstance(nest.start, ops.Value) else None
    neutral = Element(Poly.of(nest.start)) if isinstance(nest.start, int) else POISON

    def element(index: Index, facts: Facts) -> Element:
        start = neutral if first is None else first.at(index, facts)
        fixed = dict.fromkeys(nest.reduced, ZERO) | dict(zip(nest.kept, index, strict=True))

        def point_at(loops: list[int], lane: Index) -> list[Poly]:
            return [at for _, at in sorted((fixed | dict(zip(loops, lane, strict=True))).items())]

        def step(total: Element, point: Index, known: Facts) -> Element:
            operands = [source.at([point[loop] for loop in loops], known) for source, loops in inputs]
            return _combined(nest.step, [total, *operands], frame, known)

        # A fold has no loop of one iteration, like that of a linalg op.
        loops = [loop for loop in nest.reduced if sizes[loop] != ONE]

        def in_box(known: Facts) -> Element:
            assert box is not None
            if not loops:
                return step(start, point_at([], []), known)
            counts = [maximum(known.normal(box[loop]), ZERO, known) for loop in loops]
            end = fold(counts, start, lambda total, lane, at: step(total, point_at(loops, lane), at), type_, known)
            runs = logic.all_of(*(logic.at_least(count, 1) for count in counts))
            return replace(end, any_nan=known.decide(runs)) if type_.kind == "float" else end

        def step_if_on(total: Element, lane: Index, known: Facts) -> Element:
            assert mask is not None
            point = point_at(loops, lane)
            bit = mask.at(point, known)
            stepped = merge(known.decide(as_condition(bit.value)), step(total, point, known), total)
            return merge(bit.poison, POISON, stepped)

        if box is None:
            return fold_lanes([sizes[loop] for loop in loops], start, step_if_on, type_, facts)
        is_active = logic.all_of(*(logic.less(at, box[loop]) for loop, at in fixed.items() if loop not in loops))
        end = branch(is_active, facts, in_box, lambda: start)
        return merge(mask.poison, POISON, end) if isinstance(mask, Box) else end

    is_vector = isinstance(op.results[0].type, TensorType)
    return [Tensor([sizes[loop] for loop in nest.kept], element) if is_vector else element((), frame.facts)]


@meaning.register
def scan(op: Scan, frame: Frame) -> list[Symbolic]:
    source, initial, type_ = frame[op.source], frame[op.initial], element_type(op.source.type)

    def element(index: Index, facts: Facts) -> Element:
        before, count, after = index[: op.dim], index[op.dim], index[op.dim + 1 :]

        def step(total: Element, lane: Index, known: Facts) -> Element:
            operand = source.at([*before, lane[0] + int(op.inclusive), *after], known)
            return _combined(op.step, [total, operand], frame, known)

        start = source.at([*before, ZERO, *after], facts) if op.inclusive else initial.at([*before, *after], facts)
        end = fold_lanes([count], start, step, type_, facts)
        if type_.kind != "float":
            return end
        return branch(logic.zero(count), facts, lambda _: start, lambda: replace(end, any_nan=logic.TRUE))

    scanned, last = Tensor(source.shape, element), source.shape[op.dim] - 1
    return [scanned, Tensor(initial.shape, lambda at, facts: scanned.at([*at[: op.dim], last, *at[op.dim :]], facts))]
