"""Wrong rewrites that a careless encoding proves. Each has a right twin, so that refusing everything does not pass."""

import pytest

from tests.refinement.prove.test_fastmath import is_quickly_proved
from tests.support import assert_verdict, function, generic

V, M = "tensor<?xi32>", "tensor<?x?xi32>"
C0, C1 = "%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"


def padded_collapse(value):
    return function(
        f"(%x: {M}, %n: index) -> {V}",
        f"%flat = tensor.collapse_shape %x [[0, 1]] : {M} into {V}",
        f"%v = arith.constant {value} : i32",
        f"%r = tensor.pad %flat low[%n] high[1] {{ ^bb0(%i: index): tensor.yield %v : i32 }} : {V} to {V}",
        "return %r",
    )


def test_digit_ranges_do_not_hide_the_padding():
    assert_verdict("refuted", padded_collapse(1), padded_collapse(2))
    assert_verdict("proved", padded_collapse(1), padded_collapse(1))


def test_digit_ranges_do_not_hide_a_fault_at_size_zero():
    signature = f"(%x: {M}, %y: {V}) -> {V}"
    join = [
        f"%flat = tensor.collapse_shape %x [[0, 1]] : {M} into {V}",
        f"%joined = tensor.concat dim(0) %flat, %y : ({V}, {V}) -> {V}",
    ]
    after = function(
        signature,
        *join,
        C0,
        C1,
        f"%b = tensor.dim %x, %c1 : {M}",
        "%no_columns = arith.cmpi eq, %b, %c0 : index",
        f"%doubled = arith.addi %joined, %joined : {V}",
        f"%r = arith.select %no_columns, %doubled, %joined : {V}",
        "return %r",
    )
    before = function(signature, *join, "return %joined")
    found = assert_verdict("refuted", before, after).counterexample
    assert (found.needs_empty, found.arguments[0].shape[1]) == (True, 0)
    assert "no tensor is empty" in assert_verdict("proved", before, after, assume_nonempty=True).reason


def test_a_factor_that_may_be_zero_is_not_cancelled():
    signature = f"(%x: {M}, %w: index) -> index"
    head = [C0, C1, f"%h = tensor.dim %x, %c0 : {M}", f"%flat = tensor.collapse_shape %x [[0, 1]] : {M} into {V}"]
    before = function(
        signature, *head, f"%e = tensor.expand_shape %flat [[0, 1]] output_shape [%h, %w] : {V} into {M}", "return %w"
    )
    after = function(signature, C1, f"%d = tensor.dim %x, %c1 : {M}", "return %d")
    assert assert_verdict("refuted", before, after).counterexample.needs_empty is True


def test_a_condition_of_after_is_not_used_before_it_is_proved():
    signature = f"(%x: {V}) -> index"
    before = function(signature, C0, f"%d = tensor.dim %x, %c0 : {V}", "return %d")
    after = function(
        signature, f"%y = tensor.cast %x : {V} to tensor<4xi32>", "%c = arith.constant 4 : index", "return %c"
    )
    assert assert_verdict("refuted", before, after).counterexample.obligation == "defined"


def test_an_equality_in_a_branch_stays_in_the_branch():
    signature = f"(%x: {V}, %c: i1) -> index"
    guarded = f"scf.if %c {{ %y = tensor.cast %x : {V} to tensor<4xi32> }}"
    size, four = [C0, f"%d = tensor.dim %x, %c0 : {V}"], "%four = arith.constant 4 : index"
    before = function(signature, guarded, *size, "return %d")
    assert_verdict("refuted", before, function(signature, four, "return %four"))
    assert_verdict(
        "proved", before, function(signature, four, *size, "%r = arith.select %c, %four, %d : index", "return %r")
    )


