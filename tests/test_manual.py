"""The examples and links of the README and the manual."""

import re
import runpy
import shlex
import shutil
import subprocess

import pytest

from tests.stored import ROOT, command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/README.md"))]
QUICK_EXAMPLES = ["folders", "usage", "compilers", "floats", "frontends", "loops", "memory", "semantics"]
SLOW_EXAMPLES = ["counterexamples", "hunting", "models", "vectors"]


@pytest.fixture
def _in_a_clone(tmp_path, monkeypatch):
    for folder in ("examples", "tests/models", "tests/seeds"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


def _output(line):
    program, *words = shlex.split(line)
    return command(*words).output if program == "mlir-prover" else subprocess.check_output(line, shell=True, text=True)


@pytest.mark.usefixtures("_in_a_clone")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in QUICK_EXAMPLES),
        *(pytest.param(f"docs/{name}.md", marks=pytest.mark.long) for name in SLOW_EXAMPLES),
    ],
)
def test_the_examples_print_what_is_shown(page, llvm_tool):
    """A line `...` stands for any lines."""
    examples = "".join(re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)).replace("\\\n", "")
    if "mlir-opt-22" in examples:
        examples = examples.replace("mlir-opt-22", llvm_tool("mlir-opt", 22))
    _, *runs = re.split(r"^\$ ", examples, flags=re.MULTILINE)
    assert runs
    for line, *shown in map(str.splitlines, runs):
        pattern = "".join(r"(?:.*\n)*" if one == "..." else re.escape(one) + r"\n" for one in shown)
        output = _output(line)
        assert re.fullmatch(pattern, output), f"$ {line}\n{output}"


@pytest.mark.usefixtures("_in_a_clone")
def test_the_commands_of_opt_run_as_written():
    lines = re.findall(r"^mlir-prover .*", (ROOT / "docs" / "rewriting.md").read_text(), re.MULTILINE)
    assert {command(*shlex.split(line, comments=True)[1:]).exit_code for line in lines} == {0}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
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
