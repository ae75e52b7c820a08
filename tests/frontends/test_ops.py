"""Softmax, `affine.if`, `alloc_tensor`, the small floats and the ops of MLIR 19, each held against a compiler."""

import random
import re
from itertools import pairwise

import pytest

from prover.compilers.run.compiler import Compiler
from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import Tensor
from prover.ir.source import Chunk
from prover.ir.types import scalar_type, to_signed
from prover.refinement.pairing import read_pairs
from tests.frontends.programs import T, converted, in_set, softmax
from tests.frontends.verdicts import verdicts
from tests.support import assert_verdict, function, read_function

SMALL_FLOATS = ["f8E4M3FN", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E5M2FNUZ", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"]
DECOMPOSE = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %new = transform.structured.decompose_interface %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""


def compiled(text, *flags, executable=None):
    done = Compiler(executable, flags).run(text, 60)
    assert done.succeeded, done.stderr
    return done.stdout


@pytest.mark.parametrize("version", [None, 19])
def test_softmax_is_its_decomposition(version, llvm_tool):
    executable = version and llvm_tool("mlir-opt", version)
    after = compiled(f"{softmax()}\n{DECOMPOSE}", "--transform-interpreter", executable=executable)
    assert_verdict("proved", softmax(), after)


def test_softmax_may_not_start_its_maximum_from_nan_where_that_spreads():
    after = compiled(f"{softmax()}\n{DECOMPOSE}", "--transform-interpreter")
    assert_verdict("refuted", softmax(), after.replace("maxnumf", "maximumf"))


def test_every_way_to_find_the_maximum_gives_one_softmax():
    original = read_function(softmax())
    (op,), format_ = original.body.ops, scalar_type("f32").format
    sizes = (0, format_.encode(1), format_.infinity - 1, format_.infinity, format_.quiet_nan)
    values, rng = [format_.with_sign(size, negative) for size in sizes for negative in (False, True)], random.Random(0)
    rows = [rng.choices(rng.sample(values, count), k=4) for count in (1, 2, 4) for _ in range(30)]
    data, seen = Tensor((len(rows), 4), lambda at: rows[at[0]][at[1]]), set()
    for way in op.ways_to_find_the_maximum:
        body = op.decomposed(*way)
        body = type(body)(original.body.arguments, body.ops, body.yields)
        (result,) = run(type(original)("f", "", body), [data, data], Monitor())
        elements = (result[row, column] for row in range(len(rows)) for column in range(4))
        seen.add(tuple("nan" if format_.is_nan(bits) else bits for bits in elements))
    assert len(seen) == 1


def test_affine_if_is_its_lowering():
    before = in_set("d0 - s0 * 2 >= 0, d0 mod 3 == 0")
    assert_verdict("proved", before, compiled(before, "--lower-affine"))
    assert_verdict("refuted", before, in_set("d0 - s0 * 2 - 1 >= 0, d0 mod 3 == 0"))
    assert_verdict("refuted", before, in_set("d0 - s0 * 2 >= 0"))


def test_alloc_tensor_is_empty_unless_it_copies():
    def program(*lines):
        return function(f"(%x: {T}) -> {T}", "%c = index.constant 0", f"%n = tensor.dim %x, %c : {T}", *lines)

    copy, fresh = (
        program(f"%r = bufferization.alloc_tensor{how} : {T}", "return %r") for how in ("() copy(%x)", "(%n)")
    )
    assert_verdict("proved", program("return %x"), copy)
    assert_verdict("proved", fresh, copy)
    assert_verdict("refuted", copy, fresh)


def interpreted(text):
    (pair,) = read_pairs(0, Chunk("", text), Chunk("", text))
    return run(pair.before, [], Monitor())


