// RUN: mlir-opt %s --split-input-file --linalg-fold-unit-extent-dims --canonicalize
func.func @right(%x: i32) -> i32 {
  %r = arith.subi %x, %x : i32
  return %r : i32
}
func.func @wrong(%x: tensor<?x0xi32>, %n: index) -> tensor<?x0xi32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 0] : tensor<?xi32> into tensor<?x0xi32>
  return %1 : tensor<?x0xi32>
}
// -----
func.func @broken(%x: tensor<1x?xi32>, %v: i32) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.pad %x low[%c0, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : i32
  } : tensor<1x?xi32> to tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}
// -----
func.func @crash(%x: i32) -> i32 {
  %r = arith.subi %x, %x : i32
  return %r : i32
}
// -----
func.func @vectors(%x: vector<2xi32>) -> vector<2xi32> {
  %r = arith.subi %x, %x : vector<2xi32>
  return %r : vector<2xi32>
}
