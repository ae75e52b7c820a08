"""Sorts the trials of a hunt by likely cause."""

import re
from dataclasses import dataclass, field, replace

from prover.compilers.trials import Trial
from prover.refinement.results import Verdict

_OP = re.compile(r'= "?(?:tensor|linalg)\.(?!index\b)(\w+)')
# What differs between two programs that show one fault.
_PARTICULARS = re.compile(r"'?tensor<[^>]*>'?|\[[^\]]*\]|(?<![\w.])-?[\d?]+(?:x[\d?]+)*|%[\w#]+")
_ASIDES = re.compile(r";.*| at iteration \[.*?\]|the compiler's verifier rejects AFTER: | \(according to .*")
_WRONG = {"shape": "a wrong shape", "element": "a wrong value"}
_GRAVEST_FIRST = [Verdict.REFUTED, Verdict.CRASHED, Verdict.INVALID, *Verdict]


@dataclass(frozen=True)
class _Signs:
    """What a trial shows of its cause."""

    symptom: str
    needs_empty: bool
    ops: tuple[str, ...]
    ops_after: tuple[str, ...]

    @staticmethod
    def of(trial: Trial) -> "_Signs":
        found = trial.result.counterexample
        reason = _ASIDES.sub("", trial.result.reason)
        symptom = _WRONG.get(found.obligation if found else "", _PARTICULARS.sub("_", reason))
        before, after = (tuple(_OP.findall(text or "")) for text in (trial.before, trial.after))
        return _Signs(symptom, bool(found and found.needs_empty), before, after)

    def explains(self, later: "_Signs") -> bool:
        """Programs come smallest first, so the ops that a later one has besides these are likely to be bystanders."""
        rest = iter(later.ops)
        if not all(op in rest for op in self.ops):
            return False
        if self.needs_empty != later.needs_empty:
            # The same rewrite, of a program whose types allow only empty tensors.
            return replace(self, needs_empty=True) == later
        # A wrong shape makes the ops that follow go wrong in any way.
        return self.symptom == later.symptom or (self.symptom == _WRONG["shape"] and self.ops != later.ops)


@dataclass
class Group:
    name: str
    smallest: Trial
    size: int
    signs: _Signs = field(repr=False)
    count: int = 0


class Groups:
    def __init__(self) -> None:
        self._groups: dict[tuple[Verdict, str | None], list[Group]] = {}

    def add(self, trial: Trial, size: int) -> Group:
        signs, alike = _Signs.of(trial), self._groups.setdefault((trial.result.verdict, trial.culprit), [])
        fitting = (group for group in alike if group.signs.explains(signs))
        group = max(fitting, key=lambda group: group.signs.symptom == signs.symptom, default=None)
        if group is None:
            name = ": ".join(filter(None, (trial.culprit, " + ".join(signs.ops), signs.symptom)))
            alike.append(group := Group(name + ", on empty tensors only" * signs.needs_empty, trial, size, signs))
        elif signs == group.signs and (size, len(trial.before)) < (group.size, len(group.smallest.before)):
            group.smallest, group.size = trial, size
        group.count += 1
        return group

    def all(self) -> list[Group]:
        return sorted(
            (group for alike in self._groups.values() for group in alike),
            key=lambda group: (
                _GRAVEST_FIRST.index(group.smallest.result.verdict),
                group.signs.needs_empty,
                group.size,
            ),
        )
