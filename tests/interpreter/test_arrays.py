"""Whole arrays give the same bits, poison and kinds of NaN as one element at a time."""

import random

import numpy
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
from tests.support import function, read_function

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
# These have so many elements that only some of their programs are run.
STEPS = {elementwise.integers: 7, elementwise.floats: 3, elementwise.inexact_math: 2}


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
    programs = family(generator)[:: STEPS.get(family, 1)]
    for number, program in enumerate(programs):
        parsed = read_function(program.text())
        arguments = list(arguments_of(program, parsed, generator, 0.1 * (number % 3 == 2)))
        expected = outcome(parsed, arguments, Monitor(steps_left=10**8, max_iterations=10**6))
        try:
            found = outcome(parsed, arguments, ArrayMonitor(max_iterations=10**6))
        except InconclusiveError:
            continue
        assert found == expected, program.text()
        compared += 1
    assert compared >= 0.8 * len(programs)


@pytest.mark.parametrize("skew", [1, 2])
def test_a_skew_moves_inexact_results_alike(skew):
    type_ = "tensor<3xf32>"
    parsed = read_function(function(f"(%x: {type_}) -> {type_}", f"%r = math.tanh %x : {type_}", "return %r"))
    element = parsed.body.arguments[0].type.element
    arguments = [Dense(Lanes.of(element, [element.format.encode(value) for value in (-2, 0, 3)], [3]))]
    moved = outcome(parsed, arguments, ArrayMonitor(skew=skew))
    assert moved == outcome(parsed, arguments, Monitor(skew=skew)) != outcome(parsed, arguments, Monitor())


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_a_large_matmul_sums_in_order(element):
    a, b, c = (f"tensor<{shape}x{element}>" for shape in ("64x50", "50x70", "64x70"))
    matmul = f"%r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}"
    parsed = read_function(function(f"(%a: {a}, %b: {b}, %c: {c}) -> {c}", matmul, "return %r"))
    types, generator = [value.type for value in parsed.body.arguments], numpy.random.default_rng(0)
    arguments = [Dense(Lanes.of_floats(type_.element, generator.normal(size=type_.shape))) for type_ in types]
    (whole,), (lazy,) = (run(parsed, arguments, monitor) for monitor in (ArrayMonitor(), Monitor()))
    assert isinstance(whole, Dense)
    assert all(whole[at, at + 3] == lazy[at, at + 3] for at in range(64))
