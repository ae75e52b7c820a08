// The two sides agree on every integer, but the sum can overflow in 64 bits.

func.func @src(%a: index) -> index {
  %c4 = arith.constant 4 : index
  %r = arith.ceildivsi %a, %c4 : index
  return %r : index
}

func.func @tgt(%a: index) -> index {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %sum = arith.addi %a, %c3 : index
  %r = arith.floordivsi %sum, %c4 : index
  return %r : index
}
