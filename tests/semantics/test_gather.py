"""`tensor.gather` and `tensor.scatter`. MLIR has no lowering for them, so numpy is the oracle."""

import re
from itertools import islice

import numpy
import pytest

from prover.generate.builder import Scope
from prover.generate.families import FAMILIES
from prover.generate.shrink.edits import edited
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import Tensor
from prover.mlir.modules import custom_form
from tests.stored import lit, saved
from tests.support import assert_verdict, function, generic, read_function

M, ROWS = "tensor<?x?xi32>", "tensor<?x1xindex>"
SIGNATURE = f"(%x: {M}, %rows: {ROWS}, %y: {M}) -> {M}"


def gather(name, source, unique=""):
    return f"{name} = tensor.gather {source}[%rows] gather_dims([0]) {unique} : ({M}, {ROWS}) -> {M}"


def scatter(name, source, dest):
    return f"{name} = tensor.scatter {source} into {dest}[%rows] scatter_dims([0]) unique : ({M}, {M}, {ROWS}) -> {M}"


def program(*lines):
    return function(SIGNATURE, *lines, "return %r")


def squared(name, source):
    return f"{name} = arith.muli {source}, {source} : {M}"


def test_a_gather_is_an_extract_at_each_listed_row():
    body = ["%j = linalg.index 1 : index", f"%e = tensor.extract %x[%in0, %j] : {M}", "yield %e"]
    loops = generic("%r", "(i, j) -> (i, 0); (i, j) -> (i, j)", [f"%rows: {ROWS}"], [f"%g: {M}"], *body)
    assert_verdict("proved", program(gather("%r", "%x")), program(gather("%g", "%x"), loops))


def test_elementwise_ops_move_through_both():
    assert_verdict(
        "proved", program(squared("%s", "%x"), gather("%r", "%s")), program(gather("%g", "%x"), squared("%r", "%g"))
    )
    before = program(scatter("%s", "%y", "%x"), squared("%r", "%s"))
    assert_verdict("proved", before, program(squared("%a", "%x"), squared("%b", "%y"), scatter("%r", "%b", "%a")))
    assert_verdict("refuted", before, program(squared("%b", "%y"), scatter("%r", "%b", "%x")))


def test_unique_is_a_promise():
    plain, unique = program(gather("%r", "%x")), program(gather("%r", "%x", "unique"))
    assert_verdict("proved", unique, plain)
    assert "not unique" in assert_verdict("refuted", plain, unique).reason


@pytest.mark.parametrize(("size", "verdict"), [("?", "proved"), ("3", "proved"), ("2", "vacuous")])
def test_distinct_coordinates_are_found_where_there_is_room_for_them(size, verdict):
    whole, rows, slices = f"tensor<{size}xi32>", "tensor<3x1xindex>", "tensor<3xi32>"
    line = f"%r = tensor.scatter %y into %x[%rows] scatter_dims([0]) unique : ({slices}, {whole}, {rows}) -> {whole}"
    text = function(f"(%x: {whole}, %rows: {rows}, %y: {slices}) -> {whole}", line, "return %r")
    assert_verdict(verdict, text, text)


def test_a_dead_gather_may_go_but_not_come():
    nothing, dead = program(squared("%r", "%x")), program(gather("%g", "%x"), squared("%r", "%x"))
    assert_verdict("proved", dead, nothing)
    assert "outside" in assert_verdict("refuted", nothing, dead).reason


@pytest.mark.parametrize("middle", ["2x1x3x1", "2x3"])
def test_the_interpreter_indexes_as_numpy_does(middle):
    whole, indices, slices = "tensor<4x3x5xi32>", "tensor<2x2xi32>", f"tensor<{middle}xi32>"
    text = function(
        f"(%x: {whole}, %y: {whole}, %at: {indices}) -> {whole}",
        f"%g = tensor.gather %x[%at] gather_dims([0, 2]) : ({whole}, {indices}) -> {slices}",
        f"%r = tensor.scatter %g into %y[%at] scatter_dims([0, 2]) unique : ({slices}, {whole}, {indices}) -> {whole}",
        "return %r",
    )
    x, y, at = numpy.arange(60).reshape(4, 3, 5), numpy.full((4, 3, 5), -1), numpy.array([[3, 1], [0, 4]])
    arguments = [Tensor(array.shape, lambda index, array=array: int(array[index])) for array in (x, y, at)]
    (result,) = run(read_function(text), arguments, Monitor())
    expected = y.copy()
    expected[at[:, 0], :, at[:, 1]] = x[at[:, 0], :, at[:, 1]]
    assert [result[index] for index in numpy.ndindex(4, 3, 5)] == expected.ravel().tolist()


def test_a_hunt_draws_them():
    programs = [text for _, text in islice(FAMILIES["any-ops"].programs(Scope(2)), 200)]
    for name in ("tensor.gather", "tensor.scatter"):
        drawn = [read_function(text) for text in programs if name in text]
        assert len(drawn) >= 3


def test_they_shrink():
    whole, indices, slices = "tensor<8x9x10xi32>", "tensor<6x7x2xindex>", "tensor<6x7x1x9x1xi32>"
    line = f"%r = tensor.gather %x[%at] gather_dims([0, 2]) : ({whole}, {indices}) -> {slices}"
    text, number = custom_form(function(f"(%x: {whole}, %at: {indices}) -> {slices}", line, "return %r")), 0
    while edit := edited(text, "f", number):
        text, number = (edit[1], 0) if "gather_dims" in edit[1] else (text, edit[0] + 1)
    assert set(re.findall(r"tensor<(.*?)>", text)) == {"1xi32", "1xindex"}


def test_the_runner_shows_a_finding_with_both(tmp_path, llvm_tool):
    moved = gather("%g", "%y"), squared("%s", "%g")
    folder = saved(tmp_path, program(*moved, scatter("%r", "%s", "%x")), program(*moved, scatter("%r", "%g", "%x")))
    tools = {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
    assert lit(folder.parent, "run.mlir", tmp_path, **tools) == {folder.name: True}
