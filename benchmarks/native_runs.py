"""Lets `mlir-runner` judge whether the two sides of a pair differ on an input. Runs in a worker.

The interpreter only says where BEFORE is defined, and which of its elements are poison. The runner gives every value.
"""

import itertools
import platform
import shlex
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from case_files import Texts

from prover.interpreter.values import Concrete, element_of, every_index, shape_of
from prover.ir.types import ScalarType, element_type
from prover.refinement.search.inputs import Input
from prover.refinement.tasks import Pair
from prover.regressions.lit.inputs import define_input
from prover.regressions.lit.lines import Lines
from prover.regressions.lit.printers import PRINTED_FLOATS, Printers
from prover.regressions.lit.runnable_sides import NotRunnableError, Sides, lowering, whole_program

_SECONDS = 20
_LIBRARIES = ("libmlir_runner_utils.so", "libmlir_c_runner_utils.so")
# These instructions flush denormals to zero when they round to bf16, so results would depend on the host.
_CPU_FLAGS = ["--mattr=-avx512bf16,-avxneconvert"] if platform.machine() == "x86_64" else []
_STARTED = "started\n"


@dataclass(frozen=True)
class Tools:
    opt: Path
    runner: Path


class _BitPrinters(Printers):
    """The runner rounds the floats that it prints."""

    def _scalar_printer(self, type_: ScalarType, out: Lines) -> None:
        if type_.name not in PRINTED_FLOATS:
            return super()._scalar_printer(type_, out)
        integer = ScalarType(f"i{type_.width}", "integer", type_.width)
        return out.lines.append(self.call(out.define("bits", f"arith.bitcast %x : {type_} to {integer}"), integer))


def _program(sides: Sides, side: str, input_: Input) -> str:
    """It prints each result, and a semicolon after each."""
    out, printers, body = Lines(), _BitPrinters(), sides.judged["before"].body
    arguments = [define_input(out, datum) for datum in input_]
    results = [out.fresh("result") for _ in body.yields]
    types = (", ".join(str(value.type) for value in values) for values in (body.arguments, body.yields))
    call = "func.call @{}({}) : ({}) -> ({})".format(side, ", ".join(arguments), *types)
    out.lines += ['vector.print str "started\\n"', f"{', '.join(results)} = " * bool(results) + call]
    for result, value in zip(results, body.yields, strict=True):
        out.lines += [printers.call(result, value.type), 'vector.print str ";"']
    return whole_program([sides.text(side, input_)], out, printers)


@lru_cache(maxsize=16)
def _printed(program: str, tools: Tools) -> list[str] | None:
    """The text of each result, or None if the program dies while it runs."""
    folder = tools.runner.resolve().parent.parent / "lib"
    libraries = ",".join(str(min(folder.glob(f"{name}*"))) for name in _LIBRARIES)
    # `--convert-linalg-to-loops` composes affine maps, and MLIR 22 simplifies some of those wrongly.
    lower = [str(tools.opt), "--mlir-disable-threading", "--lower-affine", *shlex.split(" ".join(lowering(program)))]
    # Unbuffered, so that a crash of the program can be told from one of the code generator.
    run = ["stdbuf", "-o0", str(tools.runner), "--O0", *_CPU_FLAGS, "--entry-point-result=void"]
    try:
        lowered = subprocess.run(lower, input=program, capture_output=True, text=True, timeout=_SECONDS, check=True)
        command = [*run, f"--shared-libs={libraries}"]
        done = subprocess.run(command, input=lowered.stdout, capture_output=True, text=True, timeout=_SECONDS)
    except subprocess.SubprocessError as error:
        raise NotRunnableError(str(error)) from None
    if not done.stdout.startswith(_STARTED):
        raise NotRunnableError(done.stderr)
    return None if done.returncode else done.stdout.removeprefix(_STARTED).split(";")[:-1]


def _result_differs(before: str, after: str, interpreted: Concrete, type_: ScalarType) -> bool:
    (old_shape, _, old), (new_shape, _, new) = (text.rpartition("elements:") for text in (before, after))
    if old_shape != new_shape:
        return True
    for index, *elements in zip(every_index(shape_of(interpreted)), old.split(), new.split(), strict=False):
        is_nan = type_.name in PRINTED_FLOATS and all(type_.format.is_nan(int(bits)) for bits in elements)
        if elements[0] != elements[1] and not is_nan and element_of(interpreted, index) is not None:
            return True
    return False


def differs_natively(texts: Texts, pair: Pair, input_: Input, interpreted: list[Concrete], tools: Tools) -> bool:
    """`interpreted` has BEFORE's results. Raises `NotRunnableError` if MLIR cannot run the pair."""
    if "#" in pair.name:
        raise NotRunnableError("a function whose name is repeated may have another number in AFTER")
    sides = Sides(texts, pair.name, pair.before, pair.after, is_input=False)
    before, after = (_printed(_program(sides, side, sides.as_taken(input_)), tools) for side in ("before", "after"))
    if before is None:
        raise NotRunnableError("BEFORE dies")
    if after is None:
        return True
    types = (element_type(value.type) for value in pair.before.body.yields)
    return any(itertools.starmap(_result_differs, zip(before, after, interpreted, types, strict=True)))