def test_the_range_of_an_inserted_part_stays_in_that_part():
    signature = f"(%x: {V}, %y: {V}, %n: index) -> {V}"
    before = function(signature, f"%r = tensor.insert_slice %y into %x[0] [%n] [1] : {V} into {V}", "return %r")
    after = function(
        signature,
        C0,
        f"%d = tensor.dim %x, %c0 : {V}",
        f"%e = tensor.empty(%d) : {V}",
        f"%r = tensor.insert_slice %y into %e[0] [%n] [1] : {V} into {V}",
        "return %r",
    )
    assert_verdict("refuted", before, after)
    assert_verdict("proved", after, before)


def reciprocal(name, source, style):
    if style == "elementwise":
        ones = f"%size = tensor.dim {source}, %c0 : {V}\n%ones = tensor.splat %one[%size] : {V}"
        return f"{ones}\n{name} = arith.divsi %ones, {source} : {V}"
    body = ["%q = arith.divsi %one, %in0 : i32", "yield %q"]
    return generic(name, "(i) -> (i); (i) -> (i)", [f"{source}: {V}"], [f"{source}: {V}"], *body)


@pytest.mark.parametrize("style", ["elementwise", "generic"])
def test_a_division_is_not_moved_above_a_slice(style):
    signature, head = f"(%x: {V}, %o: index, %n: index) -> {V}", [C0, "%one = arith.constant 1 : i32"]
    slice_of = f"%s = tensor.extract_slice {{}}[%o] [%n] [1] : {V} to {V}".format
    slice_first = function(signature, *head, slice_of("%x"), reciprocal("%r", "%s", style), "return %r")
    divide_first = function(signature, *head, reciprocal("%r", "%x", style), slice_of("%r"), "return %s")
    assert "division by zero" in assert_verdict("refuted", slice_first, divide_first).reason
    assert_verdict("proved", divide_first, slice_first)


@pytest.mark.parametrize("style", ["elementwise", "generic"])
def test_an_unused_body_of_after_must_be_defined(style):
    signature = f"(%x: {V}) -> {V}"
    with_division = function(signature, C0, "%one = arith.constant 1 : i32", reciprocal("%r", "%x", style), "return %x")
    assert_verdict("refuted", function(signature, "return %x"), with_division)
    assert_verdict("proved", with_division, function(signature, "return %x"))


def test_a_body_that_never_runs_promises_nothing():
    signature = f"(%x: {V}, %d: i32) -> {V}"
    maps, operand = "(i) -> (i); (i) -> (i)", [f"%x: {V}"]
    inside = generic("%r", maps, operand, operand, "%q = arith.divui %d, %d : i32", "yield %q")
    hoisted = "%q = arith.divui %d, %d : i32\n" + generic("%r", maps, operand, operand, "yield %q")
    found = assert_verdict(
        "refuted", function(signature, inside, "return %r"), function(signature, hoisted, "return %r")
    )
    assert found.counterexample.needs_empty is True


def test_a_body_in_a_branch_not_taken_promises_nothing():
    signature, division = f"(%x: {V}, %c: i1) -> {V}", f"%q = arith.divui %x, %x : {V}"
    guarded, bare = (
        function(signature, f"scf.if %c {{ {division} }}", "return %x"),
        function(signature, division, "return %x"),
    )
    assert_verdict("refuted", guarded, bare)
    assert_verdict("proved", function(signature, division, "scf.if %c {}", "return %x"), guarded)
    assert_verdict("proved", guarded, guarded)


def test_a_pad_body_runs_only_on_the_padding():
    def padded(high):
        body = "^bb0(%i: index): %q = arith.divui %d, %d : i32 tensor.yield %q : i32"
        return f"%p = tensor.pad %x low[0] high[{high}] {{ {body} }} : {V} to {V}"

    signature = f"(%x: {V}, %d: i32, %n: index) -> {V}"
    division = function(signature, "%q = arith.divui %d, %d : i32", "return %x")
    assert_verdict("refuted", function(signature, padded("%n"), "return %x"), division)
    assert_verdict("proved", function(signature, padded(1), "return %x"), division)


