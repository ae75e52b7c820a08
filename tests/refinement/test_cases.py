import json
from pathlib import Path

import pytest

from prover.dialects.printer import print_function
from tests.support import assert_verdict, check_one, read_function

CASES = [
    json.loads(line)
    for file in sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]
TENSOR_CASES = [case for case in CASES if case["tier"] not in ("memref", "other")]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["id"] for case in cases])


@each(TENSOR_CASES)
def test_verdict(case):
    result = assert_verdict(case["expect"], case["before"], case["after"])
    if case["expect"] == "refuted":
        assert result.counterexample.needs_empty is case.get("needs_empty", False)


@each([case for case in CASES if case not in TENSOR_CASES])
def test_memrefs_are_unsupported_by_name(case):
    result = check_one(case["before"], case["after"])
    assert (result.verdict, "memref" in result.reason) == ("unsupported", True)


@each(TENSOR_CASES)
def test_printed_function_means_the_same(case):
    printed = print_function(read_function(case["before"]), read_function(case["before"]).name)
    assert_verdict("proved", case["before"], printed)
    assert_verdict("proved", printed, case["before"])
