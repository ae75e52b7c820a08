// Wrong: a transpose that keeps the type still moves the elements.

func.func @src(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %empty = tensor.empty() : tensor<2x2xi32>
  %r = linalg.transpose ins(%x : tensor<2x2xi32>) outs(%empty : tensor<2x2xi32>) permutation = [1, 0]
  return %r : tensor<2x2xi32>
}

func.func @tgt(%x: tensor<2x2xi32>) -> tensor<2x2xi32> {
  return %x : tensor<2x2xi32>
}
