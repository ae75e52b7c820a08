"""What the loops of BEFORE promise about the iteration of AFTER that is being checked.

Like any instance of a body's conditions, these hold wherever they are taken, so a bad guess costs no more than time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, Term
from prover.refinement.instances import unfolded
from prover.semantics.frame import Everywhere
from prover.semantics.scf.iteration import LoopConditions
from prover.semantics.values import Index

_MAX_TWINS = 8


@dataclass(frozen=True)
class _Position:
    """In one of the loops of AFTER that enclose a condition."""

    count: Poly
    number: Poly
    induction_value: Poly


@dataclass(frozen=True)
class Promises:
    holds: Term
    # The bodies of BEFORE, with the nested ones of each iteration that was matched.
    bodies: Sequence[Everywhere]
    # The loops among them that have no twin of the same trip count yet, and those that the last match uncovered.
    unmatched: Sequence[LoopConditions]
    newest: Sequence[LoopConditions]


class Twins:
    """For one iteration of a loop of AFTER. Most conditions need no twin, so none is sought until one does."""

    def __init__(
        self, outer: "Twins | None", given: Sequence[Everywhere], loop: LoopConditions, point: Index, facts: Facts
    ) -> None:
        self._outer, self._given, self._facts, self.shows = outer, given, facts, loop.shows
        dims = zip(loop.sizes, point, loop.lower, loop.steps, strict=True)
        self._own = [_Position(count, number, lower + number * step) for count, number, lower, step in dims]
        self._enclosing: list[_Position] = [*(outer._enclosing if outer else ()), *self._own]

    @cached_property
    def promises(self) -> Promises:
        loops = _loops(self._given)
        known = self._outer.promises if self._outer else Promises(logic.TRUE, self._given, loops, loops)
        matches = [(loop, point) for loop in known.unmatched if (point := self._by_count(loop)) is not None]
        settled = [id(loop) for loop, _ in matches]
        matches = matches or [(loop, point) for loop in known.newest for point in self._by_position(loop)]
        holds, uncovered = known.holds, list[Everywhere]()
        for loop, point in matches:
            conditions, nested = unfolded(loop, point, self._facts.assume(holds))
            holds = logic.all_of(holds, conditions)
            uncovered += nested
            # Where loops were interchanged, an inner loop of BEFORE has its twin further out.
            others = [position for position in self._enclosing if position.number not in point]
            for inner in _loops(nested):
                if (inner_point := self._assigned(inner, others)) is not None and len(matches) < _MAX_TWINS:
                    matches.append((inner, inner_point))
        unmatched = [*(loop for loop in known.unmatched if id(loop) not in settled), *_loops(uncovered)]
        return Promises(holds, [*uncovered, *known.bodies], unmatched, _loops(uncovered) or known.newest)

    def _assigned(self, loop: LoopConditions, free: Sequence[_Position]) -> list[Poly] | None:
        """For each dim of the loop, the first position with as many iterations."""
        free, point = list(free), []
        for size in map(self._facts.normal, loop.sizes):
            if not (found := next((one for one in free if self._facts.normal(one.count) == size), None)):
                return None
            free.remove(found)
            point.append(found.number)
        return point

    def _by_count(self, loop: LoopConditions) -> list[Poly] | None:
        first = max(len(self._enclosing) - max(len(loop.sizes), len(self._own)), 0)
        point = self._assigned(loop, [*self._enclosing[first:], *reversed(self._enclosing[:first])])
        return point if point is not None and any(position.number in point for position in self._own) else None

    def _by_position(self, loop: LoopConditions) -> list[list[Poly]]:
        """A peeled or unrolled loop keeps its induction variable, and a normalized one the numbers of iterations."""
        last = self._enclosing[-len(loop.sizes) :]
        if len(last) != len(loop.sizes):
            return []
        dims = zip(last, loop.lower, loop.steps, strict=True)
        by_value = [quotient(position.induction_value - lower, step, self._facts) for position, lower, step in dims]
        by_number = [position.number for position in last]
        is_normalized = all(position.number == position.induction_value for position in last)
        return [by_number, by_value] if is_normalized and by_number != by_value else [by_value]


def _loops(bodies: Sequence[Everywhere]) -> list[LoopConditions]:
    return [body for body in bodies if isinstance(body, LoopConditions)]
