"""Pairs on memory. Each has a BEFORE, an AFTER that is right, and one that is wrong in the way that its name says."""

import re
from typing import NamedTuple

ANY, ANY2 = "memref<?xi32, strided<[?], offset: ?>>", "memref<?x?xi32, strided<[?, ?], offset: ?>>"
ROW, T = "memref<?xi32>", "tensor<?xi32>"


class Case(NamedTuple):
    before: str
    right: str
    wrong: str
    # A part of the reason for refuting the wrong one.
    reason: str


def on_memory(signature, *lines, outside=""):
    """`%c2` is the `index` 2, and `%k2` the `i32` 2. A last `return` gets its types from the signature."""
    body = "\n".join(lines)
    if "->" in signature:
        body += " : " + signature.partition("->")[2].strip().removeprefix("(").removesuffix(")")
    names = sorted(set(re.findall(r"%([ck])(\d+)\b", body)))
    constants = (f"%{kind}{n} = arith.constant {n} : {'index' if kind == 'c' else 'i32'}" for kind, n in names)
    return "\n".join(
        [outside, f"func.func @f{signature} {{", *constants, body, "return" * ("->" not in signature), "}"]
    )


def edited(before, after, right, wrong, reason):
    """The wrong AFTER is the right one with one edit."""
    assert right in after
    return Case(before, after, after.replace(right, wrong), reason)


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


def _dealloc(condition):
    start = ["%m = memref.alloc() : memref<i32>", "memref.store %x, %m[] : memref<i32>", "scf.if %p {}"]
    load, free = "%r = memref.load %m[] : memref<i32>", "memref.dealloc %m : memref<i32>"
    free = f"scf.if %p {{\n{free}\n}}" if condition else free
    sides = ([load], [load, free], [free, load])
    return Case(*(on_memory("(%x: i32, %p: i1) -> i32", *start, *ops, "return %r") for ops in sides), "was freed at")


def _dead_store():
    first, second = (f"memref.store {value}, %m[%i] : {ANY}" for value in ("%k1", "%k2"))
    sides = ([first, second], [second], [])
    return Case(*(on_memory(f"(%m: {ANY}, %i: index)", *ops) for ops in sides), "the final %m at [0] is 2 before")


def _global():
    first, second = (f"memref.store {value}, %g[] : memref<i32>" for value in ("%k5", "%k6"))
    get, outside = "%g = memref.get_global @g : memref<i32>", 'memref.global "private" @g : memref<i32> = dense<6>'
    sides = ([first, second], [second], [])
    return Case(*(on_memory("()", get, *ops, outside=outside) for ops in sides), "the final @g is 6 before")


def _constant_global():
    before = on_memory(
        "(%i: index) -> i32",
        "%t = arith.constant dense<[3, 4]> : tensor<2xi32>",
        "%r = tensor.extract %t[%i] : tensor<2xi32>",
        "return %r",
    )
    lines = ["%g = memref.get_global @g : memref<2xi32>", "%r = memref.load %g[%i] : memref<2xi32>", "return %r"]
    outside = 'memref.global "private" constant @g : memref<2xi32> = dense<[3, 4]>'
    return edited(
        before, on_memory("(%i: index) -> i32", *lines, outside=outside), "[3, 4]", "[3, 5]", "4 before, 5 after"
    )


def _in_place(attribute=""):
    """The old element is still needed, or the argument is not writable."""
    ending = [f"%old = tensor.extract %t[%j] : {T}"] if not attribute else ["%old = arith.addi %k1, %k1 : i32"]
    head = f"(%t: {T} {attribute}, %i: index, %j: index) -> ({T}, i32)"
    before = on_memory(head, f"%r = tensor.insert %k9 into %t[%i] : {T}", *ending, "return %r, %old")
    after = on_memory(
        f"(%t: {ROW}, %i: index, %j: index) -> ({ROW}, i32)",
        f"%r = bufferization.clone %t : {ROW} to {ROW}",
        f"memref.store %k9, %r[%i] : {ROW}",
        ending[0].replace("tensor.extract", "memref.load").replace(T, ROW),
        "return %r, %old",
    )
    return edited(before, after, "bufferization.clone", "memref.cast", "the final %t" if attribute else "result 1")


def _any_layout():
    before = on_memory(f"(%t: {T}) -> {T}", "return %t")
    after = on_memory(
        f"(%t: {T}) -> {T}",
        f"%m = bufferization.to_buffer %t : {T} to {ANY}",
        f"%v = memref.cast %m : {ANY} to {ANY}",
        f"%r = bufferization.to_tensor %v : {ANY} to {T}",
        "return %r",
    )
    wrong = after.replace(f"{ANY} to {ANY}", f"{ANY} to {ROW}").replace(f"%v : {ANY}", f"%v : {ROW}")
    return Case(before, after, wrong, f"but its type is {ROW}")


