func.func @unloaded_affine(%arg0: memref<?xi32>, %arg1: index, %arg2: index) -> i32 {
  %subview = memref.subview %arg0[%arg1] [1] [1] : memref<?xi32> to memref<1xi32, strided<[1], offset: ?>>
  %0 = memref.load %subview[%arg2] : memref<1xi32, strided<[1], offset: ?>>
  return %0 : i32
}
