"""Reads case files. A case is a JSON line with `id`, `tier`, `before` and `after`."""

import json
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

TENSOR_TIERS = ("reshape", "fusion", "reduction")
DECIDED = ("proved", "refuted", "invalid", "vacuous")

# BEFORE and AFTER.
Texts = tuple[str, str]


def cases_in(files: Iterable[Path]) -> Iterator[dict[str, Any]]:
    return (json.loads(line) for file in files for line in file.read_text().splitlines())


def read_cases(files: Iterable[Path], tiers: Container[str] = TENSOR_TIERS) -> dict[str, Texts]:
    """By id, the cases of those tiers."""
    return {case["id"]: (case["before"], case["after"]) for case in cases_in(files) if case["tier"] in tiers}


def as_chunks(pairs: Iterable[Texts]) -> Texts:
    befores, afters = zip(*pairs, strict=True)
    return "\n// -----\n".join(befores), "\n// -----\n".join(afters)


def spelled(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def conclude(is_met: bool) -> int:
    print("targets met" if is_met else "TARGET MISSED")
    return 0 if is_met else 1
