"""The pytest items for stored findings."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from prover.refinement.tasks import Options
from prover.regressions.rerun.findings import Replay
from prover.regressions.store import RECORD
from prover.workers.pool import Pool


class FindingFolder(pytest.File):
    """Not a `pytest.Directory`, for pytest would import the `conftest.py` and the tests that it found in one."""

    def collect(self) -> Iterator[pytest.Collector]:
        # The id of a test must name a file, or it cannot be selected.
        yield FindingRecord.from_parent(self, path=self.path / RECORD)


class FindingRecord(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield FindingTest.from_parent(self, name="replay")


class FindingTest(pytest.Item):
    def runtest(self) -> None:
        with closing(Pool(1)) as pool:
            replayed = Replay(pool, Options()).folder(self.path.parent)
        assert replayed
        result = replayed.outcome.result
        if not replayed.is_as_stored:
            now = f"{result.location}: {result.verdict}: {result.reason}"
            stored = replayed.finding and f"\nstored: {replayed.finding.verdict}: {replayed.finding.reason}"
            pytest.fail(f"this finding does not replay as it is stored\n{now}{stored or ''}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.parent.name
