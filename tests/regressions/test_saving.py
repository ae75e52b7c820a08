import re
from pathlib import Path

import pytest

from tests.stored import (
    DOUBLED,
    ROOT,
    SAME,
    V,
    command,
    edit_record,
    folders,
    lit,
    record_of,
    replayed,
    save,
    saved,
    script,
    snapshot,
)

WRONG = ROOT / "examples" / "expand_of_collapse.mlir"


@pytest.fixture
def folder(tmp_path):
    return saved(tmp_path, DOUBLED, SAME, "--canonicalize")


def test_a_refutation_is_stored_with_its_input_and_both_results(folder):
    assert folder.name.startswith("canonicalize-f-refuted-")
    assert set(snapshot(folder)) == {"before.mlir", "after.mlir", "finding.json", "test.mlir", "run.mlir"}
    record = record_of(folder)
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


def test_a_crash_is_stored_without_after(tmp_path):
    crashing = script(
        tmp_path / "opt", 'text=$(cat); case "$*$text" in *--cse*addi*) kill -SEGV $$;; esac; echo "$text"'
    )
    (tmp_path / "a.mlir").write_text(DOUBLED.replace("return", f"%unused = arith.muli %r, %r : {V}\nreturn"))
    command("validate", tmp_path / "a.mlir", "--opt", crashing, "--save", tmp_path / "saved", "--", "--cse")
    (folder,) = folders(tmp_path / "saved")
    assert set(snapshot(folder)) == {"before.mlir", "finding.json", "test.mlir"}
    assert "muli" not in (folder / "before.mlir").read_text()
    assert [line["verdict"] for line in replayed(folder)] == ["crashed"]
    assert [line["verdict"] for line in replayed(folder, "--opt", crashing)] == ["crashed"]
    fixed = script(tmp_path / "fixed", 'case $1 in /*) /bin/cat "$1";; *) cat;; esac')
    assert command("replay", folder, "--opt", fixed).exit_code == 0
    dying = script(tmp_path / "dying", "kill -SEGV $$")
    assert [lit(folder, "test.mlir", tmp_path, mlir_opt=opt)[folder.name] for opt in (dying, fixed)] == [False, True]


def test_the_test_of_a_program_that_needs_linking_checks_its_ops(tmp_path):
    callee = "\n" + SAME.replace("@f", "private @g")
    calling = SAME.replace("return %x", f"%r = func.call @g(%x) : ({V}) -> {V}\nreturn %r")
    folder = saved(tmp_path, calling + callee, DOUBLED + callee, "--inline")
    assert re.search(r"CHECK: .* = call", (folder / "test.mlir").read_text())
