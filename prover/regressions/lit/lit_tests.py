"""Works out what a finding's folder holds. Runs in a worker."""

from dataclasses import replace
from pathlib import Path

from prover.ir.ops import Op
from prover.ir.source import Chunk
from prover.mlir.reader import read_functions
from prover.refinement.search.refutation import refutation
from prover.refinement.tasks import Pair
from prover.regressions.finding import CannotSaveError, Finding
from prover.regressions.lit.pass_test import pass_test
from prover.regressions.lit.reproducer import reproducer
from prover.regressions.lit.runnable_sides import NotRunnableError
from prover.regressions.rerun.stored_input import failure_of, results_of, stored_pair
from prover.regressions.store import AFTER


def contents(finding: Finding) -> tuple[Finding, dict[str, str], list[str]]:
    """The finding as it is stored, its lit tests by name, and why any that would apply is missing."""
    tests, notes, undefined_op = {}, [], None
    if finding.counterexample is not None:
        pair = stored_pair(finding, Path())
        if not isinstance(pair, Pair):
            raise CannotSaveError(f"its programs do not stand alone: {pair and pair.result.reason}")
        if isinstance(failure := failure_of(finding, pair, is_unedited=True), str):
            raise CannotSaveError(f"its input does not replay: {failure}")
        # The programs were printed anew, so their arguments and lines have other names.
        result = refutation(pair, failure, finding.counterexample.needs_empty).result
        finding = replace(
            finding, reason=result.reason, counterexample=result.counterexample, results=results_of(pair, failure)
        )
        if failure.undefined and not finding.lowered:
            undefined_op = _position(failure.undefined.op, finding)
        try:
            tests["run.mlir"] = reproducer(finding.as_judged, pair.before, pair.after, failure)
        except NotRunnableError as error:
            notes.append(f"it has no run.mlir, since {error}")
    if finding.before is not None and finding.origin.flags:
        if test := pass_test(finding, undefined_op):
            tests["test.mlir"] = test
        else:
            notes.append("it has no test.mlir, since its functions cannot be listed op by op")
    return finding, tests, notes


def _position(culprit: Op, finding: Finding) -> int | None:
    """Of the op in AFTER's own block, as it is written, that is the culprit or holds it. None if a callee does."""
    written = read_functions(Chunk(AFTER, finding.after or ""))[finding.function or ""].function().body
    places = ({inner.location for inner in op.walk()} for op in written.ops)
    return next((position for position, own in enumerate(places) if culprit.location in own), None)
