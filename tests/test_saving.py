import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stored import ROOT, command, edit_record, folders, lit, replayed, script, snapshot
from support import function

WRONG = ROOT / "examples" / "expand_of_collapse.mlir"
FROZEN = ROOT / "tests" / "stored_v1"
V = "tensor<?xi32>"
SAME = function(f"(%x: {V}) -> {V}", "return %x")
DOUBLED = function(f"(%x: {V}) -> {V}", f"%r = arith.addi %x, %x : {V}", "return %r")


def save(tmp_path, before, after, *flags):
    (tmp_path / "a.mlir").write_text(before)
    (tmp_path / "b.mlir").write_text(after)
    return command("check", tmp_path / "a.mlir", tmp_path / "b.mlir", "--save", tmp_path / "saved", "--", *flags)


def pytest_in(folder, *arguments):
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "mlir_prover", *arguments]
    return subprocess.run(
        ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *words], cwd=folder, capture_output=True, text=True
    )


@pytest.fixture
def folder(tmp_path):
    assert save(tmp_path, DOUBLED, SAME, "--canonicalize").exit_code == 1
    (found,) = folders(tmp_path / "saved")
    return found


def test_a_refutation_is_stored_with_its_input_and_both_results(folder):
    assert folder.name.startswith("canonicalize-f-refuted-")
    assert set(snapshot(folder)) == {"before.mlir", "after.mlir", "finding.json", "test.mlir", "run.mlir"}
    record = json.loads((folder / "finding.json").read_text())
    (x,) = record["counterexample"]["arguments"][0]["elements"]
    assert [record["results"][side][0]["elements"] for side in ("before", "after")] == [[2 * x], [x]]
    assert [(line["verdict"], line["reason"]) for line in replayed(folder)] == [("refuted", record["reason"])]
    assert command("replay", folder).exit_code == 1


def test_only_findings_are_saved_each_with_its_own_function_alone(tmp_path):
    before = "\n// -----\n".join([SAME + "\n" + DOUBLED.replace("@f", "@g"), SAME, SAME])
    after = "\n// -----\n".join([SAME + "\n" + SAME.replace("@f", "@g"), SAME.replace("i32", "i8"), "garbage"])
    save(tmp_path, before, after)
    found = [(line["function"], line["verdict"]) for line in replayed(tmp_path / "saved")]
    assert found == [("f", "invalid"), ("g", "refuted"), (None, "invalid")]
    assert "@f" not in (folders(tmp_path / "saved")[1] / "before.mlir").read_text()
    assert not list(tmp_path.rglob("test.mlir"))


def test_saving_again_keeps_a_users_edits_and_names(tmp_path, folder):
    (folder / "test.mlir").write_text("// mine")
    folder.rename(folder.with_name("renamed"))
    before = snapshot(tmp_path / "saved")
    assert "already saved" in save(tmp_path, "// a comment\n" + DOUBLED, SAME, "--canonicalize").stderr
    assert snapshot(tmp_path / "saved") == before


def test_a_name_that_is_taken_is_left_alone(tmp_path, folder):
    edit_record(folder, id="another")
    before = snapshot(folder)
    for _ in range(2):
        save(tmp_path, DOUBLED, SAME, "--canonicalize")
    assert [path.name for path in folders(folder.parent)] == [folder.name, f"{folder.name}-2"]
    assert snapshot(folder) == before


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    def write(path, content, real=Path.write_bytes):
        if path.name == "after.mlir":
            raise OSError(28, "No space left on device")
        real(path, content)

    monkeypatch.setattr(Path, "write_bytes", write)
    assert "No space left" in save(tmp_path, DOUBLED, SAME).stderr
    assert folders(tmp_path / "saved") == []


def test_wrong_use_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    for arguments in (["--save", tmp_path / "file"], ["--save", tmp_path / "file" / "x"], ["--", "--canonicalize"]):
        run = command("check", WRONG, *arguments)
        assert (run.exit_code, run.stdout) == (2, "")
    assert [command("replay", path).exit_code for path in (tmp_path, tmp_path / "missing")] == [2, 2]


def test_names_and_flags_stay_text(tmp_path):
    name = r'@"../../x\0A// RUN: echo CHECK: [[a]] {{b}} %s \22"'
    flags = ["--a=$(touch b); 'c' \"d\" | %s\n// RUN: e", "../f\\"]
    save(tmp_path, DOUBLED.replace("@f", name), SAME.replace("@f", name), *flags)
    (folder,) = folders(tmp_path / "saved")
    assert set(folder.name) <= set("abcdefghijklmnopqrstuvwxyz0123456789-")
    assert [line["verdict"] for line in replayed(folder)] == ["refuted"]
    seen = tmp_path / "seen"
    compiler = script(tmp_path / "opt", f'printf "%s\\n" "$@" >> {seen}; /bin/cat {folder}/before.mlir')
    assert lit(folder, "test.mlir", tmp_path, mlir_opt=compiler) == {folder.name: True}
    assert seen.read_text().splitlines()[1:] == [flag.replace("\n", " ") for flag in flags]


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
    for flags in (["--load-pass-plugin=x.so"], ["@x.so"], ["--snapshot-op-locations=filename=x.so"]):
        edit_record(folder, flags=["--canonicalize", *flags])
        (line,) = replayed(folder, "--opt", named)
        assert line["verdict"] == "error"
        assert "give the flags after `--`" in line["reason"]
    assert "x.so" not in log.read_text()
    assert [line["verdict"] for line in replayed(folder, "--opt", named, "--", "--cse")] == ["unchanged"]


def test_the_plugin_passes_what_still_shows_and_fails_the_rest(tmp_path):
    project = shutil.copytree(FROZEN, tmp_path / "project")
    stored = len(folders(project))
    for verdict in ("refuted", "invalid"):
        right = shutil.copytree(min(FROZEN.glob(f"canonicalize*{verdict}*")), project / f"right-{verdict}")
        shutil.copy(right / "before.mlir", right / "after.mlir")
    (project / "damaged-refuted-00000000").mkdir()
    (project / "damaged-refuted-00000000" / "finding.json").write_text("{")
    (project / "foreign").mkdir()
    (project / "foreign" / "finding.json").write_text('{"severity": 3}')
    run = pytest_in(project)
    assert f"3 failed, {stored} passed" in run.stdout
    assert "no longer shows a difference" in run.stdout
    assert "no longer invalid" in run.stdout


def test_the_plugin_loads_nothing_in_a_project_without_findings(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('prover', 'z3', 'iree'))}\n"
        "    assert loaded == {'prover', 'prover.regressions', 'prover.regressions.plugin'}\n"
    )
    assert "1 passed" in pytest_in(tmp_path).stdout


def test_replay_loads_no_solver():
    code = "import sys, prover.regressions.stored_input; print('z3' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_format_version_1_still_replays():
    stored = [json.loads((folder / "finding.json").read_text()) for folder in folders(FROZEN)]
    assert {record["format_version"] for record in stored} == {1}
    assert [line["verdict"] for line in replayed(FROZEN)] == [record["verdict"] for record in stored]
