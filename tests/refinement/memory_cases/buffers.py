"""What a caller sees of buffers, and how long they live."""

from tests.refinement.memory_cases.programs import ANY, ROW, Case, edited, on_memory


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


CASES = {
    "a use after dealloc": _dealloc(condition=False),
    "a use after a dealloc in a branch": _dealloc(condition=True),
    "a dropped store to an argument": _dead_store(),
    "a dropped store to a global": _global(),
    "a wrong constant in a global": _constant_global(),
    "a copy returned for an argument": _returned("bufferization.clone", "of %m before, of new memory after"),
    "another part of an argument returned": _returned_place(),
    "one buffer returned for two": _shared_results(),
    "a buffer on the stack returned": _stack(),
    "a realloc that does not copy": _realloc(),
}
