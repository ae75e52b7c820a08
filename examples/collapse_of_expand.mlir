// Collapsing what was just expanded gives the source back, whatever the sizes.

func.func @src(%x: tensor<?xf32>, %rows: index, %cols: index) -> tensor<?xf32> {
  %grid = tensor.expand_shape %x [[0, 1]] output_shape [%rows, %cols] : tensor<?xf32> into tensor<?x?xf32>
  %flat = tensor.collapse_shape %grid [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %flat : tensor<?xf32>
}

func.func @tgt(%x: tensor<?xf32>, %rows: index, %cols: index) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
