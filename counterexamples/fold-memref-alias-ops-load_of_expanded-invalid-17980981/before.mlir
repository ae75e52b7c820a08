func.func @load_of_expanded(%arg0: memref<i32>, %arg1: index) -> vector<1xi32> {
  %expand_shape = memref.expand_shape %arg0 [] output_shape [1] : memref<i32> into memref<1xi32>
  %0 = vector.load %expand_shape[%arg1] : memref<1xi32>, vector<1xi32>
  return %0 : vector<1xi32>
}
