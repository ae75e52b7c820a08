"""The verdict on two functions that run unknown ops. It is `proved` or `unsupported`, since no run can be replayed."""

from collections.abc import Callable
from dataclasses import replace

from prover.ir.assumptions import in_words, names
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, Pair

_MOST_NAMES = 3


def around_unknown_ops(pair: Pair, decide: Callable[[Pair], Outcome]) -> Outcome:
    if (unknown := pair.unknown_ops) is None:
        return decide(pair)
    assumes: list[str] = []
    for sealed in (pair.sealed, *unknown.prefixes):
        outcome = decide(replace(pair, sealed=sealed))
        if outcome.result.verdict is not Verdict.PROVED:
            what = "its operands and the results are" if sealed is pair.sealed else "the runs up to it are"
            reason = f"{unknown.reason}, and {what} not shown to be the same on both sides"
            return pair.outcome(Verdict.UNSUPPORTED, reason, unknown.location)
        assumes += outcome.result.assumes
    listed = ", ".join(unknown.names[:_MOST_NAMES]) + " and others" * (len(unknown.names) > _MOST_NAMES)
    reason = f"for all sizes and values, whatever {listed} may do{in_words(assumes)}"
    return outcome.with_result(reason=reason, assumes=names(assumes))
