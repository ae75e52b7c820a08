"""Runs both sides on sample inputs: first to pair up their values, and after a failed proof to refute."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product

from prover.algebra import logic
from prover.interpreter.values import Index, UndefinedError
from prover.ir.assumptions import Legality
from prover.ir.ops import Value
from prover.ir.types import element_type
from prover.refinement.cuts import differences, samples
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.jumps import values_that_may_jump
from prover.refinement.cuts.kinds import WORK_OF_A_LARGE_MODEL, Forms, least_work
from prover.refinement.cuts.lemmas import Gap
from prover.refinement.cuts.outline import Outline
from prover.refinement.cuts.traces import Runs, run_both
from prover.refinement.search.candidates import Candidate, Candidates
from prover.refinement.search.comparison import Failure, Replayer
from prover.refinement.search.inputs import Input
from prover.refinement.smt.solver import QUICK_STEPS, Solver
from prover.workers import progress

# In scalar ops, for all the runs of one search.
_WORK_FOR_A_SEARCH = 12_000_000_000
# What an op costs besides its elements, in the same unit.
_WORK_FOR_EACH_OP = 200_000
_MAX_WORK_TO_RUN_EXACTLY, _STEPS_OF_A_LONG_REPLAY = 20_000, 100_000
_MAX_GAPS, _MAX_SPOILT_ARGUMENTS, _TRIES_FOR_A_TIE = 3, 8, 8


class SampleRuns:
    def __init__(self, before: Dataflow, after: Dataflow, legality: Legality, forms: Forms, solver: Solver) -> None:
        self._before, self._after, self._legality, self._forms, self._solver = before, after, legality, forms, solver
        self._types = [argument.type for argument in before.function.body.arguments]
        # The first runs in which BEFORE was not undefined, with the integers that they had.
        self.first: Runs | None = None
        self._integers = samples.INTEGER_RANGES[0]
        self.failure: Failure | None = None
        self.is_defined_somewhere = False
        self._work, self._count = 0, 0
        # The work of a run whose replay, one element at a time, took long and confirmed nothing.
        self._too_much_to_replay = math.inf
        self._tried: list[Input] = []

    def start_by_guessing(self) -> None:
        guesses = [(1, 0)] if least_work(self._before.function) > WORK_OF_A_LARGE_MODEL else [(2, 1), (2, 0)]
        for shapes in dict.fromkeys(tuple(samples.shapes_of(self._types, *guess)) for guess in guesses):
            self._start(shapes, None)

    def start_from(self, outline: Outline) -> None:
        """Asks the solver for sizes that BEFORE accepts."""
        candidates = Candidates(outline.problem, self._solver, outline.problem.facts, logic.TRUE, (), QUICK_STEPS)
        for least_size in (2, 1, 0):
            if self.first is None and (found := candidates.find(least_size)):
                self._start([datum.shape for datum in found.plain], found)

    def _start(self, shapes: Sequence[Index], candidate: Candidate | None) -> None:
        for integers in samples.INTEGER_RANGES if self.first is None else ():
            input_ = samples.modest(self._types, shapes, integers)
            runs = self._try(_with_values_of(candidate.plain, input_) if candidate else input_)
            if not isinstance(runs.before.stop, UndefinedError):
                self.first, self._integers = runs, integers
                return

    def _run(self, input_: Input, skew: int = 0) -> Runs:
        self._solver.milliseconds_left()
        self._count += 1
        progress.report(f"run {self._count}")
        runs = run_both((self._before.function, self._after.function), input_, self._legality, self._forms, skew)
        self._work += runs.work + _WORK_FOR_EACH_OP * (len(runs.before.values) + len(runs.after.values))
        return runs

    def _try(self, input_: Input) -> Runs:
        runs = self._run(input_)
        self.is_defined_somewhere |= runs.before.stop is None
        if not self.failure and (found := differences.failure(runs, lambda skew: self._run(input_, skew))):
            self.failure = self._confirmed(found) if runs.before.may_regroup else found
        return runs

    def _confirmed(self, found: differences.TracedFailure) -> Failure | None:
        """No skew undoes an overflow, or makes two numbers equal. Exact arithmetic does, where there is time for it."""
        replayer = Replayer(self._before.function, self._after.function, self._legality, lambda _: True)
        work = found.runs.work
        if not found.saw_overflow and not self._may_jump(found):
            return None if work <= _MAX_WORK_TO_RUN_EXACTLY and replayer.rests_on_rounding(found) else found
        if work >= self._too_much_to_replay:
            return None
        with suppress(UndefinedError):
            if confirmed := replayer.failure(found.input, [found.index]):
                return confirmed
        if replayer.steps_spent > _STEPS_OF_A_LONG_REPLAY:
            self._too_much_to_replay = work
        return None

    def _may_jump(self, found: Failure) -> bool:
        if found.obligation != "element":
            return bool(self._jumping)
        return any(side.function.body.yields[found.result] in self._jumping for side in (self._before, self._after))

    @cached_property
    def _jumping(self) -> set[Value]:
        return values_that_may_jump(self._before.function) | values_that_may_jump(self._after.function)

    def search_if_apart(self) -> None:
        """If the first runs differ by no more than rounding, a proof is unlikely, and other inputs may show more."""
        if self.first and not self.failure and not self.first.before.may_regroup and differences.differ(self.first):
            self._search(self._rescaled(self.first.input))

    def search(self, outline: Outline, gaps: Sequence[Gap]) -> None:
        """Looks for an input that shows one of the gaps in the results."""
        self._search(self._inputs(outline, gaps[:_MAX_GAPS]))

    def _search(self, inputs: Iterator[Input]) -> None:
        last = self._work + _WORK_FOR_A_SEARCH
        for input_ in inputs:
            if input_ not in self._tried:
                self._tried.append(input_)
                self._try(input_)
            if self.failure or self._work > last:
                return

    def _rescaled(self, base: Input) -> Iterator[Input]:
        for seed, scale in enumerate((Fraction(1, 256), Fraction(4), Fraction(1, 8), Fraction(64)), 1):
            yield _with_values_of(base, self._modest([datum.shape for datum in base], seed, scale))

    def _modest(self, shapes: Sequence[Index], seed: int = 1, scale: Fraction = Fraction(1)) -> Input:
        return samples.modest(self._types, shapes, self._integers, seed, scale)

    def _inputs(self, outline: Outline, gaps: Sequence[Gap]) -> Iterator[Input]:
        """Empty tensors and poison come late, since an ordinary input makes the better report."""
        base = self.first.input if self.first else self._modest(samples.shapes_of(self._types, 1))
        shapes = [datum.shape for datum in base]
        yield from self._rescaled(base)
        for sizes in ((3, 2), (5, 0), (1, 0)):
            yield self._modest(samples.shapes_of(self._types, *sizes))
        yield from self._proposed(outline, gaps, (1, 2, 3, 9))
        for seed in range(5, 8):
            yield _with_values_of(base, samples.signed(self._modest(shapes, seed), seed))
        larger = self._modest(samples.shapes_of(self._types, 9))
        for seed, (input_, kinds) in enumerate(product((base, larger), (("float",), ("float", "integer"))), 1):
            yield samples.coarse(input_, seed, kinds)
        if all(element_type(type_).kind != "float" for type_ in self._types):
            yield from (samples.coarse(larger, seed, ("integer",)) for seed in range(_TRIES_FOR_A_TIE))
        positions = self._after.arguments_behind(value for gap in gaps for value in self._suspects(gap))
        positions += self._before.arguments_behind(gap.region.before.root for gap in gaps if gap.region)
        yield from samples.awkward(
            base, list(dict.fromkeys(positions))[:_MAX_SPOILT_ARGUMENTS], self._legality.has_poison_inputs
        )
        yield from self._proposed(outline, gaps, (0,))

    def _suspects(self, gap: Gap) -> list[Value]:
        return [value for value, op in self._after.producer.items() if op.location == gap.obligation.location]

    def _proposed(self, outline: Outline, gaps: Sequence[Gap], least_sizes: Sequence[int]) -> Iterator[Input]:
        """With the sizes, and then also the values, at which the solver sees a gap."""
        for gap in gaps:
            claim = gap.stuck[-1] if gap.stuck else gap.obligation
            negated = claim.facts.simplify(logic.negate(claim.goal))
            candidates = Candidates(outline.problem, self._solver, claim.facts, negated, (), QUICK_STEPS)
            for found in filter(None, map(candidates.find, least_sizes)):
                input_ = self._modest([datum.shape for datum in found.plain])
                yield from (_with_values_of(values, input_) for values in (found.plain, found.modelled))


def _with_values_of(chosen: Input, input_: Input) -> Input:
    return tuple(replace(datum, overrides=other.overrides) for datum, other in zip(input_, chosen, strict=True))
