// RUN: mlir-prover opt %s | FileCheck %s

#same = affine_map<(i) -> (i)>
#binary = {indexing_maps = [#same, #same, #same], iterator_types = ["parallel"]}
#unary = {indexing_maps = [#same, #same], iterator_types = ["parallel"]}

// The `?` operand cannot be expanded into `1x1` until a cast has made it static.
// CHECK-LABEL: @less_static_operand
// CHECK: %[[STATIC:.*]] = tensor.cast %arg1 : tensor<?xi32> to tensor<1xi32>
// CHECK: %[[WIDE:.*]] = tensor.expand_shape %[[STATIC]]
// CHECK: linalg.generic
// CHECK-SAME: ins(%arg0, %[[WIDE]] : tensor<1x1xi32>, tensor<1x1xi32>)
func.func @less_static_operand(%x: tensor<1x1xi32>, %y: tensor<?xi32>) -> tensor<1xi32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<1x1xi32> into tensor<1xi32>
  %init = tensor.empty() : tensor<1xi32>
  %sum = linalg.generic #binary ins(%flat, %y : tensor<1xi32>, tensor<?xi32>) outs(%init : tensor<1xi32>) {
  ^bb0(%a: i32, %b: i32, %out: i32):
    %r = arith.subi %a, %b : i32
    linalg.yield %r : i32
  } -> tensor<1xi32>
  return %sum : tensor<1xi32>
}

// CHECK-LABEL: @not_of_not
// CHECK-NEXT: %[[CAST:.*]] = tensor.cast %arg0 : tensor<?xi1> to tensor<3xi1>
// CHECK-NEXT: return %[[CAST]]
func.func @not_of_not(%x: tensor<?xi1>, %init: tensor<3xi1>) -> tensor<3xi1> {
  %true = arith.constant true
  %once = linalg.generic #unary ins(%x : tensor<?xi1>) outs(%x : tensor<?xi1>) {
  ^bb0(%a: i1, %out: i1):
    %r = arith.xori %a, %true : i1
    linalg.yield %r : i1
  } -> tensor<?xi1>
  %twice = linalg.generic #unary ins(%once : tensor<?xi1>) outs(%init : tensor<3xi1>) {
  ^bb0(%a: i1, %out: i1):
    %r = arith.xori %a, %true : i1
    linalg.yield %r : i1
  } -> tensor<3xi1>
  return %twice : tensor<3xi1>
}

// CHECK-LABEL: @reshapes_cancel_across_a_generic
// CHECK-NOT: _shape
// CHECK: linalg.generic
// CHECK-SAME: ins(%arg0 : tensor<?x?xf32>)
// CHECK: linalg.index 1
// CHECK-NOT: _shape
func.func @reshapes_cancel_across_a_generic(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %size = tensor.dim %flat, %c0 : tensor<?xf32>
  %init = tensor.empty(%size) : tensor<?xf32>
  %ramp = linalg.generic #unary ins(%flat : tensor<?xf32>) outs(%init : tensor<?xf32>) {
  ^bb0(%a: f32, %out: f32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %r = arith.addf %a, %f : f32
    linalg.yield %r : f32
  } -> tensor<?xf32>
  %back = tensor.expand_shape %ramp [[0, 1]] output_shape [%rows, %columns] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}
