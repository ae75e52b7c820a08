"""Pairs that look alike to a careless reading of an op, a type or an attribute."""

import pytest

from prover.mlir.modules import custom_form
from tests.frontends.verdicts import results
from tests.support import assert_verdict, function, generic

M = "tensor<?x?xi32>"


def test_a_subnormal_small_float_is_not_as_normal_as_its_f32():
    signature = "(%x: f8E4M3FN) -> i1"
    narrow = function(signature, "%r = math.isnormal %x : f8E4M3FN", "return %r")
    wide = function(signature, "%w = arith.extf %x : f8E4M3FN to f32", "%r = math.isnormal %w : f32", "return %r")
    assert_verdict("unsupported", narrow, wide)


@pytest.mark.parametrize(
    ("narrow", "wide", "verdict"),
    [("f6E2M3FN", "f8E5M2", "refuted"), ("f4E2M1FN", "f8E4M3FNUZ", "refuted"), ("f6E2M3FN", "bf16", "proved")],
    ids=["rounds", "loses -0", "exact"],
)
def test_a_wider_small_float_need_not_hold_the_narrower_one(narrow, wide, verdict):
    signature = f"(%x: {narrow}) -> {narrow}"
    casts = f"%w = arith.extf %x : {narrow} to {wide}", f"%r = arith.truncf %w : {wide} to {narrow}"
    assert_verdict(verdict, function(signature, *casts, "return %r"), function(signature, "return %x"))


@pytest.mark.parametrize(
    ("name", "loops", "subscripts", "iterators", "written"),
    [
        ("matmul", "m, n, k", ("m, k", "k, n", "m, k"), "parallel reduction parallel", "%s"),
        (
            "elementwise kind = #linalg.elementwise_kind<mul>",
            "m, n",
            ("m, n", "m, n", "m, m"),
            "parallel reduction",
            "%p",
        ),
    ],
    ids=["matmul", "elementwise"],
)
def test_the_maps_of_a_named_op_do_not_turn_a_parallel_loop_into_a_reduction(
    name, loops, subscripts, iterators, written
):
    signature, maps = f"(%a: {M}, %b: {M}, %c: {M}) -> {M}", [f"({loops}) -> ({each})" for each in subscripts]
    body = "%p = arith.muli %in0, %in1 : i32", "%s = arith.addi %out0, %p : i32", f"yield {written}"
    in_order = generic("%r", "; ".join(maps), [f"%a: {M}", f"%b: {M}"], [f"%c: {M}"], *body, iterators=iterators)
    listed = ", ".join(f"affine_map<{each}>" for each in maps)
    named = f"%r = linalg.{name} indexing_maps = [{listed}] ins(%a, %b : {M}, {M}) outs(%c : {M}) -> {M}"
    result = assert_verdict("refuted", *(function(signature, op, "return %r") for op in (in_order, named)))
    assert "marked parallel" in result.reason


@pytest.mark.parametrize(
    ("op", "result"),
    [
        ("tensor.pad %b low[0] high[0] { ^bb0(%j: index): tensor.yield %v : i32 } : tensor<4xi8> to", "4xi32"),
        ("linalg.pack %b inner_dims_pos = [0] inner_tiles = [2] into %p : tensor<4xi8> ->", "2x2xi32"),
        ("linalg.unpack %p inner_dims_pos = [0] inner_tiles = [2] into %b : tensor<2x2xi32> ->", "4xi8"),
        (
            "tensor.scatter %e into %b[%i] scatter_dims([0]) unique : (tensor<1xi8>, tensor<4xi8>, tensor<1xi32>) ->",
            "4xi32",
        ),
        (
            "tensor.scatter %e into %b[%i] scatter_dims([0]) unique : (tensor<1xi8>, tensor<4xi8>, tensor<1xi32>) ->",
            "4x1xi8",
        ),
    ],
    ids=["pad", "pack", "unpack", "scatter", "scatter to another rank"],
)
def test_an_op_that_moves_elements_does_not_convert_them(op, result):
    arguments = "%b: tensor<4xi8>, %v: i32, %p: tensor<2x2xi32>, %e: tensor<1xi8>, %i: tensor<1xi32>"
    signature = f"({arguments}, %o: tensor<{result}>) -> tensor<{result}>"
    after = function(signature, f"%r = {op} tensor<{result}>", "return %r")
    assert op.split()[0] in assert_verdict("unsupported", function(signature, "return %o"), after).reason


