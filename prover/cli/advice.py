"""What to try next, for results and errors whose own words do not say. Each piece is given once in a run."""

import re
from collections.abc import Collection, Iterator, Sequence

from prover.refinement.results import Result

_OTHER_COMPILER = "the bundled iree-opt ran, since no other compiler is named; name yours with --opt EXE"

# Each pattern is searched for in `location: verdict: reason`, and the first that is found counts.
_FOR_RESULTS = {
    r"\.log(:1:\d+)?: (unsupported|error|invalid): .*(in this form is unknown|does not parse|file is empty)": (
        "a pass log needs IR dumps; make it with `mlir-opt ... --mlir-print-ir-after-all > passes.log 2>&1`"
    ),
    r": error: .*Is a directory": "name the files in the directory, as in DIR/*.mlir",
    r": error: iree-opt: Unknown command line argument": _OTHER_COMPILER,
    r": unsupported: (tosa|stablehlo|torch)\.\S+ is not modelled": (
        r"`--lower \1` lowers these ops to linalg before the check"
    ),
    r": unsupported: \S+ is not modelled$": (
        "a proof gets past an op that is not modelled only if both sides run it on the same operands; "
        "lower the op first with --lower PIPELINE, or replace its results by function arguments"
    ),
    r": invalid: AFTER has no public function": "functions are paired by name, so both sides must use the same one",
    r": vacuous: ": (
        "`vacuous` means that BEFORE always has undefined behavior, so any AFTER would do; "
        "look in BEFORE for an access out of bounds, sizes that disagree or a division by 0"
    ),
    r": crashed: the compiler did not finish": "if the compiler is slow and does not hang, raise --timeout",
}


def for_result(result: Result) -> str | None:
    line = f"{result.location}: {result.verdict}: {result.reason}"
    found = (match.expand(advice) for pattern, advice in _FOR_RESULTS.items() if (match := re.search(pattern, line)))
    return next(found, None)


def for_compiler(complaint: str, flags: Sequence[str], own_options: Collection[str]) -> Iterator[str]:
    """For a compiler that cannot start, or that rejects the `flags` after `--`."""
    if complaint.startswith("cannot run "):
        yield "--opt takes the path of a tool like mlir-opt, or its name on PATH; without it the bundled iree-opt runs"
    elif misplaced := [name for flag in flags if (name := flag.partition("=")[0]) in own_options]:
        yield f"{misplaced[0]} is an option of mlir-prover, so it goes before `--`"
    elif any(not flag.startswith("-") and flag in complaint for flag in flags):
        yield "only flags go after `--`: write a pass with its dashes, and put files before `--`"
    elif complaint.startswith("iree-opt: Unknown command line argument"):
        yield _OTHER_COMPILER
