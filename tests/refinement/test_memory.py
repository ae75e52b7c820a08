import pytest

from tests.refinement.memory_cases import CASES
from tests.refinement.memory_cases.programs import ANY, ROW, T, on_memory
from tests.support import assert_verdict, check_one


@pytest.mark.parametrize("name", CASES)
def test_the_right_rewrite_is_proved_and_the_wrong_one_refuted(name):
    case = CASES[name]
    assert_verdict("proved", case.before, case.right)
    assert case.reason in assert_verdict("refuted", case.before, case.wrong).reason


def test_a_race_is_refuted_even_where_the_iterations_in_order_give_the_right_result():
    case = CASES["a parallel loop that reads a neighbour"]
    in_order = case.before.replace("%i, %c1", "%i, %c2")
    assert "which iteration [0] reads" in assert_verdict("refuted", in_order, case.wrong).reason


def test_a_loop_that_always_races_shows_nothing():
    racing = on_memory(f"(%m: {ROW})", "scf.forall (%i) in (2) {", f"memref.store %k1, %m[%c0] : {ROW}", "}")
    assert_verdict("vacuous", racing, racing)


@pytest.mark.parametrize(
    ("signature", "op", "assumes"),
    [
        (f"(%a: {ROW}, %b: {ROW})", f"memref.copy %a, %b : {ROW} to {ROW}", ("no-alias",)),
        (f"(%a: {ANY})", f"memref.store %k1, %a[%c0] : {ANY}", ("no-alias",)),
        (f"(%a: {ROW})", f"memref.store %k1, %a[%c0] : {ROW}", ()),
        (f"(%a: {ANY}, %b: {ANY})", f"%copy = bufferization.clone %a : {ANY} to {ANY}", ()),
    ],
)
def test_no_alias_is_listed_where_arguments_could_overlap_and_one_is_written(signature, op, assumes):
    assert assert_verdict("proved", *[on_memory(signature, op)] * 2).assumes == assumes


def test_a_counterexample_has_the_layout_of_each_buffer_and_the_element_that_differs():
    case = CASES["a collapse of a view that is not contiguous"]
    (argument,) = check_one(case.before, case.wrong).to_json()["counterexample"]["arguments"]
    (rows, columns), (outer, inner) = argument["shape"], argument["strides"]
    assert rows > 1 and outer != columns * inner and min(outer, inner) >= 1 and argument["offset"] >= 0
    case = CASES["a dropped store to an argument"]
    found = check_one(case.before, case.wrong).counterexample
    assert (found.memory, found.result, found.index) == ("%m", None, (0,))


def test_a_tensor_argument_that_becomes_a_memref_may_be_overwritten_but_not_freed():
    before = on_memory(f"(%t: {T}) -> {T}", f"%r = tensor.insert %k9 into %t[%c0] : {T}", "return %r")
    store, copy = f"memref.store %k9, %t[%c0] : {ROW}", f"%r = bufferization.clone %t : {ROW} to {ROW}"
    assert_verdict("proved", before, on_memory(f"(%t: {ROW}) -> {ROW}", store, "return %t"))
    free = f"memref.dealloc %t : {ROW}"
    assert_verdict("refuted", before, on_memory(f"(%t: {ROW}) -> {ROW}", store, copy, free, "return %r"))
    assert_verdict("invalid", before, on_memory("(%t: memref<4xi32>) -> memref<4xi32>", "return %t"))


def test_a_result_that_becomes_a_memref_may_lose_its_static_sizes():
    head, narrow = f"(%t: {T}, %u: {T}) -> tensor<2xi32>", f"%r = tensor.cast %t : {T} to tensor<2xi32>"
    before = on_memory(head, narrow, "return %r")
    right, wrong = (on_memory(f"(%t: {ROW}, %u: {ROW}) -> {ROW}", f"return {name}") for name in ("%t", "%u"))
    assert_verdict("proved", before, right)
    assert_verdict("refuted", before, wrong)


def test_a_write_to_a_read_only_buffer_is_undefined():
    convert = f"%m = bufferization.to_buffer %t read_only : {T} to {ROW}"
    after = on_memory(f"(%t: {T})", convert, f"linalg.fill ins(%k0 : i32) outs(%m : {ROW})")
    assert "read-only" in assert_verdict("refuted", on_memory(f"(%t: {T})"), after).reason


def test_the_conversions_of_mlir_19_are_read():
    old = [f"%m = bufferization.to_memref %t : {ANY}", f"%r = bufferization.to_tensor %m restrict : {ANY}", "return %r"]
    assert_verdict("proved", on_memory(f"(%t: {T}) -> {T}", "return %t"), on_memory(f"(%t: {T}) -> {T}", *old))


_VIEW = "%{} = memref.view %b[%c0][] : memref<4xi8> to memref<{}>".format
_GET = "%g = memref.get_global @g : memref<i32>"


@pytest.mark.parametrize(
    ("before", "after", "what"),
    [
        (None, on_memory("(%b: memref<4xi8>)", _VIEW("i", "i32"), _VIEW("f", "f32")), "several element types"),
        (
            on_memory("(%b: memref<4xi8>)", _VIEW("i", "i32"), "memref.store %k1, %i[] : memref<i32>"),
            on_memory("(%b: memref<4xi8>)", _VIEW("f", "f32"), "%x = memref.load %f[] : memref<f32>"),
            "both as",
        ),
        (
            None,
            on_memory("(%b: memref<4xi8>)", "%e = memref.load %b[%c0] : memref<4xi8>", _VIEW("i", "i32")),
            "both as",
        ),
        (None, on_memory("(%m: memref<4xi32, #map>)", outside="#map = affine_map<(i) -> (i mod 2)>"), "the layout"),
        (
            on_memory(f"(%m: {ROW})"),
            on_memory(f"(%m: {ROW})", f"%a = memref.assume_alignment %m, 64 : {ROW}"),
            "addresses",
        ),
        (
            *(on_memory("()", _GET, outside=f'memref.global "private" @g : memref<i32> = dense<{n}>') for n in (1, 2)),
            "@g",
        ),
    ],
)
def test_what_is_not_modelled_is_unsupported(before, after, what):
    assert what in assert_verdict("unsupported", before or after, after).reason


@pytest.mark.parametrize("ending", ["alloca() : {0}", "alloc() : {0}\nmemref.dealloc %r : {0}"])
def test_a_tensor_without_contents_must_still_become_memory_that_is_alive(ending):
    before = on_memory("() -> tensor<2xi32>", "%r = tensor.empty() : tensor<2xi32>", "return %r")
    right, wrong = (
        on_memory("() -> memref<2xi32>", "%r = memref." + ops.format("memref<2xi32>"), "return %r")
        for ops in ("alloc() : {0}", ending)
    )
    assert_verdict("proved", before, right)
    assert "memory that is gone" in assert_verdict("refuted", before, wrong).reason


@pytest.mark.parametrize(("rows", "verdict"), [(1, "proved"), (2, "refuted")])
def test_a_cast_may_misstate_only_the_stride_of_a_unit_dim(rows, verdict):
    given, stated = (f"memref<{rows}x2xi32, strided<[{stride}, 1]>>" for stride in ("?", 2))
    head = f"(%m: {given}) -> i32"
    before = on_memory(head, f"%r = memref.load %m[%c0, %c1] : {given}", "return %r")
    cast = f"%v = memref.cast %m : {given} to {stated}"
    assert_verdict(verdict, before, on_memory(head, cast, f"%r = memref.load %v[%c0, %c1] : {stated}", "return %r"))
