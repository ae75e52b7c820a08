"""Programs that no machine could run to their end."""

import re

from prover.ir.limits import MAX_VECTOR_LANES

MANY = 10**12
_T, _M = "tensor<?xi32>", "memref<?xi32>"


def _function(signature: str, *lines: str) -> str:
    bounds = (f"%c{name} = arith.constant {value} : index" for name, value in ((0, 0), (1, 1), ("n", "COUNT")))
    return "\n".join([f"func.func @f{signature} {{", *bounds, *lines, "}\n"])


def _sum(depth: int, bound: str) -> str:
    heads = (
        f"%r{at} = scf.for %i{at} = %c0 to {bound} step %c1 iter_args(%a{at + 1} = %a{at}) -> i32 {{"
        for at in range(depth)
    )
    ends = (f"scf.yield %r{at} : i32 }}" for at in range(depth, 0, -1))
    step = f"%r{depth} = arith.OP %a{depth}, %y : i32"
    side = "%side = arith.constant SIDE : index"
    return _function("(%a0: i32, %y: i32) -> i32", side, *heads, step, *ends, "return %r0 : i32")


def _calling(name: str, callee: str) -> str:
    lines = f"%s = arith.OP %x, %y : i32\n%r = func.call @{callee}(%s, %y) : (i32, i32) -> i32\nreturn %r : i32"
    return f"func.func {name}(%x: i32, %y: i32) -> i32 {{\n{lines}\n}}\n"


_STATIC, _VECTOR = "tensor<COUNTxi32>", "vector<LANESxi32>"
_TEMPLATES = {
    "for": _sum(1, "%cn"),
    "nested for": _sum(3, "%side"),
    "for over a tensor": _function(
        f"(%x: {_T}, %y: i32) -> {_T}",
        f"%r = scf.for %i = %c0 to %cn step %c1 iter_args(%t = %x) -> {_T} {{",
        f"%old = tensor.extract %t[%c0] : {_T}\n%new = arith.OP %old, %y : i32",
        f"%next = tensor.insert %new into %t[%c0] : {_T}\nscf.yield %next : {_T} }}\nreturn %r : {_T}",
    ),
    "for over a memref": _function(
        f"(%x: {_M}, %y: i32)",
        f"scf.for %i = %c0 to %cn step %c1 {{\n%old = memref.load %x[%c0] : {_M}",
        f"%new = arith.OP %old, %y : i32\nmemref.store %new, %x[%c0] : {_M} }}\nreturn",
    ),
    "parallel over a memref": _function(
        "(%x: memref<COUNTxi32>, %y: i32)",
        "scf.parallel (%i) = (%c0) to (%cn) step (%c1) {\n%old = memref.load %x[%i] : memref<COUNTxi32>",
        "%new = arith.OP %old, %y : i32\nmemref.store %new, %x[%i] : memref<COUNTxi32> }\nreturn",
    ),
    "forall": _function(
        f"(%x: {_STATIC}, %y: tensor<1xi32>) -> {_STATIC}",
        f"%r = scf.forall (%i) in (COUNT) shared_outs(%t = %x) -> {_STATIC} {{",
        f"%old = tensor.extract_slice %t[%i] [1] [1] : {_STATIC} to tensor<1xi32>",
        "%new = arith.OP %old, %y : tensor<1xi32>\nscf.forall.in_parallel {",
        f"tensor.parallel_insert_slice %new into %t[%i] [1] [1] : tensor<1xi32> into {_STATIC} }} }}",
        f"return %r : {_STATIC}",
    ),
    "linalg reduction": _function(
        f"(%x: {_STATIC}, %y: tensor<i32>) -> tensor<i32>",
        f"%r = linalg.reduce ins(%x : {_STATIC}) outs(%y : tensor<i32>) dimensions = [0] (%e: i32, %a: i32) {{",
        "%s = arith.OP %a, %e : i32\nlinalg.yield %s : i32 }\nreturn %r : tensor<i32>",
    ),
    "linalg over a memref": _function(
        "(%x: memref<COUNTxi32>, %y: i32)",
        'linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}',
        "outs(%x : memref<COUNTxi32>) {\n^bb0(%e: i32):\n%s = arith.OP %e, %y : i32\nlinalg.yield %s : i32 }\nreturn",
    ),
    "vector": _function(
        f"(%x: {_VECTOR}, %y: {_VECTOR}) -> {_VECTOR}", f"%r = arith.OP %x, %y : {_VECTOR}\nreturn %r : {_VECTOR}"
    ),
    "vector reduction": _function(
        f"(%x: {_VECTOR}, %y: i32) -> i32",
        f"%b = vector.broadcast %y : i32 to {_VECTOR}\n%s = arith.OP %x, %b : {_VECTOR}",
        f"%r = vector.reduction <add>, %s : {_VECTOR} into i32\nreturn %r : i32",
    ),
    "recursion": _calling("@f", "f"),
    "mutual recursion": _calling("@f", "g") + _calling("private @g", "f"),
}
NAMES = list(_TEMPLATES)


def endless(name: str, op: str = "addi", count: int = MANY) -> str:
    """With `subi` for `op`, it gives another result."""
    side = round(count ** (1 / 3))
    # Over 2^32 lanes, what is added to each would sum to 0 in `i32`.
    numbers = {"OP": op, "COUNT": count, "SIDE": side, "LANES": min(count, MAX_VECTOR_LANES - 1)}
    return re.sub("|".join(numbers), lambda found: str(numbers[found[0]]), _TEMPLATES[name])
