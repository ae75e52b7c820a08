"""Proves all that an outline leaves to show. Equal regions share one proof, and a long queue is spread over cores."""

import multiprocessing
import time
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

from prover.algebra import logic
from prover.algebra.logic import FALSE
from prover.ir.assumptions import Assumption
from prover.ir.ops import Value
from prover.ir.types import element_type
from prover.refinement import overflow
from prover.refinement.cuts.kinds import sees_bits_of_nans
from prover.refinement.cuts.outline import Outline, reshaped, transposed
from prover.refinement.cuts.regions import Region, Regions
from prover.refinement.obligations import Obligation, any_point, refines
from prover.refinement.prove.proof import Prover, Stuck
from prover.refinement.smt.solver import Solver
from prover.workers import progress

# Starting processes pays only where the work has already taken this long.
_SECONDS_ALONE = 0.5
_MAX_VALUES_IN_A_WIDER_REGION = 80


@dataclass(frozen=True)
class Gap:
    """Something that is not proved."""

    obligation: Obligation
    stuck: Sequence[Stuck]
    # None for a condition of AFTER, or a result that is no cut.
    region: Region | None = None


class Lemmas:
    def __init__(self, outline: Outline, solver: Solver, cores: int) -> None:
        self.outline, self._solver, self._cores = outline, solver, cores
        self._regions, twins = Regions(outline), outline.twins
        sides = (twins.before.function, twins.after.function)
        self._keeps_nans = any(sees_bits_of_nans(op) for side in sides for op in side.body.walk())
        self._proved_keys: set[Hashable] = set()
        # What proofs in other processes have assumed.
        self._assumed: set[Assumption] = set()
        self._regions_left = [next(self._regions.around(value)) for value in twins.guessed]
        self._keys = {region.after.root: self._regions.key(region) for region in self._regions_left}
        self.conditions_left = list(outline.problem.obligations())

    @property
    def regions_left(self) -> list[Region]:
        """The narrowest around each twin that is not proved yet, in the order of AFTER."""
        return [region for region in self._regions_left if self._keys[region.after.root] not in self._proved_keys]

    def gaps(self, thorough: bool, stops_early: bool) -> list[Gap]:
        """Goes on from where the last call left off."""
        failed = [gap for condition in self.conditions_left if (gap := self._settle(condition, thorough))]
        self.conditions_left = [gap.obligation for gap in failed]
        if failed and stops_early:
            return failed
        distinct = list({self._keys[region.after.root]: region for region in self.regions_left}.values())
        for done, (region, holds) in enumerate(zip(distinct, self._attempts(distinct, thorough), strict=True), 1):
            progress.report(f"region {done} of {len(distinct)}")
            self._proved_keys.update([self._keys[region.after.root]] if holds else [])
        hopeless: set[Hashable] = set()
        for region in self.regions_left:
            if self._holds_when_widened(region.after.root, hopeless):
                self._regions_left.remove(region)
                continue
            failed.append(Gap(self._obligation(region), (), region))
            if stops_early:
                break
        return failed

    def assumptions(self) -> frozenset[Assumption]:
        own = self.outline.problem.assumptions
        if Assumption.NO_INDEX_OVERFLOW in own and overflow.cannot_overflow(self.outline.problem, self._solver):
            own -= {Assumption.NO_INDEX_OVERFLOW}
        return own | self._assumed

    def _attempts(self, regions: list[Region], thorough: bool) -> Iterator[bool]:
        global _inherited
        started = time.process_time()
        for done, region in enumerate(regions):
            is_long = time.process_time() - started > _SECONDS_ALONE and done < len(regions) - 1
            if is_long and self._cores > 1 and not self._solver.emits:
                break
            yield self._holds(region, thorough)
        else:
            return
        # Terms do not travel between processes, so these are forks, which have the outline already.
        _inherited = (self, regions, thorough)
        with ProcessPoolExecutor(min(self._cores, len(regions) - done), multiprocessing.get_context("fork")) as pool:
            for holds, assumed in pool.map(_attempt_in_fork, range(done, len(regions))):
                self._assumed |= assumed
                yield holds

    def attempt_apart(self, region: Region, thorough: bool) -> tuple[bool, frozenset[Assumption]]:
        """With what the proof assumes. The risks of overflow that were there before it are left to the parent."""
        problem = self.outline.problem
        risks = len(problem.risks_before) + len(problem.risks_after)
        holds = self._holds(region, thorough)
        if len(problem.risks_before) + len(problem.risks_after) > risks:
            return holds, self.assumptions()
        return holds, problem.assumptions - {Assumption.NO_INDEX_OVERFLOW}

    def _holds_when_widened(self, value: Value, hopeless: set[Hashable]) -> bool:
        """A cut hides facts, so a region that fails is tried again with the cuts before it opened."""
        for region in islice(self._regions.around(value), 1, None):
            if len(region.before.inner) + len(region.after.inner) > _MAX_VALUES_IN_A_WIDER_REGION:
                break
            key = self._regions.key(region)
            if key in self._proved_keys or (key not in hopeless and self._holds(region, thorough=False)):
                self._proved_keys.add(key)
                return True
            hopeless.add(key)
        return False

    def _holds(self, region: Region, thorough: bool) -> bool:
        return self._settle(self._obligation(region), thorough) is None

    def _settle(self, obligation: Obligation, thorough: bool) -> Gap | None:
        self._solver.topic = f"{obligation.location}: {obligation.claim}"
        prover = Prover(self._solver, thorough)
        holds = prover.prove(obligation.goal, obligation.facts) and not prover.reordered_floats
        return None if holds else Gap(obligation, prover.stuck)

    def _obligation(self, region: Region) -> Obligation:
        outline, value = self.outline, region.after.root
        twin, op = outline.twins.guessed[value], region.after.flow.producer[value]
        before, after = (outline.recomputed(part.flow, part.inner, part.root) for part in (region.before, region.after))
        before = transposed(before, twin.order)
        # An index into the shape with more dims needs no division to become one into the other.
        shape = max(before.shape, after.shape, key=len)
        point, facts = any_point(shape, outline.facts)
        goal = logic.TRUE
        if not facts.impossible:
            sides = (before, after) if twin.has_same_shape else (reshaped(t, shape, facts) for t in (before, after))
            wanted, found = (tensor.at(point, facts) for tensor in sides)
            wanted = replace(wanted, any_nan=FALSE) if self._keeps_nans else wanted
            goal = refines(wanted, found, element_type(value.type), outline.problem.reading.assumes_reassoc)
        return Obligation(f"{op.name} gives what BEFORE computes", op.location, goal, facts, point)


_inherited: tuple[Lemmas, list[Region], bool]


def _attempt_in_fork(number: int) -> tuple[bool, frozenset[Assumption]]:
    lemmas, regions, thorough = _inherited
    return lemmas.attempt_apart(regions[number], thorough)
