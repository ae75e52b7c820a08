"""Views, their strides and offsets, and buffers of bytes."""

from tests.refinement.memory_cases.programs import ANY, ANY2, ROW, Case, edited, on_memory


def _stride():
    signature = f"(%m: {ANY}, %n: index, %by: index, %i: index) -> i32"
    view = f"%v = memref.subview %m[1] [%n] [%by] : {ANY} to {ANY}"
    before = on_memory(signature, view, f"%r = memref.load %v[%i] : {ANY}", "return %r")
    at = "%at = affine.apply affine_map<(i)[by] -> (i * by + 1)>(%i)[%by]"
    return edited(before, on_memory(signature, at, f"%r = memref.load %m[%at] : {ANY}", "return %r"), "i * by", "i", "")


def _expanded_metadata():
    signature = f"(%m: {ANY2}, %i: index, %n: index) -> {ANY}"
    before = on_memory(signature, f"%v = memref.subview %m[0, %i] [%n, 1] [2, 1] : {ANY2} to {ANY}", "return %v")
    after = on_memory(
        signature,
        f"%b, %o, %s:2, %t:2 = memref.extract_strided_metadata %m : {ANY2} -> memref<i32>{', index' * 5}",
        "%at = affine.apply affine_map<()[o, i, t] -> (o + i * t)>()[%o, %i, %t#1]",
        "%by = affine.apply affine_map<()[t] -> (t * 2)>()[%t#0]",
        f"%v = memref.reinterpret_cast %b to offset: [%at], sizes: [%n], strides: [%by] : memref<i32> to {ANY}",
        "return %v",
    )
    return edited(before, after, "%i, %t#1]", "%i, %t#0]", "result 0 at [0]")


def _collapse():
    fill = "linalg.fill ins(%k7 : i32) outs({})".format
    turned = [f"%t = memref.transpose %m (i, j) -> (j, i) : {ANY2} to {ANY2}", fill(f"%t : {ANY2}")]
    flat = [f"%flat = memref.collapse_shape %m [[0, 1]] : {ANY2} into {ANY}", fill(f"%flat : {ANY}")]
    sides = ([fill(f"%m : {ANY2}")], turned, flat)
    return Case(*(on_memory(f"(%m: {ANY2})", *ops) for ops in sides), "are not contiguous")


def _forwarding():
    def stored(offset, result):
        return on_memory(
            f"(%m: {ROW}, %x: i32, %y: i32) -> i32",
            f"%v = memref.subview %m[{offset}] [2] [1] : {ROW} to memref<2xi32, strided<[1], offset: {offset}>>",
            f"memref.store %x, %m[%c2] : {ROW}",
            f"memref.store %y, %v[%c1] : memref<2xi32, strided<[1], offset: {offset}>>",
            f"%r = memref.load %m[%c2] : {ROW}",
            f"return {result}",
        )

    return Case(stored(1, "%r"), stored(1, "%y"), stored(1, "%x"), "result 0 is")


def _beyond_the_view():
    """The caller's buffer may be larger than the argument."""
    view = f"%v = memref.reinterpret_cast %p to offset: [%c0], sizes: [%n], strides: [%c1] : memref<i32> to {ANY}"
    before = on_memory("(%p: memref<i32>, %n: index, %i: index)", view, f"memref.store %k9, %v[%i] : {ANY}")
    return edited(before, before, "%v[%i]", "%v[%c0]", "the final buffer of %p")


def _bytes():
    def through(shift, index):
        return on_memory(
            "(%b: memref<?xi8>, %n: index)",
            f"%v = memref.view %b[%c{shift}][%c4] : memref<?xi8> to {ROW}",
            f"memref.store %k9, %v[%c{index}] : {ROW}",
        )

    return Case(through(8, 1), through(4, 2), through(4, 1), "the final buffer of %b")


