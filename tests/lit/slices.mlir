// RUN: mlir-prover opt %s | FileCheck %s

// CHECK-LABEL: @unit_dims
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK-NEXT: %[[PART:.*]] = tensor.extract_slice %[[FLAT]][%arg1] [%arg2] [1]
// CHECK-NEXT: tensor.expand_shape %[[PART]]
func.func @unit_dims(%x: tensor<1x?x1xf32>, %at: index, %size: index) -> tensor<1x?x1xf32> {
  %part = tensor.extract_slice %x[0, %at, 0] [1, %size, 1] [1, 1, 1] : tensor<1x?x1xf32> to tensor<1x?x1xf32>
  return %part : tensor<1x?x1xf32>
}

// CHECK-LABEL: @all_unit
// CHECK-NEXT: return %arg0
func.func @all_unit(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %part = tensor.extract_slice %x[0, 0] [1, 1] [1, 1] : tensor<1x1xf32> to tensor<1x1xf32>
  return %part : tensor<1x1xf32>
}

// CHECK-LABEL: @collapse_joins_the_slice
// CHECK-NEXT: tensor.extract_slice %arg0[%arg1, 0] [1, 6] [1, 1] : tensor<9x8xf32> to tensor<6xf32>
// CHECK-NEXT: return
func.func @collapse_joins_the_slice(%x: tensor<9x8xf32>, %row: index) -> tensor<6xf32> {
  %part = tensor.extract_slice %x[%row, 0] [1, 6] [1, 1] : tensor<9x8xf32> to tensor<1x6xf32>
  %flat = tensor.collapse_shape %part [[0, 1]] : tensor<1x6xf32> into tensor<6xf32>
  return %flat : tensor<6xf32>
}

// CHECK-LABEL: @expand_joins_the_insertion
// CHECK-NEXT: tensor.insert_slice %arg0 into %arg1[2, 0] [1, 6] [1, 1] : tensor<6xf32> into tensor<9x8xf32>
func.func @expand_joins_the_insertion(%x: tensor<6xf32>, %dest: tensor<9x8xf32>) -> tensor<9x8xf32> {
  %row = tensor.expand_shape %x [[0, 1]] output_shape [1, 6] : tensor<6xf32> into tensor<1x6xf32>
  %new = tensor.insert_slice %row into %dest[2, 0] [1, 6] [1, 1] : tensor<1x6xf32> into tensor<9x8xf32>
  return %new : tensor<9x8xf32>
}

// CHECK-LABEL: @slice_of_slice
// CHECK-NEXT: tensor.extract_slice %arg0[5] [3] [2]
// CHECK-NEXT: return
func.func @slice_of_slice(%x: tensor<?xf32>) -> tensor<3xf32> {
  %a = tensor.extract_slice %x[4] [8] [1] : tensor<?xf32> to tensor<8xf32>
  %b = tensor.extract_slice %a[1] [3] [2] : tensor<8xf32> to tensor<3xf32>
  return %b : tensor<3xf32>
}
