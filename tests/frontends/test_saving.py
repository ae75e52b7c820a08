"""Findings with what front ends emit are stored, replay, shrink, and show under `mlir-runner`."""

import json
import shutil

import pytest

import prover
from tests.compiling import lit_file, stand_in, validated
from tests.frontends.programs import T, added_to, call, converted, in_set, module, on_views, resources, scalar, softmax
from tests.stored import command, folders, lit, record_of, replayed, save, saved
from tests.support import function

_CALLEE = scalar("%r = arith.subi %x, %y : i32", "%r", name="private @g")
_CALLS = module(_CALLEE, scalar(call("%r", "@g", "%x", "%y"), "%r"))
_ROW, _WEIGHT = "tensor<2xi32>", "tensor<2000xi32>"
_COPY = function(f"(%x: {T}) -> {T}", f"%r = bufferization.alloc_tensor() copy(%x) : {T}", "return %r")
_MATRIX = "tensor<?x?xi32>"
_OLDER = function(
    f"(%x: {_MATRIX}, %o: {_MATRIX}) -> {_MATRIX}",
    f"%r = linalg.matmul_transpose_a ins(%x, %x : {_MATRIX}, {_MATRIX}) outs(%o : {_MATRIX}) -> {_MATRIX}",
    "return %r",
)
# A program, and the edit that makes it wrong.
WRONG = {
    "callee": (_CALLS, "subi", "addi"),
    "global": (
        module(f"util.global private @w = dense<[1, 2]> : {_ROW}", added_to(_ROW, "util.global.load @w")),
        "2]",
        "3]",
    ),
    "parameter": (
        module(f'util.global private @w = #flow.parameter.named<"a"> : {_ROW}', added_to(_ROW, "util.global.load @w")),
        "addi",
        "subi",
    ),
    "weight": (module(added_to(_WEIGHT, "arith.constant dense_resource<w>"), resources(w=range(2000))), "addi", "subi"),
    "sparse": (added_to(_ROW, "arith.constant sparse<[[1]], [5]>"), "[[1]]", "[[0]]"),
    "views": (on_views(), "addi", "subi"),
    "softmax": (softmax(), "dimension(1)", "dimension(0)"),
    "affine.if": (in_set("d0 - s0 >= 0"), "s0 >=", "s0 - 2 >="),
    "alloc_tensor": (_COPY, "return %r", f"%s = arith.addi %r, %r : {T}\nreturn %s"),
    "small float": (converted("f8E4M3FN"), "E4M3FN", "E5M2FNUZ"),
    "encoding": (added_to('tensor<2xi32, "e">', "arith.constant dense<1>"), "addi", "subi"),
    "MLIR 19": (_OLDER, "transpose_a", "transpose_b"),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("findings")
    before = "\n// -----\n".join(text for text, _, _ in WRONG.values())
    after = "\n// -----\n".join(text.replace(old, new) for text, old, new in WRONG.values())
    run = save(root, before, after, "--canonicalize")
    assert run.exit_code == 1 and "no run.mlir" not in run.stderr, run.stderr
    return root / "saved"


def test_each_finding_replays(store):
    # The program on views has two functions.
    assert [line["verdict"] for line in replayed(store)] == ["refuted"] * (len(WRONG) + 1)


def test_each_finding_shows_under_the_runner(store, tmp_path, llvm_tool):
    tools = {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
    assert lit(store, "run.mlir", tmp_path, **tools) == {folder.name: True for folder in folders(store)}


@pytest.mark.parametrize("after", [_CALLEE, _CALLS.replace("@f", "@other"), _CALLS.replace("@f", "private @f")])
def test_a_function_that_after_dropped_is_saved(tmp_path, after):
    folder = saved(tmp_path, _CALLS, after, "--canonicalize")
    assert [(line["function"], line["verdict"]) for line in replayed(folder)] == [("f", "invalid")]


def test_a_finding_shrinks_inside_its_callee_and_loses_the_globals_that_it_does_not_need(tmp_path):
    lines = ("%w = util.global.load @w : i32", "%p = arith.muli %x, %w : i32", "%r = arith.subi %p, %y : i32", "%r")
    caller = scalar("%a = arith.xori %x, %y : i32", call("%r", "@g", "%a", "%y"), "%r")
    program = module("util.global private @w = 3 : i32", scalar(*lines, name="private @g"), caller)
    compiler = stand_in(tmp_path, {"arith.subi": "arith.addi"})
    command(
        "validate", lit_file(tmp_path, program), "--opt", compiler, "--save", tmp_path / "saved", "--", "--canonicalize"
    )
    (folder,) = folders(tmp_path / "saved")
    before = (folder / "before.mlir").read_text()
    assert "subi" in before and not any(word in before for word in ("xori", "muli", "global"))


def _tosa(*lines):
    return function(f"(%x: {_ROW}) -> {_ROW}", *lines)


_ZERO = f'%z = "tosa.const"() <{{values = dense<0> : {_ROW}}}> : () -> {_ROW}'
_ADDS, _NEGATES = (
    _tosa(_ZERO, f"%r = tosa.{op} %z, %x : ({_ROW}, {_ROW}) -> {_ROW}", "return %r") for op in ("add", "sub")
)


def test_a_proof_after_lowering_says_so():
    (result,) = prover.check(_ADDS, _tosa("return %x"), lower="tosa")
    assert (result.verdict, result.assumes) == ("proved", ("lowering",))


def test_the_lowering_does_not_hide_the_fault_of_a_folder():
    """TOSA folds `x * 0` to 0, also for floats."""
    row, shift = "tensor<2xf32>", '%s = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>'
    zero = f'%z = "tosa.const"() <{{values = dense<0.0> : {row}}}> : () -> {row}'
    product = f"%r = tosa.mul %x, %z, %s : ({row}, {row}, tensor<1xi8>) -> {row}"
    sides = (
        function(f"(%x: {row}) -> {row}", *lines)
        for lines in ((zero, shift, product, "return %r"), (zero, "return %z"))
    )
    assert [result.verdict for result in prover.check(*sides, lower="tosa")] == ["refuted"]


@pytest.mark.parametrize(
    ("lower", "type_", "op"),
    [
        ("stablehlo", _ROW, f"stablehlo.{{}} %x, %x : {_ROW}"),
        ("torch", "!torch.vtensor<[?],si32>", "torch.aten.{} %x, %x : {t}, {t} -> {t}"),
    ],
)
def test_the_other_front_ends_are_lowered(lower, type_, op):
    def program(name):
        return function(f"(%x: {type_}) -> {type_}", "%r = " + op.format(name, t=type_), "return %r")

    same, other = ("maximum", "multiply" if lower == "stablehlo" else "mul.Tensor")
    found = prover.check(
        f"{program(same)}\n// -----\n{program(other)}",
        "\n// -----\n".join([function(f"(%x: {type_}) -> {type_}", "return %x")] * 2),
        lower=lower,
    )
    assert [result.verdict for result in found] == ["proved", "refuted"]


def test_what_goes_wrong_in_a_lowering_is_told_apart():
    def verdict(after, lower):
        return prover.check(_ADDS, after, lower=lower)[0].verdict

    assert verdict(_ADDS, "no-such-pass") == "error"
    assert verdict(_ADDS.replace("%z, %x", "%z"), "tosa") == "invalid"
    assert verdict(_ADDS, "iree-tosa-verify-compiler-input-legality") == "unsupported"


def test_a_finding_remembers_its_lowering_and_runs_no_stored_pipeline_that_reaches_out(tmp_path):
    pipeline, compiler = "func.func(tosa-to-arith,tosa-to-linalg)", stand_in(tmp_path, {"tosa.sub": "tosa.add"})
    arguments = ("--opt", compiler, "--lower", pipeline, "--save", tmp_path / "saved", "--", "--canonicalize")
    assert command("validate", lit_file(tmp_path, _NEGATES), *arguments).exit_code == 1
    (folder,) = folders(tmp_path / "saved")
    record = record_of(folder)
    assert record["options"] == {"lower": pipeline}
    assert [line["verdict"] for line in replayed(folder) + replayed(folder, "--opt", compiler)] == ["refuted"] * 2
    copy = shutil.copytree(folder, tmp_path / "edited")
    record["options"]["lower"] = f"snapshot-op-locations{{filename={tmp_path / 'written'}}}"
    (copy / "finding.json").write_text(json.dumps(record))
    assert [line["verdict"] for line in replayed(copy) + replayed(copy, "--opt", compiler)] == ["unknown", "error"]
    assert not (tmp_path / "written").exists()


def test_validate_sees_the_blobs_of_resources(tmp_path):
    def program(op):
        lines = (f"%w = arith.constant dense_resource<w> : {_ROW}", f"%a = arith.{op} %x, %w : {_ROW}")
        dead = f"%dead = arith.muli %x, %x : {_ROW}"
        return module(function(f"(%x: {_ROW}) -> {_ROW}", *lines, dead, "return %a"), resources(w=[1, 2]))

    file = lit_file(tmp_path, program("addi"), program("subi").replace("01000000", "05000000"))
    assert [line["verdict"] for line in validated(file, "--", "--canonicalize")[1]] == ["proved"] * 2
    compiler = stand_in(tmp_path, {"05000000": "06000000"})
    found = validated(file, "--opt", compiler, "--", "--canonicalize")[1]
    assert [line["verdict"] for line in found] == ["proved", "refuted"]
