"""`--save` on `audit` and `opt`, and `replay --rules`."""

import pytest

from tests.stored import ROOT, command, edit_record, folders, lit, record_of, replayed, script, snapshot

RULES = """
from prover.rules import every, folder, lemma, require

@folder("collapse = collapse_shape(x); expand = expand_shape(collapse)", max_rank=2)
def round_trip(x, collapse, expand):
    require(expand.type == x.type)
    require(x.rank < {ranks})
    return x

@folder("op = cast(x)", max_rank=1)
def first_dim(x, op):
    require(x.rank >= {least})
    x.shape[0]
    require(False)

@lemma(max_rank=1)
def sizes_are_small(pick):
    return every(size >= {floor} for size in pick.sizes(pick.shape()))
"""
WRONG, FIXED = RULES.format(ranks=9, least=0, floor=1), RULES.format(ranks=2, least=1, floor=0)
EXAMPLE = ROOT / "examples" / "expand_of_collapse.mlir"


def verdicts(*arguments):
    return [line["verdict"] for line in replayed(*arguments)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("rules")
    (root / "wrong.py").write_text(WRONG)
    (root / "fixed.py").write_text(FIXED)
    assert command("audit", root / "wrong.py", "--no-repair", "--save", root / "saved", "--", "--cse").exit_code == 1
    return root


def test_each_kind_of_finding_has_the_files_that_apply(project):
    crash, refutation, lemma = folders(project / "saved")
    assert set(snapshot(crash)) == {"finding.json", "before.mlir", "test.mlir"}
    assert set(snapshot(refutation)) == {"finding.json", "before.mlir", "after.mlir", "test.mlir", "run.mlir"}
    assert set(snapshot(lemma)) == {"finding.json"}
    assert (record_of(refutation)["folder"], record_of(refutation)["rules"]) == (
        "round-trip",
        str(project / "wrong.py"),
    )
    assert record_of(crash)["reason"].startswith("IndexError")


def test_saving_again_adds_nothing(project):
    before = snapshot(project / "saved")
    command("audit", project / "wrong.py", "--no-repair", "--save", project / "saved", "--", "--cse")
    assert snapshot(project / "saved") == before


def test_rules_are_asked_whether_they_are_fixed(project):
    assert verdicts(project / "saved", "--rules", project / "wrong.py") == ["crashed", "refuted", "refuted"]
    assert verdicts(project / "saved", "--rules", project / "fixed.py") == ["unchanged", "unchanged", "proved"]


def test_the_file_of_a_stored_rule_runs_only_if_it_is_named(project, tmp_path):
    (tmp_path / "rules.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{WRONG}")
    command("audit", tmp_path / "rules.py", "--no-repair", "--save", tmp_path / "saved")
    (tmp_path / "ran").unlink()
    assert verdicts(tmp_path / "saved") == ["crashed", "refuted", "refuted"]
    assert verdicts(tmp_path / "saved", "--rules", project / "fixed.py") == ["unchanged", "unchanged", "proved"]
    assert not (tmp_path / "ran").exists()


def test_the_lit_test_forbids_the_fold(project, tmp_path):
    folder = folders(project / "saved")[1]
    for side, passes in (("before", True), ("after", False)):
        compiler = script(tmp_path / "opt", f"/bin/cat {folder}/{side}.mlir")
        assert lit(folder, "test.mlir", tmp_path, mlir_opt=compiler) == {folder.name: passes}


def test_a_wrong_rules_file_is_an_error(project, tmp_path):
    (tmp_path / "broken.py").write_text("def")
    (tmp_path / "other.py").write_text(WRONG.replace("def ", "def other_"))
    for name, message in (("broken", "does not import"), ("missing", "no such file"), ("other", "nothing was")):
        run = command("replay", project / "saved", "--rules", tmp_path / f"{name}.py")
        assert (run.exit_code, message in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({}, "refuted"),
        ({"picks": [{"shape": [None]}, {"shape": [4]}, {"shape": [4]}]}, "unknown"),
        ({"picks": []}, "error"),
        ({"picks": [{"shape": ["4"]}]}, "error"),
        ({"picks": [{"shape": [-4]}]}, "error"),
        ({"lemma": "gone"}, "error"),
        ({"lemma": "identity-reshape"}, "error"),
    ],
)
def test_a_lemma_of_the_catalog_is_evaluated(tmp_path, fields, verdict):
    command("audit", "compatible-with-first-suffices", "--max-rank", 1, "--save", tmp_path)
    edit_record(*folders(tmp_path), **fields)
    assert verdicts(tmp_path) == [verdict]


def test_opt_saves_what_it_declines_but_no_failed_guess(tmp_path):
    for name, count in (("round-trip-by-proof", 0), ("expand-of-collapse-same-type", 1)):
        run = command("opt", EXAMPLE, "--folders", name, "--explain", "--save", tmp_path)
        assert (run.exit_code, f"declined {name}" in run.stderr, len(folders(tmp_path))) == (0, True, count)
        assert "saved" not in run.stdout
    assert verdicts(tmp_path) == ["refuted"]
