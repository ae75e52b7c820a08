"""Sorts the trials of a hunt by likely cause.

Programs come smallest first. So what the first one of a group has is likely to matter, and what a later one has besides
is likely to be a bystander.
"""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from prover.compilers.validate.results import Trial
from prover.refinement.results import Verdict

_OP = re.compile(r'= "?(?:tensor|linalg|memref|vector|scf)\.(?!index\b)(\w+)(.*)')
# What differs between two programs that show one fault.
_PARTICULARS = re.compile(r"'?(?:tensor|vector|memref)<[^>]*>+'?|\[[^\]]*\]|(?<![\w.])-?[\d?]+(?:x[\d?]+)*|%[\w#]+")
_ASIDES = re.compile(r";.*| at iteration \[.*?\]|the compiler's verifier rejects AFTER: | \(according to .*")
_WRONG = {"shape": "a wrong shape", "element": "a wrong value"}
_GRAVEST_FIRST = [Verdict.REFUTED, Verdict.CRASHED, Verdict.INVALID, *Verdict]


@dataclass(frozen=True)
class _Op:
    name: str
    # What sends the op down a path of its own in a compiler.
    traits: tuple[str, ...]

    @staticmethod
    def of(name: str, rest: str) -> "_Op":
        ranks = {shape.count("x") for shape in re.findall(r"(?:tensor|memref)<([\d?x]*)", rest)}
        traits = {
            "rank-reducing": name.endswith("_slice") and len(ranks) > 1,
            "constant operand": name != "dim" and re.search(r"%c\d", rest),
            "window": re.search(r"\+ d\d", rest),
        }
        return _Op(name, tuple(trait for trait, holds in traits.items() if holds))

    def __str__(self) -> str:
        return self.name + f" ({', '.join(self.traits)})" * bool(self.traits)


@dataclass(frozen=True)
class _Signs:
    """What a trial shows of its cause."""

    symptom: str
    needs_empty: bool
    ops: tuple[_Op, ...]
    ops_after: tuple[str, ...]

    @staticmethod
    def of(trial: Trial) -> "_Signs":
        found, reason = trial.result.counterexample, _ASIDES.sub("", trial.result.reason)
        symptom = _WRONG.get(found.obligation if found else "", _PARTICULARS.sub("_", reason).strip())
        ops = tuple(_Op.of(*op) for op in _OP.findall(trial.before))
        if trial.result.verdict not in (Verdict.REFUTED, Verdict.INVALID):
            # The message says more of the cause than the program does.
            ops = tuple(replace(op, traits=()) for op in ops)
        after = tuple(name for name, _ in _OP.findall(trial.after or ""))
        return _Signs(symptom, bool(found and found.needs_empty), ops, after)

    @property
    def is_specific(self) -> bool:
        return any(op.traits for op in self.ops)

    def _are_among(self, later: "_Signs", with_traits: bool) -> bool:
        rest = iter(later.ops)
        return all(
            any(op.name == other.name and (not with_traits or set(op.traits) <= set(other.traits)) for other in rest)
            for op in self.ops
        )

    def explains(self, later: "_Signs") -> bool:
        if not self._are_among(later, with_traits=False):
            return False
        if self.is_specific and self._are_among(later, with_traits=True) and self.needs_empty <= later.needs_empty:
            # One mistake on such a path shows in many ways.
            return True
        if self.needs_empty != later.needs_empty:
            # The same rewrite, of a program whose types allow only empty tensors.
            return replace(self, needs_empty=True) == later
        # A wrong shape makes the ops that follow go wrong in any way.
        return self.symptom == later.symptom or (self.symptom == _WRONG["shape"] and len(later.ops) > len(self.ops))


@dataclass
class Group:
    name: str
    # Of those with the gravest verdict.
    smallest: Trial
    size: int
    signs: _Signs = field(repr=False)
    symptoms: Counter[tuple[Verdict, str]] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.symptoms.total()


class Groups:
    def __init__(self) -> None:
        self._groups: dict[tuple[object, ...], list[Group]] = {}

    def add(self, trial: Trial, size: int, count: int = 1) -> Group:
        signs, verdict = _Signs.of(trial), trial.result.verdict
        # Whether a wrong rewrite also fails to verify depends only on how much the types say.
        kind = Verdict.REFUTED if verdict is Verdict.INVALID else verdict
        alike = self._groups.setdefault((kind, trial.culprit, trial.is_undefined), [])
        fitting = (group for group in alike if trial.is_undefined or group.signs.explains(signs))
        group = max(fitting, key=lambda group: group.signs.symptom == signs.symptom, default=None)
        if group is None:
            alike.append(group := Group(_name(trial, signs), trial, size, signs))
        elif _weight(trial, size) < _weight(group.smallest, group.size):
            group.smallest, group.size = trial, size
        group.symptoms[verdict, signs.symptom] += count
        return group

    def all(self) -> list[Group]:
        groups = (group for alike in self._groups.values() for group in alike)
        return sorted(groups, key=lambda group: _weight(group.smallest, group.size))


def signature(trial: Trial) -> Hashable:
    """Trials with the same one always fall into the same group."""
    return trial.result.verdict, trial.culprit, trial.is_undefined, _Signs.of(trial)


def _weight(trial: Trial, size: int) -> tuple[object, ...]:
    """What an engineer wants to see first is lightest."""
    needs_empty = bool(trial.result.counterexample and trial.result.counterexample.needs_empty)
    return _GRAVEST_FIRST.index(trial.result.verdict), trial.is_undefined, needs_empty, size, len(trial.before)


def _name(trial: Trial, signs: _Signs) -> str:
    parts = [" + ".join(map(str, signs.ops)), signs.symptom * (not signs.is_specific)]
    if trial.is_undefined:
        parts = ["programs that verify, but are undefined on every input"]
    return ": ".join(filter(None, (trial.culprit, *parts))) + ", on empty tensors only" * signs.needs_empty
