"""No command waits for a loop of 10^12 iterations or for a recursive call, and none needs a time limit for that."""

import json

import pytest

import prover
from tests.compiling import lit_file, validated
from tests.endless import NAMES, endless
from tests.stored import edit_record, replayed, saved

RECURSIVE = ["recursion", "mutual recursion"]
# One element of these shows the fault.
ELEMENTWISE = ["linalg over a memref", "vector"]
SLOW_TO_GIVE_UP = ["nested for", "for over a tensor", "for over a memref", "linalg reduction", "vector reduction"]


def test_each_is_proved_against_itself():
    text = "// -----\n".join(map(endless, NAMES))
    assert [result.verdict for result in prover.check(text, text, jobs=1)] == ["proved"] * len(NAMES)


def test_what_a_compiler_makes_of_each_is_validated(tmp_path):
    status, lines = validated(lit_file(tmp_path, *map(endless, NAMES)), "-j1", "--", "--canonicalize")
    assert (status, {line["verdict"] for line in lines}) == (0, {"proved", "unchanged"})


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name in SLOW_TO_GIVE_UP)) for name in NAMES]
)
def test_a_fault_that_cannot_be_run_is_left_open(name):
    (result,) = prover.check(endless(name), endless(name, "subi"), timeout=300)
    if name in ELEMENTWISE:
        assert result.verdict == "refuted"
    elif name in RECURSIVE:
        assert (result.verdict, "recursive" in result.reason) == ("unsupported", True)
    else:
        assert (result.verdict, "too many" in result.reason) == ("unknown", True)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_fault_in_a_huge_op_is_saved_and_replayed(name, tmp_path):
    assert [line["verdict"] for line in replayed(saved(tmp_path, endless(name), endless(name, "subi")))] == ["refuted"]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ELEMENTWISE])
def test_a_finding_that_was_edited_to_run_for_ever_is_left_open(name, tmp_path):
    short = "for" if name in RECURSIVE else name
    folder = saved(tmp_path, endless(short, count=8), endless(short, "subi", 8))
    (folder / "before.mlir").write_text(endless(name))
    (folder / "after.mlir").write_text(endless(name, "subi"))
    found = json.loads((folder / "finding.json").read_text())["counterexample"]
    for argument in (one for one in found["arguments"] if one.get("shape") == [8] and "?" not in one["type"]):
        size = endless(name).partition("<")[2].partition("x")[0]
        argument |= {"type": argument["type"].replace("<8x", f"<{size}x"), "shape": [int(size)]}
    edit_record(folder, counterexample=found)
    (line,) = replayed(folder)
    expected = ("unsupported", "recursive") if name in RECURSIVE else ("unknown", "too many")
    assert (line["verdict"], expected[1] in line["reason"]) == (expected[0], True)
