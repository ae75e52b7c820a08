"""Programs are made smaller before they are stored."""

import re

import pytest

from prover.generate.shrink.edits import edited
from prover.mlir.modules import custom_form
from tests.stored import command, folders, replayed
from tests.support import function, generic

A, B = "tensor<8x6x10xi32>", "tensor<8x60xi32>"
# An op on large tensors of rank 3 or more, and the rank at which it still exists.
PROGRAMS = {
    "collapse_shape": (2, f"%x: {A}", B, f"%r = tensor.collapse_shape %x [[0], [1, 2]] : {A} into {B}"),
    "expand_shape": (
        2,
        f"%x: {B}",
        A,
        f"%r = tensor.expand_shape %x [[0], [1, 2]] output_shape [8, 6, 10] : {B} into {A}",
    ),
    "extract_slice": (
        1,
        f"%x: {A}, %i: index",
        "tensor<4x5xi32>",
        f"%r = tensor.extract_slice %x[2, %i, 1] [4, 1, 5] [1, 1, 2] : {A} to tensor<4x5xi32>",
    ),
    "pad": (
        1,
        f"%x: {A}, %v: i32",
        "tensor<12x6x15xi32>",
        "%r = tensor.pad %x low[4, 0, 2] high[0, 0, 3] { ^bb0(%i: index, %j: index, %k: index):"
        f" tensor.yield %v : i32 }} : {A} to tensor<12x6x15xi32>",
    ),
    "concat": (
        1,
        f"%x: {A}, %y: {A}",
        "tensor<8x12x10xi32>",
        f"%r = tensor.concat dim(1) %x, %y : ({A}, {A}) -> tensor<8x12x10xi32>",
    ),
    "generic": (
        1,
        f"%x: {A}, %y: tensor<10x8xi32>",
        "tensor<10x8xi32>",
        generic(
            "%r",
            "(i, j, k) -> (i, j, k); (i, j, k) -> (k, i)",
            [f"%x: {A}"],
            ["%y: tensor<10x8xi32>"],
            "%sum = arith.addi %in0, %out0 : i32",
            "yield %sum",
        ),
    ),
    "transpose": (
        1,
        f"%x: {A}, %y: tensor<10x8x6xi32>",
        "tensor<10x8x6xi32>",
        f"%r = linalg.transpose ins(%x : {A}) outs(%y : tensor<10x8x6xi32>) permutation = [2, 0, 1]",
    ),
    "pack": (
        2,
        f"%x: {B}, %y: {A}",
        A,
        f"%r = linalg.pack %x inner_dims_pos = [1] inner_tiles = [10] into %y : {B} -> {A}",
    ),
}


def shapes(text):
    return [sizes.split("x")[:-1] for sizes in re.findall(r"tensor<([\d?x]*)i32>", text)]


def ranks(text):
    return list(map(len, shapes(text)))


def shrunk(op, keeps):
    """Takes every edit that leaves the op, and what `keeps` asks for."""
    _, arguments, result, line = PROGRAMS[op]
    text, number = custom_form(function(f"({arguments}) -> {result}", line, "return %r")), 0
    while edit := edited(text, "f", number):
        text, number = (edit[1], 0) if f".{op} " in edit[1] and keeps(text, edit[1]) else (text, edit[0] + 1)
    return text


@pytest.mark.parametrize("op", PROGRAMS)
def test_each_op_loses_dims(op):
    assert max(ranks(shrunk(op, lambda old, new: True))) <= PROGRAMS[op][0]


@pytest.mark.parametrize("op", PROGRAMS)
def test_each_op_gets_small_sizes(op):
    text = shrunk(op, lambda old, new: ranks(old) == ranks(new))
    assert max(int(size) for shape in shapes(text) for size in shape) <= 3, text


def test_a_real_fault_loses_its_bystanders_and_stays(tmp_path, llvm_tool):
    source, flat, result = "tensor<?x?x?x?xi32>", "tensor<?xi32>", "tensor<?x?xi32>"
    program = function(
        f"(%x: {source}, %y: {source}, %a: index, %b: index) -> {result}",
        f"%sum = arith.addi %x, %y : {source}",
        f"%flat = tensor.collapse_shape %sum [[0, 1, 2, 3]] : {source} into {flat}",
        f"%split = tensor.expand_shape %flat [[0, 1]] output_shape [%a, %b] : {flat} into {result}",
        f"%r = arith.muli %split, %split : {result}",
        "return %r",
    )
    (tmp_path / "a.mlir").write_text(program + "\nfunc.func @other() { return }")
    old = llvm_tool("mlir-opt", 19)
    command("validate", tmp_path / "a.mlir", "--opt", old, "--save", tmp_path / "saved", "--", "--canonicalize")
    (folder,) = folders(tmp_path / "saved")
    reduced = (folder / "before.mlir").read_text()
    assert re.findall(r"= ([\w.]+)", reduced) == ["tensor.collapse_shape", "tensor.expand_shape"]
    assert shapes(reduced)[0] == ["?", "?", "?"]
    assert "@other" not in reduced
    assert [line["verdict"] for line in replayed(folder, "--opt", old)] == ["refuted"]
