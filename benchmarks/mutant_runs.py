"""Mutates one pair, and runs both sides of each mutant on small inputs. Runs in a worker."""

import itertools
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from case_files import Texts
from mutants import mutants

from prover.algebra import logic
from prover.algebra.terms import LimitError, term_scope
from prover.interpreter.values import InconclusiveError, UndefinedError
from prover.ir.assumptions import Legality
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk
from prover.ir.types import element_type, static_shape
from prover.refinement.loops.reading import has_loops
from prover.refinement.obligations import Problem
from prover.refinement.pairing import read_pairs
from prover.refinement.search.candidates import Candidates
from prover.refinement.search.comparison import Replayer
from prover.refinement.search.inputs import Input, awkward_values, counting, scrambled
from prover.refinement.smt.solver import QUICK_STEPS, Solver
from prover.refinement.tasks import Pair
from prover.semantics.reading import Reading

_GUESSES, _KEPT_GUESSES, _RUNS, _REPLAY_STEPS = 100, 12, 48, 30_000
_TRIES_PER_MUTANT = 12


def _pair(before: str, after: str) -> Pair | None:
    found = read_pairs(0, Chunk("before.mlir", before), Chunk("after.mlir", after))
    return found[0] if len(found) == 1 and isinstance(found[0], Pair) else None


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


def _defined_inputs(pair: Pair, generator: random.Random) -> list[Input]:
    """Guessed, and from the solver, which is only asked where BEFORE is defined and knows nothing of the mutants."""
    replayer, inputs = Replayer(pair.before, pair.after, Legality(), lambda _: False), list[Input]()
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
        problem = Problem(pair.before, pair.before, Reading(is_before=True))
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


def _execution_differs(pair: Pair, inputs: list[Input], generator: random.Random) -> bool:
    replayer = Replayer(pair.before, pair.after, Legality(), lambda _: False)
    others = (_with_other_data(pair, input_, generator) for input_ in itertools.cycle(inputs))
    for input_ in itertools.islice(itertools.chain(inputs, others), _RUNS):
        with suppress(UndefinedError, UnsupportedError):
            if replayer.failure(input_, []):
                return True
        if replayer.steps_spent > _REPLAY_STEPS or "too many" in replayer.doubt:
            break
    return False


def run_mutants(texts: Texts, count: int, seed: str) -> list[tuple[Texts, bool]]:
    """Up to `count` mutants that verify, a third of them of BEFORE, each with whether execution shows a difference."""
    generator, original = random.Random(seed), _pair(*texts)
    if original is None:
        return []
    inputs, found = _defined_inputs(original, generator), list[tuple[Texts, bool]]()
    edited = [mutants(text, generator) for text in texts]
    for _ in range(count * _TRIES_PER_MUTANT):
        side = int(len(found) % 3 != 2)
        if (mutant := next(edited[side], None)) is None:
            side, mutant = 1 - side, next(edited[1 - side], None)
        if mutant is None or len(found) == count:
            break
        changed = (texts[0], mutant) if side else (mutant, texts[1])
        if pair := _pair(*changed):
            found.append((changed, _execution_differs(pair, inputs, generator)))
    return found
