"""The questions that simplifying a term asks. `Facts` answers them, and itself simplifies terms to do so."""

from collections.abc import Sequence
from typing import Protocol

from prover.algebra.intervals import Interval
from prover.algebra.terms import Poly, Term


class Knowledge(Protocol):
    conditions: dict[Term, None]
    solved: dict[Term, Poly]
    indices: dict[Poly, tuple[Poly, ...]]

    def within(self, index: Sequence[Poly], shape: Sequence[Poly]) -> "Knowledge": ...

    def nonnegative(self, poly: Poly) -> bool: ...

    def interval(self, poly: Poly) -> Interval: ...

    def normal(self, poly: Poly) -> Poly: ...

    def compare(self, condition: Term) -> Term: ...