def _arena():
    def multiplied(shift):
        square = "memref<2x2xi32>"
        views = (
            f"%{name} = memref.view %arena[%c{at}][] : memref<64xi8> to {square}"
            for name, at in (("x", 0), ("y", shift))
        )
        ops = [f"memref.copy %{old}, %{new} : {square} to {square}" for old, new in ("ax", "by", "yb")]
        ops.insert(2, f"linalg.matmul ins(%x, %x : {square}, {square}) outs(%y : {square})")
        return on_memory(f"(%a: {square}, %b: {square})", "%arena = memref.alloc() : memref<64xi8>", *views, *ops)

    return Case(multiplied(32), multiplied(16), multiplied(12), "reads an element that iteration")


def _expanded_rows():
    def filled(*row):
        loop = ["scf.for %i = %c0 to %rows step %c1 {", *row, f"linalg.fill ins(%k7 : i32) outs(%row : {ANY})", "}"]
        return on_memory(f"(%m: {ANY2}, %rows: index, %n: index)", *loop)

    after = filled(
        f"%b, %o, %s:2, %t:2 = memref.extract_strided_metadata %m : {ANY2} -> memref<i32>{', index' * 5}",
        "%at = affine.apply affine_map<()[o, i, s, t] -> (o + i * s + t)>()[%o, %i, %t#0, %t#1]",
        f"%row = memref.reinterpret_cast %b to offset: [%at], sizes: [%n], strides: [%t#1] : memref<i32> to {ANY}",
    )
    before = filled(f"%row = memref.subview %m[%i, 1] [1, %n] [1, 1] : {ANY2} to {ANY}")
    return edited(before, after, "i * s + t", "i * s", "the final %m at [0, 0]")


def _transposed_in_place():
    square = "memref<3x3xi32>"
    copy = f"%t = bufferization.clone %m : {square} to {square}"
    before = on_memory(
        f"(%m: {square})", copy, f"linalg.transpose ins(%t : {square}) outs(%m : {square}) permutation = [1, 0]"
    )
    return edited(before, before, "ins(%t", "ins(%m", "reads an element that iteration")


def _overlapping_copy():
    def shifted(by, direct):
        parts = (
            f"%{name} = memref.subview %m[{at}] [%c2] [%c1] : {ANY} to {ANY}" for name, at in (("a", "%c0"), ("b", by))
        )
        spare = [
            f"%spare = memref.alloc(%c2) : {ROW}",
            f"memref.copy %a, %spare : {ANY} to {ROW}",
            f"memref.copy %spare, %b : {ROW} to {ANY}",
        ]
        guard = "%far = arith.maxsi %by, %c2 : index"
        return on_memory(
            f"(%m: {ANY}, %by: index)", guard, *parts, *([f"memref.copy %a, %b : {ANY} to {ANY}"] if direct else spare)
        )

    return Case(shifted("%far", False), shifted("%far", True), shifted("%c1", True), "reads an element that iteration")


def _chosen():
    head = f"(%a: {ROW}, %b: {ROW}, %p: i1)"
    arms = (f"{{\nmemref.store %k9, %{name}[%c0] : {ROW}\n}}" for name in "ab")
    after = on_memory(head, f"%m = arith.select %p, %a, %b : {ROW}", f"affine.store %k9, %m[0] : {ROW}")
    return edited(on_memory(head, "scf.if %p {} else {}".format(*arms)), after, "%p, %a, %b", "%p, %b, %a", "")


CASES = {
    "a wrong offset in the expanded metadata of each row": _expanded_rows(),
    "buffers that overlap in an arena": _arena(),
    "a wrong stride": _stride(),
    "a wrong stride in expanded metadata": _expanded_metadata(),
    "a collapse of a view that is not contiguous": _collapse(),
    "a store forwarded past a write through another view": _forwarding(),
    "a wrong store beyond an argument's own view": _beyond_the_view(),
    "a wrong shift into bytes": _bytes(),
    "a transpose in place": _transposed_in_place(),
    "a copy between views that overlap": _overlapping_copy(),
    "a select of the wrong buffer": _chosen(),
}
