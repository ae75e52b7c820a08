"""Has the compiler print the program after each pass, which works for a pipeline however it is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.results import Trial
from prover.ir.pass_log import HEADER, pass_named_in

_DUMPS = ("--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-print-ir-module-scope")
# Up to the first line that closes an op at the margin; diagnostics may follow.
_MODULE = re.compile(r"(?:.*\n)*?\}(?:.*[^{\n])?\n(?:\s*\{-#(?:.*\n)*?#-\}\n)?")


@dataclass(frozen=True)
class Step:
    name: str
    # Counts from 1.
    position: int
    # The whole module after this pass, or None if the pass never ended.
    after: str | None = None
    failed: bool = False


def trace_each(compiler: Compiler, programs: Sequence[str], seconds: float) -> list[list[Step]]:
    return [_steps(run.stderr) for run in run_each(compiler.with_flags(*_DUMPS), programs, seconds)]


def _steps(stderr: str) -> list[Step]:
    _, *parts = HEADER.split(stderr)
    steps: list[Step] = []
    # The symbol that each pass ran on, and the passes that are still running: one may run a pipeline of its own.
    targets: list[str] = []
    running: list[Step] = []
    for when, header, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if when == "Before":
            targets.append(header.partition(" operation: @")[2])
            position = sum(target in ("", targets[-1]) for target in targets)
            running.append(Step(pass_named_in(header), position))
        elif running:
            module = _MODULE.match(text)
            steps.append(replace(running.pop(), after=module[0] if module else text, failed=" Failed" in header))
    return steps + running[-1:]


def blamed(trial: Trial, step: Step) -> Trial:
    trial = replace(trial, culprit=step.name)
    if step.position == 1 and not may_have_several_passes(trial.compiler):
        return trial
    return trial.with_result(reason=f"{trial.result.reason}; first wrong in pass {step.position}, {step.name}")


def may_have_several_passes(compiler: Compiler) -> bool:
    passes = [flag for flag in compiler.flags if flag not in compiler.without_passes().flags]
    return len(passes) > 1 or any(re.match(r"--?(p\b|[\w-]*pipeline)", flag) for flag in passes)
