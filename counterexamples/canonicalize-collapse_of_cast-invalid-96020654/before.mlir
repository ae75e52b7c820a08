func.func @collapse_of_cast(%arg0: memref<0x?xi32>) -> memref<?xi32> {
  %cast = memref.cast %arg0 : memref<0x?xi32> to memref<?x?xi32>
  %collapse_shape = memref.collapse_shape %cast [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  return %collapse_shape : memref<?xi32>
}
