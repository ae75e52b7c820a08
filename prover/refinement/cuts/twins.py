"""Pairs the values of AFTER with those of BEFORE: by structure where that is the same, or else by a run.

A pair by structure needs no proof. A pair by contents is only a guess, which a lemma has to bear out.
"""

import itertools
import math
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass

import numpy

from prover.interpreter.arrays.lanes import Lanes, has_floats
from prover.ir.ops import Op, Value
from prover.ir.types import element_type, static_shape
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.differences import differ
from prover.refinement.cuts.kinds import Forms
from prover.refinement.cuts.lineage import Lineage
from prover.refinement.cuts.traces import Runs, are_equal, cleared, fingerprint

_MOVES_WORTH_A_CUT = 12
_MAX_RANK_TO_PERMUTE = 6
_ELEMENTS_TO_COMPARE_FIRST = 64


@dataclass(frozen=True)
class Twin:
    """What a value of AFTER is taken to refine: `original`, with its dims in `order`, and then reshaped."""

    original: Value
    order: tuple[int, ...] | None = None
    has_same_shape: bool = True


class Twins:
    """The values in `banned`, of AFTER, are not cut.

    Two twins of one value are one unknown. Where BEFORE may pick among several floats, each twin could be another of
    them, so a value may then have only `one_each`.
    """

    def __init__(
        self,
        before: Dataflow,
        after: Dataflow,
        forms: Forms,
        runs: Runs | None,
        banned: Container[Value],
        one_each: bool = False,
    ) -> None:
        self.before, self.after, self.forms = before, after, forms
        # For each value, the first of BEFORE that stands for it. One of AFTER that has none stands for itself.
        self.first = {value: value for value in before.function.body.arguments}
        self.first.update(zip(after.function.body.arguments, before.function.body.arguments, strict=True))
        # The ops of AFTER that BEFORE runs too, on the same operands.
        self.repeated: dict[Op, Op] = {}
        # The values of AFTER that are cut, and those of them that need a lemma.
        self.cuts: dict[Value, Twin] = {}
        self.guessed: dict[Value, Twin] = {}
        self._originals: dict[Hashable, Op] = {}
        for op in before.function.body.ops:
            original = self._originals.setdefault(self._signature(op), op)
            self.first.update(zip(op.results, original.results, strict=True))
        self._pair_up(_Guesses(before, after, runs), banned, one_each)

    def _signature(self, op: Op) -> Hashable:
        form = self.forms[op]
        return (form.kind, *map(self.first.__getitem__, form.operands)) if form.is_pure else op

    def _pair_up(self, guesses: "_Guesses", banned: Container[Value], one_each: bool) -> None:
        # How far each value is from the last cut. Moving the elements of a cut around is seldom worth a lemma.
        distance: dict[Value, int] = {}
        taken: set[Value] = set()
        results = zip(self.after.function.body.yields, self.before.function.body.yields, strict=True)
        returned = {value: Twin(wanted) for value, wanted in results if wanted in self.before.cuttable}
        for op in self.after.function.body.ops:
            if original := self._originals.get(self._signature(op)):
                self.repeated[op] = original
            for number, value in enumerate(op.results):
                self.first[value] = original.results[number] if original else value
                if value not in self.after.cuttable:
                    continue
                moves = 1 + max((distance.get(read, 0) for read in self.after.tensors_read(value)), default=0)
                distance[value] = _MOVES_WORTH_A_CUT if value in self.after.computed or value in returned else moves
                if distance[value] < _MOVES_WORTH_A_CUT:
                    continue
                if original:
                    twin: Twin | None = Twin(self.first[value])
                else:
                    twin = returned.get(value) or guesses.twin(value)
                if twin is None or (value in banned and value not in returned) or self.first[twin.original] in taken:
                    continue
                if one_each:
                    taken.add(self.first[twin.original])
                del distance[value]
                self.cuts[value] = twin = Twin(self.first[twin.original], twin.order, twin.has_same_shape)
                if not original:
                    self.guessed[value] = twin
                    is_same = twin.has_same_shape and twin.order is None and value.type == twin.original.type
                    self.first[value] = twin.original if is_same else value


