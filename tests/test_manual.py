"""The examples and links of the README and the manual."""

import re
import runpy
import shlex
import shutil

import pytest

from tests.stored import ROOT, command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def _commands(page):
    lines = re.findall(r"^mlir-prover .*", (ROOT / page).read_text(), re.MULTILINE)
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize(("page", "statuses"), [("README.md", [1, 1, 0, 0, 1, 1, 0]), ("docs/rewriting.md", [0, 0])])
def test_the_commands_run_as_written(page, statuses, tmp_path, monkeypatch):
    for folder in ("examples", "tests/models", "tests/seeds"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    assert [command(*words).exit_code for words in _commands(page)] == statuses


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_table_of_ops_is_fresh():
    script = runpy.run_path(str(ROOT / "docs" / "ops.py"))
    assert script["PAGE"].read_text() == script["page"](), "run `python docs/ops.py`"
