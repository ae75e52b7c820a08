"""For each rule for loops, a rewrite that it proves and wrong ones that look like it."""

import pytest
from tiling import dense_layer

from tests.refinement.loops.kernels import (
    ROW,
    difference,
    element,
    float_sum,
    loop,
    mixed,
    on_rows,
    running,
    sum_of_tiles,
    threads,
    tiled_difference,
    whole_sum,
)
from tests.support import assert_verdict

WHOLE_TILES = "%cut = affine.apply affine_map<()[n] -> (n floordiv 4 * 4)>()[%n]"


def sizes(result):
    return [argument.shape for argument in result.counterexample.arguments if argument.shape]


def number(*lines, arguments=""):
    return on_rows(*lines, result="i32", arguments=arguments)


@pytest.mark.parametrize("tile_sizes", [(8, 6, 3, 2, 2), (None,) * 5])
def test_two_levels_of_tiles_with_a_fused_fill_and_bias(tile_sizes):
    assert_verdict("proved", *dense_layer(tile_sizes))


def test_parallel_tiles_need_no_assumption():
    assert not assert_verdict("proved", difference(), tiled_difference()).assumes
    assert not assert_verdict("proved", difference(), threads()).assumes
    assert_verdict("proved", threads(), tiled_difference())


def test_a_dropped_last_tile():
    result = assert_verdict("refuted", difference(), tiled_difference("%c0 to %cut step %c4", first=[WHOLE_TILES]))
    assert sizes(result) == [(1,), (1,)]
    assert "no iteration of AFTER's loop changes it" in result.reason


def test_a_float_sum_in_tiles_keeps_its_order():
    assert not assert_verdict("proved", whole_sum(), float_sum(sum_of_tiles(), "return %r")).assumes


@pytest.mark.parametrize("fault", [{"tile": "%c8"}, {"start": "%y"}], ids=["overlapping tiles", "reset accumulator"])
def test_a_wrong_sum_is_refuted_just_past_one_tile(fault):
    result = assert_verdict("refuted", whole_sum(), float_sum(sum_of_tiles(**fault), "return %r"))
    assert sizes(result) == [(5,)]
    assert "the iteration whose induction variable is 4" in result.reason


def test_a_body_that_reads_what_an_earlier_iteration_wrote():
    before, after = (on_rows(running("%r", "%c1 to %n step %c1", "%x", read), "return %r") for read in ("%x", "%acc"))
    assert sizes(assert_verdict("refuted", before, after))[0] == (3,)


def test_a_body_may_read_what_only_a_later_iteration_writes():
    def shifted(source):
        body = ("%ahead = arith.addi %i, %c1 : index", element("%a", source, "%ahead"))
        write = f"%next = tensor.insert %a into %acc[%i] : {ROW}"
        last = "%last = arith.subi %n, %c1 : index"
        return on_rows(last, loop("%r", "%c0 to %last step %c1", "%x", ROW, *body, write, "%next"), "return %r")

    assert_verdict("proved", shifted("%x"), shifted("%acc"))


@pytest.mark.parametrize(
    ("hoisted", "verdict"), [(element("%h", "%x", "%c0"), "refuted"), ("%h = arith.muli %z, %z : i32", "proved")]
)
def test_a_hoisted_op_must_be_defined_when_the_loop_does_not_run(hoisted, verdict):
    step = ("%s = arith.xori %acc, %h : i32", "%s")
    before = number(loop("%r", "%c0 to %n step %c1", "%z", "i32", hoisted, *step), "return %r")
    result = assert_verdict(
        verdict, before, number(hoisted, loop("%r", "%c0 to %n step %c1", "%z", "i32", *step), "return %r")
    )
    assert verdict == "proved" or result.counterexample.needs_empty


@pytest.mark.parametrize(("limit", "size"), [(4, 9), (1000, 1005)], ids=["third iteration", "above size 1000"])
def test_a_fault_that_shows_late(limit, size):
    after = tiled_difference(at="%from").replace("%in =", f"%from = arith.minsi %i, %c{limit} : index\n%in =")
    result = assert_verdict("refuted", difference(), after)
    assert sizes(result) == [(size,), (size,)]
    assert f"the iteration whose induction variable is {size - 1}" in result.reason


def test_a_fault_in_a_sum_above_size_1000():
    capped = ("%most = arith.minsi %n, %c1000 : index", sum_of_tiles(bounds="%c0 to %most step %c4"))
    assert sizes(assert_verdict("refuted", whole_sum(), float_sum(*capped, "return %r"))) == [(1001,)]


