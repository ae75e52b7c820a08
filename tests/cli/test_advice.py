"""The mistakes of a new user, each of which must be answered with what to do next."""

import pytest

from tests.stored import command
from tests.support import function

SIGNATURE = "(%x: tensor<4xi32>) -> tensor<4xi32>"
FILES = {
    "same.mlir": function(SIGNATURE, "return %x"),
    "renamed.mlir": function(SIGNATURE, "return %x").replace("@f", "@g"),
    "tosa.mlir": function(SIGNATURE, "%r = tosa.abs %x : (tensor<4xi32>) -> tensor<4xi32>", "return %r"),
    "unknown.mlir": function(SIGNATURE, '%r = "my.op"(%x) : (tensor<4xi32>) -> tensor<4xi32>', "return %r"),
    "undefined.mlir": function(
        SIGNATURE,
        "%0 = arith.constant dense<0> : tensor<4xi32>",
        "%r = arith.divui %x, %0 : tensor<4xi32>",
        "return %r",
    ),
    "build.log": "compiling... done\n",
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("words", "status", "advice"),
    [
        ("check same.mlir renamed.mlir", 1, "hint: functions are paired by name"),
        ("check tosa.mlir same.mlir", 3, "hint: `--lower tosa`"),
        ("check unknown.mlir same.mlir", 3, "replace its results by function arguments"),
        ("check undefined.mlir same.mlir", 3, "hint: `vacuous` means"),
        ("check same.mlir build.log", 3, "--mlir-print-ir-after-all"),
        ("check .", 2, "DIR/*.mlir"),
        ("check same.mlir -cse", 2, "No such option '-cse'. To check a compiler's passes"),
        ("check same.mlir --timeuot=3", 2, "Did you mean '--timeout'?"),
        ("opt same.mlir --cse", 2, "audit --list"),
        ("validate same.mlir -cse", 2, "No such option '-cse'. Flags for the compiler go after `--`"),
        ("validate -- --cse same.mlir", 2, "It goes before `--`"),
        ("validate same.mlir -- --cse --json", 2, "hint: --json is an option of mlir-prover"),
        ("validate same.mlir -- cse", 2, "write a pass with its dashes"),
        ("validate same.mlir -- --my-pass", 2, "name yours with --opt"),
        ("validate same.mlir --opt ./missing -- --cse", 2, "hint: --opt takes the path"),
        ("validate same.mlir -j1 -- --cse", 0, "nothing to prove"),
        ("hunt same.mlir -- --cse", 2, "Tests to vary go after --from"),
        ("replay same.mlir", 2, "same.mlir: error: this is not a directory"),
    ],
)
def test_a_mistake_is_answered(words, status, advice):
    run = command(*words.split())
    assert (run.exit_code, run.stderr.count(advice)) == (status, 1), run.output


def test_json_gets_no_hints():
    assert command("check", "tosa.mlir", "same.mlir", "--json").stderr == ""
