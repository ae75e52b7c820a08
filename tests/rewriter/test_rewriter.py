import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prover
from prover.rewriter import gate
from tests.folding import CATALOG, rewritten, rule_file, rule_from
from tests.stored import command
from tests.support import check_one, function, generic

LIT = Path(__file__).parents[1] / "lit"
BIN = Path(sys.executable).parent


def round_trip(shape, sizes, flat="?"):
    ends = f"tensor<{shape}xf32>"
    return function(
        f"(%x: {ends}, %a: index, %b: index) -> {ends}",
        f"%c = tensor.collapse_shape %x [[0, 1]] : {ends} into tensor<{flat}xf32>",
        f"%e = tensor.expand_shape %c [[0, 1]] output_shape [{sizes}] : tensor<{flat}xf32> into {ends}",
        "return %e",
    )


STATIC, DYNAMIC = round_trip("2x3", "2, 3", "6"), round_trip("?x?", "%a, %b")


@pytest.mark.parametrize("path", sorted(LIT.glob("*.mlir")), ids=lambda path: path.stem)
def test_the_output_matches_the_check_lines(path):
    subprocess.run([BIN / "filecheck", path], input=command("opt", path).stdout, text=True, check=True)


@pytest.mark.long
def test_the_lit_tests_pass():
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run([BIN / "lit", "-v", "-j1", LIT], capture_output=True, text=True, env=environment, check=False)
    assert run.returncode == 0, run.stdout
    assert run.stdout.count("PASS: ") == len(list(LIT.glob("*.mlir")))


@pytest.mark.parametrize("name", ["reshapes", "slices", "fusion"])
def test_the_whole_output_refines_the_input_and_is_a_fixed_point(name):
    once = prover.rewrite(LIT / f"{name}.mlir")
    assert {result.verdict for result in prover.check(LIT / f"{name}.mlir", once.text)} == {"proved"}
    again = prover.rewrite(once.text)
    assert (again.text, again.stop_reason) == (once.text, "fixed point")


def test_a_wrong_folder_is_applied_only_where_it_is_right(tmp_path):
    (tmp_path / "in.mlir").write_text(f"{STATIC}\n// -----\n{DYNAMIC}")
    run = command("opt", "--folders", "expand-of-collapse-same-type", "identity-cast", tmp_path / "in.mlir")
    static, dynamic = run.stdout.split("// -----")
    assert (run.exit_code, "_shape" in static, dynamic.count("_shape ")) == (0, False, 3)
    assert "in.mlir:9:6: declined expand-of-collapse-same-type: refuted" in run.stderr
    assert "failed obligation" in run.stderr


def test_json_lists_the_steps_and_the_mlir_goes_to_the_file(tmp_path):
    (path := tmp_path / "in.mlir").write_text(f"{STATIC}\n// -----\n{DYNAMIC}")
    run = command("opt", path, "-o", path, "--json", "--folders", "expand-of-collapse-same-type")
    applied, declined = map(json.loads, run.stdout.splitlines())
    assert (applied["applied"], applied["verdict"], applied["counterexample"]) == (True, "proved", None)
    assert (declined["chunk"], declined["applied"], declined["counterexample"]["needs_empty"]) == (1, False, False)
    assert path.read_text().count("tensor.collapse_shape") == 1
    assert os.listdir(tmp_path) == ["in.mlir"]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return x.collapse_shape([[0, 1]])", "invalid"),
        ("return x.collapse_shape([[0, 1]]).expand_shape([[0, 1]], [2, 4]).cast([2, 3])", "invalid"),
        ("return empty([2, 3], x.element)", "refuted"),
        ("return x.shape[5]", "crashed"),
        ("return op.cast(op.shape)", "crashed"),
        ("while x.rank < 9: x = op", "unknown"),
    ],
)
def test_nothing_is_applied_without_a_proof(body, verdict, tmp_path):
    rule = rule_from(tmp_path, f'@folder("op = expand_shape(collapse_shape(x))")\ndef f(x, op):\n    {body}')
    result = rewritten(STATIC, rule)
    assert [(step.verdict, step.applied) for step in result.steps] == [(verdict, False)]
    assert result.text == rewritten(STATIC, CATALOG["identity-cast"]).text


def test_a_value_kept_from_another_match_is_not_used(tmp_path):
    rule = rule_from(
        tmp_path,
        """
        seen = []
        @folder("op = expand_shape(collapse_shape(x))")
        def f(x):
            seen.append(x)
            return seen[0] if len(seen) > 1 else None
        """,
    )
    result = rewritten(STATIC + STATIC.replace("@f", "@g"), rule)
    assert [step.verdict for step in result.steps] == ["unknown"]


