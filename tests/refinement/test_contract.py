"""What a verdict says of overflow, parallel loops, `outs`, poison and its own assumptions."""

import json
from pathlib import Path

import pytest

from prover.ir.assumptions import IndexOverflow
from tests.support import assert_verdict, check_one, function, generic

ASSUMED = ("no-index-overflow",)
MODES = (IndexOverflow.IGNORE, IndexOverflow.INTRODUCED, IndexOverflow.EXACT)
M, V = "tensor<?x?xi32>", "tensor<?xi32>"
CASES = [
    json.loads(line)
    for file in sorted((Path(__file__).parents[1] / "cases" / "contract").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    flags = case.get("options", [])
    mode = dict(zip(flags[::2], flags[1::2], strict=True)).get("--index-overflow", "introduced")
    result = check_one(case["before"], case["after"], index_overflow=IndexOverflow(mode))
    assert result.verdict in (case["expect"] if isinstance(case["expect"], list) else [case["expect"]]), result.reason
    assert list(result.assumes) == case.get("assumes", list(result.assumes))


def on_indices(*lines):
    constants = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, 4)]
    sizes = [f"%{name} = tensor.dim %x, %c{dim} : {M}" for dim, name in enumerate("mn")]
    typed = [line if ":" in line or "affine" in line else f"{line} : index" for line in lines]
    return function(f"(%x: {M}, %a: index, %b: index) -> index", *constants, *sizes, *typed, "return %r")


def ceiling(value, by):
    added = (f"%s = arith.addi {value}, {by}", "%t = arith.subi %s, %c1", f"%r = arith.floordivsi %t, {by}")
    return on_indices(f"%r = arith.ceildivsi {value}, {by}"), on_indices(*added)


