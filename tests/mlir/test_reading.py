import io
import struct

import pytest
from iree.compiler import ir as mlir

import prover
from prover.dialects.printer import print_function
from tests.support import assert_verdict, check_one, function, read_function

V = "tensor<?xf32>"
SAME = function(f"(%x: {V}) -> {V}", "return %x")
NEGATED = function(f"(%x: {V}) -> {V}", f"%r = arith.negf %x : {V}", "return %r")


def verdicts(before, after=None):
    return [(result.chunk, result.function, result.verdict) for result in prover.check(before, after)]


def named(name, text):
    return text.replace("@f", name)


def test_functions_pair_up_by_name_through_nested_modules():
    def program(inner, outer):
        return f"module @a {{ module @b {{ {inner} }} }}\nmodule {{ {outer} }}\nmodule {{ {SAME} }}"

    found = verdicts(program(SAME, SAME), program(NEGATED, SAME))
    assert found == [(0, "a::b::f", "refuted"), (0, "f", "proved"), (0, "f#2", "proved")]


def test_util_func_and_several_results():
    def program(first):
        return f"util.func public @f(%x: {V}, %y: {V}) -> ({V}, {V}) {{ util.return %x, {first} : {V}, {V} }}"

    assert_verdict("proved", program("%y"), program("%y"))
    assert assert_verdict("refuted", program("%y"), program("%x")).counterexample.result == 1


def test_other_ops_do_not_stop_the_functions_around_them():
    strange = function("(%x: i32) -> i32", '%r = "my.op"(%x) : (i32) -> i32', "return %r")
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) { transform.yield }
    }"""
    text = "\n".join([named("@g", strange), '"my.global"() : () -> ()', SAME, script, "llvm.func @h() { llvm.return }"])
    results = prover.check(text, text.replace("my.op", "my.other"))
    assert [(r.function, r.verdict) for r in results] == [("g", "unsupported"), ("f", "proved"), ("h", "unsupported")]
    assert (results[0].reason, results[0].location) == ("my.op is not modelled", "<before>:2:6")


def test_a_transform_script_that_the_bundled_parser_lacks_is_passed_over():
    script = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.include @helper failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.yield
  }
  transform.named_sequence @helper(%root: !transform.any_op {transform.readonly}) {
    transform.of_a_later_release %root : !transform.any_op
    transform.yield
  }
}
"""
    (result,) = prover.check(script + SAME, script + NEGATED)
    assert (result.verdict, result.location) == ("refuted", "<after>:12:6")
    assert verdicts(script + SAME.replace("return %x", "return %y"), SAME) == [(0, None, "error")]


def test_a_private_function_may_go_but_a_public_one_may_not():
    helper, declaration = named("private @g", SAME), "func.func private @h(i32)"
    assert verdicts(f"{SAME}\n{helper}\n{declaration}", SAME) == [(0, "f", "proved")]
    assert verdicts(f"{SAME}\n{helper}", f"{SAME}\n{named('private @g', NEGATED)}")[1] == (0, "g", "refuted")
    for after in (named("@g", SAME), named("private @f", SAME), SAME.replace("f32", "f64")):
        assert verdicts(SAME, after) == [(0, "f", "invalid")]


def test_one_bad_chunk_does_not_sink_the_others():
    before = "\n// -----\n".join(["// only a header", "func.func @f( {", SAME, "my.op", SAME])
    after = "\n// -----\n".join(["", SAME, "func.func @f( {", SAME, SAME])
    results = prover.check(before, after)
    assert [(r.chunk, r.function, r.verdict) for r in results] == [
        (1, None, "error"),
        (2, None, "invalid"),
        (3, None, "unsupported"),
        (4, "f", "proved"),
    ]
    assert results[0].location == "<before>:3:14"
    assert (results[2].location, "--mlir-print-op-generic" in results[2].reason) == ("<before>:9:1", True)


def test_text_that_crashes_the_parser_costs_only_its_own_chunk():
    op = f"%r = linalg.transpose ins(%x : {V}) outs(%x : {V}) permutation = [0,, 0 1]"
    malformed = function(f"(%x: {V}) -> {V}", op, "return %r")
    before, after = ("\n// -----\n".join(texts) for texts in ([malformed, SAME, SAME], [SAME, malformed, SAME]))
    assert verdicts(before, after) == [(0, None, "error"), (1, None, "invalid"), (2, "f", "proved")]


