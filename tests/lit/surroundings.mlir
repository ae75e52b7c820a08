// RUN: mlir-prover opt %s | FileCheck %s

// CHECK-LABEL: @in_a_loop
// CHECK-SAME: attributes {tuned}
// CHECK-NEXT: scf.for
// CHECK-NEXT: "vendor.kernel"(%arg{{[0-9]+}}) {mode = "fast"}
// CHECK-NEXT: scf.yield
func.func @in_a_loop(%x: tensor<2x3xf32>, %n: index) -> tensor<2x3xf32> attributes {tuned} {
  %result = scf.for %i = %n to %n step %n iter_args(%state = %x) -> tensor<2x3xf32> {
    %flat = tensor.collapse_shape %state [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
    %back = tensor.expand_shape %flat [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
    %next = "vendor.kernel"(%back) {mode = "fast"} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    scf.yield %next : tensor<2x3xf32>
  }
  return %result : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @other_users_and_dead_ops_stay
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape
// CHECK-NEXT: return %arg0, %[[FLAT]]
func.func @other_users_and_dead_ops_stay(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<6xf32>) {
  %unused = tensor.empty() : tensor<4xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
  return %back, %flat : tensor<2x3xf32>, tensor<6xf32>
}

// CHECK-LABEL: @annotated_ops_stay
// CHECK-NEXT: tensor.cast %arg0 {vendor.keep}
func.func @annotated_ops_stay(%x: tensor<2xf32>) -> tensor<2xf32> {
  %same = tensor.cast %x {vendor.keep} : tensor<2xf32> to tensor<2xf32>
  return %same : tensor<2xf32>
}

// The cast would show that the sizes fit, but it runs only on one branch.
// CHECK-LABEL: @only_dominating_ops_count
// CHECK: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
func.func @only_dominating_ops_count(%x: tensor<?x?xf32>, %b: index, %flag: i1) -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  scf.if %flag {
    %two = tensor.cast %x : tensor<?x?xf32> to tensor<2x?xf32>
    "vendor.use"(%two) : (tensor<2x?xf32>) -> ()
  }
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %back = tensor.expand_shape %flat [[0, 1]] output_shape [%c2, %b] : tensor<?xf32> into tensor<?x?xf32>
  return %back : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @locations
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.*}} loc(#[[ROOT:loc[0-9]*]])
// CHECK: #[[ROOT]] = loc("model.py":8:1)
func.func @locations(%x: tensor<2x3x4xf32>) -> tensor<24xf32> {
  %a = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32> loc("model.py":7:1)
  %b = tensor.collapse_shape %a [[0, 1]] : tensor<6x4xf32> into tensor<24xf32> loc("model.py":8:1)
  return %b : tensor<24xf32>
}
