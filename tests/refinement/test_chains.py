"""The prover, the interpreter and numpy must agree on random chains, under right and wrong rewrites."""

import os
from collections import Counter
from random import Random

import numpy
import pytest

from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import Tensor, UndefinedError, every_index
from prover.ir.assumptions import IndexOverflow
from tests.chains import Undefined, counting_array, folded, mutated, random_chain
from tests.support import check_one, read_function

BATCHES = int(os.environ.get("CHAIN_BATCHES", "2"))


def by_numpy(chain, array, numbers):
    try:
        result = chain.run(array, numbers)
    except Undefined:
        return None
    return result.shape, result.ravel().tolist()


def by_interpreter(function, chain, array, numbers):
    arguments = [Tensor(array.shape, array.item), *(numbers[name] for name in chain.names)]
    try:
        (result,) = run(function, arguments, Monitor())
    except UndefinedError:
        return None
    return result.shape, [result[index] for index in every_index(result.shape)]


def inputs_near(chain, array, numbers, random):
    """A random walk, which moves on whenever the chain stays defined."""
    for _ in range(150):
        sizes = zip(chain.shape, array.shape, strict=True)
        shape = [random.randint(0, 4) if static is None and random.random() < 0.2 else size for static, size in sizes]
        changed = {
            name: random.randint(-1, 4) for name in random.sample(chain.names, min(len(numbers), random.randint(0, 2)))
        }
        nearby = counting_array(shape), numbers | changed
        yield nearby
        if by_numpy(chain, *nearby) is not None:
            array, numbers = nearby


def judge(before, after, array, numbers, random):
    # The search for an overflow would take most of the time, and test_runner_edges.py covers it.
    result = check_one(before.text, after.text, index_overflow=IndexOverflow.IGNORE)
    context = f"{result.verdict}: {result.reason}\n{before.text}\n{after.text}"
    functions = [read_function(chain.text) for chain in (before, after)]
    for input_ in inputs_near(before, array, numbers, random):
        wanted, got = (by_numpy(chain, *input_) for chain in (before, after))
        assert [by_interpreter(*side, *input_) for side in zip(functions, (before, after), strict=True)] == [
            wanted,
            got,
        ], context
        assert result.verdict != "proved" or wanted in (None, got), context
    assert result.verdict in ("proved", "refuted"), context
    if result.counterexample:
        tensor, *scalars = result.counterexample.arguments
        values = {scalar.name: scalar.value for scalar in scalars}
        # numpy has no poison values.
        if None not in (*tensor.elements, *values.values()):
            input_ = numpy.resize(tensor.elements, tensor.shape), values
            assert by_numpy(before, *input_) not in (None, by_numpy(after, *input_)), context
    return result


@pytest.mark.parametrize("seed", range(BATCHES))
def test_prover_interpreter_and_numpy_agree(seed):
    random, wrong = Random(seed), Counter()
    for _ in range(20):
        chain, array, numbers = random_chain(random)
        right = judge(chain, folded(chain, random), array, numbers, random)
        assert right.verdict == "proved" or right.counterexample.needs_empty is True, chain.text
        wrong[judge(chain, mutated(folded(chain, random), random), array, numbers, random).verdict] += 1
    assert wrong["refuted"] >= 5