def test_one_file_holds_src_and_tgt():
    assert verdicts(named("@tgt", NEGATED) + named("@src", SAME)) == [(0, "src", "refuted")]
    assert verdicts(named("@src", SAME)) == [(0, "src", "error")]
    assert verdicts(SAME) == [(0, None, "error")]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: f"// é 日本\n// ----------\n{text}".encode(),
    ],
)
def test_files_as_editors_save_them(save):
    before, after = f"{SAME}\n// -----\n{SAME}", f"{SAME}\n// -----\n{NEGATED}"
    assert verdicts(save(before), after) == [(0, "f", "proved"), (1, "f", "refuted")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_another_encoding_is_named(encoding):
    (result,) = prover.check(f"// é\n{SAME}".encode(encoding), SAME)
    assert (result.verdict, "UTF-8" in result.reason) == ("error", True)


def test_a_byte_that_is_not_utf_8_is_read_as_mlir_reads_it():
    latin = f"// é\n{SAME}".replace("@f", '@"é"').encode("latin-1")
    assert [verdict for _, _, verdict in verdicts(latin, named('@"\\E9"', NEGATED))] == ["refuted"]


@pytest.mark.parametrize("form", ["print_generic_op_form", "enable_debug_info", "use_local_scope"])
def test_each_way_of_printing_means_the_same(form):
    aliased = "!t = tensor<?xf32>\n" + named('@"é 日"', NEGATED.replace(V, "!t"))
    printed = mlir.Module.parse(aliased, mlir.Context()).operation.get_asm(**{form: True})
    assert [verdict for _, _, verdict in verdicts(aliased, printed)] == ["proved"]
    assert [verdict for _, _, verdict in verdicts(named('@"é 日"', SAME), printed)] == ["refuted"]


def test_bytecode_that_mlir_writes_but_cannot_read_is_not_blamed_on_the_rewrite():
    lowest = "%r = affine.min affine_map<(d0) -> (d0, -9223372036854775807 - 1)>(%x)"
    text, buffer = function("(%x: index) -> index", lowest, "return %r"), io.BytesIO()
    mlir.Module.parse(text, mlir.Context()).operation.write_bytecode(buffer)
    assert verdicts(text, buffer.getvalue()) == [(0, None, "unsupported")]


def test_bytecode():
    buffer = io.BytesIO()
    mlir.Module.parse(NEGATED, mlir.Context()).operation.write_bytecode(buffer)
    assert verdicts(buffer.getvalue(), NEGATED) == [(0, "f", "proved")]
    (result,) = prover.check(buffer.getvalue()[:40], NEGATED)
    assert (result.verdict, "print it as text" in result.reason) == ("error", True)


@pytest.mark.parametrize(
    "text",
    [
        "func @f() { return }",
        "func.func @f(%x: tensor<4xf32>) {"
        "%e = tensor.expand_shape %x [[0, 1]] : tensor<4xf32> into tensor<2x2xf32> return }",
        "func.func @f() { %e = linalg.init_tensor [4] : tensor<4xf32> return }",
    ],
)
def test_old_syntax_is_named(text):
    assert "older than MLIR 19" in assert_verdict("error", text, SAME).reason


@pytest.mark.parametrize(
    ("type_", "name"),
    [
        ("vector<[4]xf32>", "scalable vectors"),
        ("tensor<*xf32>", "unranked"),
    ],
)
def test_unmodelled_types_are_named(type_, name):
    text = function(f"(%x: {type_}) -> {type_}", "return %x")
    assert name in assert_verdict("unsupported", text, text).reason


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ('%r = "arith.addi"(%x, %x) <{saturating}> : (i32, i32) -> i32', "saturating"),
        (
            '%r = "arith.addi"(%x, %x) <{overflowFlags = #arith.overflow<none>, lanes = [{a = 1}]}>'
            " : (i32, i32) -> i32",
            "lanes",
        ),
        ("%r = arith.addi %x, %x {roundingmode = 1 : i32} : i32", "roundingmode"),
        ("%i = index.constant 1\n%j = index.divs %i, %i {isExact}\n%r = arith.addi %x, %x : i32", "isExact"),
        (
            "%t = tensor.from_elements %x : tensor<i32>\n"
            '%c = "linalg.copy"(%t, %t) <{indexing_maps = [], operandSegmentSizes = array<i32: 1, 1>}> '
            "({^bb0(%a: i32, %b: i32): linalg.yield %a : i32}) : (tensor<i32>, tensor<i32>) -> tensor<i32>\n"
            "%r = tensor.extract %c[] : tensor<i32>",
            "indexing_maps",
        ),
        ("%i = affine.linearize_index [] by () : index\n%r = arith.addi %x, %x : i32", "linearize_index"),
        ("%r = func.call @f(%x) : (i32) -> i32", "func.call"),
        ("%c = arith.constant dense_resource<blob> : tensor<2xi32>\n%r = arith.addi %x, %x : i32", "constant"),
        ('%c = arith.constant dense<"text"> : tensor<2x!my.type>\n%r = arith.addi %x, %x : i32', "constant"),
    ],
)
def test_unmodelled_ops_and_attributes_are_named(op, name):
    plain = function("(%x: i32) -> i32", "%r = arith.addi %x, %x : i32", "return %r")
    strange = function("(%x: i32) -> i32", op, "return %r")
    assert name in assert_verdict("unsupported", plain, strange).reason
    assert check_one(strange, plain).location.startswith("before.mlir:")


