"""Takes each guard out of each proved folder of the catalog, one at a time. The audit must then fail, at its defaults.

A guard is a `require` statement that the folder runs. One that is marked `# policy` or `# implied` is left in.
A guard in a helper of several folders is needed if one of them fails without it.
Each audit runs in this process, and ends at its first failure. That is `unknown` where only the proof needs the guard.

usage: python benchmarks/guards.py [NAME...]
"""

import ast
import pkgutil
import runpy
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from prover.folders.audit.auditing import Auditor
from prover.folders.audit.reports import Tally
from prover.folders.loading import catalog
from prover.refinement.tasks import Options
from prover.rules import Rule

_MARKS = ("# policy", "# implied")
_TIMEOUT = 300


class _FailedError(Exception):
    pass


class _UntilFailure:
    """Stands in for a pool. It runs a task only once its result is wanted."""

    size = 1

    def submit(self, function: str, arguments: tuple[Any, ...], seconds: float) -> Any:
        def result() -> Any:
            found = pkgutil.resolve_name(function)(*arguments)
            for failure in found.failures if isinstance(found, Tally) else ():
                if failure._is_fault or arguments[1].is_required:
                    raise _FailedError(failure.verdict)
            return found

        return SimpleNamespace(result=result, cancel=lambda: None)

    def close(self) -> None:
        pass


def verdict_of(rule: Rule) -> str:
    try:
        (result,) = Auditor(_UntilFailure(), Options(_TIMEOUT)).audit([rule])
    except _FailedError as error:
        return str(error)
    return result.verdict


def guards(rule: Rule, source: str) -> Iterator[ast.Expr]:
    """Those of the folder, and of the functions of its file that it calls."""
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    reached, lines = [rule._function.__name__], source.splitlines()
    for name in reached:
        for node in ast.walk(functions[name]):
            if isinstance(node, ast.Name) and node.id in functions and node.id not in reached:
                reached.append(node.id)
            is_guard = isinstance(node, ast.Expr) and ast.unparse(node).startswith("require(")
            if isinstance(node, ast.Expr) and is_guard and not lines[(node.end_lineno or 1) - 1].endswith(_MARKS):
                yield node


def without(guard: ast.Expr, rule: Rule, source: str, folder: Path) -> Rule:
    lines = source.replace("from .", "from prover_encodings.").splitlines()
    lines[guard.lineno - 1 : guard.end_lineno] = [" " * guard.col_offset + "pass"]
    (path := folder / "weakened.py").write_text("\n".join(lines))
    weakened: Rule = runpy.run_path(str(path))[rule._function.__name__]
    return weakened


def main(names: list[str]) -> int:
    sound = [rule for rule in catalog().values() if rule._pattern and rule._expected == "proved"]
    is_needed: dict[tuple[Path, int], bool] = {}
    with tempfile.TemporaryDirectory() as folder:
        for rule in [rule for name in names for rule in sound if rule.name == name] if names else sound:
            source = (file := Path(rule._function.__globals__["__file__"])).read_text()
            for guard in (guard for guard in guards(rule, source) if not is_needed.get((file, guard.lineno))):
                verdict = verdict_of(without(guard, rule, source, Path(folder)))
                is_needed[file, guard.lineno] = verdict != "proved"
                print(f"{rule.name}, without `{ast.unparse(guard)}`: {verdict}", flush=True)
    print(f"without {sum(is_needed.values())} of {len(is_needed)} guards, an audit fails")
    return 0 if is_needed and all(is_needed.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
