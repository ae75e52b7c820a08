// RUN: mlir-opt %s --transform-interpreter | FileCheck %s

// This must not produce invalid IR: the compiler's verifier rejects AFTER: 'linalg.transpose' op input
// rank 0 does not match init rank 1

// CHECK-LABEL: @flattened_transpose(
//       CHECK:   return
func.func @flattened_transpose(%arg0: tensor<1x1xi32>, %arg1: tensor<1x1xi32>) -> tensor<1x1xi32> {
  %transposed = linalg.transpose ins(%arg0 : tensor<1x1xi32>) outs(%arg1 : tensor<1x1xi32>) permutation = [1, 0] 
  return %transposed : tensor<1x1xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%arg0: !transform.any_op) {
    %0 = transform.structured.match interface{LinalgOp} in %arg0 : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.flatten_elementwise %0 : (!transform.any_op) -> !transform.any_op
    transform.yield 
  }
}
