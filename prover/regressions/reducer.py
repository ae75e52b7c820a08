"""Makes a program smaller, one edit at a time, for as long as its fault stays."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from prover.compilers.validate.results import FAULTS
from prover.refinement.tasks import Options
from prover.regressions.finding import Finding, finding_of
from prover.regressions.rerun.dispatch import Rerun, Subject, rerun
from prover.regressions.windows import narrowed
from prover.regressions.worker_calls import SECONDS, call
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError

# Counted in runs and not in seconds, so that a finding always gets the same folder.
MAX_RUNS = 300
# Each run that still hangs takes the whole time limit.
_MAX_RUNS_OF_A_HANG = 8
_MAX_PROOF_SECONDS = 10.0
# What changes in a message as the program shrinks.
_PARTICULARS = re.compile(r"\w+<.*?>|\[[^\]]*\]|%[\w#]+|@[\w.$-]+")


def _symptom(finding: Finding) -> object:
    """A fault must not turn into another on the way, such as one that only empty tensors show."""
    found = finding.counterexample
    if found is None:
        return finding.verdict, re.findall(r"\b[^\W\d]{3,}\b", _PARTICULARS.sub("", finding.reason))
    undefined_op = re.search(r"undefined.*?: ([\w.]+):", finding.reason) if found.obligation == "defined" else None
    return found.obligation, undefined_op and undefined_op[1], found.needs_empty is False


class Reducer:
    """Remembers every program that it has tried, for the findings of one run tend to shrink along the same path."""

    def __init__(self, pool: Workers, options: Options) -> None:
        self._pool, self._options = pool, options
        self._edited, self._rerun = cache(self._edit), cache(self._run)

    def reduced(self, finding: Finding, subject: Subject, is_generated: bool) -> Finding:
        """A generated function, or a part of a model, has no name worth keeping, so it is named after its ops."""
        alone = self._alone(finding, subject, None)
        part = narrowed(self._pool, alone, partial(self._same_fault, alone, subject))
        return self._alone(self._shrunk(part, subject), subject, "" if is_generated or part is not alone else None)

    def _alone(self, finding: Finding, subject: Subject, new_name: str | None) -> Finding:
        with suppress(WorkerError):
            if alone := call(self._pool, "programs:isolate", finding.before, finding.function, new_name):
                return self._same_fault(finding, subject, *alone) or finding
        return finding

    def _shrunk(self, finding: Finding, subject: Subject) -> Finding:
        tried, number, has_shrunk = {finding.before}, 0, False
        runs_left = _MAX_RUNS_OF_A_HANG if _is_hang(finding) else MAX_RUNS
        while runs_left:
            try:
                candidate = self._edited(finding.before, finding.function, number)
            except WorkerError:
                # MLIR died on the edited program.
                number, runs_left = number + 1, runs_left - 1
                continue
            if candidate is None:
                if not has_shrunk:
                    break
                number, has_shrunk = 0, False
                continue
            number, text, function = candidate
            if text not in tried:
                tried.add(text)
                runs_left -= 1
                if smaller := self._same_fault(finding, subject, text, function):
                    # The edits after this one have moved up into its place.
                    finding, has_shrunk = smaller, True
                    continue
            number += 1
        return finding

    def _same_fault(self, finding: Finding, subject: Subject, text: str, function: str | None) -> Finding | None:
        again = self._rerun(subject, text, function, _is_hang(finding))
        if again is None or again.outcome.result.verdict not in FAULTS:
            return None
        result = again.outcome.result
        found = finding_of(replace(result, function=function or result.function), finding.origin, text, again.after)
        return found if _symptom(found) == _symptom(finding) else None

    def _edit(self, text: str | None, function: str | None, first: int) -> tuple[int, str, str | None] | None:
        task = self._pool.submit("prover.generate.shrink.edits:edited", (text, function, first), SECONDS)
        found: tuple[int, str, str | None] | None = task.result()
        return found

    def _run(self, subject: Subject, text: str, function: str | None, is_hang: bool) -> Rerun | None:
        timeout = self._options.timeout if is_hang else min(self._options.timeout, _MAX_PROOF_SECONDS)
        try:
            return rerun(self._pool, subject, text, function, replace(self._options, timeout=timeout))
        except WorkerError:
            return None


def _is_hang(finding: Finding) -> bool:
    return "did not finish" in finding.reason
