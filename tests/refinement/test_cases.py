import json
from pathlib import Path

import pytest

from prover.dialects.printer import print_function
from tests.support import assert_verdict, read_function

CASES = [
    json.loads(line)
    for file in sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]


TENSOR_CASES = [case for case in CASES if case["tier"] not in ("memref", "other")]
each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


@each_case
def test_verdict(case):
    result = assert_verdict(case["expect"], case["before"], case["after"])
    if case["expect"] == "refuted":
        assert result.counterexample.needs_empty is case.get("needs_empty", False)


@each_case
def test_printed_function_means_the_same(case):
    printed = print_function(read_function(case["before"]), read_function(case["before"]).name)
    assert_verdict("proved", case["before"], printed)
    assert_verdict("proved", printed, case["before"])
