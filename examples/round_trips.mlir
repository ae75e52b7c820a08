// The sizes are x's own, so `opt` folds this to x.
func.func @own_sizes(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %cols = tensor.dim %x, %c1 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%rows, %cols] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// The types are the same, but these sizes could be any others with that product. It stays.
func.func @free_sizes(%x: tensor<?x?xf32>, %rows: index, %cols: index) -> tensor<?x?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%rows, %cols] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}
