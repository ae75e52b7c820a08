// Nothing is known of my.op. Both sides run it on the same value, so the fold before it can be proved.

func.func @src(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %same = arith.addi %x, %c0 : i32
  %r = "my.op"(%same) : (i32) -> i32
  return %r : i32
}

func.func @tgt(%x: i32) -> i32 {
  %r = "my.op"(%x) : (i32) -> i32
  return %r : i32
}
