import pytest

from tests.support import assert_verdict, function, generic

C0, C1 = "%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"


def reduced(name, source, type_, start, combiner, order=None):
    """Reduces all dims of `source`, visiting them in the given order."""
    element, rank = type_.rpartition("x")[2][:-1], type_.count("x")
    loops = ", ".join(f"d{loop}" for loop in range(rank))
    read = ", ".join(f"d{loop}" for loop in order or range(rank))
    kind, _, flags = combiner.partition(" ")
    body = [f"%s = arith.{kind} %in0, %out0 {flags} : {element}", "yield %s"]
    maps = f"({loops}) -> ({read}); ({loops}) -> ()"
    return generic(name, maps, [f"{source}: {type_}"], [f"{start}: tensor<{element}>"], *body)


def total(element, combiner, rank=2, order=None, flatten=False):
    type_, flat = f"tensor<{'?x' * rank}{element}>", f"tensor<?x{element}>"
    lines = [reduced("%r", "%x", type_, "%acc", combiner, order)]
    if flatten:
        lines = [f"%flat = tensor.collapse_shape %x [{list(range(rank))}] : {type_} into {flat}"]
        lines += [reduced("%r", "%flat", flat, "%acc", combiner)]
    return function(f"(%x: {type_}, %acc: tensor<{element}>) -> tensor<{element}>", *lines, "return %r")


@pytest.mark.parametrize("rank", [2, 3, 6])
@pytest.mark.parametrize(("element", "combiner"), [("f32", "addf"), ("i32", "subi")])
def test_collapsing_and_expanding_keep_the_order(element, combiner, rank):
    nested, flat = total(element, combiner, rank), total(element, combiner, rank, flatten=True)
    assert_verdict("proved", nested, flat)
    assert_verdict("proved", flat, nested)


@pytest.mark.parametrize(
    ("verdict", "element", "combiner"),
    [
        *(("proved", "i32", kind) for kind in ("addi", "muli", "maxsi", "minui", "xori", "andi")),
        *(("proved", "f32", kind) for kind in ("maximumf", "minnumf", "addf fastmath<reassoc>")),
        ("refuted", "i32", "subi"),
        ("refuted", "i8", "addi overflow<nsw>"),
    ],
)
def test_another_order_needs_steps_that_commute(verdict, element, combiner):
    assert_verdict(verdict, total(element, combiner), total(element, combiner, order=[1, 0]))
    assert_verdict(verdict, total(element, combiner, flatten=True), total(element, combiner, order=[1, 0]))


@pytest.mark.parametrize("combiner", ["addf", "mulf"])
def test_a_float_reduction_that_is_only_reordered_is_unknown(combiner):
    result = assert_verdict("unknown", total("f32", combiner, 3), total("f32", combiner, 3, order=[2, 0, 1]))
    assert "only reordered" in result.reason


def test_flags_may_be_dropped_from_a_combiner_but_not_added():
    plain, flagged = total("i32", "addi"), total("i32", "addi overflow<nsw>", flatten=True)
    assert_verdict("proved", flagged, plain)
    assert_verdict("refuted", plain, flagged)
    assert_verdict("proved", total("i32", "addi overflow<nsw>"), total("i32", "addi", order=[1, 0]))


V, M, S = "tensor<?xi32>", "tensor<?x?xi32>", "tensor<i32>"
ROW_SUMS = (
    "(i, j) -> (i, j); (i, j) -> (i)",
    [f"%x: {M}"],
    [f"%start: {V}"],
    "%s = arith.addi %in0, %out0 : i32",
    "yield %s",
)


@pytest.mark.parametrize(("verdict", "neutral"), [("proved", 0), ("refuted", 1)])
def test_a_split_reduction_starts_its_parts_from_the_neutral_value(verdict, neutral):
    after = function(
        f"(%x: {M}, %acc: {S}) -> {S}",
        C0,
        f"%n = tensor.dim %x, %c0 : {M}",
        f"%neutral = arith.constant {neutral} : i32",
        f"%start = tensor.splat %neutral[%n] : {V}",
        generic("%rows", *ROW_SUMS),
        reduced("%r", "%rows", V, "%acc", "addi"),
        "return %r",
    )
    assert_verdict(verdict, total("i32", "addi", flatten=True), after)


@pytest.mark.parametrize(("verdict", "padding"), [("proved", 0), ("refuted", 1)])
@pytest.mark.parametrize("tile", ["8", "%t"])
def test_a_packed_reduction_pads_with_the_neutral_value(verdict, padding, tile):
    signature, packed = f"(%x: {V}, %acc: {S}, %d: {M}, %t: index) -> {S}", f"tensor<?x{tile.replace('%t', '?')}xi32>"
    pack = [
        f"%p = arith.constant {padding} : i32",
        f"%e = tensor.cast %d : {M} to {packed}",
        "%tiles = linalg.pack %x padding_value(%p : i32) inner_dims_pos = [0]",
        f"inner_tiles = [{tile}] into %e : {V} -> {packed}",
    ]
    before = function(signature, *pack, reduced("%r", "%x", V, "%acc", "addi"), "return %r")
    assert_verdict(
        verdict, before, function(signature, *pack, reduced("%r", "%tiles", packed, "%acc", "addi"), "return %r")
    )


