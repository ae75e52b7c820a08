"""Runs the `test.mlir` and `run.mlir` of stored findings under lit."""

import json
from itertools import islice

import pytest

from prover.generate.builder import Scope
from prover.generate.families import FAMILIES
from tests.stored import DOUBLED, ROOT, SAME, command, folders, lit, replayed, save, saved, script
from tests.support import function

V, M, CUBE = "tensor<?xi32>", "tensor<?x?xi32>", "tensor<?x?x?xi32>"
CASES = [json.loads(line) for line in (ROOT / "tests" / "cases" / "reports.jsonl").read_text().splitlines()]


def doubled(arguments, type_, *lines):
    """A program that computes `%r`, and a wrong rewrite of it."""
    signature = f"({arguments}) -> {type_}"
    wrong = [f"%twice = arith.addi %r, %r : {type_}", "return %twice"]
    return function(signature, *lines, "return %r"), function(signature, *lines, *wrong)


def scalar(type_, before, after):
    return tuple(function(f"(%x: {type_}) -> {type_}", f"%r = {op} : {type_}", "return %r") for op in (before, after))


# What MLIR cannot lower as it stands, and what the runner cannot print as it is.
AWKWARD = [
    doubled(
        f"%x: {V}, %a: index, %b: index",
        M,
        f"%r = tensor.expand_shape %x [[0, 1]] output_shape [%a, %b] : {V} into {M}",
    ),
    doubled(
        f"%x: {CUBE}",
        "tensor<1x3xi32>",
        f"%r = tensor.extract_slice %x[0, 0, 0] [1, 3, 1] [1, 1, 1] : {CUBE} to tensor<1x3xi32>",
    ),
    doubled(
        f"%x: tensor<1x?xi32>, %y: {CUBE}, %n: index",
        CUBE,
        f"%r = tensor.insert_slice %x into %y[0, 0, 0] [1, %n, 1] [1, 1, 1] : tensor<1x?xi32> into {CUBE}",
    ),
    doubled(
        "%x: tensor<3xi32>, %d: tensor<2x2xi32>, %p: i32",
        "tensor<2x2xi32>",
        "%r = linalg.pack %x padding_value(%p : i32) inner_dims_pos = [0] inner_tiles = [2] into %d"
        " : tensor<3xi32> -> tensor<2x2xi32>",
    ),
    doubled(
        "%x: tensor<2x2xi32>, %d: tensor<3xi32>",
        "tensor<3xi32>",
        "%r = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<2x2xi32> -> tensor<3xi32>",
    ),
    doubled("%x: tensor<20x30xi8>", "tensor<20x30xi8>", "%r = arith.muli %x, %x : tensor<20x30xi8>"),
    tuple(
        function(f"(%c: i1, %x: {V}, %y: {V}) -> {V}", f"%r = arith.select %c, %x, {other} : {V}", "return %r")
        for other in ("%y", "%x")
    ),
    scalar("f32", "math.exp %x", "math.tanh %x"),
    scalar("f16", "arith.addf %x, %x", "arith.mulf %x, %x"),
    scalar("i128", "arith.addi %x, %x", "arith.muli %x, %x"),
    scalar("i32", "arith.addi %x, %x", "arith.addi %x, %x overflow<nsw>"),
]


def save_all(tmp_path, pairs, *flags):
    save(tmp_path, *("\n// -----\n".join(side) for side in zip(*pairs, strict=True)), *flags)
    assert len(folders(tmp_path / "saved")) == len(pairs)
    return tmp_path / "saved"


@pytest.mark.long
def test_wrong_reshape_pairs_fail_with_19_and_pass_with_22(tmp_path, llvm_tool, runner_tools):
    # The start of a hunt, cut by a count where `hunt` cuts by the clock.
    programs = [text for _, text in islice(FAMILIES["reshape-pairs"].programs(Scope(3)), 40)]
    (tmp_path / "pairs.mlir").write_text("\n// -----\n".join(programs))
    old, root = llvm_tool("mlir-opt", 19), tmp_path / "saved"
    options = ["--opt", old, "--assume-nonempty", "--save", root]
    command("validate", tmp_path / "pairs.mlir", *options, "--", "--canonicalize")
    assert {line["verdict"] for line in replayed(root)} == {"refuted", "invalid"}
    names = [folder.name for folder in folders(root)]
    assert lit(root, "test.mlir", tmp_path, mlir_opt=old) == dict.fromkeys(names, False)
    assert lit(root, "test.mlir", tmp_path, mlir_opt=runner_tools["mlir_opt"]) == dict.fromkeys(names, True)


@pytest.mark.parametrize("side", ["before", "after"])
def test_must_not_fold_passes_only_while_the_pass_keeps_before(tmp_path, llvm_tool, side):
    wrong = [case for case in CASES if case["expect"] == "refuted" and case["tier"] in ("reshape", "fusion")]
    root = save_all(tmp_path, [(case["before"], case["after"]) for case in wrong[::6]], "--cse")
    prints = f'test=${{1##*/}}; shift 2; exec {llvm_tool("mlir-opt", 22)} {root}/${{test%.mlir}}/{side}.mlir "$@"'
    passed = lit(root, "test.mlir", tmp_path, mlir_opt=script(tmp_path / "opt", prints))
    assert passed == {folder.name: side == "before" for folder in folders(root)}


@pytest.mark.parametrize("step", [3, pytest.param(1, marks=pytest.mark.long)])
def test_reproducers_run_what_mlir_cannot_lower(tmp_path, runner_tools, step):
    root = save_all(tmp_path, AWKWARD[::step])
    assert lit(root, "run.mlir", tmp_path, **runner_tools) == {folder.name: True for folder in folders(root)}
    assert any("ignores output_shape" in path.read_text() for path in root.glob("*/run.mlir"))


def test_a_reproducer_fails_once_both_sides_agree(tmp_path, runner_tools):
    folder = saved(tmp_path, DOUBLED, DOUBLED.replace("addi", "muli"))
    run = folder / "run.mlir"
    run.write_text(run.read_text().replace("arith.muli %arg0", "arith.addi %arg0").replace("muli %elem", "addi %elem"))
    assert lit(folder, "run.mlir", tmp_path, **runner_tools) == {folder.name: False}


def test_where_after_is_undefined_only_before_runs(tmp_path, runner_tools):
    cast = [f"%c = tensor.cast %x : {V} to tensor<2xi32>", f"%r = tensor.cast %c : tensor<2xi32> to {V}"]
    folder = saved(tmp_path, SAME, function(f"(%x: {V}) -> {V}", *cast, "return %r"))
    text = (folder / "run.mlir").read_text()
    assert "CHECK: AFTER is undefined: tensor.cast" in text
    assert "@after" not in text
    assert lit(folder, "run.mlir", tmp_path, **runner_tools) == {folder.name: True}


def test_a_missing_reproducer_is_explained(tmp_path):
    before, after = (
        function("(%x: f32) -> f16", f"%r = arith.truncf %x {mode} : f32 to f16", "return %r")
        for mode in ("downward", "")
    )
    assert "no run.mlir, since the runner ignores rounding modes" in save(tmp_path, before, after).stderr
    assert [line["verdict"] for line in replayed(tmp_path / "saved")] == ["refuted"]
