"""Has a worker decide a pair, under a hard time limit. Importing this loads neither MLIR nor z3."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair
from prover.workers.opening import Workers, cores_for_each
from prover.workers.pool import WorkerError, WorkerTimeoutError

# A worker that outlives the proof's own time limit by this much is killed.
_GRACE_SECONDS = 2.0
_QUICK_SECONDS = 0.5


def submit_decision(pool: Workers, pair: Pair, options: Options, tasks: int) -> Future[Outcome]:
    """`tasks` is about how many pairs share the pool."""
    options = replace(options, cores=cores_for_each(pool, tasks))
    return pool.submit("prover.refinement.decide:decide", (pair, options), options.timeout + _GRACE_SECONDS)


def submit_quick_decisions(pool: Workers, pairs: Sequence[Pair], options: Options) -> Future[list[Outcome]]:
    """The outcomes of the first few pairs. To hand a small pair to a worker takes about as long as to prove it."""
    limit = _QUICK_SECONDS + options.timeout + _GRACE_SECONDS
    return pool.submit("prover.refinement.decide:decide_while_quick", (pairs, options, _QUICK_SECONDS), limit)


def undecided(pair: Pair, options: Options, error: WorkerError) -> Outcome:
    """The outcome of a decision that ran out of time, raised, or lost its worker."""
    if isinstance(error, WorkerTimeoutError):
        reason = f"the time limit of {options.timeout:g} s was reached; try a larger --timeout"
        return pair.outcome(Verdict.UNKNOWN, reason).with_result(seconds=options.timeout + _GRACE_SECONDS)
    return pair.outcome(Verdict.ERROR, f"the check failed: {error}")
