"""`validate --baseline`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.compiling import lit_file, miscompiled, right, stand_in, validated
from tests.stored import command

# Written by the first release. It is never regenerated: users have such files.
FROZEN = Path(__file__).parents[1] / "baseline_v1"
RUN = "// RUN: mlir-opt %s -split-input-file -canonicalize\n"


def recorded(baseline):
    return [(entry["file"], entry["function"]) for entry in json.loads(baseline.read_text())["known"]]


def test_only_new_findings_fail(tmp_path):
    baseline, file = tmp_path / "known.json", lit_file(tmp_path, RUN + miscompiled("old"))
    # A mistyped path must not let CI pass.
    assert validated(file, "--baseline", baseline)[0] == 1
    written = baseline.read_text()
    moved = lit_file(tmp_path, RUN + right(), "// A comment.\n" + miscompiled("old").replace("%x", "%y"), name="moved")
    assert validated(moved, "--baseline", baseline)[0] == 0
    lit_file(tmp_path, RUN + miscompiled("old") + miscompiled("new"))
    status, lines = validated(file, "--baseline", baseline)
    assert (status, [line["known"] for line in lines]) == (1, [True, False])
    assert validated(moved, "--baseline", baseline, "--", "--cse", "--canonicalize")[0] == 1
    assert baseline.read_text() == written


def test_an_update_replaces_only_what_was_looked_at(tmp_path):
    baseline = tmp_path / "known.json"
    files = [lit_file(tmp_path, RUN + miscompiled(name), name=name) for name in "abc"]
    assert validated(*files, "--baseline", baseline, "--update-baseline")[0] == 0
    lit_file(tmp_path, RUN + right(), name="a")
    run = command("validate", files[0], "--baseline", baseline)
    assert run.exit_code == 0
    assert "no longer occur: 1" in run.stderr
    files[1].unlink()
    assert validated(*files[:2], "--baseline", baseline, "--update-baseline")[0] == 2
    assert recorded(baseline) == [("b", "b"), ("c", "c")]


def test_a_version_1_baseline_still_matches(tmp_path):
    folder = shutil.copytree(FROZEN, tmp_path / "copy")
    status, lines = validated(folder / "test.mlir", "--opt", stand_in(tmp_path), "--baseline", folder / "known.json")
    assert status == 0
    # What it has as `unsupported` may be proved by now.
    assert {line["verdict"] for line in lines if line["known"]} >= {"refuted", "invalid", "crashed"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "mlir-prover baseline", "version": 2}', "has version 2, and this release reads 1"),
        ('{"format": "mlir-prover baseline", "version": 1, "known": [{}]}', "lacks the field 'file'"),
        ("<<<<<<< HEAD\n", "this is not a baseline"),
        ("[]", "this is not a baseline"),
    ],
)
def test_what_is_no_baseline_is_refused_and_kept(tmp_path, text, message):
    (baseline := tmp_path / "known.json").write_text(text)
    run = command("validate", lit_file(tmp_path, RUN + right()), "--baseline", baseline, "--update-baseline")
    assert (run.exit_code, baseline.read_text()) == (2, text)
    assert message in run.stderr


def test_a_baseline_in_a_missing_folder_is_refused_before_the_run(tmp_path):
    run = command("validate", lit_file(tmp_path, RUN + right()), "--baseline", tmp_path / "no" / "known.json")
    assert (run.exit_code, run.stdout) == (2, "")
