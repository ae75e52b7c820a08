"""A seeded sample of `benchmarks/mutation.py`."""

import random
from pathlib import Path

import pytest
from case_files import read_cases
from generated import generated_pairs
from mutant_runs import Trial, run_mutants
from native_runs import Tools

from prover.ir.assumptions import Legality
from tests.support import assert_verdict, check_one

_SOURCES = {
    "ladder": lambda: random.Random(0).sample(
        list(read_cases([Path(__file__).parents[1] / "cases" / "ladder.jsonl"]).values()), 10
    )[4:8],
    "generated": lambda: generated_pairs(7, seed=0),
}


@pytest.mark.parametrize("source", _SOURCES)
def test_a_mutant_that_runs_differently_is_refuted(source):
    pairs = [pair for pair in _SOURCES[source]() if check_one(*pair).verdict == "proved"]
    trial = Trial(4, Legality(), tries_proof_alone=True)
    differing = [mutant for pair in pairs for mutant in run_mutants(pair, trial, "0") if mutant.differs]
    assert len(differing) >= 6
    for mutant in differing:
        assert not mutant.is_proved_without_runs
        assert_verdict("refuted", *mutant.texts)


def test_the_runner_tells_a_wrong_mutant_from_a_right_one(llvm_tool):
    text = """func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
      %y = arith.maxsi %x, %x : tensor<?xi32>
      return %y : tensor<?xi32>
    }"""
    tools = Tools(*(Path(llvm_tool(name, 22)) for name in ("mlir-opt", "mlir-runner")))
    found = run_mutants((text, text), Trial(4, Legality(), tools=tools), "0")
    assert {(mutant.differs, check_one(*mutant.texts).verdict) for mutant in found} == {
        (True, "refuted"),
        (False, "proved"),
    }
