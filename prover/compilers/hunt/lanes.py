"""What a hunt from seeds hands to its workers, and gets back. Importing this loads neither MLIR nor z3."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.results import FAULTS, Trial
from prover.refinement.results import Verdict

DECIDED = (Verdict.PROVED, *FAULTS)
# A hunt only counts the programs with these verdicts.
QUIET = frozenset({Verdict.PROVED, Verdict.UNCHANGED, Verdict.VACUOUS})


@dataclass(frozen=True)
class Seed:
    """A function of a user's test, under the passes of one RUN line."""

    name: str
    location: str
    compiler: Compiler
    # A module in which the function is called `@f`.
    text: str


@dataclass(frozen=True)
class Variation:
    text: str
    # The edits that lead here from the seed.
    steps: tuple[str, ...] = ()
    # How often it is picked for further edits.
    weight: float = 1.0


@dataclass(frozen=True)
class Lane:
    """One search from a seed. Each batch depends only on the one before, so no timing changes what it finds."""

    seed: Seed
    random_seed: str
    batches: int = 0
    # The variations that are worth going on from, and hashes of the latest programs and forms of output.
    corpus: tuple[Variation, ...] = ()
    programs_seen: tuple[int, ...] = ()
    forms_seen: tuple[int, ...] = ()
    # The ops that the passes take out of the seed itself.
    rewritten_ops: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Draft:
    """The programs of one batch, before they are checked."""

    lane: Lane
    variations: list[Variation]
    # With those that do not verify.
    made: int
    random: Random


@dataclass
class Tally:
    made: int = 0
    # Of those that verify.
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    # Those that killed their worker, or ran out of time.
    lost: int = 0

    @property
    def changed(self) -> int:
        return self.verdicts.total() - self.verdicts[Verdict.UNCHANGED] - self.verdicts[Verdict.ERROR]

    @property
    def decided(self) -> int:
        return sum(self.verdicts[verdict] for verdict in DECIDED)

    def add(self, other: "Tally") -> None:
        self.made += other.made
        self.lost += other.lost
        self.verdicts += other.verdicts


@dataclass(frozen=True)
class Found:
    """A trial that is more than a count."""

    trial: Trial
    seed: Seed
    steps: tuple[str, ...]
