"""Where BEFORE may give one of several floats, it gives one. Rewrites that count on more must not be proved."""

import pytest

from tests.refinement.cuts.test_soundness import FLOATS, deep
from tests.refinement.prove.test_totals import Program, plain, start_added_afterwards
from tests.refinement.sketches import sketch, without_runs
from tests.support import assert_verdict

LOOSE = "fastmath<reassoc>"


def test_flags_alone_do_not_let_an_empty_sum_change_its_start():
    before = plain(Program("f32", "addf", flags="fastmath<reassoc,nsz>"))
    after = start_added_afterwards(Program("f32", "addf"), "0.0")
    assert assert_verdict("proved", before, after).assumes == ("reassoc",)
    assert assert_verdict("proved", before, after, assume_nonempty=True).assumes == ("nonempty",)


def test_a_recurrence_is_not_regrouped_in_two_ways_at_once():
    left, right = "for i in range(n): u[i] = (u[0] + a) + b\n", "for i in range(n): v[i] = v[0] + (a + b)\n"
    before = sketch(f"{left}return u[m]", "reassoc")
    assert without_runs(before, sketch(f"v = u\n{right}return v[m]")).verdict == "proved"
    both = sketch(f"v = u\n{left}{right}return u[m] if u[m] == v[m] else 42.0")
    assert without_runs(before, both).verdict == "unknown"


def test_two_groupings_of_one_tensor_are_not_one_cut():
    use = "%r = arith.mulf %k, %x : T"
    before = deep(FLOATS, f"%a = arith.addf %u, %y {LOOSE} : T\n%k = arith.addf %a, %w {LOOSE} : T", use)
    right = "%b = arith.addf %y, %w : T\n%right = arith.addf %u, %b : T"
    assert without_runs(before, deep(FLOATS, right, use.replace("%k", "%right"))).verdict == "proved"
    left = "%a = arith.addf %u, %y : T\n%left = arith.addf %a, %w : T"
    if_equal = "%e = arith.cmpf ueq, %left, %right : T\n%k = arith.select %e, %left, %y : tensor<?xi1>, T"
    assert without_runs(before, deep(FLOATS, left, right, if_equal, use)).verdict == "unknown"


def test_an_integer_that_both_sides_compute_does_not_hand_a_choice_to_after():
    def bits(name, first, second, flags):
        return f"""{name}0 = arith.addf {first} {flags} : f32\n{name}1 = arith.addf {second}, {name}0 {flags} : f32
        {name}2 = arith.bitcast {name}1 : f32 to i32\n{name} = arith.extsi {name}2 : i32 to i64"""

    shared = ["%i = arith.constant 0 : index", *(f"%e{name} = tensor.extract %{name}[%i] : T" for name in "uyw")]
    shared += [bits("%left", "%eu, %ey", "%ew", LOOSE)]
    before = deep(FLOATS, *shared, "%r = arith.subi %left, %left : i64", result="i64")
    right = bits("%right", "%ey, %ew", "%eu", "")
    after = deep(FLOATS, *shared, right, "%r = arith.subi %left, %right : i64", result="i64")
    assert without_runs(before, after).verdict == "unknown"


@pytest.mark.parametrize(("mode", "verdict"), [("introduced", "proved"), ("exact", "unknown")])
def test_an_overflow_that_reorders_a_float_sum_is_not_harmless(mode, verdict):
    total = "assert n == n\nfor i in range(len(u)): a += u[{}]\nreturn a"
    before, after = sketch(total.format("i")), sketch(total.format("len(u) - 1 - i if n + 1 < n else i"))
    result = without_runs(before, after, index_overflow=mode)
    assert (result.verdict, "no-index-overflow" in result.assumes) == (verdict, verdict == "proved")
