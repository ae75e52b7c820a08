"""`check LOG` and `check INPUT LOG`, on logs that the bundled compiler writes."""

import subprocess
import warnings
from functools import cache

import pytest

import prover
from prover.compilers.run.compiler import _bundled
from tests.compiling import lit_file, miscompiled, right, untouched
from tests.stored import command, folders, replayed

PROGRAM = "func.func private @declared(i32)\n" + right() + miscompiled() + untouched()
AFTER_ALL, BEFORE_ALL = "--mlir-print-ir-after-all", "--mlir-print-ir-before-all"


@cache
def log(*flags, program=PROGRAM):
    """With the compiler's output at its end."""
    passes = "--pass-pipeline=builtin.module(func.func(cse,canonicalize),symbol-dce)"
    arguments = [_bundled(), passes, "--mlir-disable-threading", *flags]
    return subprocess.run(arguments, input=program, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def dump(name, text):
    return f"// -----// IR Dump After Pass ({name}) //----- //\n{text}\n"


def changes(*files):
    with warnings.catch_warnings(action="ignore"):
        results = prover.check(*files)
    return [(one.function, one.verdict, one.to_json().get("pass")) for one in results if one.verdict != "unchanged"]


@pytest.mark.parametrize("with_input", [False, True])
@pytest.mark.parametrize(
    "flags",
    [
        [AFTER_ALL],
        [BEFORE_ALL],
        [AFTER_ALL, BEFORE_ALL, "--mlir-print-op-generic"],
        [BEFORE_ALL, "--mlir-print-ir-module-scope", "--mlir-print-debuginfo"],
    ],
    ids=["after", "before", "both", "module scope"],
)
def test_each_change_is_put_down_to_its_pass(flags, with_input):
    found = changes(*[PROGRAM] * with_input, log(*flags))
    assert found == [("right", "proved", "canonicalize"), ("wrong", "refuted", "canonicalize")]


def test_a_finding_points_into_the_log_and_is_saved(tmp_path):
    file = lit_file(tmp_path, log(AFTER_ALL))
    run = command("check", file, "--save", tmp_path / "saved")
    (headline,) = (line for line in run.stdout.splitlines() if "refuted @" in line)
    assert (run.exit_code, headline.endswith("; in pass canonicalize")) == (1, True)
    assert "(canonicalize)" in file.read_text().splitlines()[int(headline.split(":")[1]) - 2]
    assert [line["verdict"] for line in replayed(*folders(tmp_path / "saved"))] == ["refuted"]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ([dump("a", right()) + dump("b", right())], "no dump comes before it: a"),
        ([(dump("a", right()) + dump("b", right())).replace("After", "Before")], "no dump comes after it: b"),
        ([right() + untouched(), dump("a", right())], "no dump holds it: @untouched"),
    ],
)
def test_what_a_log_cannot_show_is_said(files, note):
    with pytest.warns(UserWarning, match=note):
        prover.check(*files)


def test_the_same_text_under_another_alias_is_a_change():
    body = "  func.func @f(%x: index) -> index {\n    %r = affine.apply #map(%x)\n    return %r : index\n  }\n"
    text = "".join(dump(f"p{n}", f"#map = affine_map<(d0) -> (d0 + {n})>\nmodule {{\n{body}}}\n") for n in (1, 2))
    assert changes(text) == [("f", "refuted", "p2")]


@pytest.mark.parametrize(
    "ending",
    [
        dump("b", right())[:-20],
        "t.mlir:1:1: error: failed to legalize\n",
        dump("b", right()).replace("Pass", "Pass Failed"),
        "// -----\n" + dump("b", right()),
    ],
    ids=["cut short", "a complaint", "a failed pass", "split"],
)
def test_a_log_that_ends_badly_is_an_error(ending):
    assert [verdict for _, verdict, _ in changes(dump("a", right()) * 2 + ending)] == ["error"]


def test_a_lost_function_is_invalid():
    whole = "module {\n" + "".join(f"  {line}\n" for line in untouched().splitlines()) + "}\n"
    assert changes(right() + untouched(), dump("a", whole)) == [("right", "invalid", "a")]


def test_dumps_that_are_pasted_into_two_files_are_compared_as_they_stand():
    assert changes(dump("a", right()), dump("b", untouched("right"))) == [("right", "refuted", None)]
