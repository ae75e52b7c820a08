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

// mlir-opt-22 --canonicalize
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

// -----

// mlir-opt-22 --canonicalize
// A pad that is inserted into a fill with a stride has its low padding added to the offset without that stride.
func.func @strided_pad_into_fill(%x: tensor<1xi32>, %v: i32) -> tensor<3xi32> {
  %0 = tensor.empty() : tensor<3xi32>
  %1 = linalg.fill ins(%v : i32) outs(%0 : tensor<3xi32>) -> tensor<3xi32>
  %2 = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %v : i32
  } : tensor<1xi32> to tensor<2xi32>
  %3 = tensor.insert_slice %2 into %1[0] [2] [2] : tensor<2xi32> into tensor<3xi32>
  return %3 : tensor<3xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A pack of a splat folds to a splat, although its padding value is not a constant.
func.func @padded_splat(%v: i32, %d: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %sevens = arith.constant dense<7> : tensor<3xi32>
  %0 = linalg.pack %sevens padding_value(%v : i32) inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<3xi32> -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}

// -----

// mlir-opt-22 --canonicalize
// An `index_castui` to a narrow integer and back folds to its source.
func.func @narrow_round_trip(%n: index) -> index {
  %0 = arith.index_castui %n : index to i16
  %1 = arith.index_castui %0 : i16 to index
  return %1 : index
}

// -----

// mlir-opt-22 --canonicalize
// The `dim` of a rank-reducing subview with dynamic strides is taken from the wrong size.
func.func @dim_of_subview(%m: memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>>, %i: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = memref.subview %m[%c0, %i, %i] [1, %n, 1] [1, 1, 1] : memref<?x?x?xi32, strided<[?, ?, ?], offset: ?>> to memref<1x?xi32, strided<[?, ?], offset: ?>>
  %1 = memref.dim %0, %c1 : memref<1x?xi32, strided<[?, ?], offset: ?>>
  return %1 : index
}

// -----

// mlir-opt-22 --fold-memref-alias-ops
// A load from a rank-reducing subview with dynamic strides has its index put on the wrong dim.
func.func @load_of_subview(%m: memref<2x2x2xi32, strided<[?, ?, ?]>>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = memref.subview %m[0, 0, 0] [1, 2, 1] [1, 1, 1] : memref<2x2x2xi32, strided<[?, ?, ?]>> to memref<1x2xi32, strided<[?, ?]>>
  %1 = memref.load %0[%c0, %c1] : memref<1x2xi32, strided<[?, ?]>>
  return %1 : i32
}

// -----

// mlir-opt-22 --linalg-fuse-elementwise-ops
// A producer that reads its `outs` is fused into a consumer that broadcasts it, so it accumulates once for each element.
func.func @accumulating_producer(%x: tensor<i32>, %d: tensor<i32>, %e: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
      ins(%x : tensor<i32>) outs(%d : tensor<i32>) {
  ^bb0(%a: i32, %out: i32):
    %2 = arith.addi %out, %a : i32
    linalg.yield %2 : i32
  } -> tensor<i32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> ()>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%0 : tensor<i32>) outs(%e : tensor<?xi32>) {
  ^bb0(%a: i32, %out: i32):
    %2 = arith.muli %a, %a : i32
    linalg.yield %2 : i32
  } -> tensor<?xi32>
  return %1 : tensor<?xi32>
}

// -----

// mlir-opt-22 --linalg-specialize-generic-ops
// A product of unsigned integers becomes a `linalg.matmul`, which reads them as signed.
func.func @unsigned_matmul(%x: tensor<2x2xi8>, %y: tensor<2x2xi8>, %d: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %y : tensor<2x2xi8>, tensor<2x2xi8>) outs(%d : tensor<2x2xi32>) {
  ^bb0(%a: i8, %b: i8, %out: i32):
    %left = arith.extui %a : i8 to i32
    %right = arith.extui %b : i8 to i32
    %product = arith.muli %left, %right : i32
    %sum = arith.addi %out, %product : i32
    linalg.yield %sum : i32
  } -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}

// -----

