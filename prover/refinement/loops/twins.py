"""What the loops of BEFORE promise about the iteration of AFTER that is being checked.

Like any instance of a body's conditions, these hold wherever they are taken, so a bad guess costs no more than time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.division import digits, linearize, quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, product
from prover.refinement.instances import unfolded
from prover.semantics.frame import Everywhere
from prover.semantics.scf.iteration import LoopConditions
from prover.semantics.values import Index

_MAX_TWINS = 16


@dataclass(frozen=True)
class Position:
    """In one of the loops of AFTER that enclose a condition."""

    count: Poly
    number: Poly
    induction_value: Poly


def positions(loop: LoopConditions, point: Index) -> list[Position]:
    dims = zip(loop.sizes, point, loop.lower, loop.steps, strict=True)
    return [Position(count, number, lower + number * step) for count, number, lower, step in dims]


def with_twins(
    given: Sequence[Everywhere], outer: Sequence[Position], own: Sequence[Position], facts: Facts
) -> tuple[list[Everywhere], Facts]:
    """The conditions of BEFORE's loops at the like iteration, and `given` with the bodies that are nested in those."""
    loops = [body for body in given if isinstance(body, LoopConditions)]
    matches = [(loop, point) for loop in loops if (point := _by_count(loop, outer, own, facts)) is not None]
    matches = matches or [(loop, point) for loop in loops for point in _otherwise(loop, [*outer, *own], facts)]
    bodies = list(given)
    # Where loops were interchanged, an inner loop of BEFORE has its twin further out.
    for loop, point in matches:
        holds, nested = unfolded(loop, point, facts)
        facts = facts.assume(holds)
        bodies += nested
        others = [position for position in (*outer, *own) if position.number not in point]
        for inner in (body for body in nested if isinstance(body, LoopConditions)):
            if (inner_point := _assigned(inner, others, facts)) is not None and len(matches) < _MAX_TWINS:
                matches.append((inner, inner_point))
    return bodies, facts


def _assigned(loop: LoopConditions, free: Sequence[Position], facts: Facts) -> list[Poly] | None:
    """For each dim of the loop, the first position with as many iterations."""
    free, point = list(free), []
    for size in loop.sizes:
        if not (found := next((p for p in free if facts.decide(logic.equal(p.count, size)) is logic.TRUE), None)):
            return None
        free.remove(found)
        point.append(found.number)
    return point


def _by_count(
    loop: LoopConditions, outer: Sequence[Position], own: Sequence[Position], facts: Facts
) -> list[Poly] | None:
    wanted = max(len(loop.sizes) - len(own), 0)
    nearest, rest = outer[max(len(outer) - wanted, 0) :], outer[: max(len(outer) - wanted, 0)]
    point = _assigned(loop, [*nearest, *own, *reversed(rest)], facts)
    return point if point is not None and any(position.number in point for position in own) else None


def _otherwise(loop: LoopConditions, enclosing: Sequence[Position], facts: Facts) -> list[list[Poly]]:
    """For a peeled or unrolled loop, the same induction variables. For a coalesced one, the same flat position."""
    last = enclosing[-len(loop.sizes) :]
    if len(last) == len(loop.sizes):
        dims = zip(last, loop.lower, loop.steps, strict=True)
        return [[quotient(position.induction_value - lower, step, facts) for position, lower, step in dims]]
    counts = [position.count for position in enclosing]
    if facts.normal(product(counts) - product(loop.sizes)).terms:
        return []
    return [digits(linearize([position.number for position in enclosing], counts), loop.sizes[1:], facts)]
