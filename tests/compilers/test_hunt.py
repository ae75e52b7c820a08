"""`mlir-prover hunt`, its families, and the faults that it must find."""

import json
import re
from contextlib import closing, suppress
from itertools import islice, product, takewhile
from types import SimpleNamespace

import pytest

import prover
from prover.compilers.hunt.generated import check_generated
from prover.compilers.hunt.groups import Groups
from prover.compilers.hunt.hunting import Hunt
from prover.compilers.run.compiler import Compiler
from prover.compilers.validate.checking import check_merged, compile_and_check
from prover.generate.builder import Scope
from prover.generate.enumeration import smallest_first
from prover.generate.families import FAMILIES
from prover.ir.source import Chunk, ReadError
from prover.refinement.tasks import Options
from prover.workers.pool import Pool
from tests.compiling import miscompiled, right, stand_in
from tests.stored import command
from tests.support import function, read_function

CANONICALIZE, UNIT_DIMS = "--canonicalize", "--linalg-fold-unit-extent-dims"
# For each fault: a family, the flag, and what BEFORE and AFTER look like.
KNOWN = {
    "guessed grouping": (
        "reshape-pairs",
        CANONICALIZE,
        r"collapse_shape .*<\?x\?x\?xi32> into tensor<\?xi32>\n.*expand_shape .* into tensor<\?x\?xi32>",
        r"\{\n.*collapse_shape .*\n *return",
    ),
    "empty round trip": (
        "reshape-pairs",
        CANONICALIZE,
        r"collapse_shape .*<\?x0xi32> into .*\n.*expand_shape .* into tensor<\?x0xi32>",
        r"\{\n *return %arg0",
    ),
    "dim of an expand": ("reshape-chains", CANONICALIZE, r"expand_shape.*\n.*tensor.dim", "div -9223372036854775808"),
    "moved unit dim": ("slices", CANONICALIZE, r"%c\d.*\] \[1, 2, 1\] \[", r"\] \[1, 1, 2\] \["),
    "dynamic unit dim": (
        "unit-dims",
        UNIT_DIMS,
        r"ins\(%\w+ : tensor<1x1xi32>\) outs\(%\w+ : tensor<\?x1xi32>\)",
        r"output_shape \[(%c0|0), 1\]",
    ),
}
ENOUGH_PROGRAMS = 3000
# To save time, only the programs that have this text are compiled.
SIEVES = {
    "guessed grouping": "tensor<?x?x?xi32>",
    "empty round trip": "tensor<?x0xi32>",
    "dim of an expand": "tensor.dim",
    "moved unit dim": "static_sizes = array<i64: 1, 2, 1>",
    "dynamic unit dim": "tensor<?x1xi32>",
}


@pytest.mark.parametrize(
    ("fault", "version"),
    [
        ("guessed grouping", 19),
        pytest.param("empty round trip", 19, marks=pytest.mark.long),
        ("empty round trip", 22),
        ("dim of an expand", 19),
        pytest.param("moved unit dim", 22, marks=pytest.mark.long),
        pytest.param("dynamic unit dim", 22, marks=pytest.mark.long),
        ("dynamic unit dim", None),
    ],
)
def test_a_known_fault_is_found_early(llvm_tool, fault, version):
    family, flag, before, after = KNOWN[fault]
    compiler = Compiler(version and llvm_tool("mlir-opt", version), (flag,))
    early = islice(FAMILIES[family].programs(Scope(3)), ENOUGH_PROGRAMS)
    sieved = enumerate(Chunk("generated", text) for _, text in early if SIEVES[fault] in text)
    while chunks := list(islice(sieved, 4)):
        for trial in check_generated(compiler, chunks, Options()):
            if re.search(before, trial.before) and re.search(after, trial.after or ""):
                assert trial.result.verdict == "refuted"
                assert trial.result.counterexample.needs_empty == (fault == "empty round trip")
                return
    pytest.fail("no early program shows the fault")


@pytest.mark.parametrize("seed", [0, 1])
def test_enumeration_gives_everything_once_and_smallest_first(seed):
    made = list(smallest_first(lambda draw: tuple(draw.count(0, 3) for _ in range(draw.count(1, 4, cost=2))), seed))
    everything = [one for length in range(1, 5) for one in product(range(4), repeat=length)]
    assert sorted(made) == sorted((2 * len(one) - 2 + sum(one), one) for one in everything)
    assert [size for size, _ in made] == sorted(size for size, _ in made)


def test_the_seed_only_orders_the_programs():
    first, again, other = (list(islice(FAMILIES["slices"].programs(Scope(2), seed), 80)) for seed in (0, 0, 1))
    assert first == again != other
    assert {one for one in first if one[0] < first[-1][0]} == {one for one in other if one[0] < first[-1][0]} != set()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_is_modelled_and_keeps_to_its_rank(family):
    programs = [text for _, text in islice(FAMILIES[family].programs(Scope(max_rank=3)), 120)]
    assert not re.search(r"tensor<([\d?]+x){4}", "".join(programs))
    verified = []
    for text in programs:
        with suppress(ReadError):
            read_function(text)
            verified.append(text)
    assert len(verified) > 0.95 * 120
    # Two ways of drawing may give the same program.
    assert len(set(verified)) > 0.9 * 120


