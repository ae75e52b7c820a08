"""Instantiates the conditions in BEFORE's bodies at points that may help with a goal.

An instance says "if the op is reached and the point is in its domain, the conditions hold there". That is true of any
point, so the choice of points can cost a proof but never make a false one.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from prover.algebra import logic
from prover.algebra.division import digits, linearize, quotient
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.terms import ZERO, Poly, Term, fresh, subterms
from prover.semantics.frame import Everywhere, quantifier_free
from prover.semantics.scf.iteration import LoopConditions
from prover.semantics.values import Index

_MAX_POINTS = 8
# Every later step of a proof pays for these facts. The other bodies are instantiated when a goal asks for them.
_MAX_BODIES_AT_CORNERS = 16


def unfolded(body: Everywhere, point: Index, facts: Facts) -> tuple[Term, list[Everywhere]]:
    """The conditions at one point, and the bodies that run there. Both are for use only where `facts` hold."""
    reached = facts.decide(logic.all_of(body.guard, logic.in_box(point, body.sizes)))
    known = facts.assume(reached)
    if known.impossible:
        return logic.TRUE, []
    found = body.visit([known.normal(at) for at in point], known)
    nested = [replace(it, guard=logic.all_of(reached, it.guard)) for it in found if isinstance(it, Everywhere)]
    return logic.implies(reached, quantifier_free(found)), nested


def instance(body: Everywhere, point: Index, facts: Facts) -> Term:
    return unfolded(body, point, facts)[0]


def with_corners(bodies: Sequence[Everywhere], facts: Facts) -> Facts:
    """Adds the conditions at the first and the last point of each body, and so on through the nest of each loop."""
    corners = [(body, is_last) for body in bodies[:_MAX_BODIES_AT_CORNERS] for is_last in (False, True)]
    left = 4 * _MAX_BODIES_AT_CORNERS
    while corners:
        # Under one and the same facts, an element that several bodies read is worked out once.
        found = [unfolded(body, [size - 1 if last else ZERO for size in body.sizes], facts) for body, last in corners]
        facts, left = facts.assume(logic.all_of(*(holds for holds, _ in found))), left - len(corners)
        in_loops = (pair for pair in zip(corners, found, strict=True) if isinstance(pair[0][0], LoopConditions))
        corners = [(inner, is_last) for (_, is_last), (_, nested) in in_loops for inner in nested][:left]
    return facts


def with_same_iteration(bodies: Sequence[Everywhere], facts: Facts, point: Index, sizes: Index) -> Facts:
    """Adds the conditions at `point` of each body that has these sizes."""
    wanted = [facts.normal(size) for size in sizes]
    alike = [body for body in bodies if [facts.normal(size) for size in body.sizes] == wanted]
    return facts.assume(logic.all_of(*(instance(body, point, facts) for body in alike)))


def with_instances(bodies: Sequence[Everywhere], goal: Term, facts: Facts, point: Index, sizes: Index) -> Facts:
    """`point` is the iteration of a body of AFTER, of the given sizes, that the goal is about."""
    for body in bodies:
        guesses: Iterable[Index] = itertools.chain(
            _by_position(body, point, sizes, facts),
            _by_shared_terms(body, goal, facts, point),
            _by_equal_sizes(body, point, sizes, facts),
        )
        if isinstance(body, LoopConditions):
            # An instance of a loop is dear, and its iterations have been matched with AFTER's already.
            guesses = itertools.islice(_by_shared_terms(body, goal, facts, point), _MAX_POINTS)
        seen: set[tuple[Poly, ...]] = set()
        for guess in map(tuple, guesses):
            if facts.simplify(goal) is logic.TRUE:
                return facts
            if guess not in seen and len(seen) < _MAX_POINTS:
                seen.add(guess)
                facts = facts.assume(instance(body, guess, facts))
    return facts


def _by_position(body: Everywhere, point: Index, sizes: Index, facts: Facts) -> Iterator[Index]:
    own, sizes = [facts.normal(size) for size in body.sizes], [facts.normal(size) for size in sizes]
    if point and own:
        if sorted(own, key=Poly.sort_key) == sorted(sizes, key=Poly.sort_key):
            unused = list(zip(sizes, point, strict=True))
            yield [unused.pop([size for size, _ in unused].index(wanted))[1] for wanted in own]
        yield digits(linearize(point, sizes), own[1:], facts)


def _by_equal_sizes(body: Everywhere, point: Index, sizes: Index, facts: Facts) -> Iterator[Index]:
    """Points made of AFTER's loops of the same sizes, for a body that is fused into one with more loops."""
    loops = [(facts.normal(size), at) for size, at in zip(sizes, point, strict=True)]
    options = ([at for size, at in loops if size == facts.normal(own)] for own in body.sizes)
    yield from itertools.islice(itertools.product(*options), _MAX_POINTS)


def _patterns(condition: Term) -> list[tuple[object, Poly]]:
    """Offsets that are read, then quantities that are compared."""
    terms = subterms(condition)
    reads = [(term.data, term.poly(0)) for term in terms if term.op.startswith("read")]
    return list(dict.fromkeys([*reads, *((term.op, term.poly(0)) for term in terms if term.op in (">=0", "=0"))]))


def _by_shared_terms(body: Everywhere, goal: Term, facts: Facts, point: Index) -> Iterator[Index]:
    """Points at which the body reads the same element as the goal, or compares the same quantity."""
    loops = [fresh("p", NATURAL) for _ in body.sizes]
    known = facts.assume(logic.all_of(body.guard, logic.in_box(loops, body.sizes)))
    if known.impossible:
        return
    conditions = quantifier_free(body.visit([known.normal(loop) for loop in loops], known))
    yield from _by_arguments(conditions, goal, [known.normal(loop) for loop in loops])
    for (kind, pattern), (wanted_kind, wanted) in itertools.product(
        _patterns(conditions), _patterns(facts.simplify(goal))
    ):
        if kind == wanted_kind and (solved := _solve(pattern, wanted, loops, facts)):
            yield [solved.get(loop, ZERO) for loop in range(len(loops))]
            if len(point) == len(loops):
                yield [solved.get(loop, at) for loop, at in enumerate(point)]


def _by_arguments(conditions: Term, goal: Term, loops: Index) -> Iterator[Index]:
    """Points at which the body gives its loops to an unknown function that the goal applies too."""
    applied = (term for term in subterms(conditions) if len(term.args) > 1 and set(loops) <= set(term.polys))
    for own, wanted in itertools.product(applied if loops else (), subterms(goal)):
        if (own.op, own.data, len(own.polys)) == (wanted.op, wanted.data, len(wanted.polys)):
            yield [wanted.polys[own.polys.index(loop)] for loop in loops]


def _solve(pattern: Poly, wanted: Poly, loops: Index, facts: Facts) -> dict[int, Poly]:
    """Values for the loops in `pattern`, taking it as a mixed-radix number in them, that make it `wanted`."""
    variables = {loop.atoms[0] for loop in loops}
    strides = {}
    for number, loop in enumerate(loops):
        stride, pattern = pattern.split(loop.atoms[0])
        if stride.terms:
            strides[number] = stride
    if any(not variables.isdisjoint(part.variables) for part in (pattern, *strides.values())):
        return {}
    rest, solved = wanted - pattern, {}
    for number in sorted(strides, key=lambda n: (len(strides[n].lead[0]), abs(strides[n].lead[1])), reverse=True):
        sign = 1 if strides[number].lead[1] > 0 else -1
        solved[number] = quotient(rest * sign, strides[number] * sign, facts)
        rest -= solved[number] * strides[number]
    return solved
