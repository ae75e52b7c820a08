"""The edits that `hunt --from` makes."""

import re
from contextlib import suppress
from random import Random

import pytest

from prover.generate.shrink.edits import tidied
from prover.generate.vary import scalars, shapes, structure
from prover.generate.vary.variations import EDITS, varied
from prover.ir import modules
from prover.ir.choices import DeadEnd
from prover.ir.sizes import CannotEditError
from prover.ir.source import ReadError
from prover.mlir.lifting import Module
from prover.mlir.modules import custom_form, read_module
from tests.support import function, generic

ROWS = "tensor<4x3xf32>"
SEED = function(
    f"(%x: tensor<8x2x6xf32>, %out: {ROWS}, %at: index, %v: f32, %free: tensor<?xf32>)"
    " -> (tensor<13xf32>, tensor<?xf32>)",
    "%s = tensor.extract_slice %x[%at, 0, 1] [4, 1, 3] [1, 1, 1] : tensor<8x2x6xf32> to tensor<4x1x3xf32>",
    f"%c = tensor.collapse_shape %s [[0, 1], [2]] : tensor<4x1x3xf32> into {ROWS}",
    "%two = arith.constant 2.0 : f32",
    generic(
        "%g",
        "(i, j) -> (i, j); (i, j) -> (i, j)",
        [f"%c: {ROWS}"],
        [f"%out: {ROWS}"],
        "%m = arith.mulf %in0, %two : f32",
        "yield %m",
    ),
    f"%flat = tensor.collapse_shape %g [[0, 1]] : {ROWS} into tensor<12xf32>",
    "%r = tensor.pad %flat low[1] high[0] { ^bb0(%i: index): tensor.yield %v : f32 }"
    " : tensor<12xf32> to tensor<13xf32>",
    "return %r, %free",
)
# What some variation of the seed must then hold.
SIGNS = {
    shapes.size_made_dynamic: r"-> \(tensor<\?xf32>, ",
    shapes.size_made_one: r"\[4, 1, 1\].*into tensor<4x1xf32>.*to tensor<5xf32>",
    shapes.size_made_static: r", tensor<\dxf32>\) \{",
    shapes.size_made_zero: r"tensor<0x",
    shapes.all_sizes_made_dynamic: r"%arg0: tensor<\?x\?x\?xf32>, %arg1: tensor<\?x\?xf32>",
    shapes.another_offset_stride_or_padding: r"\] \[4, 1, 3\] \[[\d, ]*2",
    shapes.literal_made_an_operand: r"arith.constant \d : index",
    shapes.operand_made_a_literal: r"%arg0\[\d, 0, 1\]",
    shapes.dim_dropped: r"%arg0: tensor<\dx\dxf32>",
    shapes.unit_dim_added: r"\(d0, d1, d2\) -> \(d0, d1, d2\)",
    shapes.unit_dim_dropped_by_a_slice: r"tensor<8x2x6xf32> to tensor<4x3xf32>",
    structure.another_permutation_or_grouping: r"\[\[0\], \[1, 2\]\]",
    structure.input_broadcast: r"\(d0, d1\) -> \(d[01]\)",
    structure.op_put_before: r"= (tensor|linalg)\.\w+[^\n]*\n *%\w+ = tensor.extract_slice %(?!arg)",
    structure.op_put_after: r"tensor\.(cast|concat|expand_shape|insert)",
    structure.second_use: r"return %\w+, %\w+, %\w+",
    scalars.another_element_type: r"arith.muli",
    scalars.body_reads_outs: r"arith.addf %\w+, %out",
    scalars.body_reads_an_index: r"linalg.index",
}


def made_by(edit, seed, tries):
    """The text of each variation that verifies, and None for one that does not."""
    (seed,) = modules.functions(read_module(seed).op).values()
    for number in range(tries):
        with suppress(CannotEditError, DeadEnd):
            changed = modules.with_body(seed, tidied(edit(seed.blocks[0], Random(number))))
            try:
                yield custom_form(str(Module(modules.module_of([changed]))), has_aliases=False)
            except ReadError:
                yield None


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.__name__)
def test_an_edit_does_what_its_name_says_and_the_types_follow(edit):
    seed = custom_form(SEED, has_aliases=False)
    changed = (text for text in made_by(edit, SEED, 150) if text and text != seed)
    assert any(re.search(SIGNS.get(edit, ""), text, re.DOTALL) for text in changed)


def test_most_variations_verify():
    texts = list(made_by(lambda body, random: varied(body, random)[0], SEED, 150))
    assert sum(map(bool, texts)) > 0.9 * len(texts)
    assert len(set(texts)) > 0.7 * len(texts)


def test_an_unknown_op_keeps_its_types_and_attributes():
    unknown = '"mine.op"(%{}) {{mode = 3 : i64}} : (tensor<4xf32>) -> tensor<2xf32>'
    seed = function(
        "(%x: tensor<9xf32>) -> tensor<2xf32>",
        "%s = tensor.extract_slice %x[1] [4] [2] : tensor<9xf32> to tensor<4xf32>",
        f"%r = {unknown.format('s')}",
        "return %r",
    )
    for edit in (shapes.size_made_dynamic, shapes.another_size, shapes.another_offset_stride_or_padding):
        texts = list(made_by(edit, seed, 20))
        assert texts
        assert all(unknown.format("extracted_slice") in text for text in texts)


@pytest.mark.parametrize("mask", ["constant_mask [2, 3]", "create_mask %n, %n"])
def test_a_mask_lets_the_lane_of_an_added_unit_dim_through(mask):
    seed = function("(%n: index) -> vector<4x5xi1>", f"%m = vector.{mask} : vector<4x5xi1>", "return %m")
    texts = list(made_by(shapes.unit_dim_added, seed, 6))
    assert len(texts) == 6
    assert all(re.search(r"_mask .*(\b1,|%c1,).* : vector<(1x4x5|4x1x5)xi1>", text) for text in texts)


# The edits of these reach ops whose ranks and lists no longer fit, or a type that has no layout.
FRAGILE = [
    function(
        "(%v: vector<4x8xf32>) -> vector<1x2xf32>",
        "%r = vector.extract_strided_slice %v {offsets = [1, 2], sizes = [1, 2], strides = [1, 1]}"
        " : vector<4x8xf32> to vector<1x2xf32>",
        "return %r",
    ),
    function(
        "(%x: tensor<6xf32>, %s: tensor<2xindex>) -> tensor<2x3xf32>",
        "%r = tensor.reshape %x(%s) : (tensor<6xf32>, tensor<2xindex>) -> tensor<2x3xf32>",
        "return %r",
    ),
    function(
        "(%m: memref<4xf32>) -> memref<*xf32>",
        "%r = memref.cast %m : memref<4xf32> to memref<*xf32>",
        "return %r",
    ),
]


@pytest.mark.parametrize("seed", FRAGILE, ids=["strided slice", "reshape", "unranked"])
def test_an_edit_that_does_not_fit_is_left_out_of_a_variation(seed):
    texts = list(made_by(lambda body, random: varied(body, random)[0], seed, 60))
    assert len(texts) == 60
    assert sum(map(bool, texts)) > 40
