"builtin.module"() ({
  "func.func"() <{function_type = (tensor<1x1xi32>, tensor<1x1xi32>) -> tensor<1x1xi32>, sym_name = "flattened_transpose"}> ({
  ^bb0(%arg1: tensor<1x1xi32>, %arg2: tensor<1x1xi32>):
    %2 = "tensor.collapse_shape"(%arg1) <{reassociation = []}> : (tensor<1x1xi32>) -> tensor<i32>
    %3 = "tensor.collapse_shape"(%arg2) <{reassociation = [[0, 1]]}> : (tensor<1x1xi32>) -> tensor<1xi32>
    %4 = "linalg.transpose"(%2, %3) <{permutation = array<i64: 1, 0>}> ({
    ^bb0(%arg3: i32, %arg4: i32):
      "linalg.yield"(%arg3) : (i32) -> ()
    }) : (tensor<i32>, tensor<1xi32>) -> tensor<1xi32>
    %5 = "tensor.expand_shape"(%4) <{reassociation = [[0, 1]], static_output_shape = array<i64: 1, 1>}> : (tensor<1xi32>) -> tensor<1x1xi32>
    "func.return"(%5) : (tensor<1x1xi32>) -> ()
  }) : () -> ()
  "builtin.module"() ({
    "transform.named_sequence"() <{function_type = (!transform.any_op) -> (), sym_name = "__transform_main"}> ({
    ^bb0(%arg0: !transform.any_op):
      %0 = "transform.structured.match"(%arg0) <{interface = 0 : i32}> : (!transform.any_op) -> !transform.any_op
      %1 = "transform.structured.flatten_elementwise"(%0) : (!transform.any_op) -> !transform.any_op
      "transform.yield"() : () -> ()
    }) : () -> ()
  }) {transform.with_named_sequence} : () -> ()
}) : () -> ()
