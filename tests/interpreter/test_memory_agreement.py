"""Holds the interpreter's memory against mlir-runner, and the semantics of memory against the interpreter."""

import random
from collections import Counter
from functools import cache

import pytest

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, term_scope
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.memref.storage import Layout
from prover.interpreter.values import UndefinedError, element_of, every_index, shape_of
from prover.ir.types import INDEX, TensorType, element_type
from prover.refinement.memref.passing import Passed, as_input
from prover.refinement.memref.signatures import closed
from prover.refinement.search.inputs import Datum
from prover.semantics import function as symbolic
from prover.semantics.frame import Condition
from prover.semantics.reading import Reading
from tests.runner.memrefs import caller, first_element, memory_program
from tests.support import read_function

_COUNT = 60


@cache
def programs():
    generator = random.Random("memory")
    drawn = [memory_program(generator) for _ in range(_COUNT)]
    return [(program, *closed(*[read_function(program.text())] * 2)) for program in drawn]


def input_of(arguments, before, after):
    passed = []
    for at, (argument, value) in enumerate(zip(arguments, before.declared, strict=True)):
        if isinstance(argument, int):
            passed.append(Passed(value, Datum(INDEX, (), (argument,))))
        else:
            extent, *layout = argument
            elements = tuple(range(first_element(at), first_element(at) + extent))
            buffer = Datum(TensorType((None,), element_type(value.type)), (extent,), elements)
            passed.append(Passed(value, buffer, Layout(*layout), is_whole_buffer=True))
    return as_input(before, after, passed)


def interpreted(function, input_):
    results = run(function, [datum.for_interpreter() for datum in input_], Monitor())
    return [(shape_of(result), [element_of(result, at) for at in every_index(shape_of(result))]) for result in results]


def test_the_interpreter_leaves_in_strided_arguments_what_the_runner_does(runner):
    names = [f"program{number}" for number in range(_COUNT)]
    functions = [
        program.text(name) + caller(program, name) for name, (program, *_) in zip(names, programs(), strict=True)
    ]
    main = ["func.func @main() {", *(f"func.call @call_{name}() : () -> ()" for name in names), "return\n}"]
    printed, ops = iter(runner.printed_numbers("\n".join([*functions, *main]))), set()
    for program, before, after in programs():
        results = interpreted(before, input_of(program.arguments, before, after))
        expected = [elements[0] for _, elements in results[: len(program.results)]]
        finals = {
            what.subject: (what.kind, elements)
            for what, (_, elements) in zip(before.observations, results, strict=True)
        }
        for at, argument in enumerate(program.arguments):
            if not isinstance(argument, int):
                buffer, layout = list(range(first_element(at), first_element(at) + argument[0])), Layout(*argument[1:])
                kind, elements = finals.get(f"%arg{at}", ("buffer", buffer))
                positions = range(len(buffer)) if kind == "buffer" else map(layout.position, every_index(layout.sizes))
                for position, element in zip(positions, elements, strict=True):
                    buffer[position] = element
                expected += buffer
        assert [next(printed) for _ in expected] == expected, f"{program.text()}{program.arguments}"
        ops |= {op.name for op in before.on_buffers.walk()}
    viewers = "subview transpose expand_shape collapse_shape reinterpret_cast cast extract_strided_metadata"
    assert ops >= {*(f"memref.{name}" for name in (*viewers.split(), "copy", "store")), "linalg.add", "scf.if"}


def holds(requirements, facts):
    for found in requirements:
        if facts.simplify(found.guard) is logic.FALSE:
            continue
        if isinstance(found, Condition):
            if facts.simplify(found.holds) is not logic.TRUE:
                return False
            continue
        for point in every_index([size.constant for size in found.sizes]):
            if not holds(found.visit([Poly.of(at) for at in point], facts), facts):
                return False
    return True


def evaluated(function, input_):
    """None where the semantics calls the run undefined."""
    with term_scope():
        facts = Facts()
        found = symbolic.run(function, [datum.for_semantics() for datum in input_], Reading(False), facts)
        if not holds(found.requirements, facts):
            return None
        shapes = [tuple(size.constant for size in result.shape) for result in found.results]
        rows = (
            [r.at([Poly.of(n) for n in at], facts) for at in every_index(s)]
            for r, s in zip(found.results, shapes, strict=True)
        )
        values = ([None if e.poison is logic.TRUE else e.value.constant for e in row] for row in rows)
        return list(zip(shapes, values, strict=True))


@pytest.mark.parametrize("is_disturbed", [False, True])
def test_the_semantics_agrees_with_the_interpreter(is_disturbed):
    """One index that is off by one often makes the run undefined, and the two must agree on that as well."""
    generator, outcomes = random.Random(0), Counter()
    for program, before, after in programs():
        arguments = list(program.arguments)
        if is_disturbed and (indices := [at for at, one in enumerate(arguments) if isinstance(one, int)]):
            arguments[generator.choice(indices)] += generator.choice((-1, 1))
        input_ = input_of(arguments, before, after)
        try:
            expected = interpreted(before, input_)
        except UndefinedError:
            expected = None
        assert evaluated(before, input_) == expected, f"{program.text()}{arguments}"
        outcomes[expected is None] += 1
    assert outcomes[False] >= 15 and (outcomes[True] >= 15 if is_disturbed else not outcomes[True])
