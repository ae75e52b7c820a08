"""The project's own `counterexamples/`. Where one is stale, `make counterexamples` writes it anew."""

import runpy
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from stored import ROOT, lit, snapshot

from prover.compilers.compiler import BUNDLED_NAME, Compiler
from prover.refinement.tasks import Options
from prover.regressions.saver import Saver
from prover.regressions.store import finding_folders, load
from prover.regressions.subjects import rerun
from prover.workers.pool import Pool

STORE = ROOT / "counterexamples"
STORED = list(map(load, finding_folders(STORE)))
REGENERATE = runpy.run_path(str(STORE / "regenerate.py"))
STALE = "run `make counterexamples`"
# So long that only a hang meets it.
OPTIONS = Options(timeout=300)


def executable(name, llvm_tool):
    return None if name == BUNDLED_NAME else llvm_tool(*name.rsplit("-", 1))


def test_the_index_is_fresh_and_each_fault_has_one_folder():
    stored = [each.finding for each in STORED if each.finding.origin.compiler]
    found = sorted((each.function, each.origin.compiler, *each.origin.flags) for each in stored)
    assert found == sorted((fault.function, *fault.command) for fault in REGENERATE["faults"]()), STALE
    assert (STORE / "README.md").read_text() == REGENERATE["index"](STORE), STALE


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored.path.name)
def test_a_folder_is_what_would_be_saved_now(tmp_path, llvm_tool, stored):
    """For its program and its input. Finding those again would take minutes."""
    finding, origin = stored.finding, stored.finding.origin
    with closing(Pool(1)) as pool:
        subject = Compiler(executable(origin.compiler, llvm_tool), origin.flags)
        again = rerun(pool, subject, finding.before, finding.function, OPTIONS)
        assert again.outcome.result.verdict is finding.verdict, STALE
        saved = Saver(tmp_path, pool, OPTIONS).save(replace(finding, after=again.after))
    assert (saved.path.name, snapshot(saved.path)) == (stored.path.name, snapshot(stored.path)), STALE


def test_each_reproducer_shows_its_difference(tmp_path, llvm_tool):
    tools = {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
    with_input = [each.path.name for each in STORED if each.finding.counterexample]
    assert lit(STORE, "run.mlir", tmp_path, **tools) == dict.fromkeys(with_input, True)


@pytest.mark.parametrize("version", [19, 22])
def test_each_lit_test_fails_with_its_compiler(tmp_path, llvm_tool, version):
    paths = [each.path for each in STORED if each.finding.origin.compiler == f"mlir-opt-{version}"]
    for path in paths:
        shutil.copytree(path, tmp_path / "own" / path.name)
    passed = lit(tmp_path / "own", "test.mlir", tmp_path, mlir_opt=llvm_tool("mlir-opt", version))
    assert passed == {path.name: False for path in paths}
