// RUN: mlir-prover opt %s | FileCheck %s

// CHECK-LABEL: @static_round_trip
// CHECK-NEXT: return %arg0
func.func @static_round_trip(%x: tensor<5x2x7xf32>) -> tensor<5x2x7xf32> {
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<5x2x7xf32> into tensor<10x7xf32>
  %back = tensor.expand_shape %flat [[0, 1], [2]] output_shape [5, 2, 7] : tensor<10x7xf32> into tensor<5x2x7xf32>
  return %back : tensor<5x2x7xf32>
}

// CHECK-LABEL: @one_dynamic_dim_in_each_group
// CHECK-NEXT: return %arg0
func.func @one_dynamic_dim_in_each_group(%x: tensor<?x2x?xf32>, %a: index, %c: index) -> tensor<?x2x?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x2x?xf32> into tensor<?x?xf32>
  %back = tensor.expand_shape %flat [[0, 1], [2]] output_shape [%a, 2, %c] : tensor<?x?xf32> into tensor<?x2x?xf32>
  return %back : tensor<?x2x?xf32>
}

// CHECK-LABEL: @expand_first
// CHECK-NEXT: return %arg0
func.func @expand_first(%x: tensor<?x?xf32>, %a: index, %b: index, %c: index) -> tensor<?x?xf32> {
  %wide = tensor.expand_shape %x [[0], [1, 2]] output_shape [%a, %b, %c] : tensor<?x?xf32> into tensor<?x?x?xf32>
  %back = tensor.collapse_shape %wide [[0], [1, 2]] : tensor<?x?x?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// CHECK-LABEL: @other_groups_stay
// CHECK-NEXT: tensor.expand_shape
// CHECK-NEXT: tensor.collapse_shape
func.func @other_groups_stay(%x: tensor<?x?xf32>, %a: index, %b: index, %c: index) -> tensor<?x?xf32> {
  %wide = tensor.expand_shape %x [[0], [1, 2]] output_shape [%a, %b, %c] : tensor<?x?xf32> into tensor<?x?x?xf32>
  %back = tensor.collapse_shape %wide [[0, 1], [2]] : tensor<?x?x?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// CHECK-LABEL: @free_sizes_stay
// CHECK-NEXT: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
func.func @free_sizes_stay(%x: tensor<?x?x?xf32>, %a: index, %b: index, %c: index) -> tensor<?x?x?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x?xf32> into tensor<?x?xf32>
  %back = tensor.expand_shape %flat [[0, 1], [2]] output_shape [%a, %b, %c] : tensor<?x?xf32> into tensor<?x?x?xf32>
  return %back : tensor<?x?x?xf32>
}

// CHECK-LABEL: @own_sizes_fold
// CHECK-NEXT: return %arg0
func.func @own_sizes_fold(%x: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = tensor.dim %x, %c0 : tensor<?x?x?xf32>
  %b = tensor.dim %x, %c1 : tensor<?x?x?xf32>
  %c = tensor.dim %x, %c2 : tensor<?x?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1, 2]] : tensor<?x?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1, 2]] output_shape [%a, %b, %c] : tensor<?xf32> into tensor<?x?x?xf32>
  return %back : tensor<?x?x?xf32>
}

// CHECK-LABEL: @swapped_sizes_stay
// CHECK: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
func.func @swapped_sizes_stay(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.dim %x, %c0 : tensor<?x?xf32>
  %b = tensor.dim %x, %c1 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%b, %a] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// CHECK-LABEL: @sizes_of_a_producer_fold
// CHECK-NEXT: %[[SLICE:.*]] = tensor.extract_slice
// CHECK-NEXT: return %[[SLICE]]
func.func @sizes_of_a_producer_fold(%x: tensor<?x?xf32>, %a: index, %b: index) -> tensor<?x?xf32> {
  %part = tensor.extract_slice %x[1, 1] [%a, %b] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  %flat = tensor.collapse_shape %part [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%a, %b] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// CHECK-LABEL: @beside_a_zero_stays
// CHECK-NEXT: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
func.func @beside_a_zero_stays(%x: tensor<?x0xf32>, %a: index) -> tensor<?x0xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%a, 0] : tensor<?xf32> into tensor<?x0xf32>
  return %back : tensor<?x0xf32>
}

// CHECK-LABEL: @through_rank_0
// CHECK-NEXT: return %arg0
func.func @through_rank_0(%x: tensor<i8>) -> tensor<i8> {
  %one = tensor.expand_shape %x [] output_shape [1] : tensor<i8> into tensor<1xi8>
  %two = tensor.expand_shape %one [[0, 1]] output_shape [1, 1] : tensor<1xi8> into tensor<1x1xi8>
  %back = tensor.collapse_shape %two [] : tensor<1x1xi8> into tensor<i8>
  return %back : tensor<i8>
}

// CHECK-LABEL: @above_any_audited_rank
// CHECK-NEXT: tensor.collapse_shape %arg0 {{\[\[}}0, 1, 2, 3], [4, 5, 6]]
// CHECK-NEXT: return
func.func @above_any_audited_rank(%x: tensor<?x?x?x?x?x?x?xf16>) -> tensor<?x?xf16> {
  %a = tensor.collapse_shape %x [[0, 1], [2, 3], [4], [5, 6]] : tensor<?x?x?x?x?x?x?xf16> into tensor<?x?x?x?xf16>
  %b = tensor.collapse_shape %a [[0, 1], [2, 3]] : tensor<?x?x?x?xf16> into tensor<?x?xf16>
  return %b : tensor<?x?xf16>
}
