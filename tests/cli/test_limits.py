"""Large input, and workers that fail."""

from pathlib import Path

import pytest
from case_files import as_chunks, read_cases
from long_chains import STEPS, long_chain
from oversized import PROGRAMS, files
from sized import calls

import prover
from prover.ir import limits
from prover.refinement import batch
from prover.workers.pool import Pool
from tests.support import function

CASES = list(read_cases(sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))).values())


@pytest.mark.parametrize("name", PROGRAMS)
def test_input_past_a_limit_is_refused_by_name(name):
    limit = PROGRAMS[name][0]
    (result,) = prover.check(*files(name, limit + 1))
    assert result.verdict == ("error" if name in ("bytes", "dumps") else "unsupported")
    assert f"past the limit of {limit >> 20 if name == 'bytes' else limit}" in result.reason


def test_a_file_past_the_limit_is_not_read(tmp_path, monkeypatch):
    with (tmp_path / "a.mlir").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    monkeypatch.setattr(batch, "read_limited", None)
    (result,) = prover.check(tmp_path / "a.mlir")
    assert (result.verdict, "past the limit of 1024 MiB" in result.reason) == ("error", True)


@pytest.mark.parametrize(("depth", "width", "limit"), [(60, 2, limits.MAX_OPS), (600, 1, limits.MAX_CALL_DEPTH)])
def test_calls_are_refused_before_all_of_them_are_followed(depth, width, limit):
    (result,) = prover.check(*[calls(depth, width)] * 2)
    assert (result.verdict, f"past the limit of {limit}" in result.reason) == ("unsupported", True)


def test_a_slice_of_a_weight_is_proved_to_fold():
    count, part = limits.MAX_CONSTANT_ELEMENTS + 1, "tensor<2xi8>"
    whole, data = f"tensor<{count}xi8>", bytes(at % 100 for at in range(count)).hex()
    weight = f'%w = arith.constant dense<"0x{data}"> : {whole}'
    before = function(
        f"() -> {part}", weight, f"%r = tensor.extract_slice %w[3] [2] [1] : {whole} to {part}", "return %r"
    )
    right, wrong = (
        function(f"() -> {part}", f"%r = arith.constant dense<[3, {n}]> : {part}", "return %r") for n in (4, 5)
    )
    results = prover.check(*as_chunks([(before, right), (before, wrong)]))
    assert [result.verdict for result in results] == ["proved", "refuted"]


@pytest.mark.parametrize("name", ["rank", "brackets", "regions", "calls", "lanes"])
def test_input_at_a_limit_is_proved(name):
    limit, program = PROGRAMS[name]
    assert [result.verdict for result in prover.check(program(limit), program(limit))] == ["proved"]


@pytest.mark.parametrize("name", STEPS)
def test_a_value_that_is_used_twice_is_worked_out_once(name):
    """Otherwise this would take millions of times as long."""
    text = long_chain(name, 8 if name == "matmuls" else 24)
    assert [result.verdict for result in prover.check(text, text)] == ["proved"]


@pytest.mark.parametrize("name", ["floats", "tensor divisions", "matmuls", "reductions"])
def test_a_fault_far_down_a_chain_is_found(name):
    assert [result.verdict for result in prover.check(long_chain(name, 8), long_chain(name, 8, "%v6"))] == ["refuted"]


def test_results_do_not_depend_on_jobs_or_order():
    def results(pairs, jobs):
        before, after = as_chunks(pairs)

        def line_at(place):
            _, line, column = place.split(":")
            return after.splitlines()[int(line) - 1], column

        return [
            result.to_json()
            | {
                "seconds": 0,
                "chunk": 0,
                "location": "",
                "diverges_at": result.diverges_at and line_at(result.diverges_at),
            }
            for result in prover.check(before, after, jobs=jobs)
        ]

    pairs = CASES[::4]
    assert results(pairs, 1) == results(pairs[::-1], 3)[::-1]


@pytest.mark.parametrize(
    ("fault", "verdict", "reason"),
    [(("os:abort", ()), "error", "died"), (("time:sleep", (600,)), "unknown", "time limit")],
)
def test_a_worker_that_dies_or_hangs_costs_one_result(monkeypatch, fault, verdict, reason):
    def submit(pool, function, arguments, seconds, submit=Pool.submit):
        is_hit = function.endswith(":decide") and arguments[0].chunk == 1
        return submit(pool, *fault, 1) if is_hit else submit(pool, function, arguments, seconds)

    monkeypatch.setattr(Pool, "submit", submit)
    results = prover.check(*as_chunks([(long_chain("sums", 1),) * 2] * 3), jobs=1)
    assert [result.verdict for result in results] == ["proved", verdict, "proved"]
    assert reason in results[1].reason


def test_a_rank_0_transpose_never_reaches_the_parser():
    op = "%r = linalg.transpose ins(%x : tensor<f32>)\nouts(%x : tensor<f32>) permutation = []"
    text = f"func.func @f(%x: tensor<f32>) -> tensor<f32> {{\n{op}\nreturn %r : tensor<f32>\n}}"
    (result,) = prover.check(text, text)
    assert (result.verdict, result.location) == ("unsupported", "<before>:2:1")
