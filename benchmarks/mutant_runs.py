"""Mutates one pair, and runs both sides of each mutant on small inputs. Runs in a worker."""

import itertools
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from unittest import mock

from case_files import Texts
from mutants import mutants
from native_runs import Tools, differs_natively

from prover.algebra import logic
from prover.algebra.terms import LimitError, term_scope
from prover.interpreter.values import InconclusiveError, UndefinedError
from prover.ir.assumptions import Assumption, Legality
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk
from prover.ir.types import element_type, static_shape
from prover.refinement.loops.reading import has_loops, with_loops
from prover.refinement.obligations import Problem
from prover.refinement.pairing import read_pairs
from prover.refinement.prove.fastmath import readings
from prover.refinement.refine import Attempt, Proof
from prover.refinement.search.candidates import Candidates
from prover.refinement.search.comparison import Replayer
from prover.refinement.search.inputs import Input, awkward_values, counting, scrambled
from prover.refinement.smt.solver import QUICK_STEPS, Solver
from prover.refinement.tasks import Pair
from prover.regressions.lit.runnable_sides import NotRunnableError
from prover.semantics.reading import Reading

_GUESSES, _KEPT_GUESSES, _RUNS, _REPLAY_STEPS = 40, 8, 24, 6_000
_TRIES_PER_MUTANT = 12
# A pair that is dear to run gets fewer mutants.
_STEPS_PER_PAIR = 40_000
_NATIVE_RUNS = 2
_PROOF_SECONDS = 5


@dataclass(frozen=True)
class Trial:
    # The most mutants of one pair.
    count: int
    legality: Legality
    # With these `mlir-runner` is the judge, and otherwise the interpreter.
    tools: Tools | None = None
    tries_proof_alone: bool = False


@dataclass(frozen=True)
class Mutant:
    texts: Texts
    # None if the judge cannot run it.
    differs: bool | None
    is_proved_without_runs: bool = False


def _pair(before: str, after: str) -> Pair | None:
    found = read_pairs(0, Chunk("before.mlir", before), Chunk("after.mlir", after))
    return found[0] if len(found) == 1 and isinstance(found[0], Pair) else None


def _replayer(pair: Pair, legality: Legality) -> Replayer:
    return Replayer(pair.before, pair.after, legality, lambda _: False)


def _guesses(pair: Pair, generator: random.Random) -> Iterator[Input]:
    """Sizes that must agree seldom do by chance, so most take one favourite value."""
    types = [argument.type for argument in pair.before.body.arguments]
    # A loop has to run over several tiles.
    scale = 3 if has_loops(pair.before, pair.after) else 1
    while True:
        favourite = generator.randint(1, 3 * scale)
        sizes = (favourite if generator.random() < 0.7 else generator.randint(0, 5 * scale) for _ in itertools.count())
        shapes = [tuple(next(sizes) if size is None else size for size in static_shape(type_)) for type_ in types]
        yield tuple(
            replace(datum, pattern=(next(sizes) - generator.choice((0, 0, 1, 2)),))
            if element_type(datum.type).kind == "index"
            else datum
            for datum in counting(types, shapes)
        )


def _defined_inputs(pair: Pair, legality: Legality, generator: random.Random) -> list[Input]:
    """Guessed, and from the solver, which is only asked where BEFORE is defined and knows nothing of the mutants."""
    replayer, inputs = _replayer(pair, legality), list[Input]()
    for guess in itertools.islice(_guesses(pair, generator), _GUESSES):
        try:
            if len(inputs) < _KEPT_GUESSES and guess not in inputs:
                replayer.run_before(guess)
                inputs.append(guess)
        except UndefinedError:
            pass
        except InconclusiveError:
            break
    with term_scope(), suppress(LimitError):
        problem = Problem(pair.before, pair.before, Reading(True, legality))
        candidates = Candidates(problem, Solver(10), problem.facts, logic.TRUE, (), QUICK_STEPS)
        inputs += [found.plain for size in (2, 3, 1, 0) if (found := candidates.find(size, shrinks=False))]
    return inputs


def _with_other_data(pair: Pair, input_: Input, generator: random.Random) -> Input:
    changed = []
    for datum in input_:
        type_ = element_type(datum.type)
        choices = [*awkward_values(type_, (pair.before, pair.after)), *[None] * (generator.random() < 0.1)]
        changed.append(
            datum if type_.kind == "index" and generator.random() < 0.7 else scrambled(datum, choices, generator)
        )
    return tuple(changed)


