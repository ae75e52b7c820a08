"""Finds the nest that a coalesced loop stands for, so that it can be read as that nest."""

from prover.algebra import logic
from prover.algebra.division import linearize
from prover.algebra.intervals import NATURAL
from prover.algebra.terms import ONE, Poly, fresh, subterms
from prover.dialects.scf.loops import For
from prover.semantics.frame import Frame
from prover.semantics.values import Element

_MAX_DEPTH = 8


def nest_sizes(op: For, count: Poly, frame: Frame) -> list[Poly]:
    """Sizes whose product is the trip count of a loop from 0 by 1, and by which its body divides its number.

    Counting in any such mixed radix runs the same iterations in the same order.
    """
    sizes = [count]
    while op.divisions.yields and len(sizes) < _MAX_DEPTH and (split := _split(op, sizes, frame)):
        sizes = split
    return sizes


def _split(op: For, sizes: list[Poly], frame: Frame) -> list[Poly] | None:
    point = [fresh("k", NATURAL) for _ in sizes]
    probe = Frame(frame.reading, frame.facts.assume(logic.in_box(point, sizes)), frame)
    values = probe.run_body(op.divisions, [Element(linearize(point, sizes))])
    terms = subterms(*(element.value for element in values))
    for division in (term for term in terms if term.op == "quotient" and term.poly(0) in point):
        loop, inner = point.index(division.poly(0)), division.poly(1)
        outer, rest = sizes[loop].divide(inner) if inner.terms else (ONE, ONE)
        if not rest.terms and ONE not in (outer, inner) and inner.variables <= sizes[loop].variables:
            are_sizes = logic.all_of(logic.nonnegative(outer), logic.nonnegative(inner))
            if frame.reading.shows(are_sizes, frame.facts):
                return [*sizes[:loop], outer, inner, *sizes[loop + 1 :]]
    return None
