"""Custom form need not print all that a compiler holds: it leaves out the body of a named linalg op, for one."""

import re
from collections.abc import Sequence

from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler
from prover.ir.printed import module_of

GENERIC = "--mlir-print-op-generic"
# A program with an alias, a resource or a module of its own cannot be put into a module as it is.
_STAYS_AT_THE_TOP = re.compile(r'^\s*([#!]|\{-#|module\b|"builtin\.module")', re.MULTILINE)
_FEWEST_TO_NEST = 64


def as_held(compiler: Compiler, programs: Sequence[str], outputs: Sequence[str], seconds: float) -> list[str | None]:
    """Each output, or its generic form where the custom form reads back as other than what the compiler held.

    Custom form is preferred because people read it more easily, and because it changes less between releases. None
    where the compiler fails this time.
    """
    nested = [at for at, program in enumerate(programs) if not _STAYS_AT_THE_TOP.search(program)]
    is_settled = len(nested) >= _FEWEST_TO_NEST and _reads_back_nested(
        compiler, [programs[at] for at in nested], [outputs[at] for at in nested], seconds
    )
    rest = sorted(set(range(len(programs))).difference(nested if is_settled else ()))
    held = _each_as_held(compiler, [programs[at] for at in rest], [outputs[at] for at in rest], seconds)
    chosen = dict(zip(rest, held, strict=True))
    return [chosen.get(at, output) for at, output in enumerate(outputs)]


def _reads_back_nested(compiler: Compiler, programs: list[str], outputs: list[str], seconds: float) -> bool:
    """As modules within one module, since MLIR builds a context for each chunk, which costs more than the passes do."""
    held = compiler.with_flags(GENERIC).run("".join(f"module {{\n{text}\n}}\n" for text in programs), seconds)
    reread = compiler.without_passes().with_flags(GENERIC).run("".join(outputs), seconds)
    return held.succeeded and reread.succeeded and held.stdout == reread.stdout


def _each_as_held(compiler: Compiler, programs: list[str], outputs: list[str], seconds: float) -> list[str | None]:
    held = run_each(compiler.with_flags(GENERIC), programs, seconds)
    reread = run_each(compiler.without_passes().with_flags(GENERIC), list(map(_readable, outputs)), seconds)
    chosen: list[str | None] = []
    for output, run, again in zip(outputs, held, reread, strict=True):
        generic = module_of(run.stdout)
        is_enough = _readable(generic).strip() == again.stdout.strip() or (
            again.succeeded and _is_another_program(compiler, generic, output, seconds)
        )
        chosen.append(None if not run.succeeded else output if is_enough else generic)
    return chosen


def _readable(module: str) -> str:
    """MLIR prints INT64_MIN in an affine map, but cannot parse it."""
    return re.sub(r"affine_map<[^>]*->[^>]*>", lambda found: found[0].replace(str(-(2**63)), str(1 - 2**63)), module)


def _is_another_program(compiler: Compiler, generic: str, output: str, seconds: float) -> bool:
    """Whether the run in generic form made another program than the plain run. The plain run then counts."""
    printed = compiler.without_passes().run(generic, seconds)
    return printed.succeeded and printed.stdout.strip() != output.strip()


def is_generic(module: str) -> bool:
    return module.lstrip().startswith('"')
