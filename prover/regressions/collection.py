"""The pytest items for stored findings."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import pytest

from prover.refinement.tasks import Options
from prover.regressions.replay import Replay
from prover.regressions.store import BEFORE, RECORD
from prover.workers.pool import Pool

_SAVED_NAME = re.compile(r".*(refuted|invalid|crashed)-[0-9a-f]{8}(-\d+)?")


def collector(file: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Other programs have files of these names too. A damaged folder of ours must still show up, and fail."""
    folder = file.parent
    is_ours = bool(_SAVED_NAME.fullmatch(folder.name))
    if file.name == BEFORE:
        is_ours &= not (folder / RECORD).exists()
    elif not is_ours:
        is_ours = (folder / BEFORE).exists()
        with suppress(OSError, ValueError, TypeError):
            is_ours |= {"format_version", "id", "verdict"} <= set(json.loads(file.read_bytes()))
    return FindingFile.from_parent(parent, path=file) if is_ours else None


class FindingFile(pytest.File):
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
