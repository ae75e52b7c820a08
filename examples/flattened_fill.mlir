func.func @src(%m: memref<?x?xi32, strided<[?, 1], offset: ?>>, %x: i32) {
  linalg.fill ins(%x : i32) outs(%m : memref<?x?xi32, strided<[?, 1], offset: ?>>)
  return
}

func.func @tgt(%m: memref<?x?xi32, strided<[?, 1], offset: ?>>, %x: i32) {
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
    : memref<?x?xi32, strided<[?, 1], offset: ?>> -> memref<i32>, index, index, index, index, index
  %count = arith.muli %sizes#0, %sizes#1 : index
  %flat = memref.reinterpret_cast %base to offset: [%offset], sizes: [%count], strides: [1]
    : memref<i32> to memref<?xi32, strided<[1], offset: ?>>
  linalg.fill ins(%x : i32) outs(%flat : memref<?xi32, strided<[1], offset: ?>>)
  return
}
