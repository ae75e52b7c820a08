"""What an audit reports, and what its tasks hand back. Importing this loads neither MLIR nor z3."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from prover.folders.bounds import Bounds
from prover.ir.assumptions import Assumption
from prover.refinement.results import Counterexample, Verdict
from prover.refinement.tasks import Outcome, plain_outcome

MAX_STRUCTURES = 20_000
_DOUBTS = (Verdict.UNSUPPORTED, Verdict.UNKNOWN)
FAILURES = (Verdict.CRASHED, Verdict.INVALID, Verdict.REFUTED, *_DOUBTS)
FUNNEL = (Verdict.PROVED, Verdict.VACUOUS, *FAILURES)

# The choices that lead to one structure.
Prefix = tuple[int, ...]


@dataclass(frozen=True)
class Scope:
    """One step of an audit."""

    bounds: Bounds
    # Each instance must be decided, whatever that takes.
    is_required: bool = True
    keeps_programs: bool = False
    # Only the smallest missed fold is shown, so they are looked for in the first step alone.
    seeks_missed_folds: bool = True
    # A structure is left after a few of its instances, taken by chance, so that more structures are seen.
    is_sample: bool = False
    # A task ends after this much work, within a structure if need be. That structure does not count.
    most_work: float = math.inf


@dataclass(frozen=True)
class Plan:
    # In an order of chance, so that any start of the list is a fair sample.
    prefixes: list[Prefix]
    is_complete: bool = True
    work: int = 0


class Sample(NamedTuple):
    """Bounds at which some structures were audited. That can refute a folder, and proves nothing of the rest."""

    bounds: Bounds
    structures: int
    # Why an instance there was not decided, if one was not.
    undecided: str | None


class Program(NamedTuple):
    """A concrete instance, and what the folder makes of it."""

    before: str
    # None if it declines or crashes.
    after: str | None


@dataclass(frozen=True, kw_only=True)
class Instance:
    """One concrete case of a folder, as MLIR text, or of a lemma, as what it picked."""

    verdict: Verdict
    reason: str
    before: str | None = None
    after: str | None = None
    counterexample: Counterexample | None = None
    picks: tuple[Mapping[str, Any], ...] = ()
    _outcome: Outcome | None = field(default=None, repr=False, compare=False)

    @property
    def _is_fault(self) -> bool:
        return self.verdict in (Verdict.CRASHED, Verdict.INVALID, Verdict.REFUTED)

    @property
    def _assumes(self) -> tuple[str, ...]:
        return self._outcome.result.assumes if self._outcome else ()

    @property
    def _is_wrong_when_nonempty(self) -> bool:
        return self.verdict is Verdict.REFUTED and (not self.counterexample or self.counterexample.needs_empty is False)

    @property
    def _size(self) -> tuple[bool, int, str]:
        """A failure that needs no empty tensor says more, however large it is."""
        text = f"{self.before}{self.after}{self.picks}"
        return (bool(self.counterexample and self.counterexample.needs_empty is not False), len(text), text)

    def _in_folder(self, fails_only_when_empty: bool) -> "Instance":
        """With `needs_empty` speaking of the whole folder."""
        if not self.counterexample or not self._outcome or self.counterexample.needs_empty is False:
            return self
        found = replace(self.counterexample, needs_empty=fails_only_when_empty or None)
        outcome = replace(self._outcome, result=replace(self._outcome.result, counterexample=found))
        return replace(self, counterexample=found, _outcome=outcome)

    def to_json(self) -> dict[str, Any]:
        """The `counterexample` that `check` prints, if there is an input, and the program or the picks."""
        result = (self._outcome or plain_outcome(0, None, self.verdict, self.reason)).result
        shown = {"verdict": self.verdict.value, "reason": self.reason, "before": self.before, "after": self.after}
        return shown | {"picks": list(self.picks), "needs_empty": False} | (result.to_json()["counterexample"] or {})


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    name: str
    verdict: Verdict
    expected: Verdict
    reason: str
    max_rank: int
    # Every structure within one of these bounds, each a rank and a number of inputs, was audited and decided.
    covered: tuple[Bounds, ...] = ()
    sampled: tuple[Sample, ...] = ()
    # The lines of the rule and its helpers that no instance reached, as `file:line`.
    unreached: tuple[str, ...] = ()
    # The choices of ranks, groupings and maps. The folder's questions split each into instances.
    structures: int = 0
    instances: int = 0
    # By verdict, the instances that the guard passed.
    funnel: Mapping[Verdict, int] = field(default_factory=dict)
    # The smallest of each verdict, the worst first.
    failures: tuple[Instance, ...] = ()
    missed: int = 0
    smallest_missed: Instance | None = None
    # Lines that make the folder sound when they come first in it.
    repair: str | None = None
    seconds: float = 0.0
    # The sorted names of the assumptions that a `proved` rests on, in any instance.
    assumes: tuple[str, ...] = ()
    _coverage: str = field(default="", repr=False)
    _repair_covers: str = field(default="", repr=False)
    # What the audit fixed, beyond what the pattern does.
    _notes: tuple[str, ...] = field(default=(), repr=False)
    _can_be_repaired: bool = field(default=False, repr=False)
    _programs: tuple[Program, ...] = field(default=(), repr=False)

    def to_json(self) -> dict[str, Any]:
        """The object that `audit --json` prints."""
        shown = [failure for failure in self.failures if failure._is_fault]
        return {
            "name": self.name,
            "verdict": self.verdict.value,
            "expected": self.expected.value,
            "reason": self.reason,
            "assumes": list(self.assumes),
            "max_rank": self.max_rank,
            "covered": [bounds._asdict() for bounds in self.covered],
            "sampled": [
                sample.bounds._asdict() | {"structures": sample.structures, "undecided": sample.undecided}
                for sample in self.sampled
            ],
            "unreached": list(self.unreached),
            "structures": self.structures,
            "instances": self.instances,
            "funnel": {verdict.value: self.funnel.get(verdict, 0) for verdict in FUNNEL},
            "missed": self.missed,
            "counterexample": shown[0].to_json() if shown else None,
            "repair": self.repair,
            "seconds": round(self.seconds, 4),
        }


@dataclass
class Tally:
    """What a part of an audit found."""

    structures: int = 0
    instances: int = 0
    funnel: Counter[Verdict] = field(default_factory=Counter)
    # By verdict. The one that is `proved` is a missed fold.
    smallest: dict[Verdict, Instance] = field(default_factory=dict)
    missed: int = 0
    # Some proved instance is defined on some input.
    has_witness: bool = False
    # Each refuted instance is proved where no tensor is empty.
    fails_only_when_empty: bool = True
    # What the proofs of the instances rest on.
    assumptions: set[Assumption] = field(default_factory=set)
    # The rest of the audit would fare no better.
    is_stopped: bool = False
    seconds: float = 0.0
    work: int = 0
    # The file and number of each line of the user's functions that ran, and of those lines that were reached.
    lines: set[tuple[str, int]] = field(default_factory=set)
    reached: set[tuple[str, int]] = field(default_factory=set)
    # The folder asks what defines a free value, and how many producers were drawn where it would have gone on.
    asks_for_producers: bool = False
    depth: int = 0
    notes: set[str] = field(default_factory=set)
    # By the text of BEFORE.
    programs: dict[str, Program] = field(default_factory=dict)

    @property
    def doubts(self) -> list[Instance]:
        return [self.smallest[verdict] for verdict in _DOUBTS if verdict in self.smallest]

    @property
    def failures(self) -> tuple[Instance, ...]:
        """A wrong result on non-empty tensors, a crash, invalid IR, what needs an empty tensor, then doubts."""
        needs_empty = self.fails_only_when_empty and not self.doubts
        found = (self.smallest[verdict]._in_folder(needs_empty) for verdict in FAILURES if verdict in self.smallest)
        return tuple(sorted(found, key=lambda failure: not failure._is_wrong_when_nonempty))

    @property
    def is_settled(self) -> bool:
        """A deeper audit would find nothing worse."""
        return self.is_stopped or any(
            found._is_wrong_when_nonempty or found.verdict is Verdict.CRASHED for found in self.smallest.values()
        )

    def set_doubts_aside(self) -> str | None:
        """Forgets the undecided instances, and gives the reason for one."""
        doubts, self.is_stopped = self.doubts, False
        for doubt in doubts:
            del self.smallest[doubt.verdict], self.funnel[doubt.verdict]
        return doubts[0].reason if doubts else None

    def keep(self, instance: Instance) -> None:
        best = self.smallest.get(instance.verdict)
        if best is None or instance._size < best._size:
            self.smallest[instance.verdict] = instance

    def fail(self, instance: Instance) -> None:
        self.funnel[instance.verdict] += 1
        self.keep(instance)

    def give_up(self, reason: str, is_final: bool = False) -> None:
        self.is_stopped |= is_final
        if is_final:
            self.smallest.pop(Verdict.UNKNOWN, None)
        self.fail(Instance(verdict=Verdict.UNKNOWN, reason=reason))

    def add(self, other: "Tally") -> None:
        self.structures += other.structures
        self.instances += other.instances
        self.funnel += other.funnel
        self.missed += other.missed
        self.seconds += other.seconds
        self.work += other.work
        self.lines |= other.lines
        self.reached |= other.reached
        self.depth = max(self.depth, other.depth)
        self.asks_for_producers |= other.asks_for_producers
        self.notes |= other.notes
        self.programs |= other.programs
        self.assumptions |= other.assumptions
        self.has_witness |= other.has_witness
        self.fails_only_when_empty &= other.fails_only_when_empty
        self.is_stopped |= other.is_stopped
        if other.is_stopped:
            self.smallest.pop(Verdict.UNKNOWN, None)
        for instance in other.smallest.values():
            self.keep(instance)
