// Wrong: each tile of 3 starts its sum from %zero, and not from the sum so far.

func.func @src(%x: tensor<?xi32>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
  return %sum : tensor<i32>
}

func.func @tgt(%x: tensor<?xi32>) -> tensor<i32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant dense<0> : tensor<i32>
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %sum = scf.for %i = %c0 to %n step %c3 iter_args(%so_far = %zero) -> tensor<i32> {
    %size = affine.min affine_map<(i)[n] -> (3, n - i)>(%i)[%n]
    %tile = tensor.extract_slice %x[%i] [%size] [1] : tensor<?xi32> to tensor<?xi32>
    %next = linalg.reduce { arith.addi } ins(%tile : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0]
    scf.yield %next : tensor<i32>
  }
  return %sum : tensor<i32>
}