def test_proofs_are_shared_only_between_equal_instances(monkeypatch, tmp_path):
    proofs = []
    monkeypatch.setattr(gate, "checked", lambda *pair, real=gate.checked: proofs.append(1) or real(*pair))
    rule = rule_from(
        tmp_path,
        """
        @folder("op = elementwise(a, b)")
        def swap(a, b, op):
            require(op.inputs[0] != op.output)
            return generic([b, a], b, op.maps, op.body)
        """,
    )

    def program(name, second, combine):
        v = "tensor<4xi8>"
        body = ("%k = arith.constant " + combine[1] + " : i8", "%m = arith.muli %in1, %k : i8")
        body += (f"%r = arith.addi %in0, %m {combine[0]} : i8", "yield %r")
        op = generic("%g", "(i) -> (i); (i) -> (i); (i) -> (i)", [f"%x: {v}", f"{second}: {v}"], [f"%z: {v}"], *body)
        return function(f"(%x: {v}, %y: {v}, %z: {v}) -> {v}", op, "return %g").replace("@f", f"@{name}")

    cases = [("%y", ("", "1")), ("%y", ("", "1")), ("%y", ("", "2")), ("%x", ("", "2")), ("%y", ("overflow<nsw>", "1"))]
    result = rewritten("\n".join(program(f"f{at}", *case) for at, case in enumerate(cases)), rule)
    assert [step.applied for step in result.steps] == [True, True, False, True, True]
    assert len(proofs) == 4


def test_a_budget_stops_folders_that_undo_each_other(tmp_path):
    source = """
        @folder("op = cast(x)")
        def again(x, op):
            return x.cast(op.shape)
        """
    program = function(
        "(%x: tensor<2xf32>) -> tensor<?xf32>", "%c = tensor.cast %x : tensor<2xf32> to tensor<?xf32>", "return %c"
    )
    (tmp_path / "in.mlir").write_text(program)
    run = command("opt", tmp_path / "in.mlir", "--rules", rule_file(tmp_path, source))
    assert run.exit_code == 3
    assert re.search(r"budget .* undo each other \(again\)", run.stderr)
    assert check_one(program, run.stdout).verdict == "proved"
    assert prover.rewrite(STATIC, max_rewrites=1).stop_reason == "fixed point"
    assert prover.rewrite(STATIC, max_rewrites=0).stop_reason == "budget"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{STATIC}\n// -----\nfunc.func @broken(", "in.mlir:7"),
        ("", "empty"),
        ("func.func @f() { vendor.op\n return }", "generic"),
        (function("(%x: i8) -> i8", '%r = "arith.addi"(%x, %x) <{saturating}> : (i8, i8) -> i8', "return %r"), "drop"),
        ("transform.named_sequence @s() {\n  transform.no_such_op\n}", "no_such_op"),
    ],
)
def test_an_error_leaves_the_file_as_it_was(text, message, tmp_path):
    (path := tmp_path / "in.mlir").write_text(text)
    run = command("opt", path, "-o", path)
    assert (run.exit_code, path.read_text(), os.listdir(tmp_path)) == (2, text, ["in.mlir"])
    assert message in run.stderr


def test_ctrl_c_while_writing_leaves_the_file_as_it_was(tmp_path, monkeypatch):
    def interrupted(path, data, write=Path.write_bytes):
        write(path, data[:10])
        raise KeyboardInterrupt

    (path := tmp_path / "in.mlir").write_text(STATIC)
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert command("opt", path, "-o", path).exit_code == 130
    assert (path.read_text(), os.listdir(tmp_path)) == (STATIC, ["in.mlir"])


def test_a_lemma_cannot_be_applied():
    with pytest.raises(prover.rules.RuleError, match="lemma"):
        prover.rewrite(STATIC, ["expand-is-determined"])


def test_a_fold_that_a_user_would_not_verify_with_is_taken_back():
    program = function(
        "(%x: tensor<8xf32>, %y: tensor<3xf32>, %d: tensor<?x?xf32>) -> tensor<?x?xf32>",
        "%c0 = arith.constant 0 : index",
        "%t = tensor.dim %y, %c0 : tensor<3xf32>",
        "%p = linalg.pack %x inner_dims_pos = [0] inner_tiles = [%t] into %d : tensor<8xf32> -> tensor<?x?xf32>",
        "return %p",
    )
    result = rewritten(program)
    assert [step.verdict for step in result.steps] == ["invalid"]
    assert result.text == rewritten(program, CATALOG["identity-cast"]).text


