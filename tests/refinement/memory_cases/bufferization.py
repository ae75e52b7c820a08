"""The border between tensors and memrefs."""

from tests.refinement.memory_cases.programs import ANY, ROW, Case, T, edited, on_memory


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


def _ownership():
    head, clone = f"(%m: {ROW}, %p: i1) -> {ROW}", "%{} = bufferization.clone %m : " + f"{ROW} to {ROW}"
    start = [
        *map(clone.format, "ab"),
        f"%r = scf.if %p -> {ROW} {{\nscf.yield %a : {ROW}\n}} else {{\nscf.yield %b : {ROW}\n}}",
    ]
    free = f"%owns = bufferization.dealloc (%a, %b : {ROW}, {ROW}) if (%true, %true) retain (%r : {ROW})"
    after = on_memory(head, *start, "%true = arith.constant true", free, "return %r")
    return edited(on_memory(head, *start, "return %r"), after, "retain (%r", "retain (%a", "poison after")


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


CASES = {
    "a size of to_buffer taken for its stride": _strides_of_a_tensor(),
    "a write in place to a value that is still needed": _in_place(),
    "a write in place to a tensor that is not writable": _in_place("{bufferization.writable = false}"),
    "a layout that to_buffer does not promise": _any_layout(),
    "a to_tensor moved past a store": _snapshot(),
    "a returned buffer that is not retained": _ownership(),
}
