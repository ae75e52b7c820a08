"""Each rule of the index algebra is proved once as a lemma, and its code is tested against plain integers."""

import itertools
import math
from random import Random

import pytest
import sympy
import z3
from hypothesis import given
from hypothesis import strategies as st

from prover.algebra import logic
from prover.algebra.division import delinearize, linearize, quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import ANY, NATURAL
from prover.algebra.terms import ZERO, Poly, fresh, product, subterms
from prover.algebra.words import wrap
from prover.ir.types import to_signed

n, d, e, q, r, s, p, f = z3.Ints("n d e q r s p f")


def is_quotient(value, dividend, divisor):
    return z3.And(divisor > 0, value * divisor <= dividend, dividend < (value + 1) * divisor)


LEMMAS = {
    "a remainder in range fixes the quotient": ([r >= 0, r < d, is_quotient(s, q * d + r, d)], s == q),
    "multiples come out of a quotient": ([is_quotient(s, r, d)], is_quotient(q + s, q * d + r, d)),
    "quotients nest": ([is_quotient(q, n, d), is_quotient(s, q, e)], is_quotient(s, n, d * e)),
    "a quotient lies between 0 and its dividend": (
        [is_quotient(q, n, d)],
        z3.Or(z3.And(q >= 0, q <= n), z3.And(n <= q, q <= 0)),
    ),
    "a positive factor has a positive cofactor": ([d > 0, d * e > 0], e > 0),
    "a positive product has no zero factor": ([d >= 0, e >= 0, d * e >= 1], z3.And(d >= 1, e >= 1)),
    "a positive factor cancels": ([d >= 1, d * n == 0], n == 0),
    "a multiple of a known bound may be taken off": ([f >= 0, s >= 0, p - s * f >= 0], p >= 0),
    "an inequality may be scaled first": ([f >= 0, s >= 0, d >= 0, d * (p + 1) - 1 - s * f >= 0], p >= 0),
    "digits in range give an offset in range": (
        [q >= 0, q < e, r >= 0, r < d],
        z3.And(q * d + r >= 0, q * d + r < e * d),
    ),
}


@pytest.mark.parametrize("name", LEMMAS)
def test_lemma(name):
    premises, conclusion = LEMMAS[name]
    solver = z3.Solver()
    solver.set(rlimit=20_000_000)
    assert solver.check(*premises) == z3.sat
    assert solver.check(*premises, z3.Not(conclusion)) == z3.unsat


def value_of(node, values):
    if isinstance(node, Poly):
        return sum(c * math.prod(value_of(atom, values) for atom in monomial) for monomial, c in node.terms.items())
    args = [value_of(arg, values) for arg in node.args]
    return {
        "var": lambda: values[node],
        "quotient": lambda: args[0] // args[1] if args[1] > 0 else 0,
        "ite": lambda: args[1] if args[0] else args[2],
        "wrap": lambda: to_signed(args[0], node.data),
        ">=0": lambda: args[0] >= 0,
        "=0": lambda: args[0] == 0,
        "and": lambda: all(args),
        "or": lambda: any(args),
        "not": lambda: not args[0],
        "true": lambda: True,
        "false": lambda: False,
    }[node.op]()


RING, *GENERATORS = sympy.polys.rings.ring("x y z", sympy.ZZ)
VARIABLES = [fresh(name, ANY) for name in "xyz"]
polynomials = st.lists(st.tuples(st.integers(-9, 9), st.lists(st.integers(0, 2), max_size=3)), max_size=4).map(
    lambda terms: sum((product(VARIABLES[at] for at in factors) * c for c, factors in terms), ZERO)
)


def in_sympy(poly):
    return RING(
        value_of(poly, {variable.atom: generator for variable, generator in zip(VARIABLES, GENERATORS, strict=True)})
    )


@given(polynomials, polynomials)
def test_polynomials_agree_with_sympy(a, b):
    assert (in_sympy(a * b), in_sympy(a - b)) == (in_sympy(a) * in_sympy(b), in_sympy(a) - in_sympy(b))
    assert (a == b) == (in_sympy(a) == in_sympy(b))
    assert in_sympy(a.replace({VARIABLES[0].atom: b})) == in_sympy(a).compose(GENERATORS[0], in_sympy(b))
    if b.terms:
        whole, rest = a.divide(b)
        assert in_sympy(whole) * in_sympy(b) + in_sympy(rest) == in_sympy(a)
        assert (a * b).divide(b) == (a, ZERO)


