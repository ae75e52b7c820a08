"""Holds a folder against the compiler that it is a port of, on the programs of its audit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from prover.compilers.run.compiler import Compiler
from prover.folders.audit.reports import Program
from prover.refinement.tasks import MAX_TIMEOUT, Options
from prover.workers.opening import Workers

_PROGRAMS_PER_TASK = 200


class Outcome(StrEnum):
    """The disagreements come first, the worst of them at the top."""

    DIFFERENT = "they rewrite it in different ways"
    COMPILER_FAILS = "only the compiler fails"
    FOLDER_FAILS = "only the folder's result does not verify"
    COMPILER_ONLY = "only the compiler rewrites it"
    FOLDER_ONLY = "only the folder rewrites it"
    UNREAD = "the compiler cannot read it"
    BOTH_REWRITE = "both rewrite it alike"
    NEITHER = "both leave it alone"


@dataclass(frozen=True)
class Difference:
    """How often they disagree in one way, and the smallest such program."""

    kind: Outcome
    count: int
    before: str
    folder: str | None
    # Its output, or its complaint.
    compiler: str | None


@dataclass(frozen=True)
class Comparison:
    compiler: str
    programs: int
    agreeing: int
    rewritten: int
    differences: tuple[Difference, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def compare(compiler: Compiler, programs: Sequence[Program], pool: Workers, options: Options) -> Comparison:
    function = "prover.compilers.folder_runs:run_both"
    parts = (programs[at : at + _PROGRAMS_PER_TASK] for at in range(0, len(programs), _PROGRAMS_PER_TASK))
    tasks = [pool.submit(function, (compiler, part, options.timeout), MAX_TIMEOUT) for part in parts]
    found: dict[Outcome, list[tuple[Program, str | None]]] = defaultdict(list)
    for program, (outcome, output) in zip(programs, (ran for task in tasks for ran in task.result()), strict=True):
        found[outcome].append((program, output))
    rewritten, untouched = (len(found.pop(outcome, ())) for outcome in (Outcome.BOTH_REWRITE, Outcome.NEITHER))
    differences = []
    for outcome in filter(found.__contains__, Outcome):
        program, output = min(found[outcome], key=lambda case: (len(case[0].before), case[0].before))
        differences.append(Difference(outcome, len(found[outcome]), *program, output))
    return Comparison(str(compiler), len(programs), rewritten + untouched, rewritten, tuple(differences))
