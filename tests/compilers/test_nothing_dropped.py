"""`validate` says `unchanged` only of what is unchanged, and tells of all that it leaves out."""

import json
import threading

import pytest

from prover.compilers.run import generic_form, processes
from prover.compilers.run.batching import run_each
from prover.compilers.run.compiler import Compiler
from prover.compilers.run.expected_errors import is_expected
from prover.compilers.run.generic_form import as_held
from prover.compilers.validate.baseline import Baseline
from prover.compilers.validate.checking import prepare
from prover.compilers.validate.jobs import Job
from prover.compilers.validate.results import Trial
from prover.ir.source import Chunk
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, plain_outcome
from tests.compiling import BROKEN, lit_file, miscompiled, right, stand_in, untouched, validated
from tests.stored import command, folders, replayed, script

MAXIMUM = """func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.max ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
"""
READS_GLOBAL = """memref.global "private" constant @g : memref<2xi32> = dense<[7, 1]>
func.func private @load(%i: index) -> i32 {
  %m = memref.get_global @g : memref<2xi32>
  %r = memref.load %m[%i] : memref<2xi32>
  return %r : i32
}
func.func @f(%i: index) -> i32 {
  %r = call @load(%i) : (index) -> i32
  return %r : i32
}
"""


def reproducer(pipeline):
    resources = f'{{-# external_resources: {{ mlir_reproducer: {{ pipeline: "{pipeline}" }} }} #-}}\n'
    return "// RUN: mlir-opt %s --run-reproducer\n" + miscompiled() + resources


def test_a_body_that_custom_form_hides_is_compared(tmp_path, llvm_tool):
    options = ["--opt", llvm_tool("mlir-opt", 22), "--save", tmp_path / "saved"]
    _, (line,) = validated(lit_file(tmp_path, MAXIMUM), *options, "--", "--cse", "--arith-expand", "--cse")
    assert (line["verdict"], line["pass"]) == ("refuted", "arith-expand")
    assert [line["verdict"] for line in replayed(*folders(tmp_path / "saved"))] == ["refuted"]


@pytest.mark.parametrize("last", [right(), MAXIMUM], ids=["nothing hidden", "a hidden body"])
def test_a_hidden_body_is_found_among_chunks_that_are_read_back_together(last, llvm_tool, monkeypatch):
    monkeypatch.setattr(generic_form, "_FEWEST_TO_NEST", 2)
    compiler, programs = (
        Compiler(llvm_tool("mlir-opt", 22), ("--arith-expand",)),
        [right(), f"module {{{right()}}}", last],
    )
    outputs = [run.stdout for run in run_each(compiler, programs, 60)]
    held = as_held(compiler, programs, outputs, 60)
    assert [text == output for text, output in zip(held, outputs, strict=True)] == [True, True, last != MAXIMUM]


def test_a_function_changes_with_the_globals_under_it(tmp_path):
    compiler = stand_in(tmp_path, {"[7, 1]": "[8, 1]"})
    _, lines = validated(lit_file(tmp_path, READS_GLOBAL + untouched()), "--opt", compiler, "--", "--canonicalize")
    assert {line["function"] for line in lines if line["verdict"] in ("unchanged", "proved")} == {"untouched"}
    assert ("f", "refuted") in [(line["function"], line["verdict"]) for line in lines]


def test_an_unrelated_expected_error_excuses_nothing(tmp_path):
    chunks = [f"// expected-error-re {{{{unrelated}}}}\n{text}" for text in (BROKEN, "func.func @cut(")]
    _, lines = validated(lit_file(tmp_path, *chunks), "--", "--linalg-fold-unit-extent-dims")
    assert [line["verdict"] for line in lines] == ["invalid", "error"]


