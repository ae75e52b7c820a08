"""Wrong rewrites that would be proved if the side condition in their name were dropped. No run gets to refute them."""

import pytest

from tests.refinement.cuts.test_soundness import INTS, deep
from tests.refinement.loops.test_rules import in_order, reduced
from tests.refinement.sketches import sketch, without_runs
from tests.support import function, generic


def loop(bounds, body="z = x[i] - z"):
    return f"for i in range({bounds}): {body}\n"


def nest(*body):
    return "for t in range(n):\n" + "".join(f" {line}\n" for line in body) + "return z"


def last_write(condition):
    return f"assert len(x) > 0\nfor i in range(n):\n if {condition}: x[0] = i32(i)\nreturn x"


def two_accumulators(count):
    pair = "for j in range(m): s, r = r - s, i32(j) - r"
    return nest("s, r = z, w", pair, f"for j in range({count}): w = i32(j) - w", "z = s")


def stencil(bounds, copies=1):
    return loop(bounds, "; ".join(["s = x[0]; x[0] = x[1]; x[1] += s"] * copies))


NATURAL = "assert n >= 0\nassert m >= 0\nassert p >= 0\n"
# No scalar argument is poison.
DEFINED = NATURAL + "assert (z == z) & (w == w)\n"
LOOPS = {
    "no writer comes after the last": (last_write("i <= m"), last_write("(i <= m) | (i >= 1000)")),
    "the last writer writes": (
        NATURAL + "k = minsi(m, n - 1)\nx[0] = i32(k) if (k >= 0) & (k != 1000) else x[0]\nreturn x",
        last_write("(i <= m) & (i != 1000)"),
    ),
    "a write of poison is a write": ("return z", loop("9", "z += w - w") + "return z"),
    "a counter wraps at its own width": (
        NATURAL + "return index(i32(p) + i32(n))",
        loop("n", "p = index(i32(p) + 1)") + "return p",
    ),
    "a poison stride spoils a counter": (loop("n", "z += 1") + "return z", loop("n", "z += w - w + 1") + "return z"),
    "but only if the loop runs": (loop("n", "z += w") + "return z", "return z + i32(maxsi(n, 0)) * w"),
    "a tile uses the total only as its start": (
        nest("for j in range(m): z = x[j] - z - z"),
        nest("s = z", "for j in range(m): s = x[j] - s - z", "z = s"),
    ),
    "the accumulators of a tile run equally long": (two_accumulators("m"), two_accumulators("m + 1")),
    "a second tile goes on where the first stops": (
        nest("for i in range(4): z = x[i] - z"),
        nest(*["for i in range(2): z = x[i] - z"] * 2),
    ),
    "the sizes of a coalesced nest are not negative": (
        "assert n * m >= 0\n" + nest("for j in range(m): z = i32(t) - z"),
        loop("n * m", "z = i32(i // m) - z") + "return z",
    ),
    "they leave no iteration over": tuple(
        NATURAL + loop(count, "z = i32(i // 4) - z") + "return z" for count in ("4 * n", "4 * n + 1")
    ),
    "few iterations are left after a cut": (
        loop("n") + "return z",
        loop("minsi(n, 1000)") + "if n > 1000: z = x[1000] - z\nreturn z",
    ),
    "two folds start alike": (loop("n") + "return z", "z += 1\n" + loop("n") + "return z"),
    "recurrences are compared at one element": tuple(
        f"assert len(x) > 3\n{stencil('n')}return x[{at}]" for at in (0, 1)
    ),
    "an unrolled recurrence runs all steps": (
        NATURAL + stencil("2 * n + 1") + "return x[0]",
        stencil("n", copies=2) + "return x[0]",
    ),
    "totals have one combiner": tuple("z = 0\n" + loop("n", f"z {kind}= x[i]") + "return z" for kind in "^|"),
    "the poison of a total may not excuse": (
        "z = 0\n" + loop("n", "z += x[i]") + "return z - z if w > 0 else 0",
        "z = 0\n" + loop("n", "z += x[n - 1 - i]") + "return z - z",
    ),
    "only a sum of equals is a product": (
        "assert (n > 0) & (n < 99)\nreturn z ^ i32(n)",
        loop("n", "z ^= 1") + "return z",
    ),
    "an empty maximum keeps its NaN": tuple(
        start + loop("len(u)", "a = maximum(a, u[i])") + "return a" for start in ("", "a = maximum(a, a)\n")
    ),
    "a summand does not read the total": (
        "assert n >= 0\nreturn z == z",
        "s = z\n" + loop("n", "z += 1 if z == 7 else 0") + "return (z == s) | (z == s + i32(n))",
    ),
    "two empty ranges do not make a full one": (
        NATURAL + "assert n > 0\nk = (n - m) * (n - p)\nreturn z + i32(k) if k > 0 else z",
        nest("for j in range(n):", " if (t >= m) & (j >= p): z += 1"),
    ),
    "recurrences take the same step": (stencil("n") + "return x", stencil("n").replace("+=", "-=") + "return x"),
    "recurrences carry the same kinds of value": (
        stencil("n") + "return x[0]",
        loop("n", "s = x[0]; x[0] = x[1]; x[1] += z; z = s") + "return x[0]",
    ),
    "a guard that varies stays in a step": (
        "for i in range(n):\n if i < m: z = i32(i) - z\nreturn z",
        loop("n", "z = i32(i) - z") + "return z",
    ),
    "a counter counts only where it is written": (
        DEFINED + "return z + i32(n)",
        "for i in range(n):\n if m > 0: z += 1\nreturn z",
    ),
    "a carried tensor may change its size": (
        DEFINED + "assert len(x) > 0\nreturn len(x)",
        loop("n", "x = x[:1]") + "return len(x)",
    ),
    "totals have the same summand": tuple(DEFINED + loop("n", f"z += x[i] * {by}") + "return z" for by in (1, "x[i]")),
    **{
        f"a guard need not cut the range of a total to {end}": (
            NATURAL + loop("n", "z += i32(i) if i < m else 0") + "return z",
            loop(end, "z += i32(i)") + "return z",
        )
        for end in "nm"
    },
}
PARTS = {
    "a part starts from a neutral value": (
        DEFINED + nest("for j in range(m): z = z * 3 + i32(j)"),
        nest("s = i32(1)", "for j in range(m): s = s * 3 + i32(j)", "z = s if z == z else s"),
    ),
    "combining parts commutes with a step": (
        DEFINED + nest("for j in range(m): z = i32(t) * i32(j) - z"),
        nest("s = i32(0)", "for j in range(m): s = i32(t) * i32(j) - s", "z += s"),
    ),
    "joined folds have the same inner loops": (
        DEFINED + nest("for j in range(m): z = x[j] - z").replace("range(n)", "range(n + p)"),
        nest("for j in range(m): z = x[j] - z").removesuffix("return z")
        + nest("for j in range(m // 2): z = x[j] - z").replace("range(n)", "range(p)"),
    ),
}
OVERFLOWS = {
    "the last increment fits": ("assert n == n\nreturn z", loop("0, n, 2", "z = z") + "return z"),
    "a value below a size may be far below 0": ("assert n < len(x)\nreturn n", "return n * 4 // 4"),
    "a tensor of AFTER bounds nothing": ("assert n >= 0\nreturn n", "t = zeros(n)\nreturn n * 4 // 4"),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_and_reductions(name):
    assert without_runs(*map(sketch, LOOPS[name])).verdict == "unknown"


@pytest.mark.parametrize("name", PARTS)
def test_reductions_in_parts(name):
    assert without_runs(*map(sketch, PARTS[name]), is_thorough=True).verdict == "unknown"


@pytest.mark.parametrize("name", OVERFLOWS)
def test_overflow(name):
    assert without_runs(*map(sketch, OVERFLOWS[name]), index_overflow="exact").verdict == "unknown"


def test_a_flagged_recurrence_is_chosen_at_one_element():
    text = "assert len(u) > 3\n" + loop("n", "a = u[0]; u[0] = u[1]; u[1] += a") + "return u[{}]"
    assert without_runs(sketch(text.format(0), "reassoc"), sketch(text.format(1))).verdict == "unknown"


def test_steps_must_commute_even_if_sums_may_be_regrouped():
    sides = (sketch(loop("len(u)", f"a = a * u[{at}] + b") + "return a") for at in ("i", "len(u) - 1 - i"))
    result = without_runs(*sides, assume_reassoc=True)
    assert (result.verdict, "only reordered" in result.reason) == ("unknown", False)


def copying(source, read, write):
    """Each of two iterations copies one element."""
    row, one = "tensor<3xi32>", "tensor<1xi32>"
    head = f"%r = scf.forall (%i) in (2) shared_outs(%shared = %y) -> {row} {{"
    ahead = "%ahead = affine.apply affine_map<(i) -> (i + 1)>(%i)"
    taken = f"%e = tensor.extract_slice {source}[{read}] [1] [1] : {row} to {one}"
    put = f"tensor.parallel_insert_slice %e into %shared[{write}] [1] [1] : {one} into {row}"
    return function(f"(%y: {row}) -> {row}", head, ahead, taken, f"scf.forall.in_parallel {{ {put} }} }}", "return %r")


# Run one iteration after the other, these are right.
RACES = {
    "one writer": (copying("%y", 2, 0).replace("in (2)", "in (1)"), copying("%y", 2, 0)),
    "no reader of another's element": (copying("%y", "%ahead", "%i"), copying("%shared", "%ahead", "%i")),
    "no flag rests on the order": (
        in_order("addi").replace("%acc, %v :", "%acc, %v overflow<nsw> :"),
        reduced("addi").replace("%a, %b :", "%a, %b overflow<nsw> :"),
    ),
    "the combiner takes both operands": (
        in_order("addi").replace("%acc, %v :", "%v, %v :"),
        reduced("addi").replace("%a, %b :", "%b, %b :"),
    ),
}


@pytest.mark.parametrize("name", RACES)
def test_parallel_loops(name):
    assert without_runs(*RACES[name]).verdict == "unknown"


def test_a_region_may_not_reorder_a_float_sum():
    row, one = "tensor<500xf32>", "tensor<f32>"

    def total(at):
        maps, step = f"(i) -> ({at}); (i) -> (i); (i) -> ()", ("%s = arith.addf %out0, %in0 : f32", "yield %s")
        op = generic("%r", maps, [f"%u: {row}"] * 2, [f"%start: {one}"], *step)
        return deep(row, f"%start = arith.constant dense<0.0> : {one}", op, result=one)

    assert without_runs(total("i"), total("499 - i")).verdict == "unknown"


@pytest.mark.parametrize(("mode", "verdict"), [("introduced", "proved"), ("exact", "unknown")])
def test_a_proof_in_regions_tells_of_overflow(mode, verdict):
    first = "%i = arith.constant 0 : index\n%e = tensor.extract %u[%i] : T\n%k = arith.index_cast %e : i32 to index"
    scaled = "%big = arith.constant 1099511627776 : index\n%m = arith.muli %k, %big : index"
    before = deep(INTS, first, "%r = arith.addi %k, %i : index", result="index")
    after = deep(INTS, first, scaled, "%r = arith.divsi %m, %big : index", result="index")
    result = without_runs(before, after, index_overflow=mode)
    assert (result.verdict, "no-index-overflow" in result.assumes) == (verdict, verdict == "proved")


@pytest.mark.parametrize(
    ("start", "second", "verdict"), [("%y", "%s", "proved"), ("%z", "%s", "unknown"), ("%y", "%t", "unknown")]
)
def test_twin_accumulators_start_alike_and_take_one_step(start, second, verdict):
    row, one = "tensor<?xi32>", "tensor<i32>"

    def total(outs, arguments, yielded):
        maps = ", ".join(["affine_map<(i) -> (i)>", *["affine_map<(i) -> ()>"] * len(outs)])
        types = ", ".join([one] * len(outs))
        return function(
            f"(%x: {row}, %y: {one}, %z: {one}) -> {one}",
            f'%r:{len(outs)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["reduction"]}}',
            f"ins(%x : {row}) outs({', '.join(outs)} : {types}) {{ ^bb0(%e: i32, {arguments}):",
            "%s = arith.subi %e, %a : i32\n%t = arith.xori %e, %a : i32",
            f"linalg.yield {yielded} }} -> ({types})",
            f"return %r#{len(outs) - 1}",
        )

    before = total(["%y", start], "%a: i32, %b: i32", f"%s, {second} : i32, i32")
    assert without_runs(before, total(["%y"], "%a: i32", "%s : i32")).verdict == verdict