@pytest.mark.parametrize("small", [*SMALL_FLOATS, "f8E8M0FNU"])
def test_small_floats_convert_as_mlirs_own_literals_do(small):
    """MLIR's parser rounds a decimal literal to the type, and its printer gives the value of a pattern."""
    type_, f64 = scalar_type(small), scalar_type("f64").format
    count = 1 << type_.width
    patterns = f"%s = arith.constant dense<[{', '.join(map(hex, range(count)))}]> : tensor<{count}x{small}>"
    widens = function(
        f"() -> tensor<{count}xf64>",
        patterns,
        f"%r = arith.extf %s : tensor<{count}x{small}> to tensor<{count}xf64>",
        "return %r",
    )
    printed = compiled(widens, "--mlir-print-elementsattrs-with-hex-if-larger=-1")
    literals = re.search(r"dense<\[(.*?)\]>", printed)[1].split(", ")
    (wide,) = interpreted(widens)
    for at, literal in enumerate(literals):
        assert f64.is_nan(wide[(at,)]) == literal.startswith("0x")
        assert literal.startswith("0x") or float(f64.decode(wide[(at,)])) == pytest.approx(
            float(literal), rel=1e-5, abs=0
        )
    if small not in SMALL_FLOATS:
        return
    values = sorted({float(f64.decode(wide[(at,)])) for at in range(count // 2) if f64.is_finite(wide[(at,)])})
    values.append(2 * values[-1] - values[-2])
    ties = [(low + high) / 2 for low, high in pairwise(values)]
    rng = random.Random(0)
    chosen = [*ties[:4], *ties[-2:], *rng.sample(ties, 4)]
    numbers = [sign * tie * nudge for tie in chosen for nudge in (1, 1 - 2**-12, 1 + 2**-12) for sign in (1, -1)]
    dense = f"arith.constant dense<[{', '.join(f'{number:.20e}' for number in [*numbers, 1e30, -0.0])}]>"
    shape = f"tensor<{len(numbers) + 2}x"
    (wanted,) = interpreted(function(f"() -> {shape}{small}>", f"%r = {dense} : {shape}{small}>", "return %r"))
    for source in ("f32", "f64"):
        lines = (f"%w = {dense} : {shape}{source}>", f"%r = arith.truncf %w : {shape}{source}> to {shape}{small}>")
        (found,) = interpreted(function(f"() -> {shape}{small}>", *lines, "return %r"))
        for at in range(len(numbers) + 2):
            assert to_signed(found[(at,)], type_.width) == wanted[(at,)], (source, at)


def test_rewrites_of_small_floats():
    assert_verdict("proved", converted("f8E4M3FN"), converted("f8E4M3FN"))
    assert_verdict("refuted", converted("f8E4M3FN"), converted("f8E4M3FNUZ"))

    def program(*lines):
        return function("(%x: f8E4M3FN, %y: f8E4M3FN) -> f8E4M3FN", *lines)

    nan = function(
        "() -> f8E4M3FNUZ",
        "%n = arith.constant 0x7FC00000 : f32",
        "%r = arith.truncf %n : f32 to f8E4M3FNUZ",
        "return %r",
    )
    assert interpreted(nan) == [-128]
    there_and_back = ("%w = arith.extf %x : f8E4M3FN to f32", "%r = arith.truncf %w : f32 to f8E4M3FN", "return %r")
    assert_verdict("proved", program(*there_and_back), program("return %x"))
    added = program("%r = arith.addf %x, %y : f8E4M3FN", "return %r")
    assert_verdict("proved", added, added.replace("%x, %y :", "%y, %x :"))
    assert_verdict("refuted", added, added.replace("addf", "mulf"))
    assert_verdict("unsupported", added, added.replace("%x, %y :", "%x, %y fastmath<nnan> :"))


def older_ops():
    def one(op, *types):
        *inputs, output = (name if name == "f32" else f"tensor<{name}>" for name in types)
        operands = ", ".join(f"%a{at}" for at in range(len(inputs)))
        signature = "".join(f"%a{at}: {type_}, " for at, type_ in enumerate(inputs))
        head, _, tail = op.partition("|")
        line = f"%r = linalg.{head} ins({operands} : {', '.join(inputs)})\nouts(%o : {output}) {tail or f'-> {output}'}"
        return function(f"({signature}%o: {output}) -> {output}", line, "return %r")

    for name in ("exp", "abs", "negf", "square", "reciprocal", "round"):
        yield one(f"elemwise_unary {{fun = #linalg.unary_fn<{name}>}}", "?xf16", "?xf32")
    for name in ("add", "sub", "mul", "div", "max_signed", "min_unsigned"):
        yield one(f"elemwise_binary {{fun = #linalg.binary_fn<{name}>}}", "?x2xi8", "f32", "?x2xf32")
        yield one(
            f"elemwise_binary {{fun = #linalg.binary_fn<{name}>, cast = #linalg.type_fn<cast_unsigned>}}",
            "?xi8",
            "i32",
            "?xi16",
        )
    yield one("elemwise_unary", "?xf32", "?xf32")
    yield one("elemwise_binary", "?xi1", "?xi1", "?xi1")
    yield one("matmul_transpose_a", "?x?xi8", "?x?xi8", "?x?xi32")
    yield one("matmul_transpose_b {cast = #linalg.type_fn<cast_unsigned>}", "?x?xi8", "?x?xi8", "?x?xi32")
    yield one("batch_matmul_transpose_a", *["?x?x?xf32"] * 3)
    yield one("batch_matmul_transpose_b", *["?x?x?xf32"] * 3)
    yield one("map|(%p: i32, %q: i32) { %s = arith.subi %q, %p : i32\nlinalg.yield %s : i32 }", *["?xi32"] * 3)


def test_the_ops_of_mlir_19_mean_what_it_makes_of_them(llvm_tool):
    executable = llvm_tool("mlir-opt", 19)
    before = "\n".join(text.replace("@f", f"@f{at}") for at, text in enumerate(older_ops()))
    for flag in ("--linalg-generalize-named-ops", "--mlir-print-op-generic"):
        found = verdicts(before, compiled(before, flag, executable=executable))
        assert found == dict.fromkeys((f"f{at}" for at in range(before.count("func.func"))), "proved")


def test_wrong_rewrites_of_the_ops_of_mlir_19_keep_their_lines():
    *_, by_a, _, _, _, mapped = programs = list(older_ops())
    assert_verdict("refuted", by_a, by_a.replace("transpose_a", "transpose_b"))
    assert_verdict("refuted", mapped, mapped.replace("%q, %p", "%p, %q"))
    moved = programs[0].replace("return %r", "%z = arith.negf %r : tensor<?xf32>\nreturn %z")
    assert assert_verdict("refuted", programs[0], moved).location.startswith("after.mlir:4:")
