"""Wrong rewrites that agree with BEFORE on ordinary inputs, and right ones that a cut could hide."""

import pytest

from prover.refinement.cuts import differences, sweep
from prover.refinement.cuts.kinds import is_deep
from tests.support import check_one, read_function

INTS, FLOATS, ONE = "tensor<?xi32>", "tensor<?xf32>", "tensor<1xi32>"


def deep(type_, *lines, result=None):
    """`%u` is made of `%x` by a chain that is long enough to be cut. `T` in a line is the type."""
    step = "arith.mulf" if "f32" in type_ else "arith.xori"
    chain = [f"%c{at + 1} = {step} %c{at}, %w : T" for at in range(10)]
    body = [f"%c0 = {step} %x, %w : T", *chain, f"%u = {step} %c10, %x : T", *lines, f"return %r : {result or 'T'}"]
    text = "\n".join([f"func.func @f(%x: T, %y: T, %w: T) -> {result or 'T'} {{", *body, "}"]).replace("T", type_)
    assert is_deep(read_function(text))
    return text


def splat(name, value, scalar):
    return (
        f"{name}s = arith.constant {value} : {scalar}\n{name}0 = arith.constant 0 : index\n"
        f"{name}n = tensor.dim %x, {name}0 : T\n{name} = tensor.splat {name}s[{name}n] : T"
    )


def layers(*predicates):
    """Each takes the larger of its input and %y, and adds one where the predicate holds."""
    lines = [splat("%one", 1, "i32"), "%l0 = arith.addi %u, %w : T"]
    for at, predicate in enumerate(predicates):
        lines += [
            f"%p{at} = arith.cmpi {predicate}, %l{at}, %y : T",
            f"%q{at} = arith.addi %l{at}, %one : T",
            f"%s{at} = arith.select %p{at}, %q{at}, %y : tensor<?xi1>, T",
            f"%l{at + 1} = arith.muli %s{at}, %x : T",
        ]
    return deep(INTS, *lines, f"%r = arith.addi %l{len(predicates)}, %y : T")


def guarded(is_clamped):
    """Two equal layers, of which only the first has an input that is known not to be negative."""
    clamp = "arith.maxsi {0}, %zero" if is_clamped else "arith.addi {0}, %zero"
    return deep(
        ONE,
        "%zero = arith.constant dense<0> : T\n%i = arith.constant 0 : index\n%z = arith.constant 0 : i32",
        '%e = tensor.extract %u[%i] : T\n%ok = arith.cmpi sge, %e, %z : i32\ncf.assert %ok, "negative"',
        f"%a = {clamp.format('%u')} : T\n%b = arith.addi %a, %y : T",
        f"%v = arith.addi %x, %y : T\n%c = {clamp.format('%v')} : T\n%d = arith.addi %c, %y : T",
        "%r = arith.muli %b, %d : T",
    )


WRAPS, PROMISES = "%a = arith.addi %u, %y : T", "%a = arith.addi %u, %y overflow<nsw> : T"
BOTH = "%a = arith.addi %u, %y overflow<nsw> : T\n%b = arith.addi %u, %y : T\n%k = arith.xori %a, %w : T"
USE = "%r = arith.xori %a, %w : T"
KEEPS_NAN = "%n = arith.negf %y : T\n%a = arith.negf %n : T"
CHANGES_NAN = splat("%one", "1.0", "f32") + "\n%a = arith.mulf %y, %one : T"
MOVE = "%r = tensor.concat dim(0) %a, %u : (T, T) -> T"
BITS = f"%r = arith.bitcast %a : T to {INTS}"
FIRST = "%z = arith.constant 0 : index\n%n = tensor.dim %u, %z : T\n%most = arith.constant 40 : index"
SLICE = "%a = tensor.extract_slice %u[0] [{}] [1] : T to T\n%r = arith.muli %a, %a : T"

