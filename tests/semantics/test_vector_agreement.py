"""The two meanings of the vector ops agree, also on inputs that are poison or out of range."""

import os
import random
from collections import Counter

import pytest

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import fresh, term_scope
from prover.interpreter import function as interpreter
from prover.interpreter.machine import Monitor
from prover.interpreter.values import UndefinedError, element_of, every_index, shape_of
from prover.ir.types import INDEX, element_type
from prover.refinement.memref.signatures import closed
from prover.refinement.obligations import definedness
from prover.refinement.prove.proof import Prover
from prover.refinement.search.inputs import Datum
from prover.refinement.smt.solver import Solver
from prover.semantics import function as semantics
from prover.semantics.reading import Reading
from tests.runner import vectors
from tests.support import read_function


def disturbed(program, function, rng):
    for given, argument in zip(program.arguments, function.body.arguments, strict=True):
        elements = [None if rng.random() < 0.02 else element for element in given.elements]
        if argument.type == INDEX and elements[0] and rng.random() < 0.4:
            elements[0] += rng.choice((-3, -1, 1, 2))
        yield Datum(argument.type, given.shape, tuple(elements))


def proves(goal, facts):
    return Prover(Solver(60, None), thorough=True).prove(goal, facts)


def compare(function, data, rng, seen):
    run = semantics.run(function, [datum.for_semantics() for datum in data], Reading(False), Facts())
    is_defined = all(proves(found.goal, found.facts) for found in definedness(run.requirements, ()))
    try:
        results = interpreter.run(function, [datum.for_interpreter() for datum in data], Monitor())
    except UndefinedError:
        seen["undefined"] += 1
        return not is_defined
    for value, concrete, symbolic in zip(function.body.yields, results, run.results, strict=True):
        # At a symbolic index, as in a proof.
        point = [fresh("i", (0, size - 1)) for size in shape_of(concrete)]
        element, lanes = symbolic.at(point, run.facts), list(every_index(shape_of(concrete)))
        for lane in rng.sample(lanes, min(len(lanes), 4)):
            wanted = element_of(concrete, lane)
            seen["poison" if wanted is None else "value"] += 1
            goal = element.poison if wanted is None else logic.negate(element.poison)
            if wanted is not None and element_type(value.type).kind != "float":
                goal = logic.all_of(goal, logic.equal(element.value, wanted))
            if not proves(goal, run.facts.assume(logic.all_of(*map(logic.equal, point, lane)))):
                return False
    return is_defined


@pytest.mark.parametrize("seed", range(int(os.environ.get("VECTOR_BATCHES", "1"))))
@pytest.mark.parametrize("family", vectors.FAMILIES)
def test_the_meanings_agree(family, seed):
    rng, seen = random.Random(seed), Counter()
    for program in vectors.FAMILIES[family](rng):
        function, _ = closed(*[read_function(program.text())] * 2)
        data = list(disturbed(program, function, rng))
        with term_scope():
            assert compare(function, data, rng, seen), f"{program.text()}\n{data}"
    assert seen["value"] > 10 and seen["undefined"] and (seen["poison"] or family == "buffers")
