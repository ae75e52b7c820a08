"""Finds out why the compiler gave no output: it died, it rejected the input, a pass gave up, or it broke the IR."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler, Run
from prover.compilers.run.expected_errors import is_expected
from prover.compilers.run.processes import MAX_OUTPUT_BYTES
from prover.compilers.validate.pass_dumps import Step, blamed, may_have_several_passes, trace_each
from prover.compilers.validate.results import Trial, digest
from prover.ir.source import Chunk
from prover.refinement.results import Verdict
from prover.refinement.tasks import plain_outcome

REJECTED = "the compiler rejects BEFORE"
_ERROR = re.compile(r"^(?:<stdin>:(\d+):(\d+)|.*?): error: (.*)\n(?:(.*\n *\^.*)\n)?", re.MULTILINE)
_LAST_WORDS = re.compile(r"Assertion .* failed|^LLVM ERROR: .*|^.*\n(?=UNREACHABLE executed)", re.MULTILINE)
_FRAME = re.compile(r"^ *#?\d+ .*0x[0-9a-f]+ (?:\w+ )?(mlir::[\w:]+)", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    """A chunk of text, with its number in its file."""

    number: int
    chunk: Chunk

    @property
    def text(self) -> str:
        assert isinstance(self.chunk.content, str)
        return self.chunk.content

    def trial(self, compiler: Compiler, verdict: Verdict, reason: str, run: Run | None = None) -> Trial:
        """On the chunk as a whole. It points at the first error of `run`."""
        error = _ERROR.search(run.stderr) if run else None
        place = self.chunk.place(int(error[1]), int(error[2])) if error and error[1] else self.chunk.place(1, 1)
        outcome = plain_outcome(self.number, None, verdict, reason, place, (error[4] or "") if error else "")
        return Trial(outcome, compiler, self.text, digest=digest(self.text))


def first_error(run: Run) -> str:
    error = _ERROR.search(run.stderr)
    return error[3] if error else next(iter(run.stderr.strip().splitlines()), "it gives no message")


def is_from_verifier(run: Run) -> bool:
    return run.status == 1 and "note: see current operation" in run.stderr


def diagnose(compiler: Compiler, failures: Sequence[tuple[Program, Run]], seconds: float) -> list[Trial]:
    texts = [program.text for program, _ in failures]
    # Each further run of a program that hangs would take as long again.
    is_quick = [run.status is not None for _, run in failures]
    readings = iter(run_each(compiler.without_passes(), _where(texts, is_quick), seconds))
    rejections = [reading if quick and (reading := next(readings)).status == 1 else None for quick in is_quick]
    is_traced = [
        rejection is None and (quick or may_have_several_passes(compiler))
        for quick, rejection in zip(is_quick, rejections, strict=True)
    ]
    traces = iter(trace_each(compiler, _where(texts, is_traced), seconds))
    is_rerun = [traced and not run.died for traced, (_, run) in zip(is_traced, failures, strict=True)]
    unverified = iter(trace_each(compiler.with_flags("--verify-each=false"), _where(texts, is_rerun), seconds))
    trials = []
    for (program, run), rejection, traced, rerun in zip(failures, rejections, is_traced, is_rerun, strict=True):
        steps = next(traces) if traced else []
        if run.is_too_long:
            reason = f"the compiler's output is past the limit of {MAX_OUTPUT_BYTES >> 20} MiB"
            trials.append(program.trial(compiler, Verdict.ERROR, reason))
        elif run.died:
            trial = program.trial(compiler, Verdict.CRASHED, _cause_of_death(run, seconds))
            trials.append(blamed(trial, steps[-1]) if steps and steps[-1].after is None else trial)
        elif rejection:
            trials.append(_refusal(compiler, program, rejection, REJECTED))
        else:
            trials.append(_failed_pass(compiler, program, run, steps, next(unverified) if rerun else []))
    return trials


def _where(texts: list[str], conditions: list[bool]) -> list[str]:
    return [text for text, condition in zip(texts, conditions, strict=True) if condition]


def _cause_of_death(run: Run, seconds: float) -> str:
    if run.status is None:
        return f"the compiler did not finish in {seconds:g} s"
    words, frame = _LAST_WORDS.search(run.stderr), _FRAME.search(run.stderr)
    detail = f": {words[0].strip()}" if words else f" in {frame[1]}" if frame else ""
    return f"the compiler died with {run.signal or f'status {run.status}'}{detail}"


def _refusal(compiler: Compiler, program: Program, run: Run, what: str) -> Trial:
    if is_expected(program.text, run.stderr):
        return program.trial(compiler, Verdict.UNCHANGED, f"{what}, as `expected-error` says")
    return program.trial(compiler, Verdict.ERROR, f"{what}: {first_error(run)}", run)


def _failed_pass(compiler: Compiler, program: Program, run: Run, steps: list[Step], unverified: list[Step]) -> Trial:
    """If a pass fails only while the verifier runs after it, that was the verifier speaking."""
    at = next((at for at, step in enumerate(steps) if step.failed), None)
    # Where no pass is seen to fail, only the message tells.
    is_invalid = is_from_verifier(run) if at is None else at < len(unverified) and not unverified[at].failed
    if is_expected(program.text, run.stderr) or not is_invalid:
        return _refusal(compiler, program, run, "the compiler fails" if at is None else f"{steps[at].name} fails")
    trial = program.trial(compiler, Verdict.INVALID, f"the compiler's verifier rejects AFTER: {first_error(run)}", run)
    return trial if at is None else blamed(replace(trial, after=steps[at].after), steps[at])
