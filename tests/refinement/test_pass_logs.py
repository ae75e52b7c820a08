"""`check LOG` and `check INPUT LOG`, on logs that the bundled compiler writes."""

import json
import subprocess
import textwrap
import warnings
from contextlib import closing
from functools import cache

import pytest

import prover
from prover.compilers.run.compiler import _bundled
from prover.refinement.batch import Batch, Text
from prover.refinement.tasks import Options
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
        ([dump("a", right()) + dump("b", right())], "no dump comes before it: pass a"),
        ([(dump("a", right()) + dump("b", right())).replace("After", "Before")], "no dump comes after it: pass b"),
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


def test_spaces_at_the_ends_of_lines_change_nothing():
    text = (dump("a", right()) + dump("b", untouched("right"))).replace("\n", "  \n")
    assert changes(right(), text) == [("right", "refuted", "b")]


def test_a_lost_function_is_invalid():
    whole = "module {\n" + "".join(f"  {line}\n" for line in untouched().splitlines()) + "}\n"
    assert changes(right() + untouched(), dump("a", whole)) == [("right", "invalid", "a")]


def test_dumps_that_are_pasted_into_two_files_are_compared_as_they_stand():
    assert changes(dump("a", right()), dump("b", untouched("right"))) == [("right", "refuted", None)]


def test_a_pass_that_is_not_checked_is_named_in_the_summary_and_in_the_json(tmp_path):
    file = lit_file(tmp_path, dump("a", right()) + dump("b", right()))
    assert command("check", file).stdout == "1 unchanged; not checked: pass a\n"
    assert json.loads(command("check", file, "--json").stdout)["unchecked"] == ["pass a"]


def function(name, *lines, visibility=""):
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func {visibility}@{name}(%x: i8) -> i8 {{\n{body}  return %r : i8\n}}\n"


def test_a_dump_of_a_callee_is_checked_through_its_callers_and_no_others():
    top, middle = (f"%r = call @{callee}(%x) : (i8) -> i8" for callee in ("middle", "leaf"))
    old, new = (function("leaf", f"%r = arith.{op} %x, %x : i8", visibility="private ") for op in ("addi", "subi"))
    program = function("top", top) + function("middle", middle, visibility="private ") + old + untouched()
    assert changes(program, dump("a", new) + dump("b", old)) == [("top", "refuted", "a"), ("top", "refuted", "b")]


def module(text, head="module"):
    return f"{head} {{\n{textwrap.indent(text, '  ')}}}\n"


def test_a_resource_is_unchanged_only_if_its_blob_is():
    body = "  %r = arith.constant dense_resource<w> : tensor<1xi8>\n  return %r : tensor<1xi8>\n"
    text = module(f"func.func @f() -> tensor<1xi8> {{\n{body}}}\n")
    blob = '\n{{-#\n  dialect_resources: {{\n    builtin: {{\n      w: "0x01000000{}"\n    }}\n  }}\n#-}}\n'.format
    assert changes(text + blob("01"), dump("a", text) + dump("b", text + blob("01"))) == []
    assert changes(text + blob("01"), dump("a", text) + dump("b", text + blob("02"))) == [("f", "refuted", "b")]
    assert changes(dump("a", text + blob("01")) + dump("b", text + blob("02"))) == [("f", "refuted", "b")]


def test_a_function_that_is_renamed_in_a_private_module_is_no_fault():
    head = 'module @inner attributes {sym_visibility = "private"}'
    old, new = (dump(name, module(module(untouched(name), head))) for name in "ab")
    assert changes(old + new) == [("inner::a", "unsupported", "b")]


def test_the_first_result_comes_before_the_last_dump_is_read(monkeypatch):
    asked = []
    monkeypatch.setattr(Batch, "_read", lambda *step, read=Batch._read: asked.append(step) or read(*step))
    text = "".join(dump("a", function("f", f"%r = arith.constant {number} : i8")) for number in range(50))
    with closing(Batch(Text("log", text), None, Options(), jobs=1).outcomes()) as outcomes:
        assert next(outcomes).result.verdict == "refuted"
    assert len(asked) < 20