def test_properties_behind_an_alias_are_not_passed_over():
    text = "#p = {saturating}\n" + function(
        "(%x: i32) -> i32", '%r = "arith.addi"(%x, %x) <#p> : (i32, i32) -> i32', "return %r"
    )
    assert "#p" in assert_verdict("unsupported", text, text).reason


@pytest.mark.parametrize(("verdict", "stride"), [("proved", 1), ("unsupported", 2)])
def test_cached_indexing_maps_must_agree_with_the_strides(verdict, stride):
    x, w, out = "tensor<1x9x1xf32>", "tensor<1x1x1xf32>", "tensor<1x4x1xf32>"
    op = f"%r = linalg.conv_1d_nwc_wcf ins(%x, %w : {x}, {w}) outs(%o : {out}) -> {out}"
    plain = function(f"(%x: {x}, %w: {w}, %o: {out}) -> {out}", op, "return %r")
    unit_stride = op.replace(" ins", " {strides = dense<1> : tensor<1xi64>} ins")
    module = mlir.Module.parse(plain.replace(op, unit_stride), mlir.Context())
    printed = module.operation.get_asm(print_generic_op_form=True)
    assert "memoized_indexing_maps" in printed
    assert_verdict(verdict, plain, printed.replace("strides = dense<1>", f"strides = dense<{stride}>"))


def test_a_numbered_repeat_does_not_hide_a_function_of_that_name():
    def program(last):
        return f"module {{ {SAME} }}\nmodule {{ {last} }}\n" + named('@"f#2"', SAME)

    assert [verdict for _, _, verdict in verdicts(program(SAME), program(NEGATED))] == ["proved", "refuted", "proved"]


def test_discardable_attributes_carry_no_meaning():
    assert_verdict("proved", NEGATED, NEGATED.replace("negf %x", 'negf %x {my.note = "x", tag}'))


@pytest.mark.parametrize("element", ["complex<f32>", "f8E4M3FN", "ui4", "vector<2xf32>", "!my.type", "f80", "index"])
def test_any_element_type_can_be_moved(element):
    type_ = f"tensor<2x{element}>"

    def sliced(offset, stride):
        op = f"%r = tensor.extract_slice %x[{offset}] [2] [{stride}] : {type_} to {type_}"
        return function(f"(%x: {type_}) -> {type_}", op, "return %r")

    same = function(f"(%x: {type_}) -> {type_}", "return %x")
    assert_verdict("proved", sliced(0, 1), same)
    assert_verdict("refuted", sliced(1, -1), same)


