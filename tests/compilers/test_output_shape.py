"""A fault of MLIR 22 that its own verifier misses."""

from tests.compiling import lit_file, right, validated
from tests.stored import folders, lit, replayed

CONSTANT_SIZE = """func.func @f(%x: tensor<?xi32>, %n: index, %m: index) -> tensor<?x?xi32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.expand_shape %x [[0, 1, 2]] output_shape [%c2, %n, %m] : tensor<?xi32> into tensor<?x?x?xi32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<?x?x?xi32> into tensor<?x?xi32>
  return %1 : tensor<?x?xi32>
}
"""


def test_an_output_shape_that_differs_from_its_type_is_a_finding(tmp_path, llvm_tool):
    compiler, root = llvm_tool("mlir-opt", 22), tmp_path / "saved"
    file = lit_file(tmp_path, right() + CONSTANT_SIZE)
    status, lines = validated(file, "--opt", compiler, "--save", root, "--", "--canonicalize")
    assert (status, [line["verdict"] for line in lines]) == (1, ["proved", "invalid"])
    assert "`output_shape` differs from its result type" in lines[1]["reason"]
    assert [line["verdict"] for line in replayed(root, "--opt", compiler)] == ["invalid"]
    assert lit(root, "test.mlir", tmp_path, mlir_opt=compiler) == {folders(root)[0].name: False}