@pytest.mark.parametrize(
    ("expectation", "stderr", "holds"),
    [
        ("-re {{rank {{[0-9]+}} (a)}}", "t:1:1: error: bad rank 12 (a)\n", True),
        ("-re {{rank {{[0-9]+}}}}", "t:1:1: error: bad rank x\n", False),
        (" {{odd}}", "t:1:1: error: odd\nt:2:1: error: other\n", False),
        (" {{odd}}", 't:1:1: error: expected error "odd" was not produced\n', False),
    ],
)
def test_each_error_must_be_an_expected_one(expectation, stderr, holds):
    assert is_expected(f"// expected-error{expectation}\n", stderr) is holds


def test_a_reproducer_runs_its_passes_unless_they_reach_out(tmp_path):
    made = tmp_path / "made"
    pipelines = {"canonicalize": "refuted", f"snapshot-op-locations{{filename={made}}}": "error"}
    for pipeline, verdict in pipelines.items():
        _, (line,) = validated(lit_file(tmp_path, reproducer(f"builtin.module({pipeline})")))
        assert line["verdict"] == verdict
    assert not made.exists()


@pytest.mark.parametrize(
    ("text", "flags", "note"),
    [
        ("// RUN: mlir-opt %s -cse\n// RUN: not mlir-opt %s -inline\n" + right(), [], ":2: note: a run of a compiler"),
        ("// RUN: mlir-opt %s -p 'builtin.module(cse)' | mlir-opt -inline\n" + right(), [], ":1: note: a run of a"),
        ("// RUN: mlir-opt %s\n" + right(), [], "no pass runs"),
        (right(), ["--cse", "-o", "out"], "-o=out is not passed on"),
        ("module {}", ["--cse"], "note: there is no function"),
    ],
)
def test_what_is_left_out_gets_a_note(tmp_path, text, flags, note):
    assert note in command("validate", lit_file(tmp_path, text), "--", *flags).stderr


def test_the_summary_counts_each_known_verdict(tmp_path):
    arguments = [lit_file(tmp_path, right(), miscompiled(), BROKEN), "--baseline", tmp_path / "known.json"]
    for _ in range(2):
        run = command("validate", *arguments, "--", "--linalg-fold-unit-extent-dims", "--canonicalize")
    assert (run.exit_code, run.stdout.splitlines()[-1]) == (
        0,
        "1 proved, 2 known from the baseline (1 refuted, 1 invalid)",
    )


def test_runs_that_update_one_baseline_keep_each_others_entries(tmp_path):
    baselines = {f"file{number}": Baseline(tmp_path / "known.json") for number in range(16)}
    for name, baseline in baselines.items():
        trial = Trial(plain_outcome(0, name, Verdict.UNKNOWN, ""), Compiler(), "")
        baseline.knows(Job(str(tmp_path / name), Compiler(), [], ()), trial)
    threads = [threading.Thread(target=baseline.write) for baseline in baselines.values()]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert {entry["file"] for entry in json.loads((tmp_path / "known.json").read_text())["known"]} == set(baselines)


@pytest.mark.parametrize("redirection", ["", ">&2"])
def test_a_compiler_that_never_stops_printing_is_stopped(tmp_path, monkeypatch, redirection):
    monkeypatch.setattr(processes, "MAX_OUTPUT_BYTES", 1 << 20)
    compiler = Compiler(str(script(tmp_path / "opt", f"yes {redirection}")))
    (trial,) = prepare(compiler, [(0, Chunk("t", right()))], Options(600))
    assert (trial.result.verdict, "past the limit" in trial.result.reason) == ("error", True)


def test_custom_form_is_kept_where_it_hides_nothing():
    lowest = (
        right()
        .replace("i32", "index")
        .replace("arith.subi %x, %x : index", "affine.min affine_map<(d) -> (d, -9223372036854775807 - 1)>(%x)")
    )
    compiler, programs = Compiler(None, ("--cse",)), [lowest, miscompiled(), MAXIMUM]
    outputs = [compiler.run(program, 60).stdout for program in programs]
    assert as_held(compiler, programs, outputs, 60) == outputs
