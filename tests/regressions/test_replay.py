import shutil
import subprocess
import sys

import pytest

from tests.stored import DOUBLED, FROZEN, SAME, command, edit_record, folders, record_of, replayed, saved, script


@pytest.fixture
def folder(tmp_path):
    return saved(tmp_path, DOUBLED, SAME, "--canonicalize")


def test_an_after_that_is_right_on_the_stored_input_is_not_called_proved(folder):
    shutil.copy(folder / "before.mlir", folder / "after.mlir")
    run = command("replay", folder)
    assert (run.exit_code, "no longer shows a difference" in run.stdout) == (3, True)


def test_a_compiler_is_asked_whether_it_is_fixed(llvm_tool):
    old, new = (replayed(FROZEN, "--opt", llvm_tool("mlir-opt", version)) for version in (19, 22))
    assert [line["verdict"] for line in old] == ["invalid", "refuted", "refuted"]
    assert len(new) == 3
    assert {line["verdict"] for line in new} <= {"proved", "unchanged"}


def test_wrong_use_is_an_error(tmp_path, folder):
    missing = command("replay", FROZEN, "--opt", tmp_path / "missing")
    assert (missing.exit_code, missing.stderr.count("cannot run")) == (2, 1)
    assert command("replay", folder, "--", "--cse").exit_code == 2
    edit_record(folder, flags=None)
    flagless = command("replay", folder, "--opt", script(tmp_path / "opt", "cat"))
    assert (flagless.exit_code, "nothing was replayed" in flagless.stderr) == (2, True)


DAMAGES = {
    "cut short": (lambda folder: (folder / "finding.json").write_text("{"), "finding.json"),
    "no record": (lambda folder: (folder / "finding.json").unlink(), "finding.json"),
    "no object": (lambda folder: (folder / "finding.json").write_text("[]"), "finding.json"),
    "newer": (lambda folder: edit_record(folder, format_version=2), "finding.json"),
    "wrong type": (lambda folder: edit_record(folder, flags="x"), "finding.json"),
    "no input": (lambda f: edit_record(f, counterexample={"obligation": "shape", "arguments": []}), "finding.json"),
    "no after": (lambda folder: (folder / "after.mlir").unlink(), "after.mlir"),
    "bad after": (lambda folder: (folder / "after.mlir").write_text("func.func @"), "after.mlir"),
    "bad before": (lambda folder: (folder / "before.mlir").write_bytes(b"\xff"), "before.mlir"),
}


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_folder_names_its_file_and_the_others_run(folder, kind):
    damage, file = DAMAGES[kind]
    shutil.copytree(folder, folder.with_name("sound"))
    damage(folder)
    damaged, sound = replayed(folder.parent)
    assert (damaged["verdict"], sound["verdict"]) == ("error", "refuted")
    assert damaged["location"].startswith(str(folder / file))


def test_windows_line_ends_are_no_edit(tmp_path):
    copy = shutil.copytree(FROZEN, tmp_path / "copy")
    for path in copy.glob("*/*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert [line["reason"] for line in replayed(copy)] == [line["reason"] for line in replayed(FROZEN)]


def test_a_stored_folder_cannot_name_what_runs(tmp_path, folder):
    marker = tmp_path / "ran"
    (tmp_path / "rules.py").write_text(f"open({str(marker)!r}, 'w')")
    edit_record(
        folder, compiler=str(script(tmp_path / "cc", f"touch {marker}")), folder="f", rules=str(tmp_path / "rules.py")
    )
    assert [line["verdict"] for line in replayed(folder)] == ["refuted"]
    assert not marker.exists()
    log = tmp_path / "log"
    named = script(tmp_path / "opt", f'echo "$@" >> {log}; cat')
    for flags in (
        ["--load-pass-plugin=x.so"],
        ["@x.so"],
        ["--snapshot-op-locations=filename=x.so"],
        ["--transform-interpreter"],
    ):
        edit_record(folder, flags=["--canonicalize", *flags])
        (line,) = replayed(folder, "--opt", named)
        assert line["verdict"] == "error"
        assert "give the flags after `--`" in line["reason"]
    assert "x.so" not in log.read_text()
    assert [line["verdict"] for line in replayed(folder, "--opt", named, "--", "--cse")] == ["unchanged"]


def test_replay_loads_no_solver():
    code = "import sys, prover.regressions.rerun.stored_input; print('z3' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_format_version_1_still_replays():
    stored = [record_of(folder) for folder in folders(FROZEN)]
    assert {record["format_version"] for record in stored} == {1}
    assert [line["verdict"] for line in replayed(FROZEN)] == [record["verdict"] for record in stored]
