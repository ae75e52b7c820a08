"""Runs `mlir-prover` as users do, and measures the whole process tree. Needs Linux, for /proc."""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import prover

_SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Run:
    results: list[dict[str, Any]]
    seconds: float
    # The sum of each process's peak resident size. Shared libraries count once for each, so this errs high.
    megabytes: float


def _record_peaks(pid: int, peaks: dict[int, int]) -> None:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _record_peaks(int(child), peaks)


def run_check(pairs: Sequence[tuple[str, str]], *flags: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("before.mlir", "after.mlir")]
        for side, path in enumerate(paths):
            path.write_text("\n// -----\n".join(pair[side] for pair in pairs))
        return run_command("check", "--json", *flags, *paths)


def run_command(*arguments: str | Path) -> Run:
    """The command must print JSON Lines, or nothing."""
    compileall.compile_dir(Path(prover.__file__).parent, quiet=1)
    with tempfile.TemporaryFile() as output:
        peaks: dict[int, int] = {}
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "prover", *arguments], stdout=output)
        while process.poll() is None:
            _record_peaks(process.pid, peaks)
            time.sleep(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        return Run([json.loads(line) for line in output], seconds, sum(peaks.values()) / 1024)
