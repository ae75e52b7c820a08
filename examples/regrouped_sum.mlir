// Float addition rounds, so regrouping a sum changes its result. --assume-reassoc allows that.

func.func @src(%a: f32, %b: f32, %c: f32) -> f32 {
  %ab = arith.addf %a, %b : f32
  %r = arith.addf %ab, %c : f32
  return %r : f32
}

func.func @tgt(%a: f32, %b: f32, %c: f32) -> f32 {
  %bc = arith.addf %b, %c : f32
  %r = arith.addf %a, %bc : f32
  return %r : f32
}