@pytest.mark.parametrize(("resumes_at", "verdict"), [("%cut", "proved"), ("%n", "refuted"), ("%c0", "refuted")])
@pytest.mark.parametrize("copies", [1, 4], ids=["peeled", "unrolled"])
def test_a_loop_and_its_remainder(copies, resumes_at, verdict):
    main = mixed("%main", f"%c0 to %cut step %c{copies}", "%z", copies)
    after = number(WHOLE_TILES, main, mixed("%r", f"{resumes_at} to %n step %c1", "%main"), "return %r")
    assert_verdict(verdict, number(mixed("%r", "%c0 to %n step %c1", "%z"), "return %r"), after)


def test_the_parts_of_a_loop_keep_their_order():
    parts = (mixed("%late", "%cut to %n step %c1", "%z"), mixed("%r", "%c0 to %cut step %c1", "%late"))
    before = number(mixed("%r", "%c0 to %n step %c1", "%z"), "return %r")
    assert_verdict("refuted", before, number(WHOLE_TILES, *parts, "return %r"))


@pytest.mark.parametrize(("guard", "verdict"), [("sgt", "proved"), ("sge", "refuted")])
def test_a_first_iteration_that_is_written_out(guard, verdict):
    first = mixed("%first", "%c0 to %c1 step %c1", "%z")
    guarded = f"%start = scf.if %runs -> i32 {{\n{first}\nscf.yield %first : i32 }} else {{ scf.yield %z : i32 }}"
    after = (f"%runs = arith.cmpi {guard}, %n, %c0 : index", guarded, mixed("%r", "%c1 to %n step %c1", "%start"))
    assert_verdict(verdict, number(mixed("%r", "%c0 to %n step %c1", "%z"), "return %r"), number(*after, "return %r"))


@pytest.mark.parametrize(("order", "verdict"), [("%at#0, %at#1", "proved"), ("%at#1, %at#0", "refuted")])
def test_coalescing(order, verdict):
    def step(index):
        read = f"%v = tensor.extract %m[{index}] : tensor<?x?xi32>"
        return read, "%t = arith.addi %acc, %z : i32", "%s = arith.xori %t, %v : i32", "%s"

    matrix = ", %m: tensor<?x?xi32>"
    inner = loop("%row", "%c0 to %n step %c1", "%outer", "i32", *step("%o, %i"))
    outer = f"%r = scf.for %o = %c0 to %n step %c1 iter_args(%outer = %z) -> i32 {{\n{inner}\nscf.yield %row : i32 }}"
    digits = "%at:2 = affine.delinearize_index %i into (%n, %n) : index, index"
    flat = (
        "%all = affine.apply affine_map<()[n] -> (n * n)>()[%n]",
        loop("%r", "%c0 to %all step %c1", "%z", "i32", digits, *step(order)),
    )
    assert_verdict(verdict, *(number(*lines, "return %r", arguments=matrix) for lines in ([outer], flat)))


@pytest.mark.parametrize(("stride", "verdict"), [("%c4", "proved"), ("%c3", "refuted")])
def test_a_carried_offset_is_the_induction_variable(stride, verdict):
    after = tiled_difference(at="%offset").replace("%r = scf.for", "%r, %end = scf.for")
    after = after.replace(f"%y) -> {ROW} {{\n%len", f"%y, %offset = %c0) -> ({ROW}, index) {{\n%len")
    moved = f"%moved = arith.addi %offset, {stride} : index\nscf.yield %next, %moved : {ROW}, index"
    assert_verdict(verdict, difference(), after.replace(f"scf.yield %next : {ROW}", moved))


class TestLockstep:
    """No element of these loops has a history of its own."""

    before = on_rows(running("%r", "%c1 to %n step %c1", "%x"), "return %r")

    def test_the_same_steps_in_other_words(self):
        spelled = "%or = arith.ori %a, %b : i32\n%and = arith.andi %a, %b : i32\n%s = arith.subi %or, %and"
        assert_verdict("proved", self.before, self.before.replace("%s = arith.xori %a, %b", spelled))
        assert_verdict("refuted", self.before, self.before.replace("xori", "ori"))

    def test_peeling(self):
        parts = (running("%main", "%c1 to %mid step %c1", "%x"), running("%r", "%mid to %n step %c1", "%main"))
        assert_verdict(
            "proved", self.before, on_rows(WHOLE_TILES, "%mid = arith.maxsi %cut, %c1 : index", *parts, "return %r")
        )

    def test_tensors_of_different_sizes_that_change_places(self):
        def swapping(value):
            head = f"%r:2 = scf.for %i = %c0 to %k step %c1 iter_args(%p = %x, %q = %y) -> ({ROW}, {ROW}) {{"
            body = (f"%w = arith.{value} : i32", f"%u = tensor.insert %w into %p[%i] : {ROW}")
            return on_rows(head, *body, f"scf.yield %q, %u : {ROW}, {ROW} }}", "return %r#0", arguments=", %k: index")

        assert_verdict("proved", swapping("addi %z, %z"), swapping("addi %z, %z"))
        assert_verdict("refuted", swapping("addi %z, %z"), swapping("subi %z, %z"))

    def test_another_way_to_the_same_result_is_unknown(self):
        head = f"%r, %last = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %x, %sum = %zero) -> ({ROW}, i32) {{"
        body = (element("%b", "%x"), "%s = arith.xori %sum, %b : i32", f"%u = tensor.insert %s into %acc[%i] : {ROW}")
        after = on_rows("%zero = arith.constant 0 : i32", head, *body, f"scf.yield %u, %s : {ROW}, i32 }}", "return %r")
        assert "earlier iterations" in assert_verdict("unknown", self.before, after).reason


