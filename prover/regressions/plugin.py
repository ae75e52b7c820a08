"""The pytest plugin: each stored finding is a test.

pytest loads this in every project where the package is installed, so it imports nothing until it meets a finding.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

_SAVED_NAME = re.compile(r".*(refuted|invalid|crashed)-[0-9a-f]{8}(-\d+)?")


# Before release 8, pytest has no such hook, and must still start.
@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not _is_finding(path):
        return None
    from prover.regressions.collection import FindingFolder

    return FindingFolder.from_parent(parent, path=path)


def _is_finding(folder: Path) -> bool:
    """Other programs have files of these names too. A damaged folder of ours must still show up, and fail."""
    record, before = folder / "finding.json", folder / "before.mlir"
    if _SAVED_NAME.fullmatch(folder.name):
        return os.path.exists(record) or os.path.exists(before)
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return {"format_version", "id", "verdict"} <= set(json.loads(record.read_bytes()))
    return os.path.exists(record) and os.path.exists(before)
