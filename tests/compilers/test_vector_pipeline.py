"""The pipeline of examples/vectorized_matmul.mlir, as MLIR 22 runs it."""

from tests.compiling import validated
from tests.stored import ROOT

EXAMPLE = ROOT / "examples" / "vectorized_matmul.mlir"


def test_each_step_is_proved_for_all_sizes(llvm_tool):
    status, lines = validated(EXAMPLE, "--opt", llvm_tool("mlir-opt", 22))
    assert (status, [(line["verdict"], line["assumes"]) for line in lines]) == (0, [("proved", [])] * 5)


def test_a_dropped_mask_on_the_last_tile_is_refuted_and_its_step_is_named(llvm_tool):
    steps = [f"--transform-interpreter=entry-point={name}" for name in ("tile", "fuse", "vectorize_without_masks")]
    _, (line,) = validated(EXAMPLE, "--opt", llvm_tool("mlir-opt", 22), "--", *steps, "--canonicalize")
    assert line["verdict"] == "refuted"
    assert "vector.transfer_read: index" in line["reason"] and "first wrong in pass 3" in line["reason"]
