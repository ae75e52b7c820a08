"""Findings with vectors are shrunk, and shown by the runner."""

import pytest

from tests.compilers.test_lit_files import save_all
from tests.semantics.test_vectors import CASES, sides
from tests.stored import command, folders, lit

RUN = [
    "a mask in the order of the vector",
    "a wrong neutral element in masked lanes",
    "a masked contraction that widens, with its mask dropped",
    "a contraction that extends without the sign",
    "a scan that leaves out its own lane",
    "a gather with its mask dropped",
]

# MLIR 22 folds a copy through a masked read to its source.
MASKED_COPY = """
func.func @f(%t: tensor<2x3x4xi32>, %d: tensor<2x3x4xi32>, %m: vector<2x3x4xi1>, %pad: i32)
    -> tensor<2x3x4xi32> {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %t[%c0, %c0, %c0], %pad, %m {in_bounds = [true, true, true]}
      : tensor<2x3x4xi32>, vector<2x3x4xi32>
  %r = vector.transfer_write %v, %d[%c0, %c0, %c0] {in_bounds = [true, true, true]}
      : vector<2x3x4xi32>, tensor<2x3x4xi32>
  return %r : tensor<2x3x4xi32>
}
"""


@pytest.mark.parametrize("names", [RUN[:2], pytest.param(RUN[2:], marks=pytest.mark.long)])
def test_the_runner_shows_what_was_refuted(names, tmp_path, runner_tools):
    root = save_all(tmp_path, [tuple(sides(CASES[name][2])) for name in names])
    assert lit(root, "run.mlir", tmp_path, **runner_tools) == {folder.name: True for folder in folders(root)}


def test_a_finding_is_shrunk_to_one_lane(tmp_path, runner_tools):
    (tmp_path / "copy.mlir").write_text(MASKED_COPY)
    command(
        "validate",
        tmp_path / "copy.mlir",
        "--opt",
        runner_tools["mlir_opt"],
        "--save",
        tmp_path / "saved",
        "--",
        "--canonicalize",
    )
    (folder,) = folders(tmp_path / "saved")
    assert "vector<1xi1>" in (folder / "before.mlir").read_text()
    assert lit(folder, "run.mlir", tmp_path, **runner_tools) == {folder.name: True}