WRONG = {
    "the twin is poison more often": (deep(INTS, WRAPS, USE), deep(INTS, PROMISES, USE)),
    "a twin of one value stands in for another": (
        deep(INTS, BOTH, "%r = arith.muli %b, %w : T"),
        deep(INTS, PROMISES, "%r = arith.muli %a, %w : T"),
    ),
    "a cut may be poison": (
        deep(INTS, "%r = arith.muli %y, %y : T"),
        deep(INTS, "%a = arith.subi %u, %u : T\n%b = arith.muli %y, %y : T\n%r = arith.addi %a, %b : T"),
    ),
    "the twin may be another NaN": (deep(FLOATS, KEEPS_NAN, MOVE), deep(FLOATS, CHANGES_NAN, MOVE)),
    "one of several equal layers": (layers("sgt", "sgt", "sgt"), layers("sgt", "sge", "sgt")),
    "a fact about one layer alone": (guarded(is_clamped=True), guarded(is_clamped=False)),
    "only at a large size": (
        deep(INTS, FIRST, SLICE.format("%n")),
        deep(INTS, FIRST, "%m = arith.minsi %n, %most : index", SLICE.format("%m")),
    ),
    "an unused op is undefined": (deep(INTS, WRAPS, USE), deep(INTS, "%d = arith.divui %u, %y : T", WRAPS, USE)),
}
RIGHT = {
    "the twin is poison less often": (deep(INTS, PROMISES, USE), deep(INTS, WRAPS, USE)),
    "the twin is one of the NaNs allowed": (deep(FLOATS, CHANGES_NAN, MOVE), deep(FLOATS, KEEPS_NAN, MOVE)),
    "a cut hides a range": (
        deep(
            INTS,
            splat("%k", 7, "i32"),
            "%a = arith.andi %u, %k : T\n%b = arith.minui %a, %k : T",
            USE.replace("%a", "%b"),
        ),
        deep(INTS, splat("%k", 7, "i32"), "%a = arith.andi %u, %k : T", USE),
    ),
    "one side computes a cut again": (
        deep(INTS, WRAPS, "%b = arith.muli %a, %w : T\n%r = arith.addi %b, %a : T"),
        deep(INTS, WRAPS, "%b = arith.muli %a, %w : T\n%c = arith.addi %b, %u : T\n%r = arith.addi %c, %y : T"),
    ),
}


@pytest.fixture(autouse=True)
def only_in_regions(monkeypatch):
    monkeypatch.setattr(sweep, "_MAX_OPS_TO_PROVE_WHOLE", 0)


@pytest.fixture
def blind(monkeypatch):
    """No run refutes, so that a wrong rewrite gets as far as the proof."""
    monkeypatch.setattr(differences, "failure", lambda runs, rerun: None)
    monkeypatch.setattr(sweep.SampleRuns, "search", lambda *_: None)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_is_not_proved(name, blind):
    assert check_one(*WRONG[name]).verdict == "unknown"


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rewrite_is_refuted(name):
    result = check_one(*WRONG[name])
    assert result.verdict == "refuted", result.reason


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rewrite_is_proved(name):
    result = check_one(*RIGHT[name])
    assert result.verdict == "proved", result.reason


def test_a_twin_keeps_its_nan_where_the_bits_are_looked_at():
    before, after = (deep(FLOATS, nan, BITS, result=INTS) for nan in (CHANGES_NAN, KEEPS_NAN))
    assert check_one(before, after).verdict == "unknown"


def test_unknown_names_the_region_and_how_much_is_proved(blind):
    before, after = WRONG["one of several equal layers"]
    line = 1 + next(at for at, text in enumerate(after.splitlines()) if "sge" in text)
    result = check_one(before, after)
    assert result.location.startswith(f"after.mlir:{line}:")
    assert f"that after.mlir:{line} computes what before.mlir:{line} does" in result.reason
    assert "the other 29 of the 30 ops of AFTER are proved" in result.reason