// mlir-opt-22 --test-linalg-decompose-ops
// After a body is split, its read of the second `outs` reads the first.
func.func @second_outs(%x: tensor<2xi32>, %d: tensor<2xi32>, %e: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %0:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<2xi32>) outs(%d, %e : tensor<2xi32>, tensor<2xi32>) {
  ^bb0(%a: i32, %first: i32, %second: i32):
    %square = arith.muli %a, %a : i32
    %rest = arith.subi %second, %a : i32
    linalg.yield %square, %rest : i32, i32
  } -> (tensor<2xi32>, tensor<2xi32>)
  return %0#0, %0#1 : tensor<2xi32>, tensor<2xi32>
}

// -----

// mlir-opt-22 --test-linalg-transform-patterns=test-bubble-up-extract-slice-op-pattern
// A slice is moved above a generic, whose `linalg.index` does not get the slice's offset.
func.func @slice_of_indices(%d: tensor<3xindex>) -> tensor<1xindex> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%d : tensor<3xindex>) {
  ^bb0(%out: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  } -> tensor<3xindex>
  %1 = tensor.extract_slice %0[2] [1] [1] : tensor<3xindex> to tensor<1xindex>
  return %1 : tensor<1xindex>
}

// -----

// mlir-opt-22 --test-linalg-transform-patterns=test-simplify-pack-unpack-patterns
// An unpack of dynamic size becomes a collapse, which keeps the padding of the last tile.
func.func @unpack_keeps_padding(%x: tensor<?x2xi32>, %d: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<?x2xi32> -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A slice of a dim that is not tiled is folded into an unpack's destination, and its source stays whole.
func.func @sliced_unpack(%x: tensor<?x1x2xi32>, %d: tensor<?x2xi32>, %n: index) -> tensor<?x2xi32> {
  %0 = linalg.unpack %x inner_dims_pos = [1] inner_tiles = [2] into %d : tensor<?x1x2xi32> -> tensor<?x2xi32>
  %1 = tensor.extract_slice %0[0, 0] [%n, 2] [1, 1] : tensor<?x2xi32> to tensor<?x2xi32>
  return %1 : tensor<?x2xi32>
}

// -----

// mlir-opt-22 --arith-expand
// The expansion of `maximumf` does not order the two zeros.
func.func @maximum_of_zeros(%a: f32, %b: f32) -> f32 {
  %0 = arith.maximumf %a, %b : f32
  return %0 : f32
}

// -----

// mlir-opt-22 --canonicalize
// A `memref.collapse_shape` takes in a cast from a static 0, and gets a static result for a dynamic group.
func.func @collapse_of_cast(%m: memref<0x?xi32>) -> memref<?xi32> {
  %0 = memref.cast %m : memref<0x?xi32> to memref<?x?xi32>
  %1 = memref.collapse_shape %0 [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  return %1 : memref<?xi32>
}

// -----

// mlir-opt-22 --linalg-fuse-elementwise-ops
// A reshape is moved above a pad whose result type knows more sizes than its source.
func.func @expand_of_pad(%x: tensor<?x1xi32>, %v: i32) -> tensor<2x2x2xi32> {
  %0 = tensor.pad %x low[0, 1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : i32
  } : tensor<?x1xi32> to tensor<4x2xi32>
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 2, 2] : tensor<4x2xi32> into tensor<2x2x2xi32>
  return %1 : tensor<2x2x2xi32>
}

// -----

// mlir-opt-22 --test-linalg-transform-patterns=test-simplify-pack-unpack-patterns
// A pack with a dynamic tile becomes an expand with no `output_shape`.
func.func @dynamic_tile(%x: tensor<?xi32>, %d: tensor<?x?xi32>, %n: index) -> tensor<?x?xi32> {
  %0 = linalg.pack %x inner_dims_pos = [0] inner_tiles = [%n] into %d : tensor<?xi32> -> tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

// -----

// mlir-opt-22 --fold-memref-alias-ops
// A load from a subview whose dropped dim its dynamic strides leave open crashes the pass.
func.func @ambiguous_subview(%m: memref<2x2xi32>, %k: index) -> i32 {
  %c0 = arith.constant 0 : index
  %0 = memref.subview %m[0, 0] [1, 1] [%k, %k] : memref<2x2xi32> to memref<1xi32, strided<[?]>>
  %1 = memref.load %0[%c0] : memref<1xi32, strided<[?]>>
  return %1 : i32
}

// -----

// mlir-opt-22 --canonicalize
// A negative constant is folded into the offset of a `reinterpret_cast`, which the verifier forbids.
func.func @negative_offset(%m: memref<2xi32, strided<[1], offset: 1>>) -> memref<1xi32, strided<[1], offset: ?>> {
  %c = arith.constant -1 : index
  %0 = memref.reinterpret_cast %m to offset: [%c], sizes: [1], strides: [1] : memref<2xi32, strided<[1], offset: 1>> to memref<1xi32, strided<[1], offset: ?>>
  return %0 : memref<1xi32, strided<[1], offset: ?>>
}

// -----

// mlir-opt-22 --test-linalg-transform-patterns=test-bubble-up-extract-slice-op-pattern
// A slice with a constant size is moved above a generic, and loses its dynamic result type.
func.func @bubbled_constant_size(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c2 = arith.constant 2 : index
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<?xi32>) {
  ^bb0(%out: i32):
    %s = arith.muli %out, %out : i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  %1 = tensor.extract_slice %0[1] [%c2] [1] : tensor<?xi32> to tensor<?xi32>
  return %1 : tensor<?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// An empty `vector.mask` with a `passthru` and a mask of all ones crashes the pass.
func.func @empty_mask(%x: vector<2xi32>, %other: vector<2xi32>) -> vector<2xi32> {
  %all = vector.constant_mask [2] : vector<2xi1>
  %0 = vector.mask %all, %other { vector.yield %x : vector<2xi32> } : vector<2xi1> -> vector<2xi32>
  return %0 : vector<2xi32>
}

// -----

// iree-opt --fold-memref-alias-ops
// The pass builds `affine` ops without loading that dialect.
func.func @unloaded_affine(%m: memref<?xi32>, %at: index, %i: index) -> i32 {
  %0 = memref.subview %m[%at] [2] [1] : memref<?xi32> to memref<2xi32, strided<[1], offset: ?>>
  %1 = memref.load %0[%i] : memref<2xi32, strided<[1], offset: ?>>
  return %1 : i32
}

// -----

// mlir-opt-22 --canonicalize
// An extract from a shuffle of 0-D vectors crashes the pass.
func.func @extract_of_shuffle(%x: vector<i32>, %y: vector<i32>) -> i32 {
  %0 = vector.shuffle %x, %y [0, 1, 1] : vector<i32>, vector<i32>
  %1 = vector.extract %0[0] : i32 from vector<3xi32>
  return %1 : i32
}

// -----

// mlir-opt-22 --canonicalize
// When a cast is folded into a `forall`, its inserts go to the `shared_outs` in their own order, whichever they named.
func.func @swapped_forall_results(%x: tensor<1xi32>, %y: tensor<1xi32>, %d: tensor<2xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %0 = tensor.cast %d : tensor<2xi32> to tensor<?xi32>
  %1:2 = scf.forall (%i) in (2) shared_outs(%first = %0, %second = %0) -> (tensor<?xi32>, tensor<?xi32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %y into %second[%i] [1] [1] : tensor<1xi32> into tensor<?xi32>
      tensor.parallel_insert_slice %x into %first[%i] [1] [1] : tensor<1xi32> into tensor<?xi32>
    }
  }
  return %1#0, %1#1 : tensor<?xi32>, tensor<?xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A masked reduction of a unit dim gives its source where the mask is off, and not its accumulator.
func.func @masked_unit_reduction(%x: vector<1x2xi32>, %acc: vector<2xi32>, %mask: vector<1x2xi1>) -> vector<2xi32> {
  %0 = vector.mask %mask { vector.multi_reduction <add>, %x, %acc [0] : vector<1x2xi32> to vector<2xi32> } : vector<1x2xi1> -> vector<2xi32>
  return %0 : vector<2xi32>
}

// -----

// mlir-opt-22 --linalg-specialize-generic-ops
// A product with a transposed operand becomes a plain `linalg.matmul`.
func.func @transposed_matmul(%x: tensor<2x2xi32>, %y: tensor<2x2xi32>, %d: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %y : tensor<2x2xi32>, tensor<2x2xi32>) outs(%d : tensor<2x2xi32>) {
  ^bb0(%a: i32, %b: i32, %out: i32):
    %product = arith.muli %a, %b : i32
    %sum = arith.addi %out, %product : i32
    linalg.yield %sum : i32
  } -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}

// -----

// mlir-opt-22 --scf-for-loop-peeling=peel-front=true
// The first iteration is peeled off a loop that may have none, and then always runs.
func.func @peeled_first(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> i32 {
    %1 = arith.addi %sum, %x : i32
    scf.yield %1 : i32
  }
  return %0 : i32
}

// -----

// mlir-opt-22 --scf-for-loop-peeling
// Where the upper bound is below the lower one, the peeled last iteration runs, although the loop has none.
func.func @peeled_last(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %0 = scf.for %i = %c0 to %n step %c2 iter_args(%sum = %x) -> i32 {
    %1 = arith.addi %sum, %x : i32
    scf.yield %1 : i32
  }
  return %0 : i32
}

// -----

// mlir-opt-22 --test-loop-unrolling=unroll-factor=2
// Where the upper bound is below the lower one, the remainder of an unrolled loop runs, although the loop has no iteration.
func.func @unrolled_remainder(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %0 = scf.for %i = %c0 to %n step %c2 iter_args(%sum = %x) -> i32 {
    %1 = arith.addi %sum, %x : i32
    scf.yield %1 : i32
  }
  return %0 : i32
}

// -----

// mlir-opt-22 --test-loop-unrolling=unroll-factor=2
// The constant bounds of an unsigned loop are read as signed when it is unrolled.
func.func @unrolled_unsigned(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i2
  %c1 = arith.constant 1 : i2
  %c2 = arith.constant 2 : i2
  %0 = scf.for unsigned %i = %c0 to %c2 step %c1 iter_args(%sum = %x) -> i32 : i2 {
    %1 = arith.addi %sum, %x : i32
    scf.yield %1 : i32
  }
  return %0 : i32
}

// -----

// mlir-opt-22 --scf-for-loop-range-folding
// A factor that may be 0 or negative is folded into a loop's bounds and step.
func.func @negative_factor(%x: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %factor = arith.constant -1 : index
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %x) -> index {
    %1 = arith.muli %i, %factor : index
    %2 = arith.addi %sum, %1 : index
    scf.yield %2 : index
  }
  return %0 : index
}

// -----

// mlir-opt-22 --flatten-memref
// A read along a dim with a stride becomes a read of neighbouring elements.
func.func @flattened_stride(%m: memref<2x2xi32, strided<[4, 2]>>, %pad: i32) -> vector<2xi32> {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true]} : memref<2x2xi32, strided<[4, 2]>>, vector<2xi32>
  return %0 : vector<2xi32>
}

