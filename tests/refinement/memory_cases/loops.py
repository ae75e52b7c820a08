"""Loops and bodies that touch memory."""

from tests.refinement.memory_cases.programs import ANY, ANY2, ROW, Case, edited, on_memory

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


CASES = {
    "a write to the wrong one of two buffers that a loop swaps": _double_buffering(),
    "a use after a dealloc in the iteration before": _freed_in_a_loop(),
    "a loop that skips an iteration": _loops("scf.for %i = %c0 to %m step %c1 {"),
    "a reduction made parallel": _loops("scf.parallel (%i) = (%c0) to (%m) step (%c1) {"),
    "a parallel loop that reads a neighbour": _read_of_a_neighbour(),
    "a load in a body that sees a later store": _read_in_a_body(),
}
