"""Runs a compiler on a folder's programs, and says whether the two did the same. Runs in a worker."""

from collections.abc import Sequence

from prover.compilers.folder_comparison import Outcome
from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler, Run
from prover.dialects.canonical import expression
from prover.folders.audit.reports import Program
from prover.ir.ops import Function, UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.reader import read_functions


def run_both(compiler: Compiler, programs: Sequence[Program], seconds: float) -> list[tuple[Outcome, str | None]]:
    """The compiler also runs on the folder's result, so that what it does next to both does not count."""
    befores, afters = (
        [program.before for program in programs],
        [program.after or program.before for program in programs],
    )
    read = run_each(compiler.without_passes(), befores, seconds)
    runs = zip(programs, read, run_each(compiler, befores, seconds), run_each(compiler, afters, seconds), strict=True)
    return [(_outcome(program, plain, ran, further), ran.stdout or ran.stderr) for program, plain, ran, further in runs]


def _outcome(program: Program, read: Run, ran: Run, further: Run) -> Outcome:
    if not read.succeeded:
        return Outcome.UNREAD
    if not ran.succeeded:
        return Outcome.BOTH_REWRITE if program.after and not further.succeeded else Outcome.COMPILER_FAILS
    is_unchanged = _are_the_same(ran.stdout, read.stdout)
    if program.after is None:
        return Outcome.NEITHER if is_unchanged else Outcome.COMPILER_ONLY
    if is_unchanged:
        return Outcome.NEITHER if _are_the_same(program.after, read.stdout) else Outcome.FOLDER_ONLY
    if not further.succeeded:
        return Outcome.FOLDER_FAILS
    is_alike = _are_the_same(ran.stdout, further.stdout) or _are_the_same(ran.stdout, program.after)
    return Outcome.BOTH_REWRITE if is_alike else Outcome.DIFFERENT


def _are_the_same(one: str, other: str) -> bool:
    """Whether two programs compute alike, whatever the order of their ops and whether equal ops are shared."""
    if one == other:
        return True
    numbers: dict[object, int] = {}
    try:
        sides = [[found.content for found in read_functions(Chunk("", text)).values()] for text in (one, other)]
    except (ReadError, UnsupportedError):
        return False
    keys = [[expression(f.body, numbers) if isinstance(f, Function) else f for f in side] for side in sides]
    return keys[0] == keys[1]