// -----

// mlir-opt-22 --test-vector-gather-lowering
// A gather from a column of a matrix loses the column's offset.
func.func @gather_of_column(%m: memref<2x2xi32>, %at: vector<1xindex>, %mask: vector<1xi1>, %other: vector<1xi32>) -> vector<1xi32> {
  %c0 = arith.constant 0 : index
  %0 = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x2xi32> to memref<2xi32, strided<[2], offset: 1>>
  %1 = vector.gather %0[%c0] [%at], %mask, %other : memref<2xi32, strided<[2], offset: 1>>, vector<1xindex>, vector<1xi1>, vector<1xi32> into vector<1xi32>
  return %1 : vector<1xi32>
}

// -----

// mlir-opt-22 --resolve-shaped-type-result-dims
// A result's size is computed by applying its indexing map to the loops' sizes, and not to their last indices.
func.func @dim_of_window(%x: tensor<?x?xi32>, %d: tensor<?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<?x?xi32>) outs(%d : tensor<?xi32>) {
  ^bb0(%a: i32, %out: i32):
    %sum = arith.addi %out, %a : i32
    linalg.yield %sum : i32
  } -> tensor<?xi32>
  %1 = tensor.dim %0, %c0 : tensor<?xi32>
  return %1 : index
}

// -----

