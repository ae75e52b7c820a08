"""Finds out whether a counterexample needs its empty tensors and its poison, and prefers one that has neither."""

from collections.abc import Callable
from dataclasses import replace

from prover.algebra.terms import LimitError
from prover.ir.assumptions import Legality
from prover.refinement.cuts.blame import with_blame
from prover.refinement.refine import Finding, Proof
from prover.refinement.search.comparison import Failure
from prover.refinement.search.refutation import refutation
from prover.refinement.tasks import Outcome, Pair


def refuted(pair: Pair, failure: Failure, legality: Legality, check: Callable[[Legality], Finding]) -> Outcome:
    def under(narrower: Legality) -> Finding | None:
        try:
            return check(narrower)
        except LimitError:
            return None

    needs_empty: bool | None = False
    if failure.is_empty:
        found = under(replace(legality, nonempty=True))
        if isinstance(found, Failure):
            failure = found
        else:
            needs_empty = True if isinstance(found, Proof) else None
    needs_poison = False
    if any(datum.has_poison for datum in failure.input):
        found = under(replace(legality, has_poison_inputs=False))
        if isinstance(found, Failure) and found.is_empty <= failure.is_empty:
            failure, needs_empty = found, found.is_empty and needs_empty
        needs_poison = isinstance(found, Proof)
    return with_blame(refutation(pair, failure, needs_empty, needs_poison), pair, failure, legality)