class Expressions:
    """Builds a random term under some facts, together with a plain function that says what it should be."""

    def __init__(self, random):
        self.random = random
        self.variables = [fresh("a", NATURAL), fresh("b", NATURAL), fresh("i", ANY), fresh("j", ANY)]
        self.facts = Facts()

    def number(self, depth):
        kind = self.random.choice("vvc" if depth == 0 else "v++**-//%%w?")
        if kind in "vc":
            leaf = self.random.choice(self.variables) if kind == "v" else Poly.of(self.random.choice([1, 2, 3, 4, 6]))
            return leaf, lambda values: value_of(leaf, values)
        (a, left), (b, right) = self.number(depth - 1), self.number(self.random.randrange(depth))

        def floor(values):
            return left(values) // right(values) if right(values) > 0 else 0

        if kind == "?":
            condition, holds = self.condition(depth - 1)
            return logic.ite(condition, a, b), lambda values: left(values) if holds(values) else right(values)
        return {
            "+": lambda: (a + b, lambda values: left(values) + right(values)),
            "-": lambda: (a - b, lambda values: left(values) - right(values)),
            "*": lambda: (a * b, lambda values: left(values) * right(values)),
            "/": lambda: (quotient(a, b, self.facts), floor),
            "%": lambda: (
                a - b * quotient(a, b, self.facts),
                lambda values: left(values) - right(values) * floor(values),
            ),
            "w": lambda: (wrap(a, 3, self.facts), lambda values: to_signed(left(values), 3)),
        }[kind]()

    def condition(self, depth):
        kind = self.random.choice("<<<rr==!|" if depth else "<r=")
        if kind in "!|":
            (a, left), (b, right) = self.condition(depth - 1), self.condition(depth - 1)
            if kind == "!":
                return logic.negate(a), lambda values: not left(values)
            return logic.any_of(a, b), lambda values: left(values) or right(values)
        (a, left), (b, right) = self.number(self.random.randint(0, depth)), self.number(self.random.randint(0, depth))
        return {
            "<": (logic.less(a, b), lambda values: left(values) < right(values)),
            "r": (logic.in_range(a, b), lambda values: 0 <= left(values) < right(values)),
            "=": (logic.equal(a, b), lambda values: left(values) == right(values)),
        }[kind]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))])
def test_terms_keep_their_meaning_wherever_the_facts_hold(seed):
    random, compared = Random(seed), 0
    for _ in range(60):
        build = Expressions(random)
        points = itertools.product(range(5), range(4), range(-1, 6), range(-2, 3))
        everywhere = [
            dict(zip((variable.atom for variable in build.variables), point, strict=True)) for point in points
        ]
        allowed = everywhere
        for _ in range(random.randint(1, 4)):
            condition, holds = build.condition(random.randint(0, 2))
            build.facts, allowed = build.facts.assume(condition), [values for values in allowed if holds(values)]
        known = [
            *build.facts.hypotheses(),
            *(logic.equal(Poly.of(v), value) for v, value in build.facts.solved.items()),
        ]
        assert [values for values in everywhere if all(value_of(fact, values) for fact in known)] == allowed
        for _ in range(4):
            (number, expected), (condition, holds) = build.number(3), build.condition(2)
            simplified = build.facts.simplify(condition)
            for values in random.sample(allowed, min(len(allowed), 20)):
                compared += 1
                assert (value_of(number, values), value_of(simplified, values)) == (expected(values), holds(values))
            for values in random.sample(everywhere, 5):
                assert all(t.bounds[0] <= value_of(t, values) <= t.bounds[1] for t in subterms(number) if t.bounds)
    assert compared > 1000


@pytest.mark.parametrize("sizes", [[None] * 8, [None, 4, None, 1, 3], [2, 3, 4, 5], ["n+2", None, "n+2"]])
def test_digits_cancel_across_groupings_without_the_solver(sizes):
    sizes = [Poly.of(size) if isinstance(size, int) else fresh("n", NATURAL) + (2 if size else 0) for size in sizes]
    index = [fresh("i", NATURAL) for _ in sizes]
    facts = Facts().assume(logic.in_box(index, sizes))
    index = [facts.normal(at) for at in index]
    offset = linearize(index, sizes)
    assert delinearize(offset, sizes, facts) == index
    for cut in range(1, len(sizes)):
        halves = delinearize(offset, [product(sizes[:cut]), product(sizes[cut:])], facts)
        assert halves == [linearize(index[:cut], sizes[:cut]), linearize(index[cut:], sizes[cut:])]
