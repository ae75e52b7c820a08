"builtin.module"() ({
  "func.func"() <{function_type = (memref<0x?xi32>) -> memref<?xi32>, sym_name = "collapse_of_cast"}> ({
  ^bb0(%arg0: memref<0x?xi32>):
    %0 = "memref.collapse_shape"(%arg0) <{reassociation = [[0, 1]]}> : (memref<0x?xi32>) -> memref<0xi32>
    %1 = "memref.cast"(%0) : (memref<0xi32>) -> memref<?xi32>
    "func.return"(%1) : (memref<?xi32>) -> ()
  }) : () -> ()
}) : () -> ()
