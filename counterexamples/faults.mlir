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

// -----

// mlir-opt-22 --canonicalize
// An unpack of a pack folds to the source, although its destination is shorter.
func.func @short_unpack(%t0: tensor<?xi32>, %t1: tensor<?x2xi32>, %t2: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.pack %t0 inner_dims_pos = [0] inner_tiles = [2] into %t1 : tensor<?xi32> -> tensor<?x2xi32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %t2 : tensor<?x2xi32> -> tensor<?xi32>
  return %1 : tensor<?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A rank-reducing `insert_slice` with a constant size casts its source to the wrong shape.
func.func @miscast_insert(%t0: tensor<?x?x?xi32>, %t1: tensor<?x2xi32>) -> tensor<?x?x?xi32> {
  %c1 = arith.constant 1 : index
  %0 = tensor.insert_slice %t1 into %t0[0, 0, 0] [%c1, 2, 1] [1, 1, 1] : tensor<?x2xi32> into tensor<?x?x?xi32>
  return %0 : tensor<?x?x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A rank-reducing slice with a constant size that is inserted back crashes the pass.
func.func @slice_round_trip(%t0: tensor<?x?x?xi32>) -> tensor<?x?x?xi32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.extract_slice %t0[0, 0, 0] [1, %c2, 1] [1, 1, 1] : tensor<?x?x?xi32> to tensor<1x?xi32>
  %1 = tensor.insert_slice %0 into %t0[0, 0, 0] [1, %c2, 1] [1, 1, 1] : tensor<1x?xi32> into tensor<?x?x?xi32>
  return %1 : tensor<?x?x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A collapse of an expand folds to the source, although a static 0 changes a size.
func.func @empty_regrouping(%t0: tensor<0x?xi32>, %n1: index) -> tensor<0x?xi32> {
  %0 = tensor.expand_shape %t0 [[0, 1], [2]] output_shape [0, 0, %n1] : tensor<0x?xi32> into tensor<0x0x?xi32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<0x0x?xi32> into tensor<0x?xi32>
  return %1 : tensor<0x?xi32>
}

// -----

// iree-opt --canonicalize
// A collapse of an expand with a constant size gets an `output_shape` that differs from its type.
func.func @constant_output_shape(%t0: tensor<?xi32>, %n1: index, %n2: index) -> tensor<?x?xi32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.expand_shape %t0 [[0, 1, 2]] output_shape [%c2, %n1, %n2] : tensor<?xi32> into tensor<?x?x?xi32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<?x?x?xi32> into tensor<?x?xi32>
  return %1 : tensor<?x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A concat of fills loses its static result type.
func.func @concat_of_fills(%n0: index) -> tensor<1xi32> {
  %k0 = arith.constant 0 : i32
  %0 = tensor.empty(%n0) : tensor<?xi32>
  %1 = linalg.fill ins(%k0 : i32) outs(%0 : tensor<?xi32>) -> tensor<?xi32>
  %2 = tensor.concat dim(0) %1 : (tensor<?xi32>) -> tensor<1xi32>
  return %2 : tensor<1xi32>
}

// -----

// mlir-opt-22 --canonicalize
// The verifier of `linalg.pack` divides by an outer size of 0.
func.func @pack_into_nothing(%t0: tensor<2xi32>, %n1: index, %t2: tensor<0x?xi32>) -> tensor<0x?xi32> {
  %0 = linalg.pack %t0 inner_dims_pos = [0] inner_tiles = [%n1] into %t2 : tensor<2xi32> -> tensor<0x?xi32>
  return %0 : tensor<0x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// Folding a constant into a type breaks a program that verifies but is never defined.
func.func @never_defined(%t0: tensor<1xi32>, %t1: tensor<?xi32>) -> tensor<1xi32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.insert_slice %t1 into %t0[0] [%c2] [1] : tensor<?xi32> into tensor<1xi32>
  return %0 : tensor<1xi32>
}

// -----

// mlir-opt-22 --linalg-fold-unit-extent-dims
// Dropping a window of width 1 makes a longer input set the loop's size.
func.func @unit_window(%t0: tensor<?xi32>, %t1: tensor<1xi32>, %t2: tensor<2xi32>) -> tensor<2xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0 + d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]}
      ins(%t0, %t1 : tensor<?xi32>, tensor<1xi32>) outs(%t2 : tensor<2xi32>) {
  ^bb0(%a: i32, %b: i32, %out: i32):
    %e = arith.subi %a, %b : i32
    %g = arith.addi %out, %e : i32
    linalg.yield %g : i32
  } -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// -----

// mlir-opt-22 --linalg-fold-unit-extent-dims
// A unit dim that is padded by a constant 0 is dropped, although the result's type has it dynamic.
func.func @padded_unit_dim(%t0: tensor<?x1xi32>) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %k0 = arith.constant 0 : i32
  %0 = tensor.pad %t0 low[0, %c0] high[0, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %k0 : i32
  } : tensor<?x1xi32> to tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A collapse and then an expand become one expand, which ties a free size beside a static 0 to the source's.
func.func @empty_expansion(%x: tensor<?x0x?xi32>, %a: index, %b: index, %c: index) -> tensor<?x?x0x?xi32> {
  %0 = tensor.collapse_shape %x [[0], [1, 2]] : tensor<?x0x?xi32> into tensor<?x?xi32>
  %1 = tensor.expand_shape %0 [[0, 1], [2, 3]] output_shape [%a, %b, 0, %c] : tensor<?x?xi32> into tensor<?x?x0x?xi32>
  return %1 : tensor<?x?x0x?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A reduction of no dims folds to its source, without the accumulator.
func.func @reduction_of_no_dims(%x: vector<2xi32>, %acc: vector<2xi32>) -> vector<2xi32> {
  %0 = vector.multi_reduction <add>, %x, %acc [] : vector<2xi32> to vector<2xi32>
  return %0 : vector<2xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A masked read that is written to another tensor folds to the tensor that was read.
func.func @masked_copy(%x: tensor<2xi32>, %dest: tensor<2xi32>, %mask: vector<2xi1>, %pad: i32) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_read %x[%c0], %pad, %mask {in_bounds = [true]} : tensor<2xi32>, vector<2xi32>
  %1 = vector.transfer_write %0, %dest[%c0] {in_bounds = [true]} : vector<2xi32>, tensor<2xi32>
  return %1 : tensor<2xi32>
}

// -----

// mlir-opt-22 --one-shot-bufferize=bufferize-function-boundaries
// A write with a mask operand is taken to overwrite all of its tensor, so the other lanes are not copied.
func.func @masked_write(%dest: tensor<2xi32>, %v: vector<2xi32>, %mask: vector<2xi1>) -> (tensor<2xi32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_write %v, %dest[%c0], %mask {in_bounds = [true]} : vector<2xi32>, tensor<2xi32>
  return %0, %dest : tensor<2xi32>, tensor<2xi32>
}
