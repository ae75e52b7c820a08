"""Runs the commands that save and replay findings, and runs the lit tests that they write."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from prover.cli.main import main
from tests.support import function

ROOT = Path(__file__).parent.parent
_BIN = Path(sys.executable).parent
FROZEN = ROOT / "tests" / "stored_v1"
V = "tensor<?xi32>"
SAME = function(f"(%x: {V}) -> {V}", "return %x")
DOUBLED = function(f"(%x: {V}) -> {V}", f"%r = arith.addi %x, %x : {V}", "return %r")


def command(*arguments):
    """In this process, so that its workers serve the next command too."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def save(tmp_path, before, after, *flags):
    (tmp_path / "a.mlir").write_text(before)
    (tmp_path / "b.mlir").write_text(after)
    return command("check", tmp_path / "a.mlir", tmp_path / "b.mlir", "--save", tmp_path / "saved", "--", *flags)


def saved(tmp_path, before, after, *flags):
    assert save(tmp_path, before, after, *flags).exit_code == 1
    (found,) = folders(tmp_path / "saved")
    return found


def replayed(*arguments):
    return [json.loads(line) for line in command("replay", "--json", *arguments).stdout.splitlines()]


def folders(root):
    return sorted(root.iterdir())


def snapshot(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def record_of(folder):
    return json.loads((folder / "finding.json").read_text())


def edit_record(folder, /, **fields):
    (folder / "finding.json").write_text(json.dumps(record_of(folder) | fields))


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def lit(root, name, scratch, **tools):
    """Whether the test of that name passes, for each folder of `root`. `mlir_opt` stands for `mlir-opt`."""
    suite = Path(scratch, f"suite{len(os.listdir(scratch))}")
    (suite / "bin").mkdir(parents=True)
    for test in root.rglob(name):
        (suite / f"{test.parent.name}.mlir").write_bytes(test.read_bytes())
    for tool, path in {"FileCheck": _BIN / "filecheck", **tools}.items():
        script(suite / "bin" / tool.replace("_", "-"), f'exec {shlex.quote(str(path))} "$@"')
    libraries = (
        Path(tools["mlir_runner"]).resolve().parent.parent.glob("lib/*_utils.so*") if "mlir_runner" in tools else ()
    )
    substitutions = [("%" + re.sub(r"^lib|\.so.*", "", path.name), str(path)) for path in libraries]
    (suite / "lit.cfg.py").write_text(
        "import lit.formats\n"
        "config.name, config.test_format, config.suffixes = 's', lit.formats.ShTest(), ['.mlir']\n"
        f"config.environment['PATH'] = {str(suite / 'bin')!r}\n"
        f"config.substitutions += {substitutions!r}\n"
    )
    subprocess.run([_BIN / "lit", "-v", "-j1", "-o", suite / "report.json", suite], check=False)
    tests = json.loads((suite / "report.json").read_text())["tests"]
    assert {test["code"] for test in tests} <= {"PASS", "FAIL"}
    return {test["name"].removeprefix("s :: ").removesuffix(".mlir"): test["code"] == "PASS" for test in tests}
