"""Checks a batch of generated programs. Runs in a worker."""

from collections.abc import Sequence
from dataclasses import replace

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.checking import check_merged
from prover.compilers.validate.results import Trial
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.modules import custom_form
from prover.refinement.tasks import Options


def check_generated(compiler: Compiler, chunks: Sequence[tuple[int, Chunk]], options: Options) -> list[Trial]:
    return check_merged(compiler, [(number, _readable(chunk)) for number, chunk in chunks], options)


def _readable(chunk: Chunk) -> Chunk:
    """Custom form is what a user wants to see, and it changes less from one MLIR to the next."""
    try:
        return replace(chunk, content=custom_form(chunk.content, chunk.content, has_aliases=False))
    except (ReadError, UnsupportedError):
        return chunk
