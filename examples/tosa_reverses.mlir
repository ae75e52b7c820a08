// Reversing twice gives the source back. Check it with --lower tosa.

func.func @src(%x: tensor<?x4xi32>) -> tensor<?x4xi32> {
  %once = tosa.reverse %x {axis = 0 : i32} : (tensor<?x4xi32>) -> tensor<?x4xi32>
  %twice = tosa.reverse %once {axis = 0 : i32} : (tensor<?x4xi32>) -> tensor<?x4xi32>
  return %twice : tensor<?x4xi32>
}

func.func @tgt(%x: tensor<?x4xi32>) -> tensor<?x4xi32> {
  return %x : tensor<?x4xi32>
}
