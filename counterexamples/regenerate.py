"""Writes this folder's findings anew with `--save`, and then their index. `make counterexamples` runs it."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from prover.compilers.compiler import BUNDLED_NAME
from prover.compilers.trials import digest
from prover.regressions.store import Stored, finding_folders, load

HERE = Path(__file__).parent
_INTRODUCTION = """# Counterexamples

`make counterexamples` writes this page and these folders; do not edit them. Each is a test, and
[the manual](../docs/counterexamples.md) describes their files."""


@dataclass(frozen=True)
class Fault:
    """A chunk of `faults.mlir`: a comment with the command, one that says what is wrong, and a function."""

    command: list[str]
    summary: str
    program: str

    @property
    def function(self) -> str:
        return self.program.partition("@")[2].partition("(")[0]


def faults() -> list[Fault]:
    chunks = (chunk.strip().split("\n", 2) for chunk in (HERE / "faults.mlir").read_text().split("// -----"))
    return [Fault(command.split()[1:], summary.removeprefix("// "), program) for command, summary, program in chunks]


def index(root: Path) -> str:
    stored = list(map(load, finding_folders(root)))
    by_function = {each.finding.function: each for each in stored if each.finding.origin.compiler}
    lines = [_INTRODUCTION, "", "## Faults of real compilers", ""]
    # So that an edit to a program makes the index stale.
    lines += [f"<!-- faults.mlir: {digest(''.join(fault.program for fault in faults()))} -->", ""]
    lines += ["| Finding | Verdict | Command | Fault |", "|---|---|---|---|"]
    for fault in faults():
        lines.append(_row(fault.function, by_function[fault.function], f"`{' '.join(fault.command)}`", fault.summary))
    return "\n".join(lines) + "\n"


def _row(title: str, stored: Stored, *cells: str) -> str:
    found = stored.finding.counterexample
    verdict = stored.finding.verdict + ", on empty tensors only" * bool(found and found.needs_empty)
    cells = (f"[{title}]({stored.path.name})", verdict, *(cell.replace("|", r"\|") for cell in cells))
    return f"| {' | '.join(cells)} |"


def _save(root: Path, subject: str, command: str, *arguments: str, program: str = "") -> None:
    count = len(list(root.iterdir()))
    words = [sys.executable, "-m", "prover", command, "--save", str(root), *arguments]
    run = subprocess.run(words, input=program, capture_output=True, text=True)
    if len(list(root.iterdir())) == count:
        sys.exit(f"{subject}: nothing was saved, so the stored folders stay as they are\n{run.stdout}{run.stderr}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for fault in faults():
            compiler, *flags = fault.command
            named = ["--opt", compiler] * (compiler != BUNDLED_NAME)
            _save(root, fault.function, "validate", "-", *named, "--", *flags, program=fault.program)
        (root / "README.md").write_text(index(root))
        for folder in list(finding_folders(HERE)):
            shutil.rmtree(folder)
        for path in root.iterdir():
            shutil.move(path, HERE / path.name)


if __name__ == "__main__":
    main()