def _snapshot():
    read, write = f"%r = bufferization.to_tensor %m : {ROW} to {T}", f"memref.store %k9, %m[%c0] : {ROW}"
    sides = ([read, write], [read, write, write], [write, read])
    return Case(*(on_memory(f"(%m: {ROW}) -> {T}", *ops, "return %r") for ops in sides), "1 before, 9 after")


def _returned(op, reason):
    before = on_memory(f"(%m: {ROW}) -> {ROW}", "return %m")
    after = on_memory(f"(%m: {ROW}) -> {ROW}", f"%r = memref.cast %m : {ROW} to {ROW}", "return %r")
    return edited(before, after, "memref.cast", op, reason)


def _returned_place():
    def part(offset):
        view = f"%v = memref.subview %m[{offset}] [%c1] [%c1] : {ANY} to {ANY}"
        return on_memory(
            f"(%m: {ANY}) -> {ANY}",
            f"%x = memref.load %m[%c1] : {ANY}",
            f"linalg.fill ins(%k0 : i32) outs(%m : {ANY})",
            view,
            "return %v",
        )

    return Case(part("1"), part("%c1"), part("%c0"), "is position")


def _shared_results():
    allocs = [f"%{name} = memref.alloc() : memref<i32>" for name in "ab"]
    sides = (
        on_memory("() -> (memref<i32>, memref<i32>)", *allocs, f"return {both}")
        for both in ("%a, %b", "%b, %a", "%a, %a")
    )
    return Case(*sides, "two buffers before, one buffer after")


def _stack():
    before = on_memory("() -> memref<i32>", "%m = memref.alloc() : memref<i32>", "return %m")
    return edited(before, before, "alloc()", "alloca()", "of memory that is gone after")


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


def _realloc():
    head, grown = f"(%m: {ROW}, %n: index) -> {ROW}", f"%r = memref.realloc %m(%n) : {ROW} to {ROW}"
    after = on_memory(
        head,
        f"%size = memref.dim %m, %c0 : {ROW}",
        "%kept = arith.minsi %size, %n : index",
        f"%r = memref.alloc(%n) : {ROW}",
        *(f"%{name}_part = memref.subview %{name}[0] [%kept] [1] : {ROW} to {ROW}" for name in "mr"),
        f"memref.copy %m_part, %r_part : {ROW} to {ROW}",
        "return %r",
    )
    return edited(on_memory(head, grown, "return %r"), after, "copy %m_part", "copy %r_part", "poison after")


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


def _ownership():
    head, clone = f"(%m: {ROW}, %p: i1) -> {ROW}", "%{} = bufferization.clone %m : " + f"{ROW} to {ROW}"
    start = [
        *map(clone.format, "ab"),
        f"%r = scf.if %p -> {ROW} {{\nscf.yield %a : {ROW}\n}} else {{\nscf.yield %b : {ROW}\n}}",
    ]
    free = f"%owns = bufferization.dealloc (%a, %b : {ROW}, {ROW}) if (%true, %true) retain (%r : {ROW})"
    after = on_memory(head, *start, "%true = arith.constant true", free, "return %r")
    return edited(on_memory(head, *start, "return %r"), after, "retain (%r", "retain (%a", "poison after")


_MATVEC = f"(%a: {ANY2}, %x: {ANY}, %y: {ANY})"


def _loops(outer):
    before = on_memory(_MATVEC, f"linalg.matvec ins(%a, %x : {ANY2}, {ANY}) outs(%y : {ANY})")
    both = "scf.parallel (%i, %k) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {\nscf.execute_region {"
    nest = f"{outer}\nscf.for %k = %c0 to %n step %c1 {{"
    after = on_memory(
        _MATVEC,
        f"%m = memref.dim %a, %c0 : {ANY2}",
        f"%n = memref.dim %a, %c1 : {ANY2}",
        nest,
        f"%p = memref.load %a[%i, %k] : {ANY2}",
        f"%q = memref.load %x[%k] : {ANY}",
        f"%old = memref.load %y[%i] : {ANY}",
        "%product = arith.muli %p, %q : i32",
        "%sum = arith.addi %old, %product : i32",
        f"memref.store %sum, %y[%i] : {ANY}",
        "scf.yield\n}\n}",
    )
    if "parallel" in outer:
        return edited(before, after, nest, both, "which iteration [0, 0] writes")
    return edited(before, after, "%k = %c0", "%k = %c1", "the final %y at [0]")


def _read_of_a_neighbour():
    def shifted(opening, distance):
        body = [f"%j = arith.addi %i, {distance} : index", f"%e = memref.load %m[%j] : {ROW}"]
        return on_memory(f"(%m: {ROW}, %n: index)", opening, *body, f"memref.store %e, %m[%i] : {ROW}", "}")

    loop, parallel = "scf.for %i = %c0 to %n step %c2 {", "scf.parallel (%i) = (%c0) to (%n) step (%c2) {"
    return Case(shifted(loop, "%c1"), shifted(parallel, "%c1"), shifted(parallel, "%c2"), "")


