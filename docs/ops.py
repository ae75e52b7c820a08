"""Writes docs/ops.md from the op descriptions: `python docs/ops.py`."""

from collections import defaultdict
from pathlib import Path

from prover.dialects.registry import all_descriptions

PAGE = Path(__file__).with_suffix(".md")
_INTRODUCTION = """# Supported ops

The prover models the ops below. [Semantics](semantics.md), [Loops](loops.md), [Memory](memory.md) and
[Vectors](vectors.md) say what they mean, and which forms of them are not modelled. It also understands calls, globals
and some HAL ops, which [Front ends](frontends.md) describes.

Any other op is an [unknown op](frontends.md#unknown-ops): a proof gets past it only if both sides run it on the same
operands. `python docs/ops.py` writes this page from the op descriptions.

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
