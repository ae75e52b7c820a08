"""The algebra on terms that are shaped like its rules, with facts that just do, or just do not, permit them."""

import itertools
import math
from random import Random

import numpy
import pytest

from prover.algebra import logic, words
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY
from prover.algebra.terms import Poly, fresh, subterms

A, B, I, J = VARIABLES = [fresh(name, ANY) for name in "abij"]  # noqa: E741
GRID = numpy.array(list(itertools.product(range(-3, 5), repeat=4))).T
SIZES = [A, B, A * B, A * B, A * 2, A + 1, Poly.of(2), Poly.of(4)]
OFFSETS = [I, J, I * 2, -I, I * B + J, I * A + J, I * A, I * B, A - I, I + J, I * J]


def floor(dividend, divisor):
    return numpy.where(divisor > 0, dividend // numpy.maximum(divisor, 1), 0)


def signed(value, width):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def on_grid(node):
    if isinstance(node, Poly):
        return sum((c * math.prod(map(on_grid, monomial)) for monomial, c in node.terms.items()), 0 * GRID[0])
    args = [on_grid(arg) for arg in node.args]
    return {
        "var": lambda: GRID[VARIABLES.index(Poly.of(node))],
        "quotient": lambda: floor(*args),
        "ite": lambda: numpy.where(*args),
        "wrap": lambda: signed(args[0], node.data),
        ">=0": lambda: args[0] >= 0,
        "=0": lambda: args[0] == 0,
        "and": lambda: numpy.all(args, axis=0),
        "or": lambda: numpy.any(args, axis=0),
        "not": lambda: ~args[0],
        "true": lambda: GRID[0] == GRID[0],
        "false": lambda: GRID[0] != GRID[0],
    }[node.op]()


def comparison(random, left, right):
    difference = left - right + random.choice((-1, 0, 0, 1))
    kind = random.choice(">>>>>=!")
    if kind == ">":
        return logic.nonnegative(difference), on_grid(difference) >= 0
    is_zero, holds = logic.zero(difference), on_grid(difference) == 0
    return (is_zero, holds) if kind == "=" else (logic.negate(is_zero), ~holds)


def any_comparison(random):
    left = random.choice([*VARIABLES, *VARIABLES, *SIZES, *OFFSETS, A - quotient(A * I, B, Facts())])
    return comparison(random, left, random.choice([0, 0, 0, 0, 1, -2, I, J, J, random.choice(OFFSETS)]))


def numbers(random, facts, size):
    """Each with its true value."""
    offset, other = random.choice([*OFFSETS, J, I * size + J]) + random.choice((-1, 0, 0, 1)), random.choice(SIZES)
    whole, expected = quotient(offset, size, facts), floor(on_grid(offset), on_grid(size))
    scale = random.choice((1, 1, 2))
    yield whole, expected
    yield offset - whole * size, on_grid(offset) - expected * on_grid(size)
    yield quotient(whole * scale + J, other, facts), floor(expected * scale + GRID[3], on_grid(other))
    inner, outer = random.choices((2, 3), k=2)
    yield words.wrap(words.wrap(I, inner, facts) + J, outer, facts), signed(signed(GRID[2], inner) + GRID[3], outer)
    condition, holds = any_comparison(random)
    yield logic.ite(condition, 1, offset), numpy.where(holds, 1, on_grid(offset))
    yield logic.ite(condition, offset, 1), numpy.where(holds, on_grid(offset), 1)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))])
def test_nothing_is_concluded_that_fails_at_some_point(seed):
    random = Random(seed)
    for _ in range(150):
        facts, allowed = Facts(), on_grid(logic.TRUE)
        size = random.choice(SIZES)
        near_a_rule = [comparison(random, *sides) for sides in ((size, 1), (J, 0), (size, J + 1))]
        others = [any_comparison(random) for _ in range(random.randint(0, 4))]
        for condition, holds in [*random.sample(near_a_rule, random.randint(0, 3)), *others]:
            facts, allowed = facts.assume(condition), allowed & holds
        stated = [*facts.hypotheses(), *(logic.equal(Poly.of(v), value) for v, value in facts.solved.items())]
        assert (on_grid(logic.all_of(*stated)) == allowed).all(), stated
        if random.random() < 0.2:
            facts = facts.within([facts.normal(J)], [facts.normal(size)])
            allowed &= on_grid(logic.in_range(J, size))
        for number, expected in [
            *numbers(random, facts, size),
            *((poly, on_grid(poly)) for poly in random.sample(OFFSETS, 3)),
        ]:
            assert (on_grid(number) == expected)[allowed].all(), (stated, number)
            for atom in (term for term in subterms(number) if term.bounds):
                assert atom.bounds[0] <= on_grid(atom).min() <= on_grid(atom).max() <= atom.bounds[1], atom
            condition, holds = comparison(random, number, random.choice([0, 0, *SIZES]))
            assert (on_grid(facts.simplify(condition)) == holds)[allowed].all(), (stated, condition)
