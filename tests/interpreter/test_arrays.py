"""Whole arrays give the same bits, poison and kinds of NaN as one element at a time."""

import random

import pytest

from prover.interpreter.arrays.lanes import Dense, Lanes
from prover.interpreter.arrays.monitor import ArrayMonitor
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import (
    InconclusiveError,
    UndefinedError,
    element_of,
    every_index,
    shape_of,
)
from prover.ir.types import element_type
from tests.runner import elementwise, generic, named, packing, tensors
from tests.support import read_function

FAMILIES = [
    tensors.reshapes,
    tensors.slices,
    tensors.elements,
    tensors.pads_and_concats,
    elementwise.integers,
    elementwise.index_ops,
    elementwise.floats,
    elementwise.conversions,
    elementwise.inexact_math,
    elementwise.on_tensors,
    generic.generics,
    named.simple_ops,
    named.contractions,
    named.convolutions,
    packing.static_tiles,
    packing.dynamic_tiles,
]


def outcome(parsed, arguments, monitor):
    try:
        results = run(parsed, arguments, monitor)
        elements = [[element_of(result, at) for at in every_index(shape_of(result))] for result in results]
    except UndefinedError:
        return "undefined"
    return [shape_of(result) for result in results], [[(type(e), e) for e in row] for row in elements]


def arguments_of(program, parsed, generator, poison_rate):
    for given, value in zip(program.arguments, parsed.body.arguments, strict=True):
        elements = [None if generator.random() < poison_rate else element for element in given.elements]
        is_scalar = given.value.type.dims is None
        yield given.elements[0] if is_scalar else Dense(Lanes.of(element_type(value.type), elements, given.shape))


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_arrays_agree_with_single_elements(family):
    generator, compared = random.Random(family.__name__), 0
    programs = family(generator)
    for number, program in enumerate(programs):
        parsed = read_function(program.text())
        arguments = list(arguments_of(program, parsed, generator, 0.1 * (number % 3 == 2)))
        skew = 1 + number % 2 if family is elementwise.inexact_math and number % 4 else 0
        expected = outcome(parsed, arguments, Monitor(steps_left=10**8, max_iterations=10**6, skew=skew))
        try:
            found = outcome(parsed, arguments, ArrayMonitor(max_iterations=10**6, skew=skew))
        except InconclusiveError:
            continue
        assert found == expected, program.text()
        compared += 1
    assert compared >= 0.8 * len(programs)
