"""Reductions as terms: a state that is stepped once for each point of a box, in lexicographic order."""

from collections.abc import Sequence
from dataclasses import dataclass

from prover.algebra.intervals import NATURAL, Interval
from prover.algebra.terms import Node, Poly, Term, make
from prover.algebra.words import wrap


@dataclass(frozen=True)
class Signature:
    # Above the level of every fold inside, so that a bound variable is never captured.
    level: int
    loop_count: int
    # Of each accumulator. An accumulator is a value and whether that is poison.
    bounds: tuple[Interval, ...]

    def bound_variables(self) -> list[Term]:
        """The loops, then value and flag of each accumulator. All folds share them, so equal folds are one term."""
        kinds = [*[NATURAL] * self.loop_count, *(kind for bounds in self.bounds for kind in (bounds, None))]
        return [make("var", data=f"bound{self.level}_{slot}", bounds=kind) for slot, kind in enumerate(kinds)]


def make_fold(signature: Signature, args: Sequence[Node]) -> Term:
    """`args` are the sizes of the loops, the start state, and the next state in terms of the bound variables."""
    # A value may be in range only in the branch that it comes from, but the bounds of a fold must hold everywhere.
    args = list(args)
    for position, (_, high) in zip(range(signature.loop_count, len(args), 2), signature.bounds * 2, strict=True):
        if isinstance(value := args[position], Poly) and isinstance(high, int):
            args[position] = wrap(value, high.bit_length() + 1)
    fold = make("fold", *args, data=signature)
    fold.variables -= frozenset(signature.bound_variables())
    fold.height = max(fold.height, signature.level)
    return fold


@dataclass(frozen=True)
class Fold:
    term: Term

    @property
    def signature(self) -> Signature:
        signature: Signature = self.term.data
        return signature

    @property
    def sizes(self) -> list[Poly]:
        return [self.term.poly(loop) for loop in range(self.signature.loop_count)]

    @property
    def start(self) -> tuple[Node, ...]:
        return self.term.args[self.signature.loop_count : -2 * len(self.signature.bounds)]

    @property
    def step(self) -> tuple[Node, ...]:
        return self.term.args[-2 * len(self.signature.bounds) :]

    @property
    def end(self) -> list[Node]:
        return [
            node
            for slot, bounds in enumerate(self.signature.bounds)
            for node in (
                Poly.of(make("fold.value", self.term, data=slot, bounds=bounds)),
                make("fold.poison", self.term, data=slot),
            )
        ]
