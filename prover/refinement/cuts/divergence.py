"""Finds the first op of AFTER whose value has gone wrong on a counterexample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from prover.interpreter.arrays.lanes import Lanes, has_floats, lanes_of
from prover.interpreter.values import Concrete, Index, Tensor, shape_of
from prover.ir.assumptions import Legality
from prover.ir.ops import Function, Op, Value
from prover.ir.types import ScalarType, element_type
from prover.refinement.cuts.differences import TracedFailure, distances, is_large, worst_index, wrong_elements
from prover.refinement.cuts.kinds import computes, data_operands, is_deep, is_tensor
from prover.refinement.cuts.lineage import lineages
from prover.refinement.cuts.traces import Runs, Trace, fingerprint, run_both
from prover.refinement.search.comparison import Failure

# The sizes of a short function may be huge, and there the op that gives the result says nearly as much.
_MAX_INPUT_OF_A_SHORT_FUNCTION = 100_000


@dataclass(frozen=True)
class Divergence:
    runs: Runs
    # A value of AFTER, and the one of BEFORE that it should have been.
    wanted: Value
    found: Value

    @property
    def contents(self) -> tuple[Concrete, Concrete]:
        return self.runs.before.values[self.wanted], self.runs.after.values[self.found]

    @property
    def indices(self) -> tuple[Index, Index] | None:
        """Where in each the two differ most, row-major. None if they differ in their number of elements."""
        wanted, found = _lanes(self.runs.before, self.wanted), _lanes(self.runs.after, self.found)
        if wanted.bits.size != found.bits.size or not found.bits.size:
            return None
        gaps = distances(wanted, found.moved(lambda array: array.reshape(wanted.bits.shape)))
        return (worst_index(gaps), worst_index(gaps.reshape(found.bits.shape))) if gaps.any() else None


def producers(function: Function) -> dict[Value, Op]:
    return {result: op for op in function.body.ops for result in op.results}


def runs_of(before: Function, after: Function, failure: Failure, legality: Legality) -> Runs | None:
    if isinstance(failure, TracedFailure):
        return failure.runs
    is_small = sum(math.prod(datum.shape) for datum in failure.input) <= _MAX_INPUT_OF_A_SHORT_FUNCTION
    if is_deep(before) or is_deep(after):
        return run_both((before, after), failure.input, legality)
    return run_both((before, after), failure.input, legality, is_brief=True) if is_small else None


def divergence(runs: Runs, result: int) -> Divergence | None:
    """None if the runs did not get that far, or if AFTER returns an argument."""
    wanted, found = (side.function.body.yields[result] for side in (runs.before, runs.after))
    finder = _Finder(runs)
    if wanted not in runs.before.values or found not in runs.after.values or found not in finder.after_ops:
        return None
    return Divergence(runs, *finder.earliest_alike(*next(finder.wrong_pairs(found), (wanted, found))))


def wrong_pairs(runs: Runs, result: int) -> list[tuple[Value, Value]]:
    """Values of BEFORE, with those of AFTER that should have been the same. The result comes last."""
    wanted, found = (side.function.body.yields[result] for side in (runs.before, runs.after))
    return [*_Finder(runs).wrong_pairs(found), (wanted, found)]


def _lanes(trace: Trace, value: Value) -> Lanes:
    return lanes_of(trace.values[value], element_type(value.type), trace.spend)


class _Finder:
    """A pass makes values that BEFORE never holds, and those are not wrong. A wrong one has a counterpart."""

    def __init__(self, runs: Runs) -> None:
        self._runs, self._before, self._after = runs, runs.before, runs.after
        self.before_ops, self.after_ops = producers(runs.before.function), producers(runs.after.function)
        self._lineage = lineages(runs.before.function) | lineages(runs.after.function)
        self._in_after = {id(content) for content in runs.after.values.values()}

    def wrong_pairs(self, result: Value) -> Iterator[tuple[Value, Value]]:
        """In the order of AFTER, among the values that reach the result through no value that is right."""
        reached, wrong = {result}, []
        for value in reversed(self.after_ops):
            if value in reached:
                counterparts = self._counterparts(value)
                if not any(self._agrees(other, value) for other in counterparts):
                    reached.update(data_operands(self.after_ops[value]))
                    lost = [other for other in counterparts if id(self._before.values[other]) not in self._in_after]
                    wrong += [(other, value) for other in lost[:1]]
        return reversed(wrong)

    def _counterparts(self, value: Value) -> list[Value]:
        """The likeliest first."""
        lineage, op, lanes = self._lineage[value], self.after_ops[value], self._after.lanes(value)
        if lanes is None or not lineage.depth:
            return []
        found = []
        for other, other_op in self.before_ops.items():
            theirs, their_lineage = self._before.lanes(other), self._lineage[other]
            if theirs is None or (theirs.type, theirs.bits.size) != (lanes.type, lanes.bits.size):
                continue
            if computes(op):
                is_alike = their_lineage.arguments == lineage.arguments and computes(other_op)
            else:
                is_alike = (their_lineage, type(other_op), theirs.bits.shape) == (lineage, type(op), lanes.bits.shape)
            found += [other] * is_alike
        return sorted(found, key=lambda other: lineage.distance(self._lineage[other]))

    def _agrees(self, wanted: Value, found: Value) -> bool:
        if self._before.values[wanted] is self._after.values[found]:
            return True
        theirs, ours = _lanes(self._before, wanted), _lanes(self._after, found)
        if computes(self.after_ops[found]) and fingerprint(theirs) == fingerprint(ours):
            return True
        return not self._differ(theirs, ours.moved(lambda array: array.reshape(theirs.bits.shape)))

    def _differ(self, wanted: Lanes, found: Lanes) -> bool:
        if self._before.may_regroup and has_floats(wanted.type) and wanted.bits.size:
            return is_large(distances(wanted, found).max(), wanted)
        return bool(wrong_elements(wanted, found).any())

    def earliest_alike(self, wanted: Value, found: Value) -> tuple[Value, Value]:
        """Where both sides run the same op, it is one of its operands that is wrong."""
        while wanted in self.before_ops:
            theirs, ours = self._after.forms[self.before_ops[wanted]], self._after.forms[self.after_ops[found]]
            if theirs.kind != ours.kind:
                break
            read = data_operands(self.after_ops[found])
            pairs = [pair for pair in zip(theirs.operands, ours.operands, strict=True) if self._is_wrong(*pair, read)]
            # An operand that is right in itself, such as an argument, may still be the wrong one to use.
            pairs = [pair for pair in pairs if pair[1] in self.after_ops and self._is_made_alike(*pair)]
            if not pairs:
                break
            wanted, found = pairs[0]
        return wanted, found

    def _is_wrong(self, wanted: Value, found: Value, read: list[Value]) -> bool:
        theirs, ours = self._before.values[wanted], self._after.values[found]
        if not (is_tensor(found) or isinstance(found.type, ScalarType)) or theirs is ours:
            return False
        if isinstance(ours, Tensor) and (shape_of(theirs) != ours.shape or found not in read):
            return shape_of(theirs) != ours.shape
        return self._differ(_lanes(self._before, wanted), _lanes(self._after, found))

    def _is_made_alike(self, wanted: Value, found: Value) -> bool:
        if wanted not in self.before_ops:
            return False
        if is_tensor(found) and computes(self.after_ops[found]):
            return not any(self._agrees(other, found) for other in self._counterparts(found))
        return self._lineage[wanted].arguments == self._lineage[found].arguments