// mlir-opt-22 --test-linalg-elementwise-fusion-patterns=collapse-dimensions-control=0,1
// Loops are collapsed although an operand is indexed by something other than a plain loop.
func.func @collapsed_window(%x: tensor<2x2x?xi32>, %d: tensor<2x2x2xi32>) -> tensor<2x2x2xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k * 2)>, affine_map<(i, j, k) -> (i, j, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x : tensor<2x2x?xi32>) outs(%d : tensor<2x2x2xi32>) {
  ^bb0(%a: i32, %out: i32):
    linalg.yield %a : i32
  } -> tensor<2x2x2xi32>
  return %0 : tensor<2x2x2xi32>
}

// -----

// mlir-opt-22 --transform-interpreter
// An elementwise op is flattened although an operand is transposed or broadcast.
func.func @flattened_transpose(%x: tensor<2x2xi32>, %d: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.transpose ins(%x : tensor<2x2xi32>) outs(%d : tensor<2x2xi32>) permutation = [1, 0]
  return %0 : tensor<2x2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match interface{LinalgOp} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.flatten_elementwise %0 : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// A producer of a `forall`'s `shared_outs` is fused into it, so the elements that no iteration writes lose their values.
func.func @fused_shared_outs(%v: i32, %d: tensor<3xi32>) -> tensor<3xi32> {
  %0 = linalg.fill ins(%v : i32) outs(%d : tensor<3xi32>) -> tensor<3xi32>
  %1 = scf.forall (%i) in (2) shared_outs(%out = %0) -> tensor<3xi32> {
    %2 = tensor.extract_slice %out[%i] [1] [1] : tensor<3xi32> to tensor<1xi32>
    %3 = arith.addi %2, %2 : tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %3 into %out[%i] [1] [1] : tensor<1xi32> into tensor<3xi32>
    }
  }
  return %1 : tensor<3xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["linalg.fill"]} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.match ops{["scf.forall"]} in %root : (!transform.any_op) -> !transform.any_op
    %2:2 = transform.structured.fuse_into_containing_op %0 into %1 : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// mlir-opt-22 --canonicalize
