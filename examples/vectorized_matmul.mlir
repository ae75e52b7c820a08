// A matmul with a bias, from its linalg ops to tiled, vectorized loops over buffers.
// Each RUN line goes one step further than the one before it.
//
// DEFINE: %{tiled} = --transform-interpreter=entry-point=tile
// DEFINE: %{fused} = %{tiled} --transform-interpreter=entry-point=fuse
// DEFINE: %{blocked} = %{fused} --transform-interpreter=entry-point=tile_reduction
// DEFINE: %{vectorized} = %{blocked} --transform-interpreter=entry-point=vectorize
//
// RUN: mlir-opt %s %{tiled}
// RUN: mlir-opt %s %{fused}
// RUN: mlir-opt %s %{blocked}
// RUN: mlir-opt %s %{vectorized}
// RUN: mlir-opt %s %{vectorized} --lower-vector-mask --one-shot-bufferize=bufferize-function-boundaries

module attributes {transform.with_named_sequence} {
  func.func @dense(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %bias: tensor<?xf32>) -> tensor<?x?xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %rows = tensor.dim %a, %c0 : tensor<?x?xf32>
    %columns = tensor.dim %b, %c1 : tensor<?x?xf32>
    %empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
    %product = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
        outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
    %result = linalg.generic {
        indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]}
        ins(%product, %bias : tensor<?x?xf32>, tensor<?xf32>) outs(%empty : tensor<?x?xf32>) {
    ^bb0(%x: f32, %y: f32, %unused: f32):
      %sum = arith.addf %x, %y : f32
      linalg.yield %sum : f32
    } -> tensor<?x?xf32>
    return %result : tensor<?x?xf32>
  }

  transform.named_sequence @tile(%root: !transform.any_op {transform.readonly}) {
    %add = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.tile_using_for %add tile_sizes [4, 8]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }

  transform.named_sequence @fuse(%root: !transform.any_op {transform.readonly}) {
    %add = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    %loop = transform.get_parent_op %add {op_name = "scf.for"} : (!transform.any_op) -> !transform.any_op
    %producers = transform.structured.match ops{["linalg.fill", "linalg.matmul"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %fused, %same = transform.structured.fuse_into_containing_op %producers into %loop
        : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    %function = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %function {
      transform.apply_patterns.memref.resolve_ranked_shaped_type_result_dims
      transform.apply_patterns.linalg.tiling_canonicalization
    } : !transform.any_op
    transform.apply_cse to %function : !transform.any_op
    transform.yield
  }

  transform.named_sequence @tile_reduction(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %matmul tile_sizes [0, 0, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }

  transform.named_sequence @vectorize(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %others = transform.structured.match ops{["linalg.fill", "linalg.generic"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %matmul vector_sizes [4, 8, 2] : !transform.any_op
    transform.structured.vectorize %others vector_sizes [4, 8] : !transform.any_op
    transform.yield
  }

  // Wrong: it takes every tile to be a whole one, and so leaves out the masks.
  transform.named_sequence @vectorize_without_masks(%root: !transform.any_op {transform.readonly}) {
    %add = transform.structured.match ops{["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %add vector_sizes [4, 8] {assume_dynamic_dims_match_vec_sizes} : !transform.any_op
    transform.yield
  }
}
