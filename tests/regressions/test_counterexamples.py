"""The project's own `counterexamples/`. Where one is stale, `make counterexamples` writes it anew."""

import re
import runpy
import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from prover.compilers.run.compiler import BUNDLED_NAME, Compiler
from prover.folders.loading import catalog, ship
from prover.refinement.tasks import Options
from prover.regressions.rerun.dispatch import rerun
from prover.regressions.saver import Saver
from prover.regressions.store import finding_folders, load
from prover.workers.pool import Pool
from tests.stored import ROOT, lit, script, snapshot

STORE = ROOT / "counterexamples"
STORED = list(map(load, finding_folders(STORE)))
REGENERATE = runpy.run_path(str(STORE / "regenerate.py"))
STALE = "run `make counterexamples`"
# So long that only a hang meets it.
OPTIONS = Options(timeout=300)


def subject(origin, llvm_tool):
    if origin.folder:
        return ship(catalog()[origin.folder])
    is_bundled = origin.compiler == BUNDLED_NAME
    return Compiler(None if is_bundled else llvm_tool(*origin.compiler.rsplit("-", 1)), origin.flags)


def test_the_index_is_fresh_and_each_fault_and_unsound_entry_has_one_folder():
    stored = [each.finding for each in STORED if each.finding.origin.compiler]
    found = sorted(
        (REGENERATE["function_name"](each.before), each.origin.compiler, *each.origin.flags) for each in stored
    )
    assert found == sorted((fault.function, *fault.command) for fault in REGENERATE["faults"]()), STALE
    entries = [each.finding for each in STORED if not each.finding.origin.compiler]
    found = sorted((each.origin.folder or each.origin.lemma, each.verdict) for each in entries)
    assert found == [(rule.name, rule._expected) for rule in REGENERATE["unsound_entries"]()], STALE
    assert (STORE / "README.md").read_text() == REGENERATE["index"](), STALE


def test_the_manual_links_to_the_test_of_each_current_fault_and_to_the_run_of_each_refuted_one():
    text = REGENERATE["PAGE"].read_text()
    assert text == REGENERATE["page"](), STALE
    current = [each for each in STORED if each.finding.origin.compiler not in (None, "mlir-opt-19")]
    wanted = {each.path / "test.mlir" for each in current}
    wanted |= {each.path / "run.mlir" for each in current if each.finding.counterexample}
    assert {ROOT / path for path in re.findall(r"^\[.*\]: \.\./(.*)", text, re.MULTILINE)} == wanted
    assert all(f"\n{label}: " in text for label in re.findall(r"(?<=[a-z]\])\[[a-z_ ]+\]|\[#\d+\]", text))


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(1)) as workers:
        yield workers


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored.path.name)
def test_a_folder_is_what_would_be_saved_now(tmp_path, llvm_tool, pool, stored):
    """For its program and its input. Finding those again would take minutes."""
    finding, origin = stored.finding, stored.finding.origin
    # The plugin evaluates a lemma.
    if not origin.lemma:
        again = rerun(pool, subject(origin, llvm_tool), finding.before, finding.function, OPTIONS)
        assert again.outcome.result.verdict is finding.verdict, STALE
        finding = replace(finding, after=again.after)
    saved = Saver(tmp_path, pool, OPTIONS).save(finding)
    assert (saved.path.name, snapshot(saved.path)) == (stored.path.name, snapshot(stored.path)), STALE


def test_each_reproducer_shows_its_difference(tmp_path, llvm_tool):
    tools = {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
    with_input = [each.path.name for each in STORED if each.finding.counterexample]
    assert lit(STORE, "run.mlir", tmp_path, **tools) == dict.fromkeys(with_input, True)


@pytest.mark.parametrize("version", [19, 22])
def test_each_lit_test_fails_with_its_compiler_and_passes_without_the_pass(tmp_path, llvm_tool, version):
    paths = [each.path for each in STORED if each.finding.origin.compiler == f"mlir-opt-{version}"]
    for path in paths:
        shutil.copytree(path, tmp_path / "own" / path.name)
    faulty, names = llvm_tool("mlir-opt", version), [path.name for path in paths]
    assert lit(tmp_path / "own", "test.mlir", tmp_path, mlir_opt=faulty) == dict.fromkeys(names, False)
    # Where the verifier itself crashes, a fixed one reports an error.
    reads = f'f=$1; shift 2; {faulty} "$f" "$@" 2>/dev/null || {{ echo "error: rejected"; exit 1; }}'
    fixed = script(tmp_path / "fixed", reads)
    assert lit(tmp_path / "own", "test.mlir", tmp_path, mlir_opt=fixed) == dict.fromkeys(names, True)
