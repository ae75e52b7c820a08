// Wrong: a select does not pass on poison from the arm that it does not choose, and an `and` does.

func.func @src(%p: i1, %q: i1) -> i1 {
  %false = arith.constant false
  %r = arith.select %p, %q, %false : i1
  return %r : i1
}

func.func @tgt(%p: i1, %q: i1) -> i1 {
  %r = arith.andi %p, %q : i1
  return %r : i1
}