def _differs_in_interpreter(pair: Pair, replayer: Replayer, inputs: list[Input], generator: random.Random) -> bool:
    others = (_with_other_data(pair, input_, generator) for input_ in itertools.cycle(inputs))
    for input_ in itertools.islice(itertools.chain(inputs, others), _RUNS):
        with suppress(UndefinedError, UnsupportedError):
            if replayer.failure(input_, []):
                return True
        if replayer.steps_spent > _REPLAY_STEPS or "too many" in replayer.doubt:
            break
    return False


def _differs_under_runner(texts: Texts, pair: Pair, trial: Trial, inputs: list[Input]) -> bool | None:
    assert trial.tools
    replayer, runs = _replayer(pair, trial.legality), 0
    for input_ in inputs:
        try:
            if differs_natively(texts, pair, input_, replayer.run_before(input_)[0], trial.tools):
                return True
        except (UndefinedError, InconclusiveError):
            continue
        except (NotRunnableError, UnsupportedError):
            return None
        if (runs := runs + 1) == _NATIVE_RUNS:
            break
    return False if runs else None


def _native_inputs(pair: Pair, inputs: list[Input], generator: random.Random) -> list[Input]:
    """Those with the most different sizes come first, since runs are dear. Every other one has awkward data."""
    ranked = sorted(inputs, key=lambda input_: -len({size for datum in input_ for size in datum.shape} - {0}))
    varied = (one for input_ in ranked for one in (input_, _with_other_data(pair, input_, generator)))
    return [input_ for input_ in varied if not any(datum.has_poison for datum in input_)]


def _is_proved_without_runs(pair: Pair, legality: Legality) -> bool:
    """The prover runs hard pairs before it tries a proof, which would hide a wrong proof rule from small mutants."""
    solver = Solver(_PROOF_SECONDS)
    with term_scope(), suppress(LimitError, UnsupportedError), mock.patch.object(Replayer, "failure", lambda *_: None):
        for reading in readings(pair.before, pair.after, legality):
            attempt = Attempt(Problem(pair.before, pair.after, with_loops(reading, pair.after, solver)), solver)
            found = attempt.discharge(thorough=False, searches=False)
            # Such a proof leaves out the runs that overflow, and the prover then searches among those.
            if isinstance(found, Proof) and Assumption.NO_INDEX_OVERFLOW not in found.assumes:
                return True
    return False


def _verifying(texts: Texts, count: int, generator: random.Random) -> Iterator[tuple[Texts, Pair]]:
    """Up to `count` mutants, a third of them of BEFORE."""
    edited, found = [mutants(text, generator) for text in texts], 0
    for _ in range(count * _TRIES_PER_MUTANT):
        side = int(found % 3 != 2)
        if (mutant := next(edited[side], None)) is None:
            side, mutant = 1 - side, next(edited[1 - side], None)
        if mutant is None or found == count:
            return
        changed = (texts[0], mutant) if side else (mutant, texts[1])
        if pair := _pair(*changed):
            found += 1
            yield changed, pair


def run_mutants(texts: Texts, trial: Trial, seed: str) -> list[Mutant]:
    generator, original = random.Random(seed), _pair(*texts)
    if original is None:
        return []
    inputs, found = _defined_inputs(original, trial.legality, generator), list[Mutant]()
    if trial.tools:
        inputs = _native_inputs(original, inputs, generator)
        # The mutants of a pair that does not run, or already differs, would say nothing more.
        if (differs := _differs_under_runner(texts, original, trial, inputs)) is not False:
            return [Mutant(texts, differs)]
    steps = 0
    for changed, pair in _verifying(texts, trial.count, generator):
        # An edit to a layout can change how many strides are inputs.
        is_alike = len(pair.before.body.arguments) == len(original.before.body.arguments)
        own = inputs if is_alike else _defined_inputs(pair, trial.legality, generator)
        if trial.tools:
            differs = _differs_under_runner(changed, pair, trial, own)
        else:
            differs = _differs_in_interpreter(pair, replayer := _replayer(pair, trial.legality), own, generator)
            steps += replayer.steps_spent
        is_proved = bool(differs) and trial.tries_proof_alone and _is_proved_without_runs(pair, trial.legality)
        found.append(Mutant(changed, differs, is_proved))
        if steps > _STEPS_PER_PAIR:
            break
    return found
