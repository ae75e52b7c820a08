"""What a proof rule may ask of the prover that applies it."""

from typing import Protocol

from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.terms import Term


class Subgoals(Protocol):
    reordered_floats: bool
    relating: set[tuple[Fold, Fold]]

    def prove(self, goal: Term, facts: Facts) -> bool: ...

    def attempt(self, goal: Term, facts: Facts) -> bool: ...
