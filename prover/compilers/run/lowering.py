"""Lowers both sides of a check with a compiler, so that a front end's ops become modelled ones. Runs in a worker."""

import re
import shlex
from contextlib import suppress
from dataclasses import replace

from prover.compilers.run.compiler import Compiler, CompilerError, Run, complaint
from prover.compilers.run.flags import from_user
from prover.compilers.run.generic_form import GENERIC
from prover.ir.assumptions import Assumption, Lowering
from prover.ir.ops import UnsupportedError
from prover.ir.printed import module_of
from prover.ir.source import Chunk, ReadError
from prover.mlir.screens import with_screens, without_screens
from prover.refinement.pairing import read_pairs
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, Pair, plain_outcome

_TORCH = "convert-torch-to-tmtensor,convert-torch-to-linalg,convert-torch-to-scf,convert-torch-to-arith,"
_TORCH += "convert-torch-to-tensor"
# Each lists pipelines to try in turn. The first folds as little as it can, since the folder under test would hide its
# own fault; `cse` only clears away dead ops. IREE's whole pipeline for TOSA is needed for convolutions and their kin,
# but it refuses types outside of TOSA's profiles.
NAMED_PIPELINES = {
    "tosa": [
        "func.func(tosa-to-arith,tosa-to-tensor,tosa-to-linalg,iree-tosa-strip-signedness,cse),"
        "iree-tosa-verify-compiler-input-legality",
        "--iree-tosa-input-transformation-pipeline",
    ],
    "stablehlo": [
        "func.func(iree-stablehlo-legalize-control-flow,chlo-legalize-to-stablehlo,"
        "iree-stablehlo-legalize-shape-computations),iree-stablehlo-to-iree-input,reconcile-unrealized-casts,"
        "cse,iree-stablehlo-verify-compiler-input-legality",
        "--iree-stablehlo-input-transformation-pipeline",
    ],
    "torch": [
        f"func.func({_TORCH},torch-decompose-complex-ops,{_TORCH}),torch-func-backend-type-conversion,"
        "func.func(cse,torch-finalizing-backend-type-conversion)"
    ],
}
_SCREENED = ("tosa", "stablehlo")
_READING = ("--allow-unregistered-dialect",)
_PLACE = re.compile(r'"(?:<stdin>|-)":(\d+):(\d+)')
_ERROR = re.compile(r"^(?:(?:<stdin>|-):(\d+):(\d+): )?.*?error: (.*)", re.MULTILINE)


class LoweringError(OSError):
    """A worker passes the message of an `OSError` on as it is."""

    def __init__(self, reason: str, verdict: Verdict = Verdict.ERROR, location: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.verdict, self.location = reason, verdict, location


def lowerers(lowering: Lowering) -> list[Compiler]:
    if named := NAMED_PIPELINES.get(lowering.pipeline):
        return [Compiler(None, _flags(pipeline)) for pipeline in named]
    return [Compiler(lowering.executable, _flags(lowering.pipeline.strip()))]


def _flags(pipeline: str) -> tuple[str, ...]:
    """A pipeline is flags, or what `--pass-pipeline` takes, with or without the `builtin.module` around it."""
    if not pipeline.startswith("-"):
        whole = pipeline if pipeline.startswith("builtin.module(") else f"builtin.module({pipeline})"
        return (f"--pass-pipeline={whole}", *_READING)
    try:
        return (*from_user(shlex.split(pipeline)), *_READING * (_READING[0] not in pipeline))
    except ValueError as error:
        raise LoweringError(f"cannot read the flags of --lower: {error}") from None


def lowered(chunk: Chunk, lowering: Lowering, seconds: float, side: str, has_places: bool = True) -> Chunk:
    """Each op keeps the place of the one that it came from. Raises `LoweringError`."""
    content = chunk.content
    if is_screened := lowering.pipeline in _SCREENED:
        # If it cannot be read, the compiler will say why.
        with suppress(ReadError, UnsupportedError):
            content = with_screens(chunk)
    try:
        for compiler in lowerers(lowering):
            run = compiler.with_flags(GENERIC, *["--mlir-print-debuginfo"] * has_places).run(content, seconds)
            if run.succeeded:
                break
        else:
            raise _failure(compiler, run, chunk, seconds, side)
        text = without_screens(module_of(run.stdout), has_places) if is_screened else module_of(run.stdout)
    except CompilerError as error:
        raise LoweringError(str(error)) from None
    except (ReadError, UnsupportedError) as error:
        raise LoweringError(f"{side} cannot be read once it is lowered: {error.args[0]}", Verdict.UNSUPPORTED) from None

    def place(found: re.Match[str]) -> str:
        file, line, column = chunk.place(int(found[1]), int(found[2])).rsplit(":", 2)
        return '"{}":{}:{}'.format(re.sub(r'["\\\n]', "_", file), line, column)

    return Chunk(f"{chunk.file} (lowered)", _PLACE.sub(place, text))


def _failure(compiler: Compiler, run: Run, chunk: Chunk, seconds: float, side: str) -> LoweringError:
    if not run.died and (message := complaint(compiler, seconds)):
        return LoweringError(f"--lower takes tosa, stablehlo, torch or a pipeline: {message.splitlines()[0]}")
    reading = compiler.without_passes().run(chunk.content, seconds)
    error = _ERROR.search((reading if reading.status == 1 else run).stderr)
    location = chunk.place(int(error[1]), int(error[2])) if error and error[1] else chunk.place(1, 1)
    message = error[3] if error else "the compiler " + ("does not finish" if run.status is None else "dies")
    if reading.status == 1:
        verdict = Verdict.ERROR if side == "BEFORE" else Verdict.INVALID
        return LoweringError(f"{side} does not parse or verify: {message}", verdict, location)
    return LoweringError(f"{side} cannot be lowered: {message}", Verdict.UNSUPPORTED, location)


def lowered_pairs(
    lowering: Lowering,
    seconds: float,
    number: int,
    before: Chunk,
    after: Chunk | None,
    is_compiled: bool = False,
    is_input: bool = False,
) -> list[Pair | Outcome]:
    """As `read_pairs`. The lowering may merge elided constants, so only a compiler's own input may have those."""
    try:
        for chunk in (before, after):
            if chunk and not is_input and isinstance(chunk.content, str) and chunk.content.count("__elided__") > 1:
                what = "elided constants cannot be told apart once they are lowered"
                raise LoweringError(what, Verdict.UNSUPPORTED, chunk.place(1, 1))
        sides = lowered(before, lowering, seconds, "BEFORE"), after and lowered(after, lowering, seconds, "AFTER")
    except LoweringError as error:
        # The compiler that made AFTER has verified it, and may know more than the one that lowers.
        verdict = Verdict.UNSUPPORTED if is_input and error.location else error.verdict
        return [plain_outcome(number, None, verdict, error.reason, error.location)]
    pairs = read_pairs(number, *sides, is_compiled, is_input)
    return [replace(one, assumes=(Assumption.LOWERING,)) if isinstance(one, Pair) else one for one in pairs]


def lowered_texts(lowering: Lowering, seconds: float, before: str, after: str) -> tuple[str, str]:
    """Both sides after lowering. A finding stores them, so that it replays without the compiler."""
    old, new = (
        str(lowered(Chunk(side, text), lowering, seconds, side, has_places=False).content)
        for side, text in (("BEFORE", before), ("AFTER", after))
    )
    return old, new
