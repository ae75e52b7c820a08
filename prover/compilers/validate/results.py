"""What comes of running a compiler on a function. Importing this loads neither MLIR nor z3."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any

from prover.compilers.run.compiler import Compiler
from prover.refinement.results import Result, Verdict
from prover.refinement.tasks import Outcome, Pair

FAULTS = (Verdict.REFUTED, Verdict.INVALID, Verdict.CRASHED)
# The file name in locations that point into what the compiler printed.
OUTPUT = "<output>"


@dataclass(frozen=True)
class Trial:
    """The verdict on one function, or on a whole chunk where `result.function` is None."""

    outcome: Outcome
    compiler: Compiler
    # Whole programs; the compiler reads `before`. Those of a finding hold no function that it does not need.
    before: str
    # None where the compiler gave nothing, as after a crash.
    after: str | None = None
    # Identifies BEFORE, whatever its comments, its layout and its place in the file.
    digest: str = ""
    # The first pass that goes wrong.
    culprit: str | None = None
    # In a hunt, the likely cause.
    group: str | None = None
    # In a hunt, for `invalid`: BEFORE is undefined on every input, so the fault matters only in dead code.
    is_undefined: bool = False

    @property
    def result(self) -> Result:
        return self.outcome.result

    @property
    def is_finding(self) -> bool:
        return self.result.verdict in FAULTS

    def with_result(self, **changes: Any) -> "Trial":
        return replace(self, outcome=replace(self.outcome, result=replace(self.result, **changes)))

    def to_json(self) -> dict[str, Any]:
        return self.result.to_json() | {"flags": list(self.compiler.flags), "pass": self.culprit}


@dataclass(frozen=True)
class Pending:
    """A function that the compiler has changed. Its trial lacks only the verdict."""

    pair: Pair
    trial: Trial

    def decided(self, outcome: Outcome) -> Trial:
        return located(replace(self.trial, outcome=outcome), self.trial.result.location)


def located(trial: Trial, function: str | None) -> Trial:
    """Users have no file with the compiler's output, so a place in it becomes that of their function."""
    file, _, place = (trial.result.location or "").partition(":")
    if file != OUTPUT:
        return trial
    if trial.outcome.blame and (trial.result.diverges_at or "").startswith(f"{OUTPUT}:"):
        place = (trial.result.diverges_at or "").removeprefix(f"{OUTPUT}:")
    lines, line = (trial.after or "").split("\n"), int(place.partition(":")[0] or 0)
    excerpt = f"in the compiler's output: {lines[line - 1].strip()}" if 0 < line <= len(lines) else ""
    is_telling = trial.result.verdict is not Verdict.PROVED and not re.search(r"\.func\b", excerpt)
    return replace(trial, outcome=replace(trial.outcome, excerpt=excerpt * is_telling)).with_result(location=function)


def digest(program: str) -> str:
    words = (word for word in re.findall(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"|//.*|\S', program) if not word.startswith("//"))
    return hashlib.sha256("".join(words).encode()).hexdigest()[:16]
