"""Gives a program to a folder, or picks to a lemma, and checks what comes of it. Runs in a worker."""

import pickle
from typing import Any

from prover.folders.dsl.patterns import RuleError
from prover.folders.match.application import Crash
from prover.folders.match.rerun import rerun_folder, rerun_lemma
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.refinement.decide import decide
from prover.refinement.pairing import read_pairs
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Outcome, Pair, plain_outcome
from prover.regressions.rerun.dispatch import Rerun
from prover.regressions.store import AFTER, BEFORE


def fold_again(shipped_rule: bytes, before: str, function: str | None, options: Options) -> Rerun:
    try:
        after = rerun_folder(pickle.loads(shipped_rule), before)
    except (ReadError, RuleError) as error:
        return Rerun(plain_outcome(0, function, Verdict.ERROR, error.message, excerpt=error.location or ""))
    except UnsupportedError as error:
        return Rerun(plain_outcome(0, function, Verdict.UNSUPPORTED, error.what))
    if after is None:
        return Rerun(plain_outcome(0, function, Verdict.UNCHANGED, "the folder does not fire"))
    if isinstance(after, Crash):
        return Rerun(_crashed(after, function))
    (found,) = read_pairs(0, Chunk(BEFORE, before), Chunk(AFTER, after))
    outcome = decide(found, options) if isinstance(found, Pair) else found
    return Rerun(outcome.with_result(function=function), after)


def claim_again(shipped_rule: bytes, picks: Any) -> Outcome:
    try:
        holds = rerun_lemma(pickle.loads(shipped_rule), picks)
    except RuleError as error:
        return plain_outcome(0, None, Verdict.ERROR, error.message)
    if isinstance(holds, Crash):
        return _crashed(holds, None)
    if holds is False:
        shown = ", ".join(f"{kind} {parts}" for pick in picks for kind, parts in pick.items()).replace("None", "?")
        return plain_outcome(0, None, Verdict.REFUTED, "the premises hold and the claim does not", excerpt=shown)
    reason = "the stored picks no longer break the lemma; `mlir-prover audit` can tell whether it holds"
    return plain_outcome(0, None, Verdict.UNKNOWN, reason)


def _crashed(crash: Crash, function: str | None) -> Outcome:
    return plain_outcome(0, function, Verdict.CRASHED, crash.message, excerpt=f"raised at {crash.location}")
