// mlir-opt-19 --canonicalize
// A collapse and then an expand become one collapse, with a guessed grouping.
func.func @guessed_grouping(%x: tensor<?x?x?xi32>, %a: index, %b: index) -> tensor<?x?xi32> {
  %0 = tensor.collapse_shape %x [[0, 1, 2]] : tensor<?x?x?xi32> into tensor<?xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%a, %b] : tensor<?xi32> into tensor<?x?xi32>
  return %1 : tensor<?x?xi32>
}

// -----

// mlir-opt-19 --canonicalize
// An expand and then a collapse become an expand with no `output_shape`.
func.func @lost_output_shape(%x: tensor<?xi32>, %a: index, %b: index, %c: index) -> tensor<?x?xi32> {
  %0 = tensor.expand_shape %x [[0, 1, 2]] output_shape [%a, %b, %c] : tensor<?xi32> into tensor<?x?x?xi32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<?x?x?xi32> into tensor<?x?xi32>
  return %1 : tensor<?x?xi32>
}

// -----

// mlir-opt-19 --canonicalize
// The `dim` of an expand with two dynamic dims divides by INT64_MIN.
func.func @dim_of_expand(%x: tensor<?xi32>, %a: index, %b: index) -> index {
  %c0 = arith.constant 0 : index
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [%a, %b] : tensor<?xi32> into tensor<?x?xi32>
  %1 = tensor.dim %0, %c0 : tensor<?x?xi32>
  return %1 : index
}

// -----

// mlir-opt-22 --canonicalize
// `?x0`, collapsed and then expanded, folds to its source.
func.func @empty_round_trip(%x: tensor<?x0xi32>, %a: index) -> tensor<?x0xi32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xi32> into tensor<?xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%a, 0] : tensor<?xi32> into tensor<?x0xi32>
  return %1 : tensor<?x0xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A rank-reducing slice with a constant operand has its sizes `[1, 2, 1]` turned into `[1, 1, 2]`.
func.func @moved_unit_dim(%x: tensor<?x?x2xi32>) -> tensor<1x2xi32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.extract_slice %x[0, 0, %c0] [1, 2, 1] [1, 1, 1] : tensor<?x?x2xi32> to tensor<1x2xi32>
  return %0 : tensor<1x2xi32>
}

// -----

// mlir-opt-22 --linalg-fold-unit-extent-dims
// A dynamic dim that can only be 1 gets 0 in `output_shape`.
func.func @dynamic_unit_dim(%x: tensor<1x1xi32>, %y: tensor<?x1xi32>) -> tensor<?x1xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<1x1xi32>) outs(%y : tensor<?x1xi32>) {
  ^bb0(%a: i32, %out: i32):
    %square = arith.muli %a, %a : i32
    linalg.yield %square : i32
  } -> tensor<?x1xi32>
  return %0 : tensor<?x1xi32>
}