def test_programs_that_share_a_module_get_their_own_verdicts(tmp_path):
    # The edit makes the stand-in go wrong only where a function has the name that it gets in a shared module.
    start = "@f0(%arg0: i32) -> i32 {\n    %c0_i32 = arith.constant "
    edits = {f"{start}0": f"{start}1"}
    compiler = Compiler(str(stand_in(tmp_path, edits)), (CANONICALIZE,))
    chunks = list(enumerate(Chunk("generated", text) for text in (right("f"), miscompiled("f"), "func.func @f(\n")))
    for run in (compile_and_check, check_merged):
        assert [trial.result.verdict for trial in run(compiler, chunks, Options())] == ["proved", "refuted", "error"]


@pytest.mark.long
def test_a_hang_is_told_at_once_and_the_hunt_goes_on(tmp_path, monkeypatch):
    hangs = right("f").replace("{\n", 'attributes {note = "@hang"} {\n')
    programs = [(0, right("f")), (0, hangs), (1, miscompiled("f"))]
    monkeypatch.setitem(FAMILIES, "given", SimpleNamespace(programs=lambda scope, seed: iter(programs)))
    with closing(Pool(1)) as pool:
        hunt = Hunt(pool, Compiler(str(stand_in(tmp_path)), (CANONICALIZE,)), ["given"], 2, 0, Options(timeout=2))
        told = [trial and trial.result.verdict for _, trial in hunt.trials(budget=600)]
    assert told == ["crashed", None, "refuted", None]
    assert (hunt.coverage[0].programs, hunt.coverage[0].is_complete) == (3, True)


def test_a_whole_family_is_summed_up_by_cause(monkeypatch):
    start = list(takewhile(lambda made: made[0] <= 2, FAMILIES["reshape-pairs"].programs(Scope(2))))
    # Each fault shows again with another element type.
    start += [(start[-1][0], text.replace("i32>", "i8>")) for _, text in start]
    monkeypatch.setitem(FAMILIES, "reshape-pairs", SimpleNamespace(programs=lambda scope, seed: iter(start)))
    run = command("hunt", "--family", "reshape-pairs", "--max-rank", 2, "--budget", "inf", "--json", "--", CANONICALIZE)
    findings = [json.loads(line) for line in run.stdout.splitlines()]
    assert run.exit_code == 1
    assert f"reshape-pairs, to rank 2: all {len(start)} programs\n" in run.stderr
    causes = {finding["group"] for finding in findings}
    assert 2 * len(causes) <= len(findings) >= 4
    assert f"findings: {len(findings)}; likely causes: {len(causes)}\n" in run.stderr
    assert [result.verdict for result in prover.check(findings[0]["before"], findings[0]["after"])] == ["refuted"]


def test_one_fault_is_one_group_however_it_shows(llvm_tool):
    def sliced(source):
        return function(
            f"(%x: tensor<{source}xi32>) -> tensor<1x2xi32>",
            "%c0 = arith.constant 0 : index",
            f"%r = tensor.extract_slice %x[%c0, 0, 0] [1, 2, 1] [1, 1, 1] : tensor<{source}xi32> to tensor<1x2xi32>",
            "return %r",
        )

    out_of_range = function(
        "(%x: tensor<?xi32>, %y: tensor<1xi32>) -> tensor<1xi32>",
        "%c2 = arith.constant 2 : index",
        "%r = tensor.insert_slice %x into %y[0] [%c2] [1] : tensor<?xi32> into tensor<1xi32>",
        "return %r",
    )
    # The first three come out invalid, undefined, and with a wrong value.
    programs = [sliced("?x?x1"), sliced("?x?x?"), sliced("?x?x2"), out_of_range, miscompiled("f")]
    chunks = [(number, Chunk("generated", text + "\n")) for number, text in enumerate(programs)]
    groups = Groups()
    for trial in check_merged(Compiler(llvm_tool("mlir-opt", 22), (CANONICALIZE,)), chunks, Options()):
        groups.add(trial, size=trial.result.chunk)
    assert [(group.name, group.count, group.smallest.result.chunk) for group in groups.all()] == [
        ("canonicalize: extract_slice (rank-reducing, constant operand)", 3, 1),
        ("canonicalize: collapse_shape + expand_shape: a wrong shape, on empty tensors only", 1, 4),
        ("canonicalize: programs that verify, but are undefined on every input", 1, 3),
    ]


def test_the_summary_says_what_the_budget_cut():
    run = command("hunt", "--family", "slices", "pack", "--max-rank", 1, "--budget", 1, "--", "--symbol-dce")
    assert re.search(r"^slices, to rank 1: .*; the budget cut ", run.stdout, re.MULTILINE)
    assert "pack, to rank 1: " in run.stdout
    assert "findings: 0;" in run.stdout


def test_a_hunt_that_checks_nothing_is_an_error():
    run = command("hunt", "--family", "pack", "--max-rank", 1, "--", CANONICALIZE)
    assert run.exit_code == 2
    assert "no program was checked" in run.stderr


def test_packs_are_spelled_as_the_compiler_knows_them(llvm_tool, monkeypatch):
    monkeypatch.setattr("prover.compilers.hunt.hunting._BATCHES_PER_WORKER", 1)
    with closing(Pool(1)) as pool:
        hunt = Hunt(pool, Compiler(llvm_tool("mlir-opt", 19), ("--cse",)), ["pack"], 2, 0, Options())
        next(hunt.trials(budget=600))
    assert hunt.coverage[0].programs > hunt.coverage[0].rejected == 0
