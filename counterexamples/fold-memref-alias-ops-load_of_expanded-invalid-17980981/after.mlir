"builtin.module"() ({
  "func.func"() <{function_type = (memref<i32>, index) -> vector<1xi32>, sym_name = "load_of_expanded"}> ({
  ^bb0(%arg0: memref<i32>, %arg1: index):
    %0 = "vector.load"(%arg0) <{nontemporal = false}> : (memref<i32>) -> vector<1xi32>
    "func.return"(%0) : (vector<1xi32>) -> ()
  }) : () -> ()
}) : () -> ()