def test_what_custom_form_would_lose_stays_generic():
    v = "tensor<2xf32>"
    program = function(
        f"(%a: {v}) -> {v}",
        "%z = arith.constant dense<(1, 2)> : tensor<complex<i32>>",
        '%r = "linalg.add"(%a, %a, %a) <{operandSegmentSizes = array<i32: 2, 1>}> ({',
        "^bb0(%x: f32, %y: f32, %o: f32):",
        "%m = arith.mulf %x, %y : f32",
        "linalg.yield %m : f32",
        f"}}) : ({v}, {v}, {v}) -> {v}",
        "return %r",
    )
    assert "arith.mulf" in rewritten(program).text


def test_ops_in_a_cycle_are_left_alone():
    cycle = "%a = tensor.cast %b : tensor<2xf32> to tensor<?xf32>\n%b = tensor.cast %a : tensor<?xf32> to tensor<2xf32>"
    result = rewritten(cycle)
    assert (result.text.count("tensor.cast"), {step.applied for step in result.steps}) == (2, {False})


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(["collapse", "expand", "cast", "map"]), st.integers(0, 5)), max_size=6))
def test_random_chains_stay_right(steps):
    def type_(shape):
        return "tensor<" + "".join(f"{size or '?'}x" for size in shape) + "i32>"

    shape, lines = [None, 4, 1], []
    for at, (kind, choice) in enumerate(steps):
        new, dim, source, result = list(shape), choice % len(shape), f"%v{at}", f"%v{at + 1}"
        merged = [[d + (d > dim)] + [d + 1] * (d == dim) for d in range(len(shape) - (kind == "collapse"))]
        if kind == "collapse" and dim + 1 < len(shape):
            new[dim : dim + 2] = [shape[dim] and shape[dim + 1] and shape[dim] * shape[dim + 1]]
            lines.append(f"{result} = tensor.collapse_shape {source} {merged} : {type_(shape)} into {type_(new)}")
        elif kind == "expand":
            new[dim : dim + 1] = [1, shape[dim]] if shape[dim] else [None, 2]
            sizes = ", ".join(str(size or f"%n{d % 3}") for d, size in enumerate(new))
            types = f"{type_(shape)} into {type_(new)}"
            lines.append(f"{result} = tensor.expand_shape {source} {merged} output_shape [{sizes}] : {types}")
        elif kind == "map":
            loops = ", ".join(f"d{d}" for d in range(len(shape)))
            body = (f"%i = linalg.index {dim} : index", "%c = arith.index_cast %i : index to i32")
            body += ("%r = arith.addi %in0, %c : i32", "yield %r")
            operands = [f"{source}: {type_(shape)}"]
            lines.append(generic(result, f"({loops}) -> ({loops}); ({loops}) -> ({loops})", operands, operands, *body))
        else:
            new[dim] = None if shape[dim] else 2
            lines.append(f"{result} = tensor.cast {source} : {type_(shape)} to {type_(new)}")
        shape = new
    signature = f"(%v0: tensor<?x4x1xi32>, %n0: index, %n1: index, %n2: index) -> {type_(shape)}"
    program = function(signature, *lines, f"return %v{len(steps)}")
    result = rewritten(program)
    assert result.stop_reason == "fixed point"
    assert check_one(program, result.text).verdict in ("proved", "vacuous")
    assert rewritten(result.text).text == result.text


def test_a_rewrite_names_the_assumption_that_it_needs(tmp_path):
    source = '@folder("op = extract_slice(x)")\ndef f(x, op):\n    return x'
    program = function(
        "(%x: tensor<?xf32>, %n: index) -> tensor<?xf32>",
        "%c = tensor.cast %x : tensor<?xf32> to tensor<1xf32>",
        "%d = tensor.cast %c : tensor<1xf32> to tensor<?xf32>",
        "%s = tensor.extract_slice %d[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>",
        "return %s",
    )
    rule = rule_from(tmp_path, source.replace('")', '", proof_guarded=True)'))
    assert [step.applied for step in prover.rewrite(program, rule).steps] == [False]
    assert prover.rewrite(program, rule, assume_nonempty=True).assumes == ("nonempty",)
    (tmp_path / "in.mlir").write_text(program)
    run = command("opt", tmp_path / "in.mlir", "--rules", tmp_path / "mine.py", "--assume-nonempty")
    assert "extract_slice" not in run.stdout
    assert "assuming that no tensor is empty" in run.stderr