MANY = range(-75, 75)
CONSTANTS = [
    ("dense<[1.5, -0.0, 0x7E01]>", "tensor<3xf16>", [0x3E00, -0x8000, 0x7E01]),
    ("dense<[1.1, 9.2e-41]>", "tensor<2xbf16>", [0x3F8D, 1]),
    ("dense<[[7], [-8]]>", "tensor<2x1xi4>", [7, -8]),
    ("dense<[255, 1]>", "tensor<2xui8>", [-1, 1]),
    ("dense<[true, false]>", "tensor<2xi1>", [-1, 0]),
    ("dense<[(1, -1), (2, 3)]>", "tensor<2xcomplex<i8>>", [-255, 0x302]),
    ("dense<(1.0, 2.0)>", "tensor<2xcomplex<f16>>", [0x40003C00]),
    ("dense<[1.5, -448.0]>", "tensor<2xf8E4M3FN>", [0x3C, -2]),
    ("dense<2.5>", "tensor<1000000x1000000xf32>", [0x40200000]),
    ("dense<>", "tensor<0x3xf32>", [0]),
    ("dense<7>", "tensor<index>", [7]),
    ("0x7F800001", "f32", [0x7F800001]),
    ("-170141183460469231731687303715884105728", "i128", [-(2**127)]),
    # MLIR prints more than 100 elements as one hex string.
    *(
        (f"dense<{list(MANY)}>", f"tensor<150x{element}>", list(MANY))
        for element in ("i8", "i9", "i24", "i65", "index")
    ),
    (f"dense<{[n % 3 - 1 for n in MANY]}>", "tensor<150xi3>", [n % 3 - 1 for n in MANY]),
    (f"dense<{[int(n % 3 == 0) for n in MANY]}>", "tensor<150xi1>", [-(n % 3 == 0) for n in MANY]),
    (
        f"dense<{[n / 8 for n in MANY]}>",
        "tensor<150xf16>",
        [struct.unpack("h", struct.pack("e", n / 8))[0] for n in MANY],
    ),
]


@pytest.mark.parametrize(("literal", "type_", "bits"), CONSTANTS, ids=[type_ for _, type_, _ in CONSTANTS])
def test_constants_keep_their_bits_when_read_and_printed(literal, type_, bits):
    read = read_function(function(f"() -> {type_}", f"%r = arith.constant {literal} : {type_}", "return %r"))
    assert list(read.body.ops[0].elements) == bits
    assert list(read_function(print_function(read)).body.ops[0].elements) == bits


def test_a_large_constant_is_compared_element_by_element():
    type_, turned = "tensor<30x40xi32>", "tensor<40x30xi32>"
    rows = [[(row * 7919 + column * column) % 1009 for column in range(40)] for row in range(30)]
    before = function(
        f"() -> {turned}",
        f"%c = arith.constant dense<{rows}> : {type_}",
        f"%e = tensor.empty() : {turned}",
        f"%r = linalg.transpose ins(%c : {type_}) outs(%e : {turned}) permutation = [1, 0]",
        "return %r",
    )
    columns = [list(column) for column in zip(*rows, strict=True)]
    assert_verdict(
        "proved", before, function(f"() -> {turned}", f"%r = arith.constant dense<{columns}> : {turned}", "return %r")
    )
    columns[33][17] += 1
    wrong = function(f"() -> {turned}", f"%r = arith.constant dense<{columns}> : {turned}", "return %r")
    assert assert_verdict("refuted", before, wrong).counterexample.index == (33, 17)


def test_the_two_respellings():
    layout = "%x inner_dims_pos = [0] inner_tiles = [2] into %d : tensor<4xf32> -> tensor<2x2xf32>"
    signature = "(%x: tensor<4xf32>, %d: tensor<2x2xf32>) -> tensor<2x2xf32>"
    assert_verdict(
        "proved", *(function(signature, f"%r = {op} {layout}", "return %r") for op in ("tensor.pack", "linalg.pack"))
    )
    lowest = "%r = affine.min affine_map<(d0) -> (d0, -9223372036854775808)>(%x)"
    constant = "%r = arith.constant -9223372036854775808 : index"
    assert_verdict("proved", *(function("(%x: index) -> index", op, "return %r") for op in (lowest, constant)))
