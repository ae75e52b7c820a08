"""Looks for inputs that the interpreter confirms: one on which BEFORE is defined, or one on which AFTER fails."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import LimitError, Poly
from prover.interpreter.values import InconclusiveError, Index, Scalar, TooLargeError, TooManyStepsError, UndefinedError
from prover.ir.types import INDEX, element_type
from prover.refinement.instances import instance
from prover.refinement.loops.reading import has_loops
from prover.refinement.obligations import Obligation, Problem, definedness
from prover.refinement.prove.proof import Prover, Stuck
from prover.refinement.search.candidates import Candidate, Candidates, guessed
from prover.refinement.search.comparison import Failure, Replayer
from prover.refinement.search.inputs import Datum, Input, awkward_values, counting, inexact, number, ones, scrambled
from prover.refinement.smt.solver import QUICK_STEPS, Solver
from prover.semantics.function import run
from prover.semantics.reading import Reading

_MAX_REFINEMENTS = 24
_MAX_STUCK_CASES = 4
_MAX_TIDYING_RUNS = 48
_DRAWN_INPUTS = 48
_EXTREMES = (INDEX.highest, INDEX.lowest, 1 << 62, 1 << 32, -1, 0, 1, 2, 3)
_SMALL_INDICES = range(-2, 10)
# For all the data that is tried at one set of sizes.
_QUICK_REPLAY_STEPS, _THOROUGH_REPLAY_STEPS = 5_000, 100_000


class Search:
    def __init__(self, problem: Problem, solver: Solver) -> None:
        self._problem, self._solver = problem, solver
        self.replayer = Replayer(problem.before, problem.after, problem.legality, self._proves_defined)
        self._types = [argument.type for argument in problem.before.body.arguments]
        self._random = random.Random(0)
        self._tried_blindly = False
        # Where BEFORE turned out undefined on the solver's own values.
        self._lessons: list[UndefinedError] = []

    def before_is_defined_somewhere(self) -> bool | None:
        """None if no such input was found, and none was ruled out."""
        return self._is_defined_somewhere

    @cached_property
    def _is_defined_somewhere(self) -> bool | None:
        for index in (1, 0):
            if self._is_defined(ones(self._types, index)):
                return True
        if (guess := guessed(self._problem)) and self._is_defined(guess):
            return True
        facts = self._problem.facts
        for _ in range(_MAX_REFINEMENTS):
            candidates = Candidates(self._problem, self._solver, facts, logic.TRUE, (), self._solver.thorough_steps)
            found_any = False
            for candidate in (found for size in (1, 0) if (found := candidates.find(size, shrinks=False))):
                found_any = True
                if any(
                    self._is_defined(input_, teaches=input_ is candidate.modelled)
                    for input_ in self._fillings(candidate, 4)
                ):
                    return True
            if not found_any:
                return False if facts.impossible or candidates.impossible() else None
            if facts is (facts := self._with_lessons(facts)):
                break
        return None

    def counterexample(self, obligation: Obligation, stuck: Sequence[Stuck], thorough: bool) -> Failure | None:
        cases = [*stuck[-_MAX_STUCK_CASES:], Stuck(obligation.goal, obligation.facts)]
        if not self._tried_blindly:
            # The goal may be too hard for the solver even where almost any defined input would break it.
            cases.append(Stuck(logic.FALSE, self._problem.facts))
        for case in dict.fromkeys(cases):
            self._tried_blindly |= case.facts is self._problem.facts and case.goal is logic.FALSE
            if found := self._refute(case, obligation, thorough):
                return self._tidied(found)
        return None

    @cached_property
    def counterexample_by_chance(self) -> Failure | None:
        """Tries inputs in which all dynamic sizes and indices are alike, and does not ask the solver."""
        for size in (1, 2):
            alike = ones(self._types, size, size)
            plain = counting(self._types, [datum.shape for datum in alike])
            for input_ in self._fillings(Candidate(plain, alike, ()), 6):
                if self.replayer.steps_spent < _THOROUGH_REPLAY_STEPS and (found := self._failure(input_, [])):
                    return None if found.is_empty else self._tidied(found)
        return None

    def counterexample_at_extremes(self) -> Failure | None:
        """Tries `index` arguments at the ends of their range, where the solver is slow on products and quotients."""
        return self._with_indices_from(_EXTREMES)

    @cached_property
    def counterexample_at_small_indices(self) -> Failure | None:
        """The solver takes a bitwise op on `index` for an unknown function, so its models often miss."""
        has_indices = any(element_type(type_).kind == "index" for type_ in self._types)
        return self._with_indices_from(_SMALL_INDICES) if has_indices else None

    def _with_indices_from(self, values: Sequence[int]) -> Failure | None:
        plain = counting(self._types, [datum.shape for datum in ones(self._types, 1, 2)])
        for _ in range(_DRAWN_INPUTS):
            input_ = tuple(
                scrambled(datum, values, self._random) if _may_feed_an_index(datum) else datum for datum in plain
            )
            if self.replayer.steps_spent < _THOROUGH_REPLAY_STEPS and (found := self._failure(input_, [])):
                return self._tidied(found)
        return None

    def _refute(self, case: Stuck, obligation: Obligation, thorough: bool) -> Failure | None:
        facts, steps = case.facts, self._solver.thorough_steps if thorough else QUICK_STEPS
        for _ in range(_MAX_REFINEMENTS if thorough else 2):
            negated = facts.simplify(logic.negate(case.goal))
            for candidate in Candidates(self._problem, self._solver, facts, negated, obligation.point, steps).ladder(
                thorough
            ):
                last_step = self.replayer.steps_spent + (_THOROUGH_REPLAY_STEPS if thorough else _QUICK_REPLAY_STEPS)
                for input_ in self._fillings(candidate, 40 if thorough else 6):
                    if self.replayer.steps_spent > last_step:
                        break
                    if found := self._failure(input_, [candidate.point], teaches=input_ is candidate.modelled):
                        return found
            if facts is (facts := self._with_lessons(facts)):
                break
        return None

    def counterexample_at_small_sizes(self, obligation: Obligation) -> Failure | None:
        """With the sizes fixed, reductions unroll, and the exact solver can pick the data."""
        negated = logic.negate(obligation.goal)
        candidates = Candidates(self._problem, self._solver, obligation.facts, negated, obligation.point, QUICK_STEPS)
        for candidate in filter(None, map(candidates.find, (1, 2))):
            sizes = zip(self._problem.arguments, candidate.plain, strict=True)
            fixed = [
                logic.equal(*pair)
                for argument, datum in sizes
                for pair in zip(argument.shape, datum.shape, strict=True)
            ]
            prover = Prover(self._solver, thorough=True)
            if fixed and not prover.prove(obligation.goal, obligation.facts.assume(logic.all_of(*fixed))):  # noqa: SIM102
                if found := self.counterexample(obligation, prover.stuck, thorough=False):
                    return found
        return None

    def _fillings(self, candidate: Candidate, random_count: int) -> Iterator[Input]:
        """The candidate's sizes with different data, the most readable first."""
        yield candidate.plain
        yield candidate.modelled
        for value in (1, 0):
            yield tuple(
                replace(datum, pattern=(number(value, element_type(datum.type)),)) for datum in candidate.modelled
            )
        if any(element_type(datum.type).kind == "float" for datum in candidate.plain):
            yield from (inexact(candidate.plain, seed) for seed in range(random_count // 3))
        for attempt in range(random_count):
            also: list[Scalar] = (
                [None] if attempt >= random_count - 2 and self._problem.legality.has_poison_inputs else []
            )
            data = zip(candidate.plain, self._awkward, strict=True)
            yield tuple(scrambled(datum, [*choices, *also * len(choices)], self._random) for datum, choices in data)

    @cached_property
    def _awkward(self) -> list[list[int]]:
        functions = (self._problem.before, self._problem.after)
        return [awkward_values(element_type(argument.type), functions) for argument in functions[0].body.arguments]

    def _is_defined(self, input_: Input, teaches: bool = False) -> bool:
        try:
            self.replayer.run_before(input_)
        except UndefinedError as error:
            self._lessons += [error] if teaches else []
            return False
        except InconclusiveError as error:
            too_long = TooLargeError if has_loops(self._problem.before) else TooManyStepsError
            if isinstance(error, too_long) and self._proves_defined(input_):
                return True
            self.replayer.doubt = f"a candidate did not count, because {error}"
            return False
        return True

    def _failure(self, input_: Input, probes: Sequence[Index], teaches: bool = False) -> Failure | None:
        self._solver.milliseconds_left()
        try:
            return self.replayer.failure(input_, probes)
        except UndefinedError as error:
            self._lessons += [error] if teaches else []
            return None

    def _with_lessons(self, facts: Facts) -> Facts:
        """Adds BEFORE's body conditions at the iterations where the solver's inputs broke them."""
        broken = [error for error in self._lessons if error.points or error.entries]
        points, self._lessons = dict.fromkeys((*error.points, error.entries)[0] for error in broken), []
        for point in points:
            for body in self._problem.bodies:
                if len(body.sizes) == len(point):
                    facts = facts.assume(instance(body, [Poly.of(at) for at in point], facts))
        return facts

    def _proves_defined(self, input_: Input) -> bool:
        """Whether it is proved that BEFORE is defined on this input, where it has too many iterations to run."""
        arguments = [datum.for_semantics() for datum in input_]
        requirements = run(
            self._problem.before, arguments, Reading(False, self._problem.legality), Facts()
        ).requirements
        prover = Prover(self._solver, thorough=False)
        proved = all(prover.prove(found.goal, found.facts) for found in definedness(requirements, ()))
        return proved and not prover.reordered_floats

    def _tidied(self, found: Failure) -> Failure:
        with suppress(LimitError):
            return self._with_plain_data(found, [found.index, *(found.undefined.points if found.undefined else ())])
        return found

    def _with_plain_data(self, found: Failure, probes: Sequence[Index]) -> Failure:
        """Puts plain data back wherever the failure does not depend on it."""
        plain = counting([datum.type for datum in found.input], [datum.shape for datum in found.input])
        runs = 0
        for position, simplest in enumerate(plain):
            if found.input[position].shape == () and element_type(simplest.type).kind == "index":
                continue
            for change in _simplifications(found.input[position], simplest):
                simpler = change if isinstance(change, Datum) else _with_element(found.input[position], *change)
                if simpler != found.input[position] and (runs := runs + 1) <= _MAX_TIDYING_RUNS:
                    again = self._failure((*found.input[:position], simpler, *found.input[position + 1 :]), probes)
                    if again and (again.obligation, again.is_empty) == (found.obligation, found.is_empty):
                        found = again
                        if simpler == simplest:
                            break
        return found


def _may_feed_an_index(datum: Datum) -> bool:
    type_ = element_type(datum.type)
    return type_.kind != "float" and type_.width == INDEX.width


def _simplifications(datum: Datum, simplest: Datum) -> Iterator[Datum | tuple[int, Scalar]]:
    yield simplest
    yield replace(simplest, overrides=datum.overrides)
    for offset in dict.fromkeys((*datum.overrides, *range(min(datum.pattern_length, 8)))):
        yield offset, simplest.at(offset)


def _with_element(datum: Datum, offset: int, value: Scalar) -> Datum:
    return datum if datum.at(offset) == value else replace(datum, overrides={**datum.overrides, offset: value})
