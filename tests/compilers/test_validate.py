"""`mlir-prover validate`, on the bundled compiler unless a test needs another."""

import subprocess
from pathlib import Path

import pytest

from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler
from prover.compilers.run.run_lines import read_run_lines
from prover.compilers.validate import validation
from prover.ir.source import ReadError, split_chunks
from tests.compiling import BROKEN, lit_file, miscompiled, right, stand_in, untouched, validated, verdicts
from tests.stored import command, script

RUN = "// RUN: mlir-opt %s -split-input-file -canonicalize | FileCheck %s\n"
TRANSFORM = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !transform.any_op
    transform.yield
  }
}
"""
ILL_TYPED = "func.func @bad(%x: i32) -> i64 {\n  return %x : i32\n}\n"


def test_a_lit_file_is_checked_under_each_of_its_run_lines(tmp_path):
    second = "// RUN: mlir-opt %s -split-input-file \\\n// RUN:   -symbol-dce -verify-diagnostics -o %t\n"
    expected = ILL_TYPED.replace("{\n", "{\n  // expected-error @+1 {{type of return operand}}\n")
    file = lit_file(tmp_path, RUN + second + RUN + right("f") + untouched(), miscompiled("f"), expected)
    status, lines = validated(file)
    assert status == 1
    assert [line["flags"] for line in lines] == [["-canonicalize"]] * 4 + [["-symbol-dce"]] * 4
    assert verdicts(lines[:4]) == [
        (0, "f", "proved"),
        (0, "untouched", "unchanged"),
        (1, "f", "refuted"),
        (2, None, "unchanged"),
    ]
    assert {line["verdict"] for line in lines[4:]} == {"unchanged"}
    assert lines[2]["location"] == f"{file}:13:1"
    assert lines[2]["counterexample"]["needs_empty"] is True


def test_a_file_from_a_windows_editor_gives_the_same_results(tmp_path):
    file = lit_file(tmp_path, RUN + right(), miscompiled())
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert verdicts(validated(file)[1]) == [(0, "right", "proved"), (1, "wrong", "refuted")]


def test_a_transform_script_runs_and_is_not_itself_checked(tmp_path):
    file = lit_file(tmp_path, "// RUN: mlir-opt %s -transform-interpreter\n" + right() + miscompiled() + TRANSFORM)
    assert verdicts(validated(file)[1]) == [(0, "right", "proved"), (0, "wrong", "refuted")]


def test_chunks_that_share_an_alias_stay_together_unless_the_run_line_splits_them(tmp_path):
    file = lit_file(tmp_path, "// RUN: mlir-opt %s -canonicalize\n!t = i32\n", right().replace("i32", "!t"))
    assert verdicts(validated(file)[1]) == [(0, "right", "proved")]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('RUN: mlir-opt %s -canonicalize="a b" 2>&1 | FileCheck %s', [("-canonicalize=a b",)]),
        ("RUN: mlir-opt -a < %s > %t && iree-opt -b %s", [("-a",), ("-b",)]),
        ("RUN: cat %s | env X=1 mlir-opt-22 -a | mlir-opt -b | FileCheck %s", [("-a", "-b")]),
        ("DEFINE: %{run} = mlir-opt %s -a\n// RUN: %{run} -b", [("-a", "-b")]),
        ("RUN: not mlir-opt %s -a", []),
        ("RUN: mlir-prover validate %s --opt mlir-opt", []),
        ("RUN: mlir-opt %t -a; FileCheck %s", []),
    ],
)
def test_run_lines_are_read_as_lit_would_run_them(text, arguments):
    lines = read_run_lines(split_chunks("t.mlir", f"// {text}\n{right()}"))
    assert [line.arguments for line in lines] == arguments


@pytest.mark.parametrize("text", ['RUN: mlir-opt %s -a="b', "RUN: mlir-opt %s \\"])
def test_a_broken_run_line_is_pointed_at(text):
    with pytest.raises(ReadError) as raised:
        read_run_lines(split_chunks("t.mlir", f"\n// {text}\n{right()}"))
    assert raised.value.location == "t.mlir:2"


def test_a_run_line_runs_nothing_but_passes(tmp_path):
    made = tmp_path / "made"
    lines = [
        f"touch {made}; mlir-opt %s -canonicalize -o {made} --log-actions-to={made} | tee {made}",
        f"mlir-opt %s --snapshot-op-locations=filename={made}",
    ]
    _, results = validated(lit_file(tmp_path, "".join(f"// RUN: {line}\n" for line in lines) + right()))
    assert [result["verdict"] for result in results] == ["proved", "error"]
    assert "give the flags after `--`" in results[1]["reason"]
    assert not made.exists()


def test_a_crash_costs_only_its_own_chunk(tmp_path):
    file = lit_file(tmp_path, right(), right("crash"), ILL_TYPED, miscompiled())
    status, lines = validated(file, "--opt", stand_in(tmp_path), "--", "--canonicalize")
    assert status == 1
    assert verdicts(lines) == [
        (0, "right", "proved"),
        (1, None, "crashed"),
        (2, None, "error"),
        (3, "wrong", "refuted"),
    ]
    assert "SIGKILL: Assertion `rank > 0' failed" in lines[1]["reason"]
    assert lines[2]["location"] == f"{file}:12:3"


@pytest.mark.parametrize("seconds", [0, 60, "no number, so the group's task raises"])
def test_pairs_that_go_to_workers_in_groups_keep_their_own_verdicts(tmp_path, monkeypatch, seconds):
    def submit(pool, pairs, options):
        return pool.submit("prover.refinement.decide:decide_while_quick", (pairs, options, seconds), 60)

    monkeypatch.setattr(validation, "submit_quick_decisions", submit)
    monkeypatch.setattr(validation, "_MANY_PAIRS", 1)
    monkeypatch.setattr(validation, "_PAIRS_IN_GROUP", 3)
    makers = {"proved": right, "unchanged": untouched, "refuted": miscompiled}
    expected = ["proved", "unchanged", "refuted", "proved", "proved", "proved", "refuted", "proved"]
    file = lit_file(tmp_path, *(makers[verdict](f"f{at}") for at, verdict in enumerate(expected)))
    _, lines = validated(file, "--jobs", "2", "--", "--canonicalize")
    assert verdicts(lines) == [(at, f"f{at}", verdict) for at, verdict in enumerate(expected)]


def test_a_hang_costs_only_its_own_chunk_and_leaves_no_process(tmp_path):
    file = lit_file(tmp_path, untouched(), right("hang"), untouched())
    _, lines = validated(file, "--opt", stand_in(tmp_path), "--timeout", 3, "--", "--canonicalize")
    assert [line["verdict"] for line in lines] == ["unchanged", "crashed", "unchanged"]
    assert lines[1]["reason"] == "the compiler did not finish in 3 s"
    for pid in (tmp_path / "hung").read_text().split():
        state = Path(f"/proc/{pid}/stat")
        assert not state.exists() or ") Z " in state.read_text()


def test_a_real_crash_names_its_pass(tmp_path, llvm_tool):
    file = lit_file(tmp_path, right(), BROKEN.replace("1x?", "1x2").replace("?x?", "?x2"), right())
    _, lines = validated(file, "--opt", llvm_tool("mlir-opt", 22), "--", "--cse", "--linalg-fold-unit-extent-dims")
    assert [line["verdict"] for line in lines] == ["proved", "crashed", "proved"]
    assert lines[1]["pass"] == "linalg-fold-unit-extent-dims"


@pytest.mark.parametrize("version", [None, 19, 22])
def test_a_batch_gives_each_program_the_run_that_it_has_alone(llvm_tool, version):
    compiler = Compiler(version and llvm_tool("mlir-opt", version), ("--canonicalize",))
    programs = [right(), ILL_TYPED, "", "func.func @cut(", miscompiled()]
    for program, run in zip(programs, run_each(compiler, programs, 30), strict=True):
        alone = compiler.run(program, 30)
        assert (run.status, run.stdout.strip()) == (alone.status, alone.stdout.strip())
        if program != "func.func @cut(":
            assert run.stderr.splitlines()[:1] == alone.stderr.splitlines()[:1]


def test_invalid_is_the_compilers_verifier_and_spares_the_other_functions(tmp_path):
    file = lit_file(tmp_path, right() + BROKEN + untouched())
    status, lines = validated(file, "--", "--cse", "--linalg-fold-unit-extent-dims", "--canonicalize")
    assert (status, [line["verdict"] for line in lines]) == (1, ["proved", "invalid", "unchanged"])
    assert lines[1]["reason"].startswith("the compiler's verifier rejects AFTER: 'tensor.expand_shape' op")
    assert lines[1]["reason"].endswith("first wrong in pass 2, linalg-fold-unit-extent-dims")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"arith.constant 0": "arith.constant in_new_syntax 0"}, ["proved", "unchanged"]),
        ({"0 : i32": "0 : i32 in_new_syntax"}, ["unsupported", "unchanged"]),
        ({"0 : i32": "1 : i32"}, ["refuted", "unchanged"]),
        ({"@untouched": "@other"}, ["proved", "invalid"]),
    ],
    ids=["read in generic form", "not read at all", "wrong", "a function is lost"],
)
def test_what_the_compiler_prints_decides(tmp_path, edits, expected):
    file = lit_file(tmp_path, right() + untouched())
    _, lines = validated(file, "--opt", stand_in(tmp_path, edits), "--", "--canonicalize")
    assert [line["verdict"] for line in lines] == expected


def test_a_lowering_is_no_finding(tmp_path, llvm_tool):
    file = lit_file(tmp_path, right())
    status, lines = validated(file, "--opt", llvm_tool("mlir-opt", 22), "--", "--convert-func-to-llvm")
    assert (status, verdicts(lines)) == (3, [(0, "right", "unsupported")])


@pytest.mark.parametrize(
    "flags",
    [
        ["--cse", "--canonicalize", "--symbol-dce"],
        ["--pass-pipeline", "builtin.module(func.func(cse,canonicalize),symbol-dce)"],
    ],
    ids=["flags", "pipeline"],
)
def test_the_first_wrong_pass_is_named(tmp_path, flags):
    _, (_, wrong) = validated(lit_file(tmp_path, right() + miscompiled()), "--", *flags)
    assert wrong["pass"] == "canonicalize"
    assert wrong["reason"].endswith("first wrong in pass 2, canonicalize")


def test_bytecode_is_validated_as_its_text(tmp_path, llvm_tool):
    opt, file = llvm_tool("mlir-opt", 19), tmp_path / "test.mlirbc"
    subprocess.run([opt, "--emit-bytecode", "-o", file], input=right().encode(), check=True)
    assert verdicts(validated(file, "--opt", opt, "--", "--canonicalize")[1]) == [(0, "right", "proved")]


def test_people_see_the_command_the_finding_and_a_tally(tmp_path):
    file = lit_file(tmp_path, RUN + untouched(), miscompiled())
    lines = command("validate", file).stdout.splitlines()
    assert lines[0] == f"{file}: iree-opt -canonicalize"
    assert lines[1].startswith(f"{file}:6:1: refuted @wrong: result 0 has shape")
    assert "      return %arg0 : tensor<?x0xi32>" in lines
    assert lines[-1] == "1 unchanged, 1 refuted"


@pytest.mark.parametrize("name", ["validate", "hunt"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--opt", "./missing", "--", "--cse"], "missing: No such file or directory"),
        (["--opt", "./test.mlir", "--", "--cse"], "test.mlir: Permission denied"),
        (["--opt", "./deaf", "--", "--cse"], "takes no notice of its input"),
        (["--", "--cse", "test.mlir"], "takes no notice of its input"),
        (["--", "--no-such-pass"], "Unknown command line argument '--no-such-pass'"),
        (["--", "--canonicalize=no-such-option"], "no such option no-such-option"),
        (["--canonicalize"], "Flags for the compiler go after `--`"),
        (["--", "--transform-interpreter"], "could not find a nested named sequence"),
    ],
)
def test_a_bad_compiler_or_flag_is_told_once(tmp_path, name, arguments, message):
    file = lit_file(tmp_path, untouched("f"), untouched("g"))
    script(tmp_path / "deaf", "exit 0")
    arguments = [tmp_path / word if (tmp_path / word).exists() else word for word in arguments]
    run = command(name, *[file] * (name == "validate"), *arguments)
    assert (run.exit_code, run.stderr.count(message)) == (2, 1), run.output


def test_bad_files_and_run_lines_do_not_stop_the_rest(tmp_path):
    unknown = "// RUN: mlir-opt %s -no-such-pass\n" + right()
    texts = {"a": unknown, "b": unknown, "c": right(), "d": RUN + right()}
    files = [lit_file(tmp_path, text, name=name) for name, text in texts.items()]
    run = command("validate", tmp_path / "missing", *files)
    assert run.exit_code == 2
    for message in ("No such file", "Unknown command line argument '-no-such-pass'", "no RUN line"):
        assert run.stderr.count(message) == 1
    assert run.stdout.endswith("1 proved, 3 error\n")


def test_comparing_nothing_is_an_error(tmp_path):
    status, lines = validated(lit_file(tmp_path, RUN + "func.func private @declared()\n"))
    assert (status, [line["verdict"] for line in lines]) == (2, ["error"])
