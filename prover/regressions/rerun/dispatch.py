"""What can be run again on a program: a compiler or a folder. Only the user's command line makes one of these."""

from dataclasses import dataclass

from prover.compilers.run.compiler import Compiler
from prover.refinement.tasks import Options, Outcome
from prover.regressions.worker_calls import call
from prover.workers.opening import Workers

# Finding out why a compiler failed takes several runs of it, each with the time limit.
_LIMITS_PER_RERUN = 8

# A folder is in the form in which it goes to a worker.
Subject = Compiler | bytes


@dataclass(frozen=True)
class Rerun:
    outcome: Outcome
    after: str | None = None


def rerun(pool: Workers, subject: Subject, before: str, function: str | None, options: Options) -> Rerun:
    job = "rerun.compilers:compile_again" if isinstance(subject, Compiler) else "rerun.folders:fold_again"
    seconds = _LIMITS_PER_RERUN * options.timeout
    again: Rerun = call(pool, job, subject, before, function, options, more_seconds=seconds)
    return again
