"""The interpreter's vectors have the same bits as those of mlir-runner 22."""

import os
import random

import pytest

from tests.runner import vectors
from tests.runner.compare import Tally


@pytest.mark.parametrize("seed", range(int(os.environ.get("VECTOR_BATCHES", "1"))))
@pytest.mark.parametrize("family", vectors.FAMILIES)
def test_the_interpreter_agrees_with_the_runner(family, seed, runner):
    programs, tally = vectors.FAMILIES[family](random.Random(seed)), Tally()
    for program, expected in zip(programs, runner.run(programs, around=vectors.PASSES), strict=True):
        tally.add(program, expected)
    assert not tally.disagreements, f"{len(tally.disagreements)} disagree:\n{min(tally.disagreements, key=len)}"
    assert (tally.programs, tally.poison) == (len(programs), 0)