@pytest.mark.parametrize("count", [3, 8, 101, 4100])
@pytest.mark.parametrize("holder", ["constant", "global"])
def test_an_i1_constant_in_hex_may_have_a_bit_for_each_element(count, holder):
    def reading(literal):
        if holder == "constant":
            type_ = f"tensor<{count}xi1>"
            lines = f"%c = arith.constant dense<{literal}> : {type_}", f"%r = tensor.extract %c[%i] : {type_}"
            return function("(%i: index) -> i1", *lines, "return %r")
        type_ = f"memref<{count}xi1>"
        lines = f"%c = memref.get_global @g : {type_}", f"%r = memref.load %c[%i] : {type_}"
        declared = f'memref.global "private" constant @g : {type_} = dense<{literal}>\n'
        return declared + function("(%i: index) -> i1", *lines, "return %r")

    bits = [at % 3 == 1 for at in range(count)]
    packed = sum(bit << at for at, bit in enumerate(bits)).to_bytes(-(-count // 8), "little")
    assert_verdict("proved", reading(str(bits).lower()), reading(f'"0x{packed.hex()}"'))


def test_a_long_i1_constant_is_printed_as_every_version_reads_it():
    rows = str([[(row + at) % 3 == 1 for at in range(64)] for row in range(2)]).lower()
    type_ = "tensor<2x64xi1>"
    assert rows in custom_form(function(f"() -> {type_}", f"%r = arith.constant dense<{rows}> : {type_}", "return %r"))


def test_a_global_of_an_outer_module_counts():
    def loading(value):
        load = function("() -> i32", "%r = ml_program.global_load @g : i32", "return %r")
        return f"ml_program.global private @g({value} : i32) : i32\nmodule @inner {{\n{load}\n}}"

    assert_verdict("proved", loading(1), loading(1))
    assert_verdict("unsupported", loading(1), loading(2))


@pytest.mark.parametrize(("handle", "verdict"), [("!hal.buffer_view", "proved"), ("!hal.buffer", "unsupported")])
def test_only_a_buffer_view_has_one_shape(handle, verdict):
    imports = [f"%t{size} = hal.tensor.import %b : {handle} -> tensor<?xf32>{{%{size}}}" for size in "nm"]
    signature = f"(%b: {handle}, %n: index, %m: index) -> index"
    assert_verdict(verdict, *(function(signature, *imports, f"return %{size}") for size in "nm"))


@pytest.mark.parametrize(
    ("attribute", "verdict"),
    [
        ("my.layout = #dlti.dl_spec<index = 32 : i32>", "unsupported"),
        ("my.layout = #dlti.dl_spec<index = 64 : i32>", "proved"),
        ('llvm.passthrough = [["denormal-fp-math", "preserve-sign,preserve-sign"]]', "unsupported"),
        ('llvm.passthrough = [["denormal-fp-math", "ieee"]]', "proved"),
    ],
)
def test_an_attribute_that_changes_arithmetic_counts_even_if_both_sides_have_it(attribute, verdict):
    module = f"module attributes {{{attribute}}} {{\n{function('(%x: f32) -> f32', 'return %x')}\n}}"
    assert_verdict(verdict, module, module)


def test_an_argument_may_not_be_bound_to_another_variable():
    sides = (function(f"(%x: i32 {{tf_saved_model.bound_input = @{name}}}) -> i32", "return %x") for name in "ab")
    assert_verdict("unsupported", *sides)


@pytest.mark.parametrize(("op", "verdict"), [("andi", "unsupported"), ("ori", "refuted")])
def test_poison_in_a_noundef_argument_refutes_nothing(op, verdict):
    signature = "(%p: i1 {llvm.noundef}, %q: i1 {llvm.noundef}) -> i1"
    before = function(signature, "%f = arith.constant false", "%r = arith.select %p, %q, %f : i1", "return %r")
    assert_verdict(verdict, before, function(signature, f"%r = arith.{op} %p, %q : i1", "return %r"))


def test_only_a_pass_is_blamed_for_an_output_shape_that_differs_from_its_type():
    def expanding(size):
        op = f"%r = tensor.expand_shape %x [[0, 1]] output_shape [{size}, %n] : tensor<?xi32> into {M}"
        return function(f"(%x: tensor<?xi32>, %n: index) -> {M}", "%c2 = arith.constant 2 : index", op, "return %r")

    def verdict(before, after, is_compiled):
        return results(expanding(before), expanding(after), is_compiled=is_compiled)[0].verdict.value

    assert verdict("%c2", "2", is_compiled=True) == "invalid"
    assert verdict("%c2", "2", is_compiled=False) == "unsupported"
    assert verdict("2", "2", is_compiled=True) == "unsupported"


def test_mlir_19_has_no_cast_on_a_transposed_batch_matmul():
    narrow, wide = "tensor<1x1x1xi8>", "tensor<1x1x1xi32>"
    rest = f"{{cast = #linalg.type_fn<cast_unsigned>}} ins(%a, %a : {narrow}, {narrow}) outs(%c : {wide}) -> {wide}"
    ops = (f"%r = linalg.{name} {rest}" for name in ("batch_matmul_transpose_a", "batch_matmul"))
    assert_verdict("unsupported", *(function(f"(%a: {narrow}, %c: {wide}) -> {wide}", op, "return %r") for op in ops))


@pytest.mark.parametrize(
    ("type_", "op"),
    [
        ("f128", "math.exp %x : f128"),
        ("tensor<i130>", "tensor.insert %v into %x[] : tensor<i130>"),
        ("tensor<2xi130>", "tensor.insert %v into %x[%i] : tensor<2xi130>"),
    ],
)
def test_a_counterexample_may_have_elements_of_more_than_64_bits(type_, op):
    signature = f"(%x: {type_}, %v: i130, %i: index) -> {type_}"
    assert_verdict("refuted", function(signature, f"%r = {op}", "return %r"), function(signature, "return %x"))


def test_the_index_of_a_nested_op_is_not_a_loop_of_the_outer_one():
    inner = generic(
        "%g", "(i, j) -> (i, j)", [], ["%e: tensor<1x1xindex>"], "%j = linalg.index 1 : index", "yield %j"
    ).replace("%out0", "%unread")
    body = inner, "%v = tensor.extract %g[%in0, %in0] : tensor<1x1xindex>", "%p = ub.poison : index"
    body += "%s = arith.addi %v, %p : index", "yield %s"
    operands = ["%z: tensor<2xindex>"], ["%o: tensor<index>"]
    outer = generic("%r", "(i) -> (i); (i) -> ()", *operands, *body, iterators="parallel")
    signature = "(%e: tensor<1x1xindex>, %o: tensor<index>) -> tensor<index>"
    after = function(signature, "%z = arith.constant dense<0> : tensor<2xindex>", outer, "return %r")
    assert_verdict("refuted", function(signature, "return %o"), after)