def test_a_body_that_is_undefined_everywhere_proves_nothing():
    signature = "(%x: tensor<100000xi32>) -> tensor<100000xi32>"
    operand = ["%x: tensor<100000xi32>"]
    body = ["%i = linalg.index 0 : index", "%k = arith.constant 777 : index", "%d = arith.subi %i, %k : index"]
    before = generic(
        "%r", "(i) -> (i); (i) -> (i)", operand, operand, *body, "%q = arith.divsi %k, %d : index", "yield %in0"
    )
    assert_verdict("vacuous", function(signature, before, "return %r"), function(signature, "return %x"))


def test_the_nans_of_one_format_are_numbers_in_another():
    signature = "(%x: f16, %y: bf16) -> bf16"
    tail = ["%b = arith.bitcast %m : f16 to bf16", "%r = arith.addf %b, %y : bf16", "return %r"]
    merged = function(signature, "%one = arith.constant 1.0 : f16", "%m = arith.mulf %x, %one : f16", *tail)
    moved = function(signature, "%m = arith.bitcast %x : f16 to f16", *tail)
    assert_verdict("unknown", moved, merged)


@pytest.mark.parametrize("flags", ["", "fastmath<reassoc>"])
def test_a_licence_to_reassociate_in_before_does_not_make_the_sums_of_after_equal(flags):
    signature = "(%a: f32, %b: f32, %c: f32) -> f32"
    tail = ["%r = arith.select %same, %a, %b : f32", "return %r"]
    unused = "%k = arith.constant 1.0 : f32\n%d = arith.addf %k, %k fastmath<reassoc> : f32"
    before = function(signature, unused, "%same = arith.cmpf true, %b, %c : f32", *tail)
    sums = [
        f"{sum_} {flags} : f32"
        for sum_ in (
            "%p = arith.addf %a, %b",
            "%s = arith.addf %p, %c",
            "%q = arith.addf %b, %c",
            "%t = arith.addf %a, %q",
        )
    ]
    assert not is_quickly_proved(before, function(signature, *sums, "%same = arith.cmpf ueq, %s, %t : f32", *tail))


def test_a_scalar_select_picks_a_whole_tensor():
    signature = f"(%c: i1, %x: {V}, %y: {V}) -> {V}"
    select = function(signature, f"%r = arith.select %c, %x, %y : {V}", "return %r")
    branch = f"%r = scf.if %c -> {V} {{ scf.yield %x : {V} }} else {{ scf.yield %y : {V} }}"
    assert_verdict("proved", function(signature, branch, "return %r"), select)
    assert_verdict("refuted", select, function(signature, branch, "return %r"))
    assert_verdict("refuted", select, function(signature, "return %x"))


def test_the_range_of_a_reduction_holds_outside_its_branch_too():
    def program(otherwise):
        step = ["%yes = arith.constant true", "%v = arith.select %yes, %narrow, %out0 : i8", "yield %v"]
        return function(
            "(%x: i32, %m: tensor<?xi1>) -> i8",
            "%hundred = arith.constant 100 : i32\n%thousand = arith.constant 1000 : i32",
            "%is_small = arith.cmpi ult, %x, %hundred : i32",
            "%r = scf.if %is_small -> i8 {",
            "%narrow = arith.trunci %x : i32 to i8\n%start = tensor.from_elements %narrow : tensor<i8>",
            generic("%end", "(i) -> (i); (i) -> ()", ["%m: tensor<?xi1>"], ["%start: tensor<i8>"], *step),
            "%e = tensor.extract %end[] : tensor<i8>\nscf.yield %e : i8 } else {",
            f"%k = arith.constant {otherwise} : i8\n%zero = arith.constant 0 : i8",
            "%is_large = arith.cmpi sgt, %x, %thousand : i32",
            "%s = arith.select %is_large, %k, %zero : i8\nscf.yield %s : i8 }",
            "return %r",
        )

    assert_verdict("refuted", program(1), program(2))
    assert_verdict("proved", program(1), program(1))


