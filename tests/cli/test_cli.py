import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from second_solver import answer_of_cvc5

import prover
from tests.support import function

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = [sys.executable, "-m", "prover", "check"]
M = "tensor<?x?xi32>"
SAME = function(f"(%x: {M}) -> {M}", "return %x")
DOUBLED = function(f"(%x: {M}) -> {M}", f"%r = arith.addi %x, %x : {M}", "return %r")
UNSUPPORTED = function("(%x: i32) -> i32", "cf.br ^next", "^next:", "cf.br ^next", "^never:", "return %x")
# True, by Fermat's last theorem, and far beyond the solver.
FERMAT = [
    function(
        "(%a: index, %b: index, %c: index) -> i1",
        "%one = arith.constant 1 : index",
        *(
            f"%{n}1 = arith.maxsi %{n}, %one : index\n%{n}2 = arith.muli %{n}1, %{n}1 : index\n"
            f"%{n}3 = arith.muli %{n}2, %{n}1 : index"
            for n in "abc"
        ),
        "%sum = arith.addi %a3, %b3 : index",
        "%r = arith.cmpi eq, %sum, %c3 : index",
        "return %r",
    ),
    function("(%a: index, %b: index, %c: index) -> i1", "%r = arith.constant false", "return %r"),
]


def files(folder, *pairs):
    paths = [folder / "before.mlir", folder / "after.mlir"]
    for side, path in enumerate(paths):
        path.write_text("\n// -----\n".join(pair[side] for pair in pairs))
    return paths


def check(*arguments, **options):
    run = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in run.stderr
    return run


def test_the_demo_proves_one_fold_and_refutes_the_other():
    runs = [
        check(f"examples/{name}.mlir", cwd=EXAMPLES.parent) for name in ("collapse_of_expand", "expand_of_collapse")
    ]
    assert [(run.returncode, run.stderr) for run in runs] == [(0, ""), (1, "")]
    assert runs[0].stdout == "examples/collapse_of_expand.mlir:3:1: proved @src: for all sizes and values\n"
    assert "refuted @src: result 0 has shape 1x2 before, 2x1 after" in runs[1].stdout


def test_the_differing_element_is_marked_on_both_sides(tmp_path):
    type_ = "tensor<2x2xi32>"
    same = function(f"(%x: {type_}) -> {type_}", "return %x")
    turned = f"%r = linalg.transpose ins(%x : {type_}) outs(%x : {type_}) permutation = [1, 0]"
    files(tmp_path, (same, function(f"(%x: {type_}) -> {type_}", turned, "return %r")))
    lines = check("before.mlir", "after.mlir", cwd=tmp_path).stdout.splitlines()
    assert lines[0] == "after.mlir:2:6: refuted @f: result 0 at [1, 0] is 3 before, 2 after"
    assert [line.split() for line in lines[-2:]] == [["1", "2", "1", "3"], ["[3]", "4", "[2]", "4"]]


@pytest.mark.parametrize(
    ("status", "pairs"),
    [
        (0, [(SAME, SAME)]),
        (3, [(SAME, SAME), (UNSUPPORTED, UNSUPPORTED)]),
        (2, [(UNSUPPORTED, UNSUPPORTED), ("}", SAME)]),
        (1, [("}", SAME), (SAME, DOUBLED), (UNSUPPORTED, UNSUPPORTED)]),
        (1, [(SAME, "}")]),
    ],
)
def test_exit_status(tmp_path, status, pairs):
    assert check(*files(tmp_path, *pairs)).returncode == status


def test_json_lines_come_in_input_order_whatever_the_jobs(tmp_path):
    paths = files(tmp_path, *[(SAME, DOUBLED), (SAME, SAME), ("}", SAME)] * 4)
    one, many = (
        [json.loads(line) | {"seconds": 0} for line in check(*paths, "--json", "--jobs", jobs).stdout.splitlines()]
        for jobs in (1, 3)
    )
    assert one == many
    assert [(line["chunk"], line["verdict"]) for line in one] == list(enumerate(["refuted", "proved", "error"] * 4))
    assert one[0] == {
        "chunk": 0,
        "function": "f",
        "verdict": "refuted",
        "reason": "result 0 at [0, 0] is 1 before, 2 after",
        "location": f"{paths[1]}:2:6",
        "seconds": 0,
        "assumes": [],
        "diverges_at": f"{paths[1]}:2:6",
        "counterexample": {
            "arguments": [{"name": "%x", "type": M, "shape": [1, 1], "elements": [1], "overrides": []}],
            "needs_empty": False,
            "obligation": "element",
            "result": 0,
            "index": [0, 0],
        },
    }


