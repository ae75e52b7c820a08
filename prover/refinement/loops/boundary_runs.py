"""Runs both sides on sizes around those of their tiles. Most faults in loops show there, and no solver is needed."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from prover.algebra.facts import Facts
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Poly, Term, by_age
from prover.interpreter.machine import Monitor
from prover.interpreter.values import UndefinedError
from prover.ir.types import INDEX
from prover.refinement.loops.reading import nest_depth
from prover.refinement.obligations import Problem
from prover.refinement.search.comparison import Failure, Replayer
from prover.refinement.search.inputs import Input, counting
from prover.semantics.values import Element

_TRIALS = 24
_MAX_STEPS, _MAX_STEPS_TO_SHRINK = 20_000, 100_000
_MAX_TILE = 64
# In a deeper nest, even a size of 3 may take seconds to run.
_DEPTH_OF_TILED_MATMUL = 6
# An `index` argument may be a bound, and a loop whose bounds are the wrong way round must not run.
_BOUNDS = [-3, -1, 0, 0, 1, 1, 2]

_Numbers = Mapping[Term, int]


class BoundaryRuns:
    """No tensor is empty in these, since a fault that needs an empty one is reported only if there is no other."""

    def __init__(self, problem: Problem, replayer: Replayer) -> None:
        self._problem, self._replayer = problem, replayer
        is_deep = nest_depth(problem.after.body) > _DEPTH_OF_TILED_MATMUL
        self._steps_for_a_run = _MAX_STEPS if is_deep else Monitor.steps_left
        self._types = [argument.type for argument in problem.before.body.arguments]
        self._shapes = [list(map(problem.facts.normal, argument.shape)) for argument in problem.arguments]
        self._indices = {
            number: problem.facts.normal(argument.value)
            for number, argument in enumerate(problem.arguments)
            if isinstance(argument, Element) and self._types[number] == INDEX
        }
        self._sizes = {variable for shape in self._shapes for size in shape for variable in size.variables}
        self._free = sorted(self._sizes.union(*(index.variables for index in self._indices.values())), key=by_age)

    @cached_property
    def failure(self) -> Failure | None:
        tiles = {step.offset for loop in self._problem.loops for step in loop.steps if step.offset <= _MAX_TILE}
        sizes = sorted({1, 2, 3, 5, *(size for tile in tiles - {0} for size in (tile, tile + 1, 2 * tile + 1))})
        rng, last_step = random.Random(0), self._replayer.steps_spent + _MAX_STEPS
        for trial in range(_TRIALS * (1 + len(self._indices)) if self._free else 0):
            # Sizes that must agree seldom do by chance, so half of the trials have a favourite.
            choices = sizes[: 3 + trial]
            choices += [rng.choice(choices)] * (4 * len(choices) * (trial % 2))
            numbers = {variable: self._drawn(variable, choices, rng) for variable in self._free}
            if found := self._run(numbers):
                return self._shrunk(numbers, found)
            if self._replayer.steps_spent > last_step:
                break
        return None

    def _drawn(self, variable: Term, sizes: list[int], rng: random.Random) -> int:
        choices = sizes if variable in self._sizes or rng.random() < 0.4 else _BOUNDS
        low, high = self._problem.facts.interval(Poly.of(variable))
        return int(min(max(rng.choice(choices), low), high))

    def _input(self, numbers: _Numbers) -> Input | None:
        put = Rewriter(Facts(), {variable: Poly.of(number) for variable, number in numbers.items()}, deep=False).poly
        shapes = [tuple(put(size).constant or 0 for size in shape) for shape in self._shapes]
        indices = {number: put(index).constant or 0 for number, index in self._indices.items()}
        if any(size < 1 for shape in shapes for size in shape):
            return None
        data = enumerate(counting(self._types, shapes))
        return tuple(replace(datum, pattern=(indices[at],)) if at in indices else datum for at, datum in data)

    def _run(self, numbers: _Numbers) -> Failure | None:
        with suppress(UndefinedError), self._replayer.limited_to(self._steps_for_a_run):
            if (input_ := self._input(numbers)) and (found := self._replayer.failure(input_, [])):
                return None if found.is_empty else found
        return None

    def _shrunk(self, numbers: _Numbers, found: Failure) -> Failure:
        """Takes a number, or all that equal it, nearer to 0 for as long as the two sides still differ."""
        last_step = self._replayer.steps_spent + _MAX_STEPS_TO_SHRINK
        while True:
            alike = (tuple(v for v in self._free if numbers[v] == numbers[one]) for one in self._free)
            smaller = (
                {**numbers, **dict.fromkeys(group, number)}
                for group in dict.fromkeys([*alike, *((one,) for one in self._free)])
                for now in [numbers[group[0]]]
                for number in sorted({0, 1, 2, now // 2, now - 1})
                if 0 <= number < now or number == 0 > now
            )
            runs = ((one, self._run(one)) for one in smaller if self._replayer.steps_spent < last_step)
            if (better := next(((one, again) for one, again in runs if again), None)) is None:
                return found
            numbers, found = better