class TestRaces:
    def test_two_iterations_write_one_element(self):
        assert "both write element [4]" in assert_verdict("refuted", difference(), threads(tile="%c8")).reason

    def test_an_iteration_reads_what_another_writes(self):
        result = assert_verdict("refuted", threads(old="%y", old_at="%back"), threads(old_at="%back"))
        assert "iteration [4] reads element [3], which iteration [0] writes" in result.reason

    def test_after_may_count_on_before_having_no_race(self):
        assert_verdict("proved", threads(tile="%c8"), threads(tile="%c8"))


def reduced(combiner):
    region = f"{{\n^bb0(%a: i32, %b: i32):\n%c = arith.{combiner} %a, %b : i32\nscf.reduce.return %c : i32\n}}"
    head = "%r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%z) -> i32 {"
    return number(head, element("%v", "%x"), f"scf.reduce(%v : i32) {region}", "}", "return %r")


def in_order(combiner):
    step = (element("%v", "%x"), f"%s = arith.{combiner} %acc, %v : i32", "%s")
    return number(loop("%r", "%c0 to %n step %c1", "%z", "i32", *step), "return %r")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (in_order("addi"), reduced("addi"), "proved"),
        (in_order("addi"), reduced("xori"), "refuted"),
        (reduced("shrui"), in_order("shrui"), "proved"),
        (reduced("subi"), reduced("subi"), "proved"),
        (in_order("subi"), reduced("subi"), "unknown"),
    ],
    ids=["free order", "other combiner", "order is chosen", "same choices", "order is given up"],
)
def test_a_parallel_reduction_may_run_in_any_order(before, after, verdict):
    assert_verdict(verdict, before, after)


@pytest.mark.parametrize(("step", "verdict"), [("%c1", "proved"), ("%c0", "refuted")])
def test_a_step_must_be_positive_even_if_the_loop_does_not_run(step, verdict):
    assert_verdict(
        verdict, number("return %z"), number(loop("%r", f"%c1 to %c0 step {step}", "%z", "i32", "%z"), "return %r")
    )


@pytest.mark.parametrize(
    ("how", "upper", "verdict"), [("", 126, "proved"), ("", 127, "refuted"), ("unsigned", 127, "proved")]
)
def test_a_narrow_induction_variable_must_not_overflow(how, upper, verdict):
    constants = (f"%k{at} = arith.constant {value} : i8" for at, value in enumerate((0, upper, 2)))
    assert_verdict(
        verdict,
        number("return %z"),
        number(*constants, f"scf.for {how} %i = %k0 to %k1 step %k2 : i8 {{}}", "return %z"),
    )


@pytest.mark.parametrize(("case", "verdict"), [(2, "proved"), (3, "refuted")])
def test_index_switch_and_execute_region(case, verdict):
    twice = "%twice = arith.addi %z, %z : i32"
    before = number(
        "%is = arith.cmpi eq, %n, %c2 : index", twice, "%r = arith.select %is, %twice, %z : i32", "return %r"
    )
    arm = f"%v = scf.execute_region -> i32 {{\n{twice}\nscf.yield %twice : i32 }}\nscf.yield %v : i32"
    switch = f"%r = scf.index_switch %n -> i32 case {case} {{\n{arm} }} default {{ scf.yield %z : i32 }}"
    assert_verdict(verdict, before, number(switch, "return %r"))


def test_a_loop_that_is_too_long_to_run():
    def static(text):
        return text.replace(f"%x: {ROW}, %y: {ROW}", "%big: tensor<100000001xi32>").replace(
            "%n =",
            f"%x = tensor.cast %big : tensor<100000001xi32> to {ROW}\n%y = tensor.cast %x : {ROW} to {ROW}\n%n =",
        )

    assert_verdict("proved", static(tiled_difference()), static(difference()))
    assert_verdict("proved", static(threads()), static(difference()))
    always_full = tiled_difference().replace("(n - i, t)", "(t)")
    assert "variable is 100000000" in assert_verdict("refuted", static(difference()), static(always_full)).reason
