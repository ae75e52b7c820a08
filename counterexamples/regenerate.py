"""Writes this folder's findings anew with `--save`, then their index and the manual's links to them.

`make counterexamples` runs it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from prover.compilers.run.compiler import BUNDLED_NAME
from prover.compilers.validate.results import FAULTS, digest
from prover.folders.dsl.definitions import Rule
from prover.folders.loading import catalog
from prover.regressions.store import Stored, finding_folders, load

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "faults.md"
_LINKS = "<!-- `make counterexamples` writes the links below. -->\n"
_ERROR, _FIRST_RANK = 2, 2
_SEPARATOR = "// -----"
_INTRODUCTION = """# Counterexamples

`make counterexamples` writes this page and these folders; do not edit them. Each is a test, and
[the manual](../docs/counterexamples.md) describes their files."""


@dataclass(frozen=True)
class Fault:
    """A chunk of `faults.mlir`: a comment with the command, one that says what is wrong, and a function."""

    command: tuple[str, ...]
    summary: str
    program: str

    @property
    def function(self) -> str:
        return function_name(self.program)


def function_name(program: str | None) -> str:
    return (program or "").partition("@")[2].partition("(")[0]


def faults() -> list[Fault]:
    chunks = (chunk.strip().split("\n", 2) for chunk in (HERE / "faults.mlir").read_text().split(_SEPARATOR))
    return [
        Fault(tuple(command.split()[1:]), summary.removeprefix("// "), program) for command, summary, program in chunks
    ]


def unsound_entries() -> list[Rule]:
    return [rule for _, rule in sorted(catalog().items()) if rule._expected in FAULTS]


def _by_function(stored: list[Stored]) -> dict[str, Stored]:
    return {function_name(each.finding.before): each for each in stored if each.finding.origin.compiler}


def page() -> str:
    """The page of faults, in which `[name]` leads to a fault's `test.mlir`, and `[name run]` to its `run.mlir`."""
    text, links = PAGE.read_text().partition(_LINKS)[0], []
    for name, stored in sorted(_by_function(list(map(load, finding_folders(HERE)))).items()):
        for label, file in ((f"[{name}]", "test.mlir"), (f"[{name} run]", "run.mlir")):
            links += [f"{label}: ../{HERE.name}/{stored.path.name}/{file}\n"] * (label in text)
    return f"{text}{_LINKS}\n{''.join(links)}"


def index() -> str:
    stored = list(map(load, finding_folders(HERE)))
    by_function = _by_function(stored)
    lines = [_INTRODUCTION, "", "## Faults of real compilers", ""]
    # So that an edit to a program makes the index stale.
    lines += [f"<!-- faults.mlir: {digest(''.join(fault.program for fault in faults()))} -->", ""]
    lines += ["| Finding | Verdict | Command | Fault |", "|---|---|---|---|"]
    for fault in faults():
        lines.append(_row(fault.function, by_function[fault.function], f"`{' '.join(fault.command)}`", fault.summary))
    by_rule = {each.finding.origin.folder or each.finding.origin.lemma: each for each in stored}
    lines += ["", "## Unsound entries of the catalog", "", "| Entry | Verdict | Reason |", "|---|---|---|"]
    for rule in unsound_entries():
        lines.append(_row(rule.name, by_rule[rule.name], f"`{by_rule[rule.name].finding.reason}`"))
    return "\n".join(lines) + "\n"


def _row(title: str, stored: Stored, *cells: str) -> str:
    found = stored.finding.counterexample
    verdict = stored.finding.verdict + ", on empty tensors only" * bool(found and found.needs_empty)
    cells = (f"[{title}]({stored.path.name})", verdict, *(cell.replace("|", r"\|") for cell in cells))
    return f"| {' | '.join(cells)} |"


def _saved(scratch: Path, command: str, *arguments: str, program: str = "") -> list[Stored]:
    root = Path(tempfile.mkdtemp(dir=scratch))
    words = [sys.executable, "-m", "prover", command, "--jobs", "1", "--save", str(root), *arguments]
    if (run := subprocess.run(words, input=program, capture_output=True, text=True)).returncode == _ERROR:
        sys.exit(run.stderr)
    return list(map(load, finding_folders(root)))


def _of_command(scratch: Path, command: tuple[str, ...]) -> list[Path]:
    """One run takes all the faults of a command, since starting costs more than most of them do."""
    compiler, *flags = command
    named = ["--opt", compiler] * (compiler != BUNDLED_NAME)
    programs = {fault.function: fault.program for fault in faults() if fault.command == command}
    found = _saved(scratch, "validate", "-", *named, "--", *flags, program=f"\n{_SEPARATOR}\n".join(programs.values()))
    for function in programs.keys() - {function_name(stored.finding.before) for stored in found}:
        sys.exit(f"@{function} no longer shows a fault of {compiler}")
    return [stored.path for stored in found]


def _of_entry(scratch: Path, rule: Rule) -> Path:
    """From the lowest rank that shows the fault on non-empty tensors, for each further rank costs many times more."""
    last = max(rule._floor.rank, _FIRST_RANK)
    for rank in range(min(_FIRST_RANK, rule._floor.rank), last + 1):
        for stored in _saved(scratch, "audit", rule.name, "--no-repair", "--max-rank", str(rank)):
            found = stored.finding.counterexample
            is_final = not found or found.needs_empty is False or rank == last
            if stored.finding.verdict is rule._expected and is_final:
                return stored.path
    sys.exit(f"{rule.name} is not {rule._expected}, as the catalog expects")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as threads:
        scratch = Path(name)
        of_commands = threads.map(partial(_of_command, scratch), dict.fromkeys(fault.command for fault in faults()))
        of_entries = threads.map(partial(_of_entry, scratch), unsound_entries())
        fresh = [*chain.from_iterable(of_commands), *of_entries]
        for folder in list(finding_folders(HERE)):
            shutil.rmtree(folder)
        for folder in fresh:
            shutil.move(folder, HERE / folder.name)
    (HERE / "README.md").write_text(index())
    PAGE.write_text(page())


if __name__ == "__main__":
    main()
