"""The pytest plugin: each stored finding is a test.

pytest loads this in every project where the package is installed, so it imports nothing until it meets a finding.
"""

from pathlib import Path

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name not in ("finding.json", "before.mlir"):
        return None
    from prover.regressions.collection import collector

    return collector(file_path, parent)