def test_stdin(tmp_path):
    before, _ = files(tmp_path, (SAME, SAME))
    assert check(before, "-", input=DOUBLED).stdout.startswith("<stdin>:2:6: refuted")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.mlir", "same.mlir"], "missing.mlir: error: cannot read this file: No such file"),
        ([".", "same.mlir"], "Is a directory"),
        (["same.mlir", "empty.mlir"], "empty.mlir: error: the file is empty"),
        (
            ["typo.mlir", "same.mlir"],
            "typo.mlir:2:8: error: BEFORE does not parse or verify: use of undeclared SSA value",
        ),
        (["typo.mlir", "same.mlir"], f"\n  return %y : {M}\n         ^\n"),
        (["two.mlir", "same.mlir"], "two.mlir has 2 and same.mlir has 1"),
        (["none.mlir", "same.mlir"], "no function to compare"),
        (["same.mlir"], "@src and @tgt"),
        (["-", "-"], "only one of"),
        (["same.mlir", "same.mlir", "--timeout", "nan"], "--timeout"),
        (["same.mlir", "same.mlir", "--jobs", "0"], "--jobs"),
        (["same.mlir", "same.mlir", "--emit-smt", "same.mlir"], "cannot make this folder"),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    texts = {
        "same": SAME,
        "empty": " \n",
        "typo": SAME.replace("return %x", "return %y"),
        "two": f"{SAME}\n// -----\n{SAME}",
        "none": "module {}",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    run = check(*arguments, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr


def test_users_text_stays_text(tmp_path):
    named = SAME.replace("@f", '@"../\\1B[2J\\0A(assert false)"')
    run = check(*files(tmp_path, (named, named), ("bad \x1b[2J", SAME)), "--emit-smt", tmp_path / "smt")
    assert "\x1b" not in run.stdout + run.stderr
    assert "\\x1b[2J" in run.stderr
    written = list(tmp_path.rglob("*.smt2"))
    assert written
    assert all(path.parent.name == "smt" for path in written)


def test_another_solver_confirms_the_emitted_queries(tmp_path):
    signature = "(%x: index) -> index"
    before = function(signature, "%r = affine.apply affine_map<(d) -> (d floordiv 2 + d ceildiv 2)>(%x)", "return %r")
    for verdict, after in (("unsat", "return %x"), ("sat", "%r = arith.addi %x, %x : index\nreturn %r")):
        check(*files(tmp_path, (before, function(signature, after))), "--emit-smt", tmp_path / verdict)
        queries = [path for path in (tmp_path / verdict).iterdir() if "has the same elements" in path.read_text()]
        assert {answer_of_cvc5(path, 60) for path in queries} == {verdict}


def test_an_emitted_obligation_has_the_equalities_that_the_algebra_solved(tmp_path):
    (result,) = prover.check(Path(__file__).parents[2] / "examples" / "collapse_of_expand.mlir", emit_smt=tmp_path)
    assert (result.verdict, {answer_of_cvc5(path, 60) for path in tmp_path.iterdir()}) == ("proved", {"unsat"})


def test_queries_about_exact_floats_are_standard(tmp_path):
    signature, two = "(%x: f16) -> f16", "%two = arith.constant 2.0 : f16"
    sides = (function(signature, two, f"%r = arith.{op} : f16", "return %r") for op in ("addf %x, %x", "mulf %x, %two"))
    assert [result.verdict for result in prover.check(*sides, emit_smt=tmp_path)] == ["proved"]
    assert answer_of_cvc5(max(tmp_path.iterdir()), 60) == "unsat"


def test_a_limit_gives_unknown_and_says_what_to_try():
    (result,) = prover.check(*FERMAT, timeout=0.05)
    assert (result.verdict, "--timeout" in result.reason) == ("unknown", True)


def test_ctrl_c_keeps_the_results_so_far_and_leaves_no_process(tmp_path):
    paths = files(tmp_path, (SAME, DOUBLED), FERMAT, (SAME, SAME))
    command = [*COMMAND, *paths, "--json", "--timeout", "10000", "--jobs", "2"]
    # A test run in the background inherits an ignored SIGINT.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=listen)
    try:
        first = process.stdout.readline()
        workers = [
            int(pid)
            for children in Path(f"/proc/{process.pid}/task").glob("*/children")
            for pid in children.read_text().split()
        ]
        process.send_signal(signal.SIGINT)
        rest, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, json.loads(first)["verdict"]) == (130, "refuted")
    assert [json.loads(line)["chunk"] for line in rest.splitlines()] in ([], [2])
    assert errors.startswith("interrupted")
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)


def test_a_terminal_gets_a_progress_bar_and_stdout_does_not(tmp_path):
    terminal, child_end = pty.openpty()
    command = [*COMMAND, *files(tmp_path, (SAME, SAME)), "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=child_end, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(child_end)
        shown = b""
        with suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
        assert json.loads(process.stdout.read())["verdict"] == "proved"
    os.close(terminal)
    assert b"checking" in shown


def test_smt_files_tell_a_dropped_attempt_from_a_proof(tmp_path):
    head = "func.func @f(%a: index, %b: index) -> index {"
    before = f"{head} %r = arith.muli %a, %b : index\nreturn %r : index }}"
    casts = "".join(f"%{name}64 = arith.index_cast %{name} : index to i64\n" for name in "ab")
    product = "%p = arith.muli %a64, %b64 : i64\n%r = arith.index_cast %p : i64 to index"
    after = f"{head} {casts}{product}\nreturn %r : index }}"
    assert [result.verdict for result in prover.check(before, after, emit_smt=tmp_path)] == ["proved"]
    whole = [path for path in tmp_path.iterdir() if "Nothing is abstracted" in path.read_text()]
    answers = {(path.read_text().endswith("was proved.\n"), answer_of_cvc5(path, 10)) for path in whole}
    assert answers == {(False, "sat"), (True, "unsat")}
