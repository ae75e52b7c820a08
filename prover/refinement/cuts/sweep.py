"""Decides a deep pair: runs it, pairs up its values, and proves it between them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from prover.algebra.terms import LimitError
from prover.ir.assumptions import IndexOverflow, Legality
from prover.ir.graph import captured_values, cloned, defined_values
from prover.ir.ops import Function, Op, Value
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.kinds import Forms, computes
from prover.refinement.cuts.lemmas import Gap, Lemmas
from prover.refinement.cuts.outline import Outline
from prover.refinement.cuts.sample_runs import SampleRuns
from prover.refinement.cuts.twins import Twins
from prover.refinement.loops.reading import with_loops
from prover.refinement.obligations import Problem
from prover.refinement.prove.fastmath import readings
from prover.refinement.refine import Finding, Open, Proof, refine
from prover.refinement.search.counterexamples import Search
from prover.refinement.smt.solver import Solver
from prover.semantics.reading import Reading
from prover.workers import progress

_ROUNDS_WITH_FEWER_CUTS = 2
_MAX_OPS_TO_PROVE_WHOLE = 100


def refine_in_regions(
    before: Function, after: Function, legality: Legality, solver: Solver, cores: int
) -> tuple[Finding, Search | None]:
    """As `refine`. There is no search where a run has shown that BEFORE is defined."""
    # Values are told apart by identity, so the two sides must share none.
    is_shared = not set(defined_values(before.body)).isdisjoint(defined_values(after.body))
    sweep = _Sweep(before, _copy(after) if is_shared else after, legality, solver, cores)
    found = sweep.finding()
    if isinstance(found, Open) and sum(map(computes, before.body.ops)) <= _MAX_OPS_TO_PROVE_WHOLE:
        with suppress(LimitError):
            if not isinstance((whole := refine(before, after, legality, solver))[0], Open):
                return whole
    if sweep.runs.is_defined_somewhere or not isinstance(found, Proof):
        return found, None
    return found, Search(Problem(before, before, Reading(True, legality)), solver)


@dataclass(frozen=True)
class _Attempt:
    lemmas: Lemmas
    gaps: list[Gap]


class _Sweep:
    def __init__(self, before: Function, after: Function, legality: Legality, solver: Solver, cores: int) -> None:
        self._before, self._after, self._forms = Dataflow(before), Dataflow(after), Forms()
        self._legality, self._solver, self._cores = legality, solver, cores
        self.runs = SampleRuns(self._before, self._after, legality, self._forms, solver)
        self._twins = cache(lambda *how: Twins(self._before, self._after, self._forms, self.runs.first, *how))
        # With all cuts, so that what it leaves open is as small as can be.
        self._finest: Lemmas | None = None

    def finding(self) -> Finding:
        try:
            return self._finding()
        except LimitError as error:
            if self._finest is None or not (self._finest.regions_left or self._finest.conditions_left):
                raise
            return _open(self._finest, f"; {error}")

    def _finding(self) -> Finding:
        runs = self.runs
        runs.start_by_guessing()
        if runs.first is None:
            alone = Twins(self._before, Dataflow(_copy(self._before.function)), self._forms, None, ())
            runs.start_from(Outline(alone, Reading(True, self._legality), models_overflow=False))
        runs.search_if_apart()
        if runs.failure:
            return runs.failure
        banned = frozenset[Value]()
        # With 64 bits comes the bound on sizes, without which those that go through `i64` are hard to follow.
        attempt = self._attempt(banned, models_overflow=True, is_finest=True)
        if attempt.gaps:
            runs.search(attempt.lemmas.outline, attempt.gaps)
        if runs.failure:
            return runs.failure
        if attempt.gaps and self._may_assume_no_overflow(attempt):
            attempt = min(attempt, self._attempt(banned, models_overflow=False), key=lambda each: len(each.gaps))
        self._finest = finest = attempt.lemmas
        for _ in range(_ROUNDS_WITH_FEWER_CUTS):
            outline = attempt.lemmas.outline
            if (blamed := {value for gap in attempt.gaps for value in self._blamed(gap, outline)}) <= banned:
                break
            banned |= blamed
            attempt = self._attempt(banned, outline.models_overflow)
        if attempt.gaps:
            attempt = _Attempt(finest, finest.gaps(thorough=True, stops_early=False))
        return _open(attempt.lemmas) if attempt.gaps else Proof(attempt.lemmas.assumptions())

    def _attempt(self, banned: frozenset[Value], models_overflow: bool, is_finest: bool = False) -> _Attempt:
        """The whole proof keeps to one way of reading BEFORE. Where none will do, these are the gaps of the last."""
        ways = list(readings(self._before.function, self._after.function, self._legality))
        for reading in ways:
            progress.report("sizes")
            twins = self._twins(banned, reading.picks_floats)
            outline = Outline(twins, with_loops(reading, self._after.function, self._solver), models_overflow)
            lemmas = Lemmas(outline, self._solver, self._cores)
            self._finest = lemmas if is_finest else self._finest
            attempt = _Attempt(lemmas, lemmas.gaps(thorough=False, stops_early=reading is not ways[-1]))
            if not attempt.gaps:
                break
        return attempt

    def _may_assume_no_overflow(self, attempt: _Attempt) -> bool:
        problem = attempt.lemmas.outline.problem
        is_exact = self._legality.index_overflow == IndexOverflow.EXACT
        return not is_exact and bool(problem.risks_before or problem.risks_after)

    def _blamed(self, gap: Gap, outline: Outline) -> list[Value]:
        """The cuts without which the next round may close this gap."""
        if gap.region:
            return [gap.region.after.root]
        ops = [op for op in self._after.function.body.ops if op.location == gap.obligation.location]
        _, leaves = self._after.cone([value for op in ops for value in captured_values(op)], outline.cuts)
        return [value for value in (*leaves, *(result for op in ops for result in op.results)) if value in outline.cuts]


def _open(lemmas: Lemmas, remark: str = "") -> Open:
    """Names the first thing that is left to prove, and says how much is not."""
    regions, conditions, ops = lemmas.regions_left, lemmas.conditions_left, lemmas.outline.twins.after.function.body.ops
    places = {condition.location for condition in conditions}
    doubted = {op for region in regions for op in region.after.ops} | {op for op in ops if op.location in places}
    if conditions:
        what, location = f"that {conditions[0].claim}", conditions[0].location
    else:
        before, after = regions[0].before, regions[0].after
        what = f"that {_span(after.ops)} computes what {_span(before.ops)} does"
        location = after.flow.producer[after.root].location
    others = len(regions) + len(conditions) - 1
    more = f", nor {others} more such claim{'s' * (others > 1)}" * bool(others)
    share = f"the other {len(ops) - len(doubted)} of the {len(ops)} ops of AFTER are proved"
    return Open(f"neither proved nor refuted {what}{more}; {share}{remark}", location)


def _span(ops: list[Op]) -> str:
    """`before.mlir:12-40`. Constants and empty tensors, which stand far from their uses, do not count."""
    telling = [op for op in ops if computes(op)] or ops[-1:]
    places = [op.location.rsplit(":", 2) for op in (*telling, *ops[-1:])]
    lines = sorted({int(place[1]) for place in places if len(place) == 3 and place[1].isdigit()})
    return f"{places[-1][0]}:{'-'.join(map(str, sorted({lines[0], lines[-1]})))}" if lines else "BEFORE"


def _copy(function: Function) -> Function:
    return replace(function, body=cloned(function.body, {}))
