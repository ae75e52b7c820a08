"""Runs many programs in one compiler process, and gives each the run that it would have had alone."""

import re
from collections.abc import Sequence
from itertools import accumulate

from prover.compilers.run.compiler import Compiler, Run

_SPLIT = "// -----\n"
# This chunk follows each program. It never parses, so it marks on stderr how far the compiler has come.
_MARK = "~mlir-prover-next\n"
_MARK_SEEN = re.compile(rf"^.*error: .*\n{_MARK}\^\n", re.MULTILINE)
# MLIR 19 counts lines from the start of the chunk, and later releases from the start of the file.
_PLACE = re.compile(r"^(?:within split at <stdin>:(\d+) offset |<stdin>):(\d+):", re.MULTILINE)
_SECONDS_PER_PROGRAM = 0.01


def run_each(compiler: Compiler, programs: Sequence[str], seconds: float) -> list[Run]:
    """A program that crashes the compiler, or keeps it busy for `seconds`, costs the others nothing."""
    runs: list[Run] = []
    while len(programs) - len(runs) > 1:
        runs += _run_until_death(compiler, programs[len(runs) :], seconds)
    return runs + [compiler.run(program, seconds) for program in programs[len(runs) :]]


def count_finished(compiler: Compiler, programs: Sequence[str], seconds: float) -> int:
    """How many programs the compiler gets through before it dies or hangs."""
    return len(_MARK_SEEN.findall(_run_together(compiler, programs, seconds).stderr))


def _marked(program: str) -> str:
    return f"{program}\n{_SPLIT}{_MARK}"


def _run_together(compiler: Compiler, programs: Sequence[str], seconds: float) -> Run:
    limit = seconds + _SECONDS_PER_PROGRAM * len(programs)
    return compiler.with_flags("--split-input-file").run(_SPLIT.join(map(_marked, programs)), limit)


def _run_until_death(compiler: Compiler, programs: Sequence[str], seconds: float) -> list[Run]:
    """The runs of the first few programs: at least one, and all unless the compiler dies."""
    whole = _run_together(compiler, programs, seconds)
    *messages, _ = _MARK_SEEN.split(whole.stderr)
    outputs = whole.stdout.split(_SPLIT)
    is_cut_short = whole.died and len(messages) < len(programs)
    if not is_cut_short and (whole.died or (len(messages), len(outputs)) != (len(programs), 2 * len(programs))):
        # A pass or a wrapper has disturbed the marks.
        return [compiler.run(program, seconds) for program in programs]
    if is_cut_short:
        # What the compiler had not yet flushed is lost.
        outputs.pop()
    starts = accumulate((_marked(program).count("\n") + 1 for program in programs), initial=0)
    runs = [
        Run(0 if output.strip() else 1, output, _renumbered(message, start))
        for output, message, start in zip(outputs[::2], messages, starts, strict=False)
    ]
    if is_cut_short:
        runs += run_each(compiler, programs[len(runs) : len(messages)], seconds)
        runs.append(compiler.run(programs[len(messages)], seconds))
        if not runs[-1].died:
            # The marks mislead, as when a wrapper holds output back. Each further batch might hang again.
            runs += [compiler.run(program, seconds) for program in programs[len(runs) :]]
    return runs


def _renumbered(message: str, lines_before: int) -> str:
    return _PLACE.sub(lambda place: f"<stdin>:{int(place[1] or 1) + int(place[2]) - 1 - lines_before}:", message)


def belong_together(compiler: Compiler, chunks: Sequence[str], seconds: float) -> bool:
    """Whether these chunks make sense only as one program, as when they share aliases."""
    reader = compiler.without_passes()
    is_any_rejected = any(run.status == 1 for run in run_each(reader, chunks, seconds))
    return is_any_rejected and reader.run("".join(chunks), seconds).succeeded
