// The mirror image is wrong: with two dynamic dims in a group, equal types do not mean equal sizes.

func.func @src(%x: tensor<?x?xf32>, %rows: index, %cols: index) -> tensor<?x?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %grid = tensor.expand_shape %flat [[0, 1]] output_shape [%rows, %cols] : tensor<?xf32> into tensor<?x?xf32>
  return %grid : tensor<?x?xf32>
}

func.func @tgt(%x: tensor<?x?xf32>, %rows: index, %cols: index) -> tensor<?x?xf32> {
  return %x : tensor<?x?xf32>
}
