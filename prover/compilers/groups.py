"""Sorts the trials of a hunt by likely cause."""

import re
from collections import Counter
from dataclasses import dataclass

from prover.compilers.trials import Trial
from prover.refinement.results import Verdict

_OP = re.compile(r'= "?(?:tensor|linalg)\.(\w+)')
# What differs between two programs that show one fault.
_PARTICULARS = re.compile(r"'?tensor<[^>]*>'?|\[[^\]]*\]|(?<![\w.])-?[\d?]+(?:x[\d?]+)*|%[\w#]+")


@dataclass
class Group:
    symptom: str
    # Those of its smallest program.
    ops: Counter[str]
    smallest: Trial
    size: int
    count: int = 1
    name: str = ""


def _symptom(trial: Trial) -> str:
    result, found = trial.result, trial.result.counterexample
    reason = re.sub(r"; first wrong in .*| at iteration \[.*?\]", "", result.reason)
    if found and found.obligation != "defined":
        what = {"shape": "a wrong shape", "element": "a wrong value"}[found.obligation]
    else:
        what = _PARTICULARS.sub("_", reason)
    if result.verdict is Verdict.UNKNOWN:
        what = what.partition(";")[0]
    return what + ", on empty tensors only" * bool(found and found.needs_empty)


def _ops(program: str) -> Counter[str]:
    return Counter(op for op in _OP.findall(program) if op != "index")


class Groups:
    """A trial joins a group that has its symptom and pass, if it has all the ops of that group's smallest program.

    Trials come smallest first, so what else a program holds is likely to be a bystander.
    """

    def __init__(self) -> None:
        self._groups: dict[tuple[object, ...], list[Group]] = {}

    def add(self, trial: Trial, size: int) -> Group:
        symptom, ops = _symptom(trial), _ops(trial.before)
        alike = self._groups.setdefault((trial.result.verdict, trial.culprit, symptom), [])
        if group := next((group for group in alike if group.ops <= ops), None):
            group.count += 1
            if (size, len(trial.before)) < (group.size, len(group.smallest.before)) and ops == group.ops:
                group.smallest, group.size = trial, size
            return group
        chain = " + ".join(ops.elements())
        name = ": ".join(filter(None, (trial.culprit, chain, symptom)))
        alike.append(Group(symptom, ops, trial, size, name=name))
        return alike[-1]

    def all(self) -> list[Group]:
        """The gravest first."""
        order = [Verdict.REFUTED, Verdict.CRASHED, Verdict.INVALID, *Verdict]
        groups = [group for alike in self._groups.values() for group in alike]
        return sorted(
            groups,
            key=lambda group: (
                order.index(group.smallest.result.verdict),
                "empty tensors" in group.symptom,
                group.size,
            ),
        )
