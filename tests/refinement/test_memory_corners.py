"""Places where the meaning of an op on memory is easy to misread."""

import pytest

from tests.refinement.memory_cases.programs import ROW, T, on_memory
from tests.support import assert_verdict

FOUR = "memref<4xi32>"
TABLE = f'memref.global "private" constant @g : {FOUR} = dense<1>\n'
GET = f"%g = memref.get_global @g : {FOUR}"


def test_a_retained_buffer_is_not_freed_even_if_it_is_read_only():
    free = f"%r = bufferization.dealloc (%g : {FOUR}) if (%p) retain (%g : {FOUR})"
    before = TABLE + on_memory("(%p: i1) -> i1", GET, free, "return %r")
    assert_verdict("proved", before, on_memory("(%p: i1) -> i1", "return %p"))
    assert_verdict("refuted", before, on_memory("(%p: i1) -> i1", "%r = arith.constant false", "return %r"))


def _on_a_longer_view(*lines):
    """%v has %n elements, and its buffer has four, which hold %x."""
    return on_memory(
        "(%n: index, %x: i32) -> i32",
        f"%m = memref.alloc() : {FOUR}",
        f"linalg.fill ins(%x : i32) outs(%m : {FOUR})",
        f"%v = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1] : {FOUR} to {ROW}",
        "%first = vector.constant_mask [1] : vector<8xi1>",
        "%all = vector.broadcast %x : i32 to vector<8xi32>",
        *lines,
        "return %r",
    )


_LANE = "%r = vector.extract %l[0] : i32 from vector<{}xi32>"
_LOAD = f"%r = memref.load %v[%c0] : {ROW}"
PARTIAL_ACCESSES = [
    [f"%l = vector.transfer_read %v[%c0], %x : {ROW}, vector<2xi32>", _LANE.format(2)],
    [
        f"%l = vector.maskedload %v[%c0], %first, %all : {ROW}, vector<8xi1>, vector<8xi32> into vector<8xi32>",
        _LANE.format(8),
    ],
    [f"vector.maskedstore %v[%c0], %first, %all : {ROW}, vector<8xi1>, vector<8xi32>", _LOAD],
    [
        f"%l = vector.expandload %v[%c0], %first, %all : {ROW}, vector<8xi1>, vector<8xi32> into vector<8xi32>",
        _LANE.format(8),
    ],
]


@pytest.mark.parametrize("access", PARTIAL_ACCESSES)
def test_an_access_is_defined_although_the_rest_of_its_view_is_outside_of_the_buffer(access):
    wrong = _on_a_longer_view(
        "%four = arith.constant 4 : index",
        "%is_long = arith.cmpi sgt, %n, %four : index",
        "%r = arith.select %is_long, %k9, %x : i32",
    )
    assert "result 0 is" in assert_verdict("refuted", _on_a_longer_view(*access), wrong).reason


@pytest.mark.parametrize("access", PARTIAL_ACCESSES[:3])
def test_a_transfer_must_keep_the_lanes_that_it_touches_within_the_buffer(access):
    before, after = _on_a_longer_view(_LOAD), _on_a_longer_view(*access)
    assert_verdict("proved", before, after)
    wider = after.replace("vector<2x", "vector<5x").replace("constant_mask [1]", "constant_mask [5]")
    wider = wider.replace("[%n]", "[%eight]").replace("%m = ", "%eight = arith.constant 8 : index\n%m = ")
    assert "outside its buffer" in assert_verdict("refuted", before, wider).reason


def _converted(*attributes):
    conversions = (f"%t{at} = bufferization.to_tensor %m {words} : {ROW} to {T}" for at, words in enumerate(attributes))
    return on_memory(f"(%m: {ROW}) -> {T}", *conversions, f"%r = tensor.insert %k9 into %t0[%c0] : {T}", "return %r")


@pytest.mark.parametrize(
    ("modest", "bold", "word"),
    [(["restrict"], ["restrict writable"], "writable"), (["restrict", ""], ["restrict", "restrict"], "restrict")],
)
def test_a_conversion_may_lose_an_attribute_but_not_gain_it(modest, bold, word):
    assert word in assert_verdict("unsupported", _converted(*modest), _converted(*bold)).reason
    assert_verdict("proved", _converted(*bold), _converted(*modest))
    assert_verdict("proved", _converted(*bold), _converted(*bold))


def test_a_tensor_that_is_not_writable_must_stay_so():
    before = on_memory(f"(%t: {T} {{bufferization.writable = false}}) -> {T}", "return %t")
    assert "not writable" in assert_verdict("unsupported", before, on_memory(f"(%t: {T}) -> {T}", "return %t")).reason
    assert_verdict("proved", before, before)


def test_a_constant_may_not_be_returned_in_place_of_a_copy():
    copy = f"%r = bufferization.clone %g : {FOUR} to {FOUR}"
    copied, constant = (TABLE + on_memory(f"() -> {FOUR}", GET, copy, f"return {name}") for name in ("%r", "%g"))
    assert "read-only" in assert_verdict("unsupported", copied, constant).reason
    assert_verdict("proved", constant, copied)


def test_realloc_may_give_its_source_but_no_other_argument():
    head = f"(%m: {FOUR}, %other: {FOUR}) -> {FOUR}"
    before = on_memory(head, f"%r = memref.realloc %m : {FOUR} to {FOUR}", "return %r")
    assert_verdict("proved", before, on_memory(head, "return %m"))
    assert_verdict("refuted", before, on_memory(head, "return %other"))


def test_a_round_trip_through_a_tensor_may_give_its_source_and_so_is_no_copy():
    head = f"(%m: {ROW}) -> {ROW}"
    there, back = f"%t = bufferization.to_tensor %m : {ROW} to {T}", f"%r = bufferization.to_buffer %t : {T} to {ROW}"
    round_trip = on_memory(head, there, back, "return %r")
    assert_verdict("proved", round_trip, on_memory(head, "return %m"))
    assert_verdict(
        "unsupported", on_memory(head, f"%r = bufferization.clone %m : {ROW} to {ROW}", "return %r"), round_trip
    )


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("linalg.fill", f"linalg.fill ins(%k9 : i32) outs(%m : {ROW})"),
        ("arith.select", f"%v = arith.select %p, %m, %m : {ROW}"),
        ("scf.execute_region", f"%v = scf.execute_region -> {ROW} {{\nscf.yield %m : {ROW}\n}}"),
    ],
)
def test_an_op_that_writes_or_gives_a_memref_in_the_body_of_another_op_is_unsupported(name, line):
    body = f"^bb0(%i: index):\n{line}\ntensor.yield %k9 : i32"
    program = on_memory(f"(%m: {ROW}, %p: i1) -> {T}", f"%r = tensor.generate %c1 {{\n{body}\n}} : {T}", "return %r")
    assert name in assert_verdict("unsupported", program, program).reason


def test_a_lane_that_is_extracted_as_a_vector_is_unsupported():
    head, line = "(%v: vector<4xi8>) -> vector<1xi8>", "%r = vector.extract %v[{}] : vector<1xi8> from vector<4xi8>"
    assert_verdict("unsupported", *(on_memory(head, line.format(lane), "return %r") for lane in (1, 2)))
