// The canonicalizer of MLIR 22 folds the pad into the insert's offset, and forgets the stride.
// RUN: mlir-opt %s --cse --canonicalize

func.func @strided_pad(%x: tensor<1xf32>, %v: f32) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%v : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %padded = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<1xf32> to tensor<2xf32>
  %r = tensor.insert_slice %padded into %filled[0] [2] [2] : tensor<2xf32> into tensor<4xf32>
  return %r : tensor<4xf32>
}
