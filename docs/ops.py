"""Writes docs/ops.md from the op descriptions: `python docs/ops.py`."""

from collections import defaultdict
from pathlib import Path

from prover.dialects.registry import all_descriptions

PAGE = Path(__file__).with_suffix(".md")
_INTRODUCTION = """# Supported ops

`python docs/ops.py` writes this page from the op descriptions. Any other op is *unknown*: a proof gets past it only if
both sides run it alike. [Front ends](frontends.md) has that rule, and the calls, globals and HAL ops that are resolved
before a proof. The meanings are in [Semantics](semantics.md), [Loops](loops.md), [Memory](memory.md) and
[Vectors](vectors.md).

| Dialect | Ops |
|---|---|
"""


def page() -> str:
    by_dialect = defaultdict(list)
    for name in sorted(name for description in all_descriptions() for name in description.names):
        dialect, _, op = name.partition(".")
        by_dialect[dialect].append("every named op with indexing maps and a body" if op == "*" else f"`{op}`")
    return _INTRODUCTION + "".join(f"| `{dialect}` | {', '.join(ops)} |\n" for dialect, ops in by_dialect.items())


if __name__ == "__main__":
    PAGE.write_text(page())