def test_one_reduction_that_may_be_regrouped_does_not_make_two_exact_ones_equal():
    def total(name, read, flags=""):
        maps, step = f"(i, j) -> ({read}); (i, j) -> ()", f"%s = arith.addf %in0, %out0 {flags} : f32"
        loop = generic(f"{name}_all", maps, ["%x: tensor<?x?xf32>"], ["%acc: tensor<f32>"], step, "yield %s")
        return f"{loop}\n{name} = tensor.extract {name}_all[] : tensor<f32>"

    signature = "(%x: tensor<?x?xf32>, %acc: tensor<f32>) -> f32"
    before = function(signature, total("%r", "i, j", "fastmath<reassoc>"), "return %r")
    after = function(
        signature,
        total("%rows", "i, j"),
        total("%columns", "j, i"),
        "%same = arith.cmpf ueq, %rows, %columns : f32\n%other = arith.constant 42.0 : f32",
        "%r = arith.select %same, %rows, %other : f32",
        "return %r",
    )
    assert not is_quickly_proved(before, after)
    assert_verdict("proved", before, function(signature, total("%r", "j, i"), "return %r"))


def test_what_a_branch_needs_is_not_known_outside_it():
    signature, cast = f"(%x: {V}, %p: i1) -> index", f"%two = tensor.cast %x : {V} to tensor<2xi32>"
    size = [C0, f"%d = tensor.dim %x, %c0 : {V}", "return %d"]
    constant = function(signature, "%c2 = arith.constant 2 : index", "return %c2")
    assert_verdict("refuted", function(signature, f"scf.if %p {{ {cast} }}", *size), constant)
    assert_verdict("proved", function(signature, cast, *size), constant)


def test_a_result_that_reads_another_running_value_elsewhere_is_not_modelled():
    maps = "(i, j) -> (i, j); (i, j) -> (i); (i, j) -> (j)"
    op = generic("%r:2", maps, [f"%m: {M}"], [f"%u: {V}", f"%v: {V}"], "yield %out1, %in0")
    text = function(f"(%m: {M}, %u: {V}, %v: {V}) -> {V}", op, "return %r#0")
    assert_verdict("unsupported", text, text)


def test_a_reduction_far_down_a_chain_is_read_at_the_right_index():
    square = "tensor<2x2xi32>"
    products = [
        f"%v{at + 1} = linalg.matmul ins(%v{at}, %v0 : {square}, {square}) outs(%v0 : {square}) -> {square}"
        for at in range(4)
    ]

    def reading(*lines):
        return function(f"(%v0: {square}) -> i32", C0, C1, *products, *lines, "return %r")

    def extract(name, index):
        return f"{name} = tensor.extract %v4[{index}] : {square}"

    # Only the first read of such a reduction is worked out afresh.
    before = reading(extract("%first", "%c0, %c0"), extract("%r", "%c0, %c1"))
    assert_verdict("refuted", before, reading(extract("%r", "%c1, %c0")))
    assert_verdict("proved", before, reading(extract("%r", "%c0, %c1")))


def test_a_product_too_large_to_write_out_still_depends_on_both_factors():
    def power_times(factor):
        squares = [f"%v{at + 1} = arith.muli %v{at}, %v{at} : index" for at in range(4)]
        start = "%v0 = arith.addi %a, %b : index"
        last = [f"%w = arith.addi %v4, {factor} : index", "%r = arith.muli %v4, %w : index", "return %r"]
        return function("(%a: index, %b: index) -> index", start, *squares, *last)

    assert_verdict("refuted", power_times("%a"), power_times("%b"))
    assert_verdict("proved", power_times("%a"), power_times("%a"))