@pytest.mark.parametrize(("verdict", "parts"), [("proved", ("%x", "%y")), ("refuted", ("%y", "%x"))])
def test_a_reduction_of_a_concat_is_one_reduction_after_the_other(verdict, parts):
    signature = f"(%x: {V}, %y: {V}, %acc: {S}) -> {S}"
    joined = f"%both = tensor.concat dim(0) %x, %y : ({V}, {V}) -> {V}"
    before = function(signature, joined, reduced("%r", "%both", V, "%acc", "subi"), "return %r")
    first, second = reduced("%half", parts[0], V, "%acc", "subi"), reduced("%r", parts[1], V, "%half", "subi")
    assert_verdict(verdict, before, function(signature, first, second, "return %r"))


@pytest.mark.parametrize(("verdict", "combiner"), [("proved", "addi"), ("refuted", "subi")])
def test_a_start_value_may_be_added_afterwards_to_a_sum(verdict, combiner):
    zero, add = f"%zero = arith.constant dense<0> : {S}", f"%r = arith.addi %part, %acc : {S}"
    after = function(
        f"(%x: {V}, %acc: {S}) -> {S}", zero, reduced("%part", "%x", V, "%zero", combiner), add, "return %r"
    )
    assert_verdict(verdict, total("i32", combiner, 1), after)


@pytest.mark.parametrize(("verdict", "combiner"), [("proved", "addi"), ("refuted", "subi")])
def test_a_reduction_run_backwards(verdict, combiner):
    after = function(
        f"(%x: {V}, %acc: {S}) -> {S}",
        C0,
        f"%n = tensor.dim %x, %c0 : {V}",
        "%last = affine.max affine_map<(n) -> (n - 1, 0)>(%n)",
        f"%back = tensor.extract_slice %x[%last] [%n] [-1] : {V} to {V}",
        reduced("%r", "%back", V, "%acc", combiner),
        "return %r",
    )
    assert_verdict(verdict, total("i32", combiner, 1), after)


@pytest.mark.parametrize(("verdict", "padding"), [("proved", 0), ("refuted", 1)])
def test_each_reduced_dim_may_be_padded_with_the_neutral_value(verdict, padding):
    body = "^bb0(%i: index, %j: index): tensor.yield %p : i32"
    pad = f"%p = arith.constant {padding} : i32\n%y = tensor.pad %x low[0, 0] high[1, 2] {{ {body} }} : {M} to {M}"
    after = function(f"(%x: {M}, %acc: {S}) -> {S}", pad, reduced("%r", "%y", M, "%acc", "addi"), "return %r")
    assert_verdict(verdict, total("i32", "addi"), after)


def test_a_reduction_sinks_into_a_branch():
    signature, head = f"(%c: i1, %x: {V}, %y: {V}, %acc: {S}) -> {S}", "scf.if %c"
    pick = f"%z = {head} -> {V} {{ scf.yield %x : {V} }} else {{ scf.yield %y : {V} }}"
    arms = [f"{{ {reduced('%t', source, V, '%acc', 'addi')}\nscf.yield %t : {S} }}" for source in ("%x", "%y")]
    before = function(signature, pick, reduced("%r", "%z", V, "%acc", "addi"), "return %r")
    for verdict, order in (("proved", arms), ("refuted", arms[::-1])):
        assert_verdict(verdict, before, function(signature, f"%r = {head} -> {S} {' else '.join(order)}", "return %r"))


def argmax(source, type_, position, predicate):
    loops = "i, j" if type_ == M else "i"
    return generic(
        "%r:2",
        f"({loops}) -> ({loops}); ({loops}) -> (); ({loops}) -> ()",
        [f"{source}: {type_}"],
        [f"%best: {S}", "%at: tensor<index>"],
        *position,
        f"%better = arith.cmpi {predicate}, %in0, %out0 : i32",
        "%v = arith.select %better, %in0, %out0 : i32",
        "%p = arith.select %better, %here, %out1 : index",
        "yield %v, %p",
    )


@pytest.mark.parametrize(("verdict", "predicate"), [("proved", "sgt"), ("refuted", "sge")])
def test_results_that_read_each_other_are_related_together(verdict, predicate):
    signature = f"(%x: {M}, %best: {S}, %at: tensor<index>) -> tensor<index>"
    position = [
        "%i = linalg.index 0 : index",
        "%j = linalg.index 1 : index",
        "%here = affine.linearize_index [%i, %j] by (%w) : index",
    ]
    before = function(signature, C1, f"%w = tensor.dim %x, %c1 : {M}", argmax("%x", M, position, "sgt"), "return %r#1")
    flat = f"%flat = tensor.collapse_shape %x [[0, 1]] : {M} into {V}"
    assert_verdict(
        verdict,
        before,
        function(signature, flat, argmax("%flat", V, ["%here = linalg.index 0 : index"], predicate), "return %r#1"),
    )


