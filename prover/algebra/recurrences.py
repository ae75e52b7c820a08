"""The state of a loop as terms: what a carried value holds in some iteration, and at the end of any loop at all.

A fold steps a few scalars. A recurrence steps whole tensors, so an iteration may read any element of the state.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from prover.algebra.intervals import Interval
from prover.algebra.terms import Node, Poly, Term, by_age, make

# A value, and whether it is poison.
Cell = tuple[Poly, Term]
CARRIED = ("carried", "carried.poison")
ITERATED = ("iterated", "iterated.poison")


def carried(name: Term, index: Sequence[Poly], bounds: Interval) -> Cell:
    """An element of an unknown tensor. Its name is a variable, so `variables` tells whether a term reads it."""
    arguments = (Poly.of(name), *index)
    return Poly.of(make(CARRIED[0], *arguments, bounds=bounds)), make(CARRIED[1], *arguments)


@dataclass(frozen=True)
class Strand:
    """One carried value: its element at `index` before the first iteration, and after any iteration."""

    name: Term
    bounds: Interval
    index: tuple[Poly, ...]
    start: Cell
    step: Cell


@dataclass(frozen=True)
class Recurrence:
    """The steps read the strands through `carried`. The first strand is the one that is asked for."""

    iteration: Poly
    strands: tuple[Strand, ...]

    @property
    def own_variables(self) -> list[Term]:
        names = (variable for strand in self.strands for variable in (strand.name, *(i.atoms[0] for i in strand.index)))
        return list(dict.fromkeys([self.iteration.atoms[0], *names]))

    @property
    def nodes(self) -> list[Node]:
        return [node for strand in self.strands for node in strand.start + strand.step]

    @property
    def parameters(self) -> list[Term]:
        used = {variable for node in self.nodes for variable in node.variables}
        return sorted(used - set(self.own_variables), key=by_age)

    def rewritten(self, node: Callable[[Node], Node]) -> "Recurrence":
        def poly(old: Poly) -> Poly:
            new = node(old)
            assert isinstance(new, Poly)
            return new

        def cell(old: Cell) -> Cell:
            poison = node(old[1])
            assert isinstance(poison, Term)
            return poly(old[0]), poison

        strands = (
            Strand(poly(Poly.of(s.name)).atoms[0], s.bounds, tuple(map(poly, s.index)), cell(s.start), cell(s.step))
            for s in self.strands
        )
        return Recurrence(poly(self.iteration), tuple(strands))


@dataclass(frozen=True)
class Template:
    """The data of an `iterated` term, whose arguments are the trip count, the index and the parameters.

    All variables in here have standard names, so equal loops are one function, and nothing known can bear on them.
    """

    recurrence: Recurrence
    parameters: tuple[Term, ...]

    @property
    def rank(self) -> int:
        return len(self.recurrence.strands[0].index)

    @cached_property
    def height(self) -> int:
        return max(node.height for node in self.recurrence.nodes)

    def at(self, arguments: Sequence[Poly]) -> Cell:
        value = make(ITERATED[0], *arguments, data=self, bounds=self.recurrence.strands[0].bounds)
        return Poly.of(value), make(ITERATED[1], *arguments, data=self)
