"""Compiles generated programs as the functions of one module.

MLIR builds a new context for each chunk, which takes about twenty times as long as a pass over one small function.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from prover.compilers.run.compiler import Compiler
from prover.compilers.run.generic_form import as_held
from prover.ir.printed import Printed

_NAME = "@f("
_ERROR_LINE = re.compile(r"^<stdin>:(\d+):\d+: error: ", re.MULTILINE)
_ATTEMPTS = 3
# A hang is found out later, in a run that can tell whose it is.
_MAX_SECONDS = 5.0


def compile_merged(compiler: Compiler, programs: Mapping[int, str], seconds: float) -> dict[int, str] | None:
    """The output for each program, which is one function `@f`. Any that meets with trouble is left out.

    None if the compiler hangs.
    """
    for _ in range(_ATTEMPTS):
        texts = [text.replace(_NAME, f"@f{number}(") for number, text in programs.items()]
        run = compiler.run("".join(texts), min(seconds, _MAX_SECONDS))
        if run.status is None:
            return None
        if run.succeeded:
            is_whole = as_held(compiler, ["".join(texts)], [run.stdout], seconds) == [run.stdout]
            return _separated(run.stdout, list(programs)) if is_whole else {}
        ends = list(accumulate(text.count("\n") for text in texts))
        at_fault = {bisect_right(ends, int(line) - 1) for line in _ERROR_LINE.findall(run.stderr)}
        programs = {number: text for at, (number, text) in enumerate(programs.items()) if at not in at_fault}
        if not at_fault or not programs:
            break
    return {}


def _separated(module: str, numbers: list[int]) -> dict[int, str]:
    """Nothing, if a pass has added to the module or made one function refer to another."""
    functions = Printed.of(module).functions()
    is_plain = module.strip() == _in_module("".join(functions.values())) and module.count("@") == len(numbers)
    if not is_plain or list(functions) != [f"f{number}" for number in numbers]:
        return {}
    return {number: _in_module(functions[f"f{number}"].replace(f"@f{number}(", _NAME)) + "\n" for number in numbers}


def _in_module(functions: str) -> str:
    return f"module {{\n{functions}}}"
