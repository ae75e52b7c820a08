"""The choices with which one side of a rewrite is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Term
from prover.ir.assumptions import Assumption, Legality

ZeroTie = Literal["first", "second", "ordered"]
# Stands among the flags of each op of a reading that `regroups_empty_sums`.
EVEN_IF_EMPTY = "even_if_empty"


def _by_algebra(claim: Term, facts: Facts) -> bool:
    return facts.assume(logic.negate(claim)).impossible


@dataclass(frozen=True)
class Reading:
    """How one side of a rewrite is read."""

    is_before: bool
    legality: Legality = field(default_factory=Legality)
    # Fastmath: which flags to read for an op's kind and its own flags. Flags that are not listed are read as they are.
    flags: Mapping[tuple[str, frozenset[str]], frozenset[str]] = field(default_factory=dict)
    # Fastmath: drop `x * 1` and its kin even from ops with flags. Only BEFORE has that choice.
    takes_identities: bool = False
    # Fastmath: leave it to the prover which of its permitted values an op gives. Only BEFORE has that choice.
    leaves_choices_open: bool = False
    # Fastmath: the flags of a combiner also count where it never runs, which may change the sign of a zero or a NaN.
    regroups_empty_sums: bool = False
    # What `minnumf` and `maxnumf` give for +0 and -0. Only BEFORE has that choice.
    zero_tie: ZeroTie | None = None
    # The arithmetic of `--assume-reassoc`, which holds for both sides or for neither.
    assumes_reassoc: bool = False
    # Proves a side condition of a rule for loops. It may fail to, but is never wrong.
    shows: Callable[[Term, Facts], bool] = field(default=_by_algebra, compare=False)
    # Run each `scf.reduce` in the order of a sequential loop. Only BEFORE has that choice.
    orders_reductions: bool = False

    @property
    def assumptions(self) -> frozenset[Assumption]:
        """What a proof assumes by reading BEFORE in this way."""
        reassoc = self.assumes_reassoc or self.regroups_empty_sums
        used = {Assumption.NONEMPTY: self.legality.nonempty, Assumption.REASSOC: reassoc}
        return frozenset(assumption for assumption, is_used in used.items() if is_used)

    @property
    def picks_floats(self) -> bool:
        """Whether a float op of BEFORE may be read as another value than the very same op of AFTER."""
        return self.takes_identities or self.leaves_choices_open or self.zero_tie is not None

    def for_after(self) -> "Reading":
        """How AFTER is read, if BEFORE is read in this way."""
        legality = replace(self.legality, nonempty=False)
        return Reading(False, legality, assumes_reassoc=self.assumes_reassoc, shows=self.shows)
