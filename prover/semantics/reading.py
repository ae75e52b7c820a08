"""The choices with which one side of a rewrite is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prover.ir.assumptions import Assumption, Legality


@dataclass(frozen=True)
class Reading:
    """How one side of a rewrite is read."""

    is_before: bool
    legality: Legality = field(default_factory=Legality)
    # Fastmath: which flags to read for an op's kind and its own flags. Flags that are not listed are read as they are.
    flags: Mapping[tuple[str, frozenset[str]], frozenset[str]] = field(default_factory=dict)
    # Fastmath: drop `x * 1` and its kin even from ops with flags. Only BEFORE has that choice.
    takes_identities: bool = False
    # Fastmath: leave the grouping of sums and products with `reassoc` open. Only BEFORE has that choice.
    reassociates: bool = False

    @property
    def assumptions(self) -> frozenset[Assumption]:
        """What a proof assumes by reading BEFORE in this way."""
        return frozenset([Assumption.NONEMPTY] if self.legality.nonempty else [])
