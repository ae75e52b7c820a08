"""The pairs of cases/memory/.

Each has a heading `== name: verdict: words`, a signature and a body, with «before|after» where the sides differ. The
words are part of the reason, or all that a proof assumes.
"""

import re
from pathlib import Path

import pytest

from tests.refinement.memory_cases.programs import ANY, ANY2, ROW, on_memory
from tests.support import assert_verdict

TEXT = "\n".join(path.read_text() for path in sorted((Path(__file__).parent.parent / "cases" / "memory").iterdir()))
CASES = {name: rest for name, *rest in re.findall(r"^== (.*?): (\w+)(?:: (.*))?\n((?:.+\n)+)", TEXT, re.MULTILINE)}
PRELUDE = f"""
!any = {ANY}
!any2 = {ANY2}
!row = {ROW}
!one = memref<i32>
!four = memref<4xi32>
!t4 = tensor<4xi32>
!v4 = vector<4xi32>
memref.global "private" constant @ones : !four = dense<1>
"""


@pytest.mark.parametrize("name", CASES)
def test_pair(name):
    verdict, words, text = CASES[name]
    sides = (re.sub("«([^|]*)\\|([^»]*)»", side, text).splitlines() for side in (r"\1", r"\2"))
    result = assert_verdict(verdict, *(on_memory(*lines, outside=PRELUDE) for lines in sides))
    assert words == " ".join(result.assumes) if verdict == "proved" else words in result.reason


def test_every_pair_is_read():
    assert len(CASES) == len(re.findall("^== ", TEXT, re.MULTILINE))
