"""Loops through `validate`, `hunt` and the shrinker, on a real compiler."""

import re
from itertools import islice

from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.checking import compile_and_check
from prover.generate.builder import Scope
from prover.generate.families import FAMILIES
from prover.generate.shrink.edits import edited
from prover.generate.tiling_family import script
from prover.ir.source import Chunk
from prover.refinement.tasks import Options
from tests.refinement.loops.kernels import difference, mixed, on_rows, tiled_difference

HANDLE = "!transform.any_op"
TILING = script(
    f'%op = transform.structured.match ops{{["linalg.generic"]}} in %root : ({HANDLE}) -> {HANDLE}',
    f"%tiled, %loop = transform.structured.tile_using_for %op tile_sizes [32] : ({HANDLE}) -> ({HANDLE}, {HANDLE})",
)


def verdicts(opt, flag, programs):
    chunks = list(enumerate(Chunk("test.mlir", text) for text in programs))
    return [trial.result.verdict for trial in compile_and_check(Compiler(str(opt), (flag,)), chunks, Options())]


def all_edits(text):
    found = edited(text, "f", 0)
    while found:
        yield found[1]
        found = edited(text, "f", found[0] + 1)


def test_a_transform_script_is_run_and_not_compared(llvm_tool):
    assert verdicts(llvm_tool("mlir-opt", 22), "--transform-interpreter", [f"{difference()}\n{TILING}"]) == ["proved"]


def test_the_tiling_family_brings_its_scripts(llvm_tool):
    programs = [text for _, text in islice(FAMILIES["tiling"].programs(Scope(2, has_scripts=True)), 12)]
    assert set(verdicts(llvm_tool("mlir-opt", 22), "--transform-interpreter", programs)) == {"proved"}


def test_peeling_a_first_iteration_that_does_not_run_is_found(llvm_tool):
    flag = "--scf-for-loop-peeling=peel-front"
    reads = on_rows(mixed("%r", "%c0 to %n step %c1", "%z"), "return %r", result="i32")
    assert verdicts(llvm_tool("mlir-opt", 22), flag, [tiled_difference(), reads]) == ["proved", "refuted"]


def test_a_tile_shrinks_in_its_step_and_in_its_map():
    text = tiled_difference("%c0 to %n step %c8", "%c1").replace("(n - i, t)", "(n - i, 8)")
    assert any(re.search(r"s0, 2\)>", found) and "step %c2" in found for found in all_edits(text))


def test_a_tile_shrinks_in_a_script():
    assert any("tile_sizes [2]" in found for found in all_edits(f"{difference()}\n{TILING}"))
