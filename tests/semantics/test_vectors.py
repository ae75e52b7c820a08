"""The pairs of cases/vectors.txt.

Each has a heading `== name: verdict: words of the reason`, a signature, and lines that compute `%r`. Where the sides
differ, they are written «before|after».
"""

import re
from pathlib import Path

import pytest

from tests.support import assert_verdict, function

TEXT = (Path(__file__).parent.parent / "cases" / "vectors.txt").read_text()
CASES = {name: rest for name, *rest in re.findall(r"^== (.*?): (\w+)(?:: (.*))?\n((?:.+\n)+)", TEXT, re.MULTILINE)}


def sides(text):
    for side in (r"\1", r"\2"):
        yield function(*re.sub("«([^|]*)\\|([^»]*)»", side, text).splitlines(), "return %r")


@pytest.mark.parametrize("name", CASES)
def test_pair(name):
    verdict, words, text = CASES[name]
    assert words in assert_verdict(verdict, *sides(text)).reason


def test_every_pair_is_read():
    assert len(CASES) == len(re.findall("^== ", TEXT, re.MULTILINE))
