"""Rewrites that harm the caller's memory in ways that no contents show."""

import pytest

from tests.support import assert_verdict

ROW = "memref<4xi32>"
HAND_OVER = f"%t = bufferization.to_tensor %m restrict writable : {ROW} to tensor<4xi32>"
STORE = f"memref.store %x, %m[%i] : {ROW}"


def procedure(*lines, type_=ROW):
    return "\n".join([f"func.func @f(%m: {type_}, %c: i1, %x: i32, %i: index) {{", *lines, "return", "}"])


@pytest.mark.parametrize(
    "free",
    [
        f"memref.dealloc %m : {ROW}",
        f"%true = arith.constant true\nbufferization.dealloc (%m : {ROW}) if (%true)",
        f"%r = memref.realloc %m : {ROW} to memref<8xi32>",
    ],
    ids=["dealloc", "unless retained", "realloc"],
)
def test_an_argument_may_be_freed_only_if_it_was(free):
    spoil = f"%new = memref.alloc() : {ROW}\nmemref.copy %new, %m : {ROW} to {ROW}"
    assert "AFTER frees %m" in assert_verdict("refuted", procedure(spoil), procedure(free)).reason
    assert_verdict("refuted", procedure(HAND_OVER), procedure(free))
    assert_verdict("proved", procedure(f"memref.dealloc %m : {ROW}"), procedure(free))


def test_an_empty_argument_may_not_be_freed():
    empty = "memref<0xi32>"
    assert_verdict("refuted", procedure(type_=empty), procedure(f"memref.dealloc %m : {empty}", type_=empty))


def test_a_branch_does_not_hand_an_argument_over_for_good():
    load = f"%v = memref.load %m[%i] : {ROW}"
    assert_verdict("proved", procedure(load, HAND_OVER), procedure(STORE))
    assert_verdict("unsupported", procedure(load, "scf.if %c {", HAND_OVER, "}"), procedure(STORE))


def test_a_write_in_a_body_is_not_lost():
    fill = f"linalg.fill ins(%x : i32) outs(%m : {ROW})"
    before = procedure("%g = tensor.generate {", "^bb0(%j: index):", fill, "tensor.yield %x : i32", "} : tensor<2xi32>")
    assert "linalg.fill" in assert_verdict("unsupported", before, procedure()).reason


def test_bytes_that_fill_half_an_element_do_not_make_it_readable():
    def reading(at):
        lines = [
            f"%shift = arith.constant 0 : index\n%at = arith.constant {at} : index",
            "%view = memref.view %m[%shift][] : memref<6xi8> to memref<2xi32>",
            "%v = memref.load %view[%at] : memref<2xi32>",
        ]
        return procedure(*lines, type_="memref<6xi8>")

    assert_verdict("proved", reading(1), reading(0))
    assert_verdict("refuted", reading(0), reading(1))
