"""A seeded sample of `benchmarks/mutation.py`."""

import random
from pathlib import Path

import pytest
from case_files import read_cases
from generated import generated_pairs
from mutant_runs import run_mutants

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
    differing = [texts for pair in pairs for texts, differs in run_mutants(pair, 4, "0") if differs]
    assert len(differing) >= 6
    for texts in differing:
        assert_verdict("refuted", *texts)
