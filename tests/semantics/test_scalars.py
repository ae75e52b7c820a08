"""Rewrites of scalar arithmetic, one a line."""

from pathlib import Path

import pytest

from tests.support import assert_verdict, function

LINES = (Path(__file__).parents[1] / "cases" / "scalars.txt").read_text().splitlines()


def side(signature, text):
    if "=" not in text:
        return function(signature, f"return {text}")
    ops = [line.partition(" = ") for line in text.split("; ")]
    return function(
        signature, *(f"{name} = {'' if '.' in op.split()[0] else 'arith.'}{op}" for name, _, op in ops), "return %r"
    )


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("#")])
def test_rewrite(line):
    verdict, signature, before, after = (part.strip() for part in line.split("|"))
    assert_verdict(verdict, side(signature, before), side(signature, after))