IDENTITY = on_indices("%r = arith.addi %a, %c0")
SCALED = on_indices("%s = arith.muli %a, %c4", "%r = arith.divsi %s, %c4")
SCALED_BY_AFFINE = on_indices("%s = affine.apply affine_map<()[a] -> (a * 4)>()[%a]", "%r = arith.divsi %s, %c4")
SUM = on_indices("%r = arith.addi %a, %b")
# For each of MODES: what the proof assumes, or None for a refutation.
OVERFLOWS = {
    "introduced": (*ceiling("%a", "%c4"), (ASSUMED, None, None)),
    "removed": (SCALED, IDENTITY, (ASSUMED, ASSUMED, None)),
    "harmless": (IDENTITY, on_indices("%s = arith.addi %a, %c4", "%r = arith.subi %s, %c4"), ((), (), ())),
    "on both sides": (SUM, on_indices("%r = arith.addi %b, %a"), ((), (), ())),
    "nsw added": (SUM, on_indices("%r = arith.addi %a, %b overflow<nsw>"), (ASSUMED, ASSUMED, None)),
    "introduced by affine": (IDENTITY, SCALED_BY_AFFINE, (ASSUMED, ASSUMED, None)),
    "removed from affine": (SCALED_BY_AFFINE, IDENTITY, ((), (), ())),
    "within a linearization": (
        on_indices("%r = affine.linearize_index [%a, %b] by (4) : index"),
        on_indices("%s = arith.muli %a, %c4 overflow<nsw>", "%r = arith.addi %s, %b overflow<nsw>"),
        ((), (), ()),
    ),
    "of a size": (*ceiling("%m", "%c4"), ((), (), ())),
    "of an element count": (
        on_indices("%r = arith.muli %m, %n"),
        on_indices("%p = arith.muli %m, %n", "%s = arith.muli %p, %c4", "%r = arith.divsi %s, %c4"),
        ((), (), ()),
    ),
    "of a size squared": (
        on_indices("%r = arith.addi %m, %c0"),
        on_indices("%p = arith.muli %m, %m", "%s = arith.maxsi %m, %c1", "%r = arith.divsi %p, %s"),
        (ASSUMED, None, None),
    ),
    "at one value only": (
        IDENTITY,
        on_indices(
            "%k = arith.constant 9000000000000000123 : index",
            "%s = arith.addi %a, %k",
            "%is_k = arith.cmpi eq, %a, %k",
            "%wrapped = arith.cmpi slt, %s, %a",
            "%both = arith.andi %is_k, %wrapped : i1",
            "%r = arith.select %both, %c0, %a",
        ),
        (ASSUMED, None, None),
    ),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", OVERFLOWS)
def test_overflow(name, mode):
    before, after, expected = OVERFLOWS[name]
    assumes = expected[MODES.index(mode)]
    result = assert_verdict("refuted" if assumes is None else "proved", before, after, index_overflow=mode)
    assert result.assumes == (assumes or ())
    assert ("no index value overflows" in result.reason) == bool(assumes)


def test_a_size_in_i64_is_bounded_too():
    through_i64 = [
        "%w = arith.index_cast %m : index to i64",
        "%two = arith.constant 2 : i64",
        "%d = arith.muli %w, %two : i64",
        "%h = arith.divsi %d, %two : i64",
        "%r = arith.index_cast %h : i64 to index",
    ]
    assert assert_verdict("proved", on_indices("%r = arith.addi %m, %c0"), on_indices(*through_i64)).assumes == ()


def test_a_tensor_in_a_branch_bounds_nothing_outside_it():
    held = ["%p = arith.cmpi eq, %b, %c0", "scf.if %p { %e = tensor.empty(%a) : tensor<?xi8> }"]
    after = on_indices("%s = arith.muli %a, %c4", "%r = arith.divsi %s, %c4")
    assert_verdict("refuted", on_indices(*held, "%r = arith.addi %a, %c0"), after)
    always = on_indices("%e = tensor.empty(%a) : tensor<?xi8>", "%r = arith.addi %a, %c0")
    assert assert_verdict("proved", always, after).assumes == ()


def test_a_proof_lists_that_no_tensor_is_empty():
    result = assert_verdict("proved", SCALED, IDENTITY, assume_nonempty=True)
    assert result.to_json()["assumes"] == ["no-index-overflow", "nonempty"]
    assert result.reason.endswith("assuming that no index value overflows and that no tensor is empty")


def row_op(iterators, *body, source=M, reads="(i, j)", writes="(i)"):
    maps = f"(i, j) -> (i, j); (i, j) -> {reads}; (i, j) -> {writes}"
    operand = f"%x: {source}" if reads == "(i, j)" else f"%y: {V}"
    op = generic("%r", maps, [f"%x: {source}", operand], [f"%o: {V}"], *body, iterators=iterators)
    return function(f"(%x: {source}, %y: {V}, %o: {V}) -> {V}", op, "return %r")


ADD = ("%s = arith.addi %in1, %out0 : i32", "yield %s")
INDEXED = ("%j = linalg.index 1 : index", "%s = arith.index_cast %j : index to i32", "yield %s")


@pytest.mark.parametrize(
    ("expected", "body", "form"),
    [
        ("refuted", ADD, {}),
        ("refuted", ADD, {"source": "tensor<?x4096xi32>"}),
        ("proved", ADD, {"source": "tensor<?x1xi32>"}),
        ("refuted", ADD, {"writes": "(i + j)"}),
        ("refuted", ADD, {"writes": "(i * 100 + j)", "source": "tensor<?x101xi32>"}),
        ("proved", ADD, {"writes": "(i * 100 + j)", "source": "tensor<?x100xi32>"}),
        ("refuted", ["yield %in1"], {}),
        ("refuted", INDEXED, {}),
        ("proved", ["yield %in1"], {"reads": "(i)"}),
    ],
)
def test_a_parallel_loop_is_a_promise(expected, body, form):
    ordered, parallel = (row_op(kinds, *body, **form) for kinds in ("reduction reduction", "parallel parallel"))
    result = assert_verdict(expected, ordered, parallel)
    assert ("marked parallel" in result.reason) == (expected == "refuted")
    assert_verdict("proved", parallel, ordered)


def test_a_program_that_always_races_shows_nothing():
    racing, ordered = (row_op(f"parallel {kind}", *ADD, source="tensor<2x3xi32>") for kind in ("parallel", "reduction"))
    assert_verdict("vacuous", racing, ordered)


def test_only_a_refutation_that_rests_on_outs_says_so():
    def diagonal(outs, value):
        op = generic("%r", "(i) -> (i); (i) -> (i, i)", [f"%x: {V}"], [f"{outs}: {M}"], *value)
        return function(f"(%x: {V}, %o: {M}, %p: {M}) -> {M}", op, "return %r")

    copied = diagonal("%o", ["yield %in0"])
    doubled = diagonal("%o", ["%s = arith.addi %in0, %in0 : i32", "yield %s"])
    assert "`outs`" not in assert_verdict("refuted", copied, doubled).reason
    emptied = copied.replace("%r = linalg", f"%z = arith.subi %o, %o : {M}\n%r = linalg").replace("outs(%o", "outs(%z")
    assert "`outs`" in assert_verdict("refuted", copied, emptied).reason


def test_a_refutation_says_if_it_needs_poison():
    def on_flags(*lines):
        return function("(%p: i1, %q: i1) -> i1", "%false = arith.constant false", *lines, "return %r")

    chosen = on_flags("%r = arith.select %p, %q, %false : i1")
    assert "needs a poison input" in assert_verdict("refuted", chosen, on_flags("%r = arith.andi %p, %q : i1")).reason
    assert "poison" not in assert_verdict("refuted", chosen, on_flags("%r = arith.ori %p, %q : i1")).reason


def test_the_offsets_of_two_slices_add_up_without_overflow():
    def sliced(*lines):
        return function(f"(%x: {V}, %a: index, %b: index, %m: index, %n: index) -> {V}", *lines, "return %r")

    def cut(name, source, offset, size):
        return f"{name} = tensor.extract_slice {source}[{offset}] [{size}] [1] : {V} to {V}"

    twice = sliced(cut("%s", "%x", "%a", "%m"), cut("%r", "%s", "%b", "%n"))
    once = sliced("%sum = arith.addi %a, %b : index", cut("%r", "%x", "%sum", "%n"))
    assert assert_verdict("proved", twice, once).assumes == ()