// A subview that drops a unit dim, and has a stride of 0, takes in a cast and crashes the pass.
func.func @zero_stride(%m: memref<?x?xi32, strided<[?, ?]>>, %n: index) -> memref<?xi32, strided<[0]>> {
  %c1 = arith.constant 1 : index
  %0 = memref.subview %m[0, 0] [%c1, %n] [1, 1] : memref<?x?xi32, strided<[?, ?]>> to memref<?x?xi32, strided<[?, ?]>>
  %1 = memref.subview %0[0, 0] [1, %n] [1, 0] : memref<?x?xi32, strided<[?, ?]>> to memref<?xi32, strided<[0]>>
  return %1 : memref<?xi32, strided<[0]>>
}

// -----

// mlir-opt-22 --test-linalg-transform-patterns=test-bubble-up-extract-slice-op-pattern
// A slice of size 0 is moved above a generic, and that size is taken to mean the whole dim.
func.func @bubbled_empty_slice(%x: tensor<3x2xi32>) -> tensor<0x1xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%x : tensor<3x2xi32>) {
  ^bb0(%out: i32):
    %s = arith.muli %out, %out : i32
    linalg.yield %s : i32
  } -> tensor<3x2xi32>
  %1 = tensor.extract_slice %0[0, 1] [0, 1] [1, 1] : tensor<3x2xi32> to tensor<0x1xi32>
  return %1 : tensor<0x1xi32>
}

// -----

// mlir-opt-22 --fold-memref-alias-ops
// A `vector.load` from an expand of a memref of rank 0 is made to load from that memref.
func.func @load_of_expanded(%m: memref<i32>) -> vector<1xi32> {
  %c0 = arith.constant 0 : index
  %0 = memref.expand_shape %m [] output_shape [1] : memref<i32> into memref<1xi32>
  %1 = vector.load %0[%c0] : memref<1xi32>, vector<1xi32>
  return %1 : vector<1xi32>
}

// -----

// mlir-opt-22 --arith-expand=include-f4e2m1=true
// The expansion of a `truncf` to `f4E2M1FN` rounds 2.5 to 3, and not to the even 2.
func.func @narrow_float_tie(%a: f32) -> f4E2M1FN {
  %0 = arith.truncf %a : f32 to f4E2M1FN
  return %0 : f4E2M1FN
}

// -----

// mlir-opt-22 --canonicalize
// A `forall` of one iteration gives its results in the order of its inserts, and not of its `shared_outs`.
func.func @promoted_forall(%x: tensor<1xi32>, %y: tensor<1xi32>, %d: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %0:2 = scf.forall (%i) in (1) shared_outs(%first = %d, %second = %d) -> (tensor<1xi32>, tensor<1xi32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %y into %second[0] [1] [1] : tensor<1xi32> into tensor<1xi32>
      tensor.parallel_insert_slice %x into %first[0] [1] [1] : tensor<1xi32> into tensor<1xi32>
    }
  }
  return %0#0, %0#1 : tensor<1xi32>, tensor<1xi32>
}

