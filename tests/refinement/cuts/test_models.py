"""Whole models, as a front end emits them and as real passes rewrite them."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

import prover
from prover.cli.main import main
from prover.compilers.run.compiler import Compiler
from prover.refinement.cuts import lemmas, traces
from prover.workers import progress
from tests.support import check_one, function, generic

MODELS = Path(__file__).parents[2] / "models"
FUSE = "--linalg-fuse-elementwise-ops"


def model(name):
    return (MODELS / f"{name}.mlir").read_text()


@cache
def compiled(name, flag):
    return Compiler(None, (flag,)).run(model(name), 60).stdout


def edited(text, old, new, occurrence=0):
    """With the number of the line."""
    lines = text.splitlines()
    at = [at for at, line in enumerate(lines) if old in line][occurrence]
    return "\n".join([*lines[:at], lines[at].replace(old, new), *lines[at + 1 :]]), at + 1


def stack(count, is_fused):
    """Equal layers, each a matmul and two elementwise ops."""
    type_, lines, maps = (
        "tensor<?x8xf32>",
        ["%v0 = arith.negf %x : tensor<?x8xf32>"],
        "; ".join(["(i, j) -> (i, j)"] * 2),
    )
    for at in range(count):
        lines.append(f"%m{at} = linalg.matmul ins(%v{at}, %w : {type_}, tensor<8x8xf32>) outs(%x : {type_}) -> {type_}")
        if is_fused:
            body = ("%t = math.tanh %in0 : f32", "%s = arith.mulf %t, %in0 : f32", "yield %s")
            lines.append(generic(f"%v{at + 1}", maps, [f"%m{at}: {type_}"], [f"%x: {type_}"], *body))
        else:
            lines += [f"%t{at} = math.tanh %m{at} : {type_}", f"%v{at + 1} = arith.mulf %t{at}, %m{at} : {type_}"]
    return function(f"(%x: {type_}, %w: tensor<8x8xf32>) -> {type_}", *lines, f"return %v{count}")


def stages(*sides, **options):
    said = []
    with progress.listening(said.append):
        assert check_one(*sides, **options).verdict == "proved"
    return said


@pytest.mark.parametrize(
    ("name", "flag"),
    [("attention", FUSE), ("conv_block", FUSE), ("mlp_layernorm", "--linalg-fold-unit-extent-dims")],
)
def test_a_pass_is_proved(name, flag):
    result = check_one(model(name), compiled(name, flag))
    assert result.verdict == "proved", result.reason


def test_a_model_that_is_too_large_to_run_is_proved(monkeypatch):
    monkeypatch.setattr(traces, "_MAX_INPUT_ELEMENTS", 0)
    assert "region 1 of 1" in stages(stack(12, is_fused=False), stack(12, is_fused=True))


def test_equal_layers_share_one_proof_and_equal_ops_need_none():
    assert stages(stack(12, is_fused=False), stack(12, is_fused=True))[-1] == "region 1 of 1"
    assert not any("region" in stage for stage in stages(model("attention"), model("attention")))


@pytest.mark.skipif(sys.platform != "linux", reason="only there are processes forked")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_regions_are_proved_in_other_processes(monkeypatch):
    monkeypatch.setattr(lemmas, "_SECONDS_ALONE", -1)
    here, holds = [], lemmas.Lemmas._holds
    monkeypatch.setattr(lemmas.Lemmas, "_holds", lambda *given, **named: here.append(1) or holds(*given, **named))
    assert "region 2 of" in " ".join(stages(model("attention"), compiled("attention", FUSE), cores=2))
    assert not here
    wrong, _ = edited(
        compiled("attention", FUSE), "arith.maximumf %in, %out", "arith.maximumf %in, %out fastmath<ninf>"
    )
    assert check_one(model("attention"), wrong, cores=2).verdict == "refuted"


def test_progress_comes_from_the_worker():
    said = []
    with progress.listening(said.append):
        prover.check(stack(4, is_fused=False), stack(4, is_fused=True), jobs=1)
    assert said == ["run 1", "sizes", "region 1 of 1"]


@pytest.mark.parametrize(
    ("name", "flag", "old", "new", "occurrence", "lines_up"),
    [
        ("attention", None, "[1, 0]", "[0, 1]", 1, 0),
        ("conv_block", None, "low[0, 0, 1, 1] high[0, 0, 1, 1]", "low[0, 0, 0, 1] high[0, 0, 2, 1]", 1, 0),
        ("mlp_layernorm", None, "1.000000e-05", "1.000000e-06", 0, 0),
        ("attention", FUSE, "arith.subf", "arith.mulf", 0, 2),
    ],
)
def test_a_planted_bug_is_located(name, flag, old, new, occurrence, lines_up):
    after, line = edited(compiled(name, flag) if flag else model(name), old, new, occurrence)
    result = check_one(model(name), after)
    assert result.verdict == "refuted"
    assert result.to_json()["diverges_at"].startswith(f"after.mlir:{line - lines_up}:")


def test_a_softmax_that_only_overflows_is_refuted():
    """Adding the maximum where it should be subtracted changes only the rounding, as long as the numbers are modest."""
    result = check_one(model("attention"), edited(model("attention"), "arith.subf", "arith.addf")[0])
    assert result.verdict == "refuted"
    assert "nan after" in result.reason


def test_other_rounding_of_an_inexact_function_does_not_refute():
    before = stack(4, is_fused=False)
    after = before.replace("%t1 = math.tanh %m1", "%n = arith.negf %m1 : tensor<?x8xf32>\n%h = math.tanh %n")
    after = after.replace("%v2 =", "%t1 = arith.negf %h : tensor<?x8xf32>\n%v2 =")
    assert check_one(before, after, timeout=3).verdict == "unknown"


def test_a_short_function_diverges_before_its_result():
    before, after = (
        function(
            "(%x: i32, %y: i32) -> i32", f"%a = arith.{op} %x, %y : i32", "%r = arith.muli %a, %y : i32", "return %r"
        )
        for op in ("addi", "subi")
    )
    result = check_one(before, after)
    assert (result.diverges_at, result.location) == ("after.mlir:2:6", "after.mlir:3:6")


def test_a_finding_is_printed_briefly_and_saved_as_a_few_ops(tmp_path):
    (after := tmp_path / "after.mlir").write_text(edited(model("attention"), "arith.subf", "arith.mulf")[0])
    run = CliRunner().invoke(main, ["check", str(MODELS / "attention.mlir"), str(after), "--save", str(tmp_path / "s")])
    assert run.exit_code == 1
    assert "linalg.generic { arith.mulf }" in run.stdout
    assert "in BEFORE that is linalg.generic { arith.subf }" in run.stdout
    assert len(run.stdout.splitlines()) < 10
    (folder,) = (tmp_path / "s").iterdir()
    assert [(folder / side).read_text().count("= linalg.") for side in ("before.mlir", "after.mlir")] == [1, 1]
    replayed = CliRunner().invoke(main, ["replay", str(folder), "--json"])
    assert json.loads(replayed.stdout)["verdict"] == "refuted"


def test_a_small_pair_does_not_load_networkx():
    pair = (
        function("(%x: i32) -> i32", "return %x"),
        function("(%x: i32) -> i32", "%r = arith.addi %x, %x : i32", "return %r"),
    )
    code = f"import sys, tests.support as s; print(s.check_one(*{pair!r}).verdict, 'networkx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=MODELS.parents[1], text=True) == "refuted False\n"
