// RUN: mlir-opt %s --fold-memref-alias-ops | FileCheck %s

// This must not produce invalid IR: the compiler's verifier rejects AFTER: 'vector.load' op
// destination memref has lower rank than the result vector

// CHECK-LABEL: @load_of_expanded(
//       CHECK:   return
func.func @load_of_expanded(%arg0: memref<i32>, %arg1: index) -> vector<1xi32> {
  %expand_shape = memref.expand_shape %arg0 [] output_shape [1] : memref<i32> into memref<1xi32>
  %0 = vector.load %expand_shape[%arg1] : memref<1xi32>, vector<1xi32>
  return %0 : vector<1xi32>
}