class _Guesses:
    def __init__(self, before: Dataflow, after: Dataflow, runs: Runs | None) -> None:
        self._before, self._after, self._runs = before, after, runs
        self._may_regroup = runs is not None and runs.before.may_regroup
        # Then nothing after the first difference is equal, but the regions there may still be right.
        self._have_drifted = runs is not None and not self._may_regroup and differ(runs)
        self._by_fingerprint: dict[Hashable, list[tuple[Value, Lanes]]] = {}
        self._by_count: dict[Hashable, list[tuple[Value, Lanes]]] = {}
        self._by_lineage: dict[Lineage, list[Value]] = {}
        for value in filter(before.cuttable.__contains__, before.producer):
            self._by_lineage.setdefault(before.lineage[value], []).append(value)
            if runs and (lanes := runs.before.lanes(value)) and lanes.bits.size:
                self._by_fingerprint.setdefault(fingerprint(lanes), []).append((value, lanes))
                self._by_count.setdefault((lanes.type, lanes.bits.size), []).append((value, lanes))

    def twin(self, value: Value) -> Twin | None:
        lanes = self._runs.after.lanes(value) if self._runs else None
        # Equal elements say little about where they came from.
        if lanes is None or not lanes.bits.size or (lanes.bits.size > 1 and not numpy.ptp(cleared(lanes))):
            return self._made_alike(value)
        # Values are often equal by chance, as where a tiny number is added. The twin is the one that is made alike.
        lineage = self._after.lineage[value]
        alike = self._by_fingerprint.get(fingerprint(lanes), [])
        alike = sorted(alike, key=lambda entry: lineage.distance(self._before.lineage[entry[0]]))
        groups = itertools.groupby(alike, key=lambda entry: lineage.distance(self._before.lineage[entry[0]]))
        twins = (twin for _, group in groups for twin in _equal_twins(lanes, list(group)))
        twin = next(itertools.chain(twins, self._close_twins(lanes, lineage)), None)
        return twin or (self._made_alike(value) if self._have_drifted else None)

    def _made_alike(self, value: Value) -> Twin | None:
        """Where a run tells nothing, as of a model that is too large for one, lineage and types are left to go by."""
        alike, ours = self._by_lineage.get(self._after.lineage[value], []), _static_part(value)
        same = (Twin(original) for original in alike if original.type == value.type)
        reshaped = (Twin(original, None, False) for original in alike if _static_part(original) == ours)
        return next(itertools.chain(same, reshaped), None)

    def _close_twins(self, lanes: Lanes, lineage: Lineage) -> Iterator[Twin]:
        """A sum in another order rounds in another way, and so does all that follows it."""
        if not has_floats(lanes.type) or not (self._may_regroup or self._have_drifted):
            return
        places = numpy.linspace(0, lanes.bits.size - 1, _ELEMENTS_TO_COMPARE_FIRST).astype(int)
        ours = lanes.floats.flat[places].astype(float)
        tolerance = abs(ours).max() * 2.0 ** -(lanes.type.format.fraction_bits // 2)
        alike = self._by_count.get((lanes.type, lanes.bits.size), [])
        for original, theirs in sorted(alike, key=lambda entry: lineage.distance(self._before.lineage[entry[0]])):
            if tolerance < numpy.inf and abs(theirs.floats.flat[places] - ours).max() <= tolerance:
                yield Twin(original, None, theirs.bits.shape == lanes.bits.shape)


def _static_part(value: Value) -> Hashable:
    shape = static_shape(value.type)
    return element_type(value.type), None in shape, math.prod(size for size in shape if size is not None)


def _equal_twins(lanes: Lanes, candidates: list[tuple[Value, Lanes]]) -> Iterator[Twin]:
    shape, ours = lanes.bits.shape, cleared(lanes)
    for original, theirs in candidates:
        if are_equal(theirs.moved(lambda array: array.reshape(shape)), lanes):
            yield Twin(original, None, theirs.bits.shape == shape)
    head = ours.flat[:_ELEMENTS_TO_COMPARE_FIRST]
    for original, theirs in candidates:
        bits = cleared(theirs)
        for order in itertools.permutations(range(bits.ndim)) if bits.ndim <= _MAX_RANK_TO_PERMUTE else ():
            turned = bits.transpose(order)
            if (turned.flat[: len(head)] == head).all() and (turned.reshape(shape) == ours).all():
                yield Twin(original, order, turned.shape == shape)
