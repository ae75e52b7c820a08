"""Takes each guard out of each proved folder of the catalog, one at a time. The audit must then fail, at its defaults.

A guard is a `require` statement that the folder runs. One that is marked `# policy` is about profit, and is left in.

usage: python benchmarks/guards.py [NAME...]
"""

import ast
import runpy
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import prover
from prover.folders.loading import catalog
from prover.rules import Rule

_FAULTS = ("refuted", "invalid", "crashed")


def guards(rule: Rule, source: str) -> Iterator[ast.Expr]:
    """Those of the folder, and of the functions of its file that it calls."""
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    reached, lines = [rule._function.__name__], source.splitlines()
    for name in reached:
        for node in ast.walk(functions[name]):
            if isinstance(node, ast.Name) and node.id in functions and node.id not in reached:
                reached.append(node.id)
            is_guard = isinstance(node, ast.Expr) and ast.unparse(node).startswith("require(")
            if isinstance(node, ast.Expr) and is_guard and "# policy" not in lines[(node.end_lineno or 1) - 1]:
                yield node


def without(guard: ast.Expr, rule: Rule, source: str, folder: Path) -> Rule:
    lines = source.replace("from .", "from prover_encodings.").splitlines()
    lines[guard.lineno - 1 : guard.end_lineno] = [" " * guard.col_offset + "pass"]
    (path := folder / "weakened.py").write_text("\n".join(lines))
    weakened: Rule = runpy.run_path(str(path))[rule._function.__name__]
    return weakened


def main(names: list[str]) -> int:
    sound = [rule for rule in catalog().values() if rule._pattern and rule._expected == "proved"]
    count, survivors = 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for rule in (rule for rule in sound if not names or rule.name in names):
            source = Path(rule._function.__globals__["__file__"]).read_text()
            for guard in guards(rule, source):
                verdict = prover.audit(without(guard, rule, source, Path(folder))).verdict
                count, survivors = count + 1, survivors + (verdict not in _FAULTS)
                print(f"{rule.name}, without line {guard.lineno}: {verdict}", flush=True)
    print(f"{count - survivors} of {count} weakened folders fail their audit")
    return 1 if survivors or not count else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
