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