// -----

// mlir-opt-22 --canonicalize
// A size of 0 is folded into a type, and the verifier takes the offset 0 to be outside that dim.
func.func @slice_of_nothing(%m: memref<?x2xi32>) -> memref<?x1xi32, strided<[2, 1]>> {
  %c0 = arith.constant 0 : index
  %0 = memref.subview %m[0, 0] [%c0, 2] [1, 1] : memref<?x2xi32> to memref<?x2xi32, strided<[2, 1]>>
  %1 = memref.subview %0[0, 0] [%c0, 1] [1, 1] : memref<?x2xi32, strided<[2, 1]>> to memref<?x1xi32, strided<[2, 1]>>
  return %1 : memref<?x1xi32, strided<[2, 1]>>
}

// -----

// mlir-opt-22 --transform-interpreter
// A read that starts past the end of its memref is split into a copy of negative size.
func.func @split_past_end(%m: memref<?xi32>, %i: index, %pad: i32) -> vector<2xi32> {
  %0 = vector.transfer_read %m[%i], %pad : memref<?xi32>, vector<2xi32>
  return %0 : vector<2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %0 {
      transform.apply_patterns.vector.split_transfer_full_partial split_transfer_strategy = "linalg-copy"
    } : !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// A read that starts past the end of its memref gets a subview of negative size.
func.func @address_past_end(%m: memref<?xi32>, %i: index, %pad: i32) -> vector<2xi32> {
  %0 = vector.transfer_read %m[%i], %pad : memref<?xi32>, vector<2xi32>
  return %0 : vector<2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %0 {
      transform.apply_patterns.memref.extract_address_computations
    } : !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// The pad of an `outs` operand is hoisted, and the padded result is sliced at the offsets of its tile in the whole tensor.
func.func @hoisted_pad(%x: tensor<3x3xi32>, %y: tensor<3x1xi32>, %d: tensor<3x1xi32>) -> tensor<3x1xi32> {
  %0 = linalg.matmul ins(%x, %y : tensor<3x3xi32>, tensor<3x1xi32>) outs(%d : tensor<3x1xi32>) -> tensor<3x1xi32>
  return %0 : tensor<3x1xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %1:3 = transform.structured.tile_using_for %0 tile_sizes [2, 0, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %2:3 = transform.structured.pad %1#0 {padding_values = [0 : i32, 0 : i32, 0 : i32], padding_dimensions = [0, 1, 2], copy_back_op = "none"} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.apply_licm to %1#2 : !transform.any_op
    %3 = transform.get_producer_of_operand %2#0[2] : (!transform.any_op) -> !transform.any_op
    %4 = transform.structured.hoist_pad %3 by 1 loops : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// An `insert_slice` is vectorized without its strides.
func.func @vectorized_stride(%x: tensor<2xi32>, %d: tensor<3xi32>) -> tensor<3xi32> {
  %0 = tensor.insert_slice %x into %d[0] [2] [2] : tensor<2xi32> into tensor<3xi32>
  return %0 : tensor<3xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["tensor.insert_slice"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %0 : !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// A pad of a dynamic source is vectorized to a write that runs past the end, and claims to be in bounds.
func.func @vectorized_pad(%x: tensor<?xi32>, %v: i32) -> tensor<2xi32> {
  %0 = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %v : i32
  } : tensor<?xi32> to tensor<2xi32>
  return %0 : tensor<2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.vectorize_children_and_apply_patterns %0 {vectorize_padding} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// A pack with an outer dim that is dynamic and not tiled crashes its decomposition.
func.func @decomposed_pack(%x: tensor<?x?xi32>, %d: tensor<1x?x2xi32>) -> tensor<1x?x2xi32> {
  %0 = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<?x?xi32> -> tensor<1x?x2xi32>
  return %0 : tensor<1x?x2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %0 {
      transform.apply_patterns.linalg.decompose_pack_unpack
    } : !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// An unpack is decomposed as if its outer dims were not permuted.
func.func @decomposed_unpack(%x: tensor<2x1x2xi32>, %d: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.unpack %x outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<2x1x2xi32> -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %0 {
      transform.apply_patterns.linalg.decompose_pack_unpack
    } : !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// Tiling a pad whose body defines its constant uses that constant outside the body.
func.func @tiled_pad(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %0 = tensor.pad %x low[1] high[%n] {
  ^bb0(%i: index):
    %seven = arith.constant 7 : i32
    tensor.yield %seven : i32
  } : tensor<?xi32> to tensor<?xi32>
  return %0 : tensor<?xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["tensor.pad"]} in %root : (!transform.any_op) -> !transform.any_op
    %1:2 = transform.structured.tile_using_for %0 tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// The `linalg.index` of a generic with only unit dims is vectorized to a vector of too low a rank.
func.func @vectorized_index(%d: tensor<1x1xindex>) -> tensor<1x1xindex> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%d : tensor<1x1xindex>) {
  ^bb0(%out: index):
    %j = linalg.index 1 : index
    %sum = arith.addi %j, %out : index
    linalg.yield %sum : index
  } -> tensor<1x1xindex>
  return %0 : tensor<1x1xindex>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.vectorize_children_and_apply_patterns %0 : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// Splitting a reduction with a dynamic parallel dim makes a `tensor.empty` without that size.
func.func @split_dynamic(%x: tensor<?x4xi32>, %d: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?x4xi32>) outs(%d : tensor<?xi32>) {
  ^bb0(%a: i32, %out: i32):
    %sum = arith.addi %a, %out : i32
    linalg.yield %sum : i32
  } -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    %1:4 = transform.structured.split_reduction %0 {split_factor = 2} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// mlir-opt-22 --transform-interpreter
// A slice with a constant size is moved above an expand, which then has a static source and a dynamic result.
func.func @bubbled_through_expand(%x: tensor<?xi32>, %n: index) -> tensor<?x2xi32> {
  %c1 = arith.constant 1 : index
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [%n, 2] : tensor<?xi32> into tensor<?x2xi32>
  %1 = tensor.extract_slice %0[0, 0] [%c1, 2] [1, 1] : tensor<?x2xi32> to tensor<?x2xi32>
  return %1 : tensor<?x2xi32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %0 = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %0 {
      transform.apply_patterns.tensor.bubble_up_extract_slice
    } : !transform.any_op
    transform.yield
  }
}

// -----

// iree-opt --iree-dispatch-creation-elementwise-op-fusion
// A producer is fused into an extract, and its `linalg.index` is sent through the map of its result, and not through the inverse.
func.func @gathered_index(%x: tensor<2x2x2xi8>, %i: index, %j: index, %k: index, %d: tensor<2x2x2xi32>, %e: tensor<1xi32>) -> tensor<1xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>, affine_map<(a, b, c) -> (b, c, a)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x : tensor<2x2x2xi8>) outs(%d : tensor<2x2x2xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extsi %in : i8 to i32
    %a = linalg.index 0 : index
    %number = arith.index_cast %a : index to i32
    %sum = arith.addi %wide, %number : i32
    linalg.yield %sum : i32
  } -> tensor<2x2x2xi32>
  %1 = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>], iterator_types = ["parallel"]} outs(%e : tensor<1xi32>) {
  ^bb0(%out: i32):
    %element = tensor.extract %0[%i, %j, %k] : tensor<2x2x2xi32>
    linalg.yield %element : i32
  } -> tensor<1xi32>
  return %1 : tensor<1xi32>
}

// -----

// iree-opt --iree-dispatch-creation-bubble-up-expand-shapes
// An expand is moved above a slice, which loses its stride of -1.
func.func @reversed_slice(%x: tensor<4x?xi32>, %n: index) -> tensor<2x2x?xi32> {
  %0 = tensor.extract_slice %x[3, 0] [4, %n] [-1, 1] : tensor<4x?xi32> to tensor<4x?xi32>
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 2, %n] : tensor<4x?xi32> into tensor<2x2x?xi32>
  return %1 : tensor<2x2x?xi32>
}

// -----

// mlir-opt-22 --expand-strided-metadata
// An expand with two dynamic sizes in a group crashes the pass.
func.func @two_dynamic_sizes(%m: memref<?xi32>, %a: index, %b: index) -> memref<?x?xi32> {
  %0 = memref.expand_shape %m [[0, 1]] output_shape [%a, %b] : memref<?xi32> into memref<?x?xi32>
  return %0 : memref<?x?xi32>
}
