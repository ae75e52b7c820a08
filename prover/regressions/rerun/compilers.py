"""Gives a program to a compiler, and checks one function of it. Runs in a worker."""

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.checking import decided, prepare, trial_of
from prover.ir.source import Chunk
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, plain_outcome
from prover.regressions.rerun.dispatch import Rerun
from prover.regressions.store import BEFORE

_GRAVEST_FIRST = "crashed invalid refuted error unsupported unknown vacuous proved unchanged".split()  # noqa: SIM905


def compile_again(compiler: Compiler, before: str, function: str | None, options: Options) -> Rerun:
    """The result for this function. Without a `function`, it is the gravest result of any."""
    cases = prepare(compiler, [(0, Chunk(BEFORE, before))], options)
    wanted = [case for case in cases if function is None or trial_of(case).result.function in (function, None)]
    trials = decided(wanted, options)
    if not trials:
        return Rerun(plain_outcome(0, function, Verdict.ERROR, "BEFORE has no such function to compare", BEFORE))
    trial = min(trials, key=lambda trial: _GRAVEST_FIRST.index(trial.result.verdict))
    return Rerun(trial.outcome, trial.after)