def test_a_fault_at_one_late_iteration_is_found():
    signature = f"(%x: {V}, %acc: {S}) -> {S}"
    body = [
        "%k = linalg.index 0 : index",
        "%late = arith.constant 1000 : index",
        "%skip = arith.cmpi eq, %k, %late : index",
    ]
    body += ["%s = arith.addi %in0, %out0 : i32", "%kept = arith.select %skip, %out0, %s : i32", "yield %kept"]
    after = function(
        signature, generic("%r", "(i) -> (i); (i) -> ()", [f"%x: {V}"], [f"%acc: {S}"], *body), "return %r"
    )
    found = assert_verdict("refuted", total("i32", "addi", 1), after).counterexample
    assert found.arguments[0].shape == (1001,)


def test_an_output_that_the_body_ignores_keeps_its_value_where_it_is_not_written():
    signature = f"(%x: {V}, %acc: {S}) -> {S}"
    last = ("(i) -> (i); (i) -> ()", [f"%x: {V}"])
    onto_argument = function(signature, generic("%r", *last, [f"%acc: {S}"], "yield %in0"), "return %r")
    onto_empty = function(
        signature, f"%e = tensor.empty() : {S}", generic("%r", *last, [f"%e: {S}"], "yield %in0"), "return %r"
    )
    dropped = assert_verdict("refuted", onto_argument, onto_empty)
    assert dropped.counterexample.needs_empty is True
    assert "rests on an unwritten element of `outs`" in dropped.reason
    assert_verdict("proved", onto_argument, onto_empty, assume_nonempty=True)
    dead_use = generic("%r", *last, [f"%acc: {S}"], "%unused = arith.addi %out0, %out0 : i32", "yield %in0")
    assert_verdict("proved", function(signature, dead_use, "return %r"), onto_argument)
    read = ["%z = arith.constant false", "%v = arith.select %z, %out0, %in0 : i32", "yield %v"]
    reading = function(signature, generic("%r", *last, [f"%acc: {S}"], *read), "return %r")
    assert_verdict("proved", reading, onto_argument)
    assert_verdict("proved", onto_argument, reading)


@pytest.mark.parametrize(("verdict", "stride"), [("proved", 2), ("refuted", 1)])
def test_a_strided_output_map_is_an_insert_slice(verdict, stride):
    signature = f"(%x: {V}, %d: {V}) -> {V}"
    body = ["%z = arith.constant false", "%v = arith.select %z, %out0, %in0 : i32", "yield %v"]
    scatter = generic("%r", "(i) -> (i); (i) -> (2 * i + 1)", [f"%x: {V}"], [f"%d: {V}"], *body)
    size = [C0, f"%n = tensor.dim %x, %c0 : {V}"]
    insert = function(
        signature, *size, f"%r = tensor.insert_slice %x into %d[1] [%n] [{stride}] : {V} into {V}", "return %r"
    )
    assert_verdict(verdict, function(signature, scatter, "return %r"), insert, assume_nonempty=True)


@pytest.mark.parametrize(("verdict", "written"), [("proved", "j + i"), ("refuted", "i")])
def test_overlapping_writes_accumulate_in_loop_order(verdict, written):
    def spread(expression):
        maps = f"(i, j) -> (i, j); (i, j) -> ({expression})"
        body = ["%s = arith.subi %in0, %out0 : i32", "yield %s"]
        return function(
            f"(%x: {M}, %d: {V}) -> {V}", generic("%r", maps, [f"%x: {M}"], [f"%d: {V}"], *body), "return %r"
        )

    assert_verdict(verdict, spread("i + j"), spread(written))


def test_reading_a_running_value_through_another_map_is_unsupported():
    scan = generic(
        "%r:2",
        "(i) -> (i); (i) -> (); (i) -> (i)",
        [f"%x: {V}"],
        [f"%acc: {S}", f"%x: {V}"],
        "%s = arith.addi %in0, %out0 : i32",
        "yield %s, %s",
    )
    text = function(f"(%x: {V}, %acc: {S}) -> {V}", scan, "return %r#1")
    assert "running value" in assert_verdict("unsupported", text, text).reason
    plain = function(f"(%x: {V}, %acc: {S}) -> {V}", "return %x")
    assert "parallel" in assert_verdict("refuted", plain, text.replace('"reduction"', '"parallel"')).reason


def test_a_division_by_the_accumulator_is_kept():
    text = total("i32", "divui", 1)
    assert_verdict("proved", text, text)


def test_a_reduction_of_constants_is_folded():
    signature, type_ = "() -> tensor<f32>", "tensor<2x2xf32>"
    constants = [
        f"%x = arith.constant dense<[[1.0, 2.0], [3.0, 4.5]]> : {type_}",
        "%z = arith.constant dense<0.0> : tensor<f32>",
    ]
    before = function(signature, *constants, reduced("%r", "%x", type_, "%z", "addf"), "return %r")
    for verdict, value in (("proved", 10.5), ("refuted", 10.0)):
        assert_verdict(
            verdict, before, function(signature, f"%r = arith.constant dense<{value}> : tensor<f32>", "return %r")
        )
