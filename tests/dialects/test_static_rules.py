"""The static rules say what the bundled verifier says, and also work on symbols."""

import math
from collections import Counter
from random import Random

import pytest
import z3

from prover.dialects import shape_rules
from prover.dialects.shape_rules import Dim
from prover.ir.source import Chunk, ReadError
from prover.mlir.reader import read_functions
from tests.chains import type_of
from tests.programs import joined, random_groups
from tests.support import generic

SIZES = [None, None, 0, 1, 1, 2, 4]


def dims(shape):
    return [Dim.of(size) for size in shape]


def operands(entries):
    return joined("%n" if entry is None else entry for entry in entries)


def perturbed(shape, random):
    return [random.choice(SIZES) if random.random() < 0.15 else size for size in shape]


def random_case(kind, random):
    """The shapes of `%x` and `%y`, the op, and its rules."""
    big = [random.choice(SIZES) for _ in range(random.randint(0, 3))]
    if kind == "cast":
        other = perturbed([random.choice([size, None]) for size in big], random) + [1] * (random.random() < 0.1)
        return (
            big,
            other,
            f"tensor.cast %x : {type_of(big)} to {type_of(other)}",
            shape_rules.cast(dims(big), dims(other)),
        )
    if kind == "generic":
        maps = [random.sample(range(len(big)), random.randint(0, len(big))), random.sample(range(len(big)), len(big))]
        x, y = ([random.choice(SIZES) for _ in map_] for map_ in maps)
        loops = joined(f"d{loop}" for loop in range(len(big)))
        text = "; ".join(f"({loops}) -> ({joined(f'd{loop}' for loop in map_)})" for map_ in maps)
        op = generic("", text, [f"%x: {type_of(x)}"], [f"%y: {type_of(y)}"], "yield %in0").removeprefix(" = ")
        return x, y, op, shape_rules.generic([dims(x), dims(y)], maps)
    if kind in ("collapse", "expand"):
        groups = random_groups(random, len(big)) if big and random.random() < 0.8 else []
        members = [[big[at] for at in group] for group in groups]
        small = perturbed([None if None in group else math.prod(group) for group in members], random)
        if kind == "collapse":
            op = f"tensor.collapse_shape %x {groups} : {type_of(big)} into {type_of(small)}"
            return big, small, op, shape_rules.collapse_shape(dims(big), groups, dims(small))
        stated = perturbed(big, random)
        op = f"tensor.expand_shape %y {groups} output_shape [{operands(stated)}] : {type_of(small)} into {type_of(big)}"
        return big, small, op, shape_rules.expand_shape(dims(small), groups, dims(stated), dims(big))
    window = [[random.choice(choices) for _ in big] for choices in ([None, 0, 0, 1, -1], SIZES, [None, 1, 1, 2, 0, -1])]
    part = perturbed([size for size in window[1] if size != 1 or random.random() < 0.5], random)
    text = " ".join(f"[{operands(entries)}]" for entries in window)
    op = f"tensor.extract_slice %x{text} : {type_of(big)} to {type_of(part)}"
    if kind == "insert":
        op = f"tensor.insert_slice %y into %x{text} : {type_of(part)} into {type_of(big)}"
    return big, part, op, shape_rules.slice_(dims(big), *map(dims, window), dims(part))


@pytest.mark.parametrize("kind", ["cast", "collapse", "expand", "extract", "insert", "generic"])
def test_rules_equal_the_verifier(kind):
    random, seen = Random(kind), Counter()
    for _ in range(600):
        x, y, op, conditions = random_case(kind, random)
        try:
            read_functions(
                Chunk("test", f"func.func @f(%x: {type_of(x)}, %y: {type_of(y)}, %n: index) {{ %r = {op} return }}")
            )
            complaint = None
        except ReadError as error:
            complaint = error.message
        assert shape_rules.holds(conditions) == (complaint is None), f"{op}: {complaint}"
        seen[complaint is None] += 1
    assert min(seen[True], seen[False]) > 40


def test_rules_give_conditions_on_symbols():
    a, b, c = (Dim(z3.Bool(f"{name}_static"), z3.Int(name)) for name in "abc")
    verifies, solver = shape_rules.holds(shape_rules.collapse_shape([a, b], [[0, 1]], [c])), z3.Solver()
    assert solver.check(verifies, c.is_static, c.size == 6, a.size == 2) == z3.sat
    assert (solver.model()[b.size], z3.is_true(solver.model()[b.is_static])) == (3, True)
    assert solver.check(verifies, c.is_static, z3.Not(a.is_static)) == z3.unsat
