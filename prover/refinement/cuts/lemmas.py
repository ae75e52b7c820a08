"""Proves all that an outline leaves to show. Equal regions share one proof, and a long queue is spread over cores."""

import multiprocessing
import time
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.logic import FALSE
from prover.algebra.terms import fresh_condition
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
# A quick attempt at a region with more reductions than this would not be quick.
_MAX_OPS_IN_A_WIDER_REGION = 80


@dataclass(frozen=True)
class Gap:
    """Something that is not proved."""

    obligation: Obligation
    stuck: Sequence[Stuck]
    # None for a condition of AFTER, or a result that is no cut.
    region: Region | None = None


class Lemmas:
    def __init__(self, outline: Outline, solver: Solver, jobs: int) -> None:
        self.outline, self._solver, self._jobs = outline, solver, jobs
        self._regions, twins = Regions(outline), outline.twins
        sides = (twins.before.function, twins.after.function)
        self._keeps_nans = any(sees_bits_of_nans(op) for side in sides for op in side.body.walk())
        self._proved_keys: set[Hashable] = set()
        # What proofs in other processes have assumed.
        self._assumed: set[Assumption] = set()
        self._conditions = list(outline.problem.obligations())
        self.narrowest = {value: next(self._regions.around(value)) for value in twins.guessed}
        self.left = dict.fromkeys(twins.guessed)

    def gaps(self, thorough: bool, stops_early: bool) -> list[Gap]:
        """Goes on from where the last call left off. The gaps of regions come in the order of AFTER."""
        failed = [gap for condition in self._conditions if (gap := self._settle(condition, thorough))]
        self._conditions = [gap.obligation for gap in failed]
        if failed and stops_early:
            return failed
        keys = {value: self._regions.key(self.narrowest[value]) for value in self.left}
        self._prove_narrowest(
            list({key: value for value, key in reversed(keys.items())}.values())[::-1], keys, thorough
        )
        hopeless: dict[Hashable, Gap] = {}
        for value, key in keys.items():
            if key not in self._proved_keys and (gap := self._widened(value, hopeless)):
                failed.append(gap)
                if stops_early:
                    break
            else:
                del self.left[value]
        return failed

    def assumptions(self) -> frozenset[Assumption]:
        own = self.outline.problem.assumptions
        if Assumption.NO_INDEX_OVERFLOW in own and overflow.cannot_overflow(self.outline.problem, self._solver):
            own -= {Assumption.NO_INDEX_OVERFLOW}
        return own | self._assumed

    def _prove_narrowest(self, values: list[Value], keys: dict[Value, Hashable], thorough: bool) -> None:
        values = [value for value in values if keys[value] not in self._proved_keys]
        for done, (value, holds) in enumerate(zip(values, self._attempts(values, thorough), strict=True), 1):
            progress.report(f"region {done} of {len(values)}")
            if holds:
                self._proved_keys.add(keys[value])

    def _attempts(self, values: list[Value], thorough: bool) -> Iterator[bool]:
        global _inherited
        started = time.process_time()
        for done, value in enumerate(values):
            is_long = time.process_time() - started > _SECONDS_ALONE and done < len(values) - 1
            if is_long and self._jobs > 1 and not self._solver.emits:
                break
            yield self._prove(self.narrowest[value], thorough) is None
        else:
            return
        # Terms do not travel between processes, so these are forks, which have the outline already.
        _inherited = (self, values, thorough)
        with ProcessPoolExecutor(min(self._jobs, len(values) - done), multiprocessing.get_context("fork")) as pool:
            for holds, assumed in pool.map(_attempt_in_fork, range(done, len(values))):
                self._assumed |= assumed
                yield holds

    def attempt_apart(self, value: Value, thorough: bool) -> tuple[bool, frozenset[Assumption]]:
        """With what the proof assumes beyond all that the process it was forked from knows of."""
        problem = self.outline.problem
        risks = len(problem.risks_before) + len(problem.risks_after)
        holds = self._prove(self.narrowest[value], thorough) is None
        if len(problem.risks_before) + len(problem.risks_after) > risks:
            return holds, self.assumptions()
        return holds, problem.assumptions - {Assumption.NO_INDEX_OVERFLOW}

    def _widened(self, value: Value, hopeless: dict[Hashable, Gap]) -> Gap | None:
        """A cut hides facts, so a region that fails is tried again with the cuts before it opened."""
        narrowest, *wider = self._regions.around(value)
        for region in wider:
            if len(region.before.inner) + len(region.after.inner) > _MAX_OPS_IN_A_WIDER_REGION:
                break
            if (key := self._regions.key(region)) in self._proved_keys:
                return None
            if key not in hopeless:
                if not (gap := self._prove(region, thorough=False)):
                    self._proved_keys.add(key)
                    return None
                hopeless[key] = gap
        return Gap(self._obligation(narrowest), (), narrowest)

    def _prove(self, region: Region, thorough: bool) -> Gap | None:
        return self._settle(self._obligation(region), thorough)

    def _settle(self, obligation: Obligation, thorough: bool) -> Gap | None:
        self._solver.topic = f"{obligation.location}: {obligation.claim}"
        prover = Prover(self._solver, thorough)
        holds = prover.prove(obligation.goal, obligation.facts) and not prover.reordered_floats
        return None if holds else Gap(obligation, prover.stuck)

    def _obligation(self, region: Region) -> Obligation:
        outline, value = self.outline, region.after.root
        twin, op = outline.twins.guessed[value], region.after.flow.producer[value]
        before, after = transposed(outline.seen[twin.original], twin.order), outline.raw[value]
        # An index into the shape with more dims needs no division to become one into the other.
        shape = max(before.shape, after.shape, key=len)
        # Elements are remembered by the facts that they were read under, and other cuts may have been open then.
        point, facts = any_point(shape, outline.facts if shape else outline.facts.assume(fresh_condition("anew")))
        goal = logic.TRUE
        if not facts.impossible:
            outline.opened = region.opened
            try:
                sides = (before, after) if twin.has_same_shape else (reshaped(t, shape, facts) for t in (before, after))
                wanted, found = (tensor.at(point, facts) for tensor in sides)
            finally:
                outline.opened = frozenset()
            wanted = replace(wanted, any_nan=FALSE) if self._keeps_nans else wanted
            goal = refines(wanted, found, element_type(value.type), outline.problem.reading.assumes_reassoc)
        return Obligation(f"{op.name} gives what BEFORE computes", op.location, goal, facts, point)


_inherited: tuple[Lemmas, list[Value], bool]


def _attempt_in_fork(number: int) -> tuple[bool, frozenset[Assumption]]:
    lemmas, values, thorough = _inherited
    return lemmas.attempt_apart(values[number], thorough)
