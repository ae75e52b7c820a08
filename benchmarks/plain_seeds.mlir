// Plain programs that mlir-opt 22 gets right. `hunt --from` finds the faults of docs/faults.md near them.
// RUN: mlir-opt %s --split-input-file --canonicalize
// RUN: mlir-opt %s --split-input-file --linalg-fold-unit-extent-dims
// RUN: mlir-opt %s --split-input-file --linalg-fuse-elementwise-ops

func.func @unpack_of_pack(%x: tensor<8xf32>, %p: tensor<4x2xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %p : tensor<8xf32> -> tensor<4x2xf32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<4x2xf32> -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

func.func @slice_at_a_constant(%x: tensor<4x4x4xf32>) -> tensor<3x2xf32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.extract_slice %x[%c0, 0, 0] [3, 2, 1] [1, 1, 1] : tensor<4x4x4xf32> to tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// -----

func.func @insert_of_a_constant_size(%x: tensor<?x2xf32>, %d: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %c3 = arith.constant 3 : index
  %0 = tensor.insert_slice %x into %d[0, 0, 0] [%c3, 2, 1] [1, 1, 1] : tensor<?x2xf32> into tensor<4x4x4xf32>
  return %0 : tensor<4x4x4xf32>
}

// -----

func.func @slice_put_back(%x: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.extract_slice %x[0, 0, 0] [3, %c2, 1] [1, 1, 1] : tensor<4x4x4xf32> to tensor<3x?xf32>
  %1 = tensor.insert_slice %0 into %x[1, 0, 0] [3, %c2, 1] [1, 1, 1] : tensor<3x?xf32> into tensor<4x4x4xf32>
  return %1 : tensor<4x4x4xf32>
}

// -----

func.func @expand_of_collapse(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// -----

func.func @wider_expand_of_collapse(%x: tensor<?x4x?xf32>, %a: index, %b: index) -> tensor<?x2x4x?xf32> {
  %0 = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x4x?xf32> into tensor<?x?xf32>
  %1 = tensor.expand_shape %0 [[0, 1, 2], [3]] output_shape [%a, 2, 4, %b] : tensor<?x?xf32> into tensor<?x2x4x?xf32>
  return %1 : tensor<?x2x4x?xf32>
}

// -----

func.func @collapse_of_expand(%x: tensor<6x?xf32>, %n: index) -> tensor<2x?xf32> {
  %0 = tensor.expand_shape %x [[0, 1], [2]] output_shape [2, 3, %n] : tensor<6x?xf32> into tensor<2x3x?xf32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<2x3x?xf32> into tensor<2x?xf32>
  return %1 : tensor<2x?xf32>
}

// -----

func.func @narrower_collapse_of_expand(%x: tensor<?xf32>, %a: index, %b: index) -> tensor<?x2xf32> {
  %0 = tensor.expand_shape %x [[0, 1, 2]] output_shape [%a, %b, 2] : tensor<?xf32> into tensor<?x?x2xf32>
  %1 = tensor.collapse_shape %0 [[0, 1], [2]] : tensor<?x?x2xf32> into tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// -----

func.func @concat_of_fills(%a: tensor<2xf32>, %b: tensor<3xf32>, %v: f32) -> tensor<5xf32> {
  %0 = linalg.fill ins(%v : f32) outs(%a : tensor<2xf32>) -> tensor<2xf32>
  %1 = linalg.fill ins(%v : f32) outs(%b : tensor<3xf32>) -> tensor<3xf32>
  %2 = tensor.concat dim(0) %0, %1 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %2 : tensor<5xf32>
}

// -----

#same = affine_map<(i, j) -> (i, j)>
func.func @unit_row(%x: tensor<1x4xf32>, %d: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<1x4xf32>) outs(%d : tensor<1x4xf32>) {
  ^bb0(%a: f32, %out: f32):
    %1 = arith.mulf %a, %a : f32
    linalg.yield %1 : f32
  } -> tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

// -----

func.func @window(%x: tensor<1x4xf32>, %w: tensor<2xf32>, %d: tensor<3xf32>) -> tensor<3xf32> {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (0, i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<1x4xf32>, tensor<2xf32>) outs(%d : tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %1 = arith.mulf %a, %b : f32
    %2 = arith.addf %out, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// -----

func.func @padded_row(%x: tensor<1x4xf32>, %v: f32) -> tensor<1x6xf32> {
  %0 = tensor.pad %x low[0, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : f32
  } : tensor<1x4xf32> to tensor<1x6xf32>
  return %0 : tensor<1x6xf32>
}

// -----

#same = affine_map<(i) -> (i)>
func.func @two_generics(%x: tensor<4xi32>, %d: tensor<4xi32>, %e: tensor<4x3xi32>) -> tensor<4x3xi32> {
  %0 = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<4xi32>) outs(%d : tensor<4xi32>) {
  ^bb0(%a: i32, %out: i32):
    %2 = arith.addi %a, %a : i32
    linalg.yield %2 : i32
  } -> tensor<4xi32>
  %1 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%0 : tensor<4xi32>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%a: i32, %out: i32):
    %2 = arith.muli %a, %a : i32
    linalg.yield %2 : i32
  } -> tensor<4x3xi32>
  return %1 : tensor<4x3xi32>
}