def _freed_in_a_loop():
    start, loop = "%m = memref.alloc() : memref<i32>", "scf.for %i = %c0 to %n step %c1 {"
    store, free = "memref.store %k1, %m[] : memref<i32>", "memref.dealloc %m : memref<i32>"
    sides = ([start, loop, store, "}", free], [loop, start, store, free, "}"], [start, loop, store, free, "}"])
    return Case(*(on_memory("(%n: index)", *ops) for ops in sides), "induction variable is 1")


def _read_in_a_body():
    maps = '{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}'
    load, head = "%e = memref.load %a[%c0] : memref<2xi32>", f"(%a: memref<2xi32>, %b: {ROW})"
    inside = f"linalg.generic {maps} outs(%b : {ROW}) {{\n^bb0(%out: i32):\n{load}\nlinalg.yield %e : i32\n}}"
    store, fill = "memref.store %k9, %a[%c0] : memref<2xi32>", f"linalg.fill ins(%e : i32) outs(%b : {ROW})"
    return Case(
        *(on_memory(head, *ops) for ops in ([inside, store], [load, store, fill], [store, load, fill])), "9 after"
    )


def _double_buffering():
    def swapping(type_, update):
        loop = f"%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b) -> ({type_}, {type_}) {{"
        return on_memory(
            f"(%a: {type_}, %b: {type_}, %n: index) -> {type_}",
            loop,
            update + f" : {type_}, {type_}",
            "}",
            "return %r#0",
        )

    before = swapping("tensor<4xi32>", "%new = tensor.insert %k9 into %p[%i] : tensor<4xi32>\nscf.yield %q, %new")
    after = swapping("memref<4xi32>", "memref.store %k9, %p[%i] : memref<4xi32>\nscf.yield %q, %p")
    return edited(before, after, "%k9, %p", "%k9, %q", "")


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


def _strides_of_a_tensor():
    before = on_memory(f"(%t: {T}, %i: index) -> i32", f"%r = tensor.extract %t[%i] : {T}", "return %r")
    after = on_memory(
        f"(%t: {T}, %i: index) -> i32",
        f"%m = bufferization.to_buffer %t : {T} to {ANY}",
        f"%b, %o, %n, %s = memref.extract_strided_metadata %m : {ANY} -> memref<i32>, index, index, index",
        f"%v = memref.reinterpret_cast %b to offset: [%o], sizes: [%n], strides: [%s] : memref<i32> to {ANY}",
        f"%r = memref.load %v[%i] : {ANY}",
        "return %r",
    )
    return edited(before, after, "strides: [%s]", "strides: [%n]", "")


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


CASES = {
    "a wrong offset in the expanded metadata of each row": _expanded_rows(),
    "a write to the wrong one of two buffers that a loop swaps": _double_buffering(),
    "buffers that overlap in an arena": _arena(),
    "a size of to_buffer taken for its stride": _strides_of_a_tensor(),
    "a wrong stride": _stride(),
    "a wrong stride in expanded metadata": _expanded_metadata(),
    "a collapse of a view that is not contiguous": _collapse(),
    "a store forwarded past a write through another view": _forwarding(),
    "a use after dealloc": _dealloc(condition=False),
    "a use after a dealloc in a branch": _dealloc(condition=True),
    "a use after a dealloc in the iteration before": _freed_in_a_loop(),
    "a dropped store to an argument": _dead_store(),
    "a dropped store to a global": _global(),
    "a wrong constant in a global": _constant_global(),
    "a write in place to a value that is still needed": _in_place(),
    "a write in place to a tensor that is not writable": _in_place("{bufferization.writable = false}"),
    "a layout that to_buffer does not promise": _any_layout(),
    "a to_tensor moved past a store": _snapshot(),
    "a copy returned for an argument": _returned("bufferization.clone", "of %m before, of new memory after"),
    "another part of an argument returned": _returned_place(),
    "one buffer returned for two": _shared_results(),
    "a buffer on the stack returned": _stack(),
    "a wrong store beyond an argument's own view": _beyond_the_view(),
    "a wrong shift into bytes": _bytes(),
    "a realloc that does not copy": _realloc(),
    "a transpose in place": _transposed_in_place(),
    "a copy between views that overlap": _overlapping_copy(),
    "a select of the wrong buffer": _chosen(),
    "a returned buffer that is not retained": _ownership(),
    "a loop that skips an iteration": _loops("scf.for %i = %c0 to %m step %c1 {"),
    "a reduction made parallel": _loops("scf.parallel (%i) = (%c0) to (%m) step (%c1) {"),
    "a parallel loop that reads a neighbour": _read_of_a_neighbour(),
    "a load in a body that sees a later store": _read_in_a_body(),
}
