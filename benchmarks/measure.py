"""Runs `mlir-prover` as users do, and measures the whole process tree. Needs Linux, for /proc."""

import compileall
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from case_files import Texts, as_chunks

import prover
from prover.workers.pool import Pool, WorkerTimeoutError

BASELINE_TIMEOUT = 5
_SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Run:
    results: list[dict[str, Any]]
    seconds: float
    # The sum of each process's peak resident size. Shared libraries count once for each, so this errs high.
    megabytes: float
    cpu_seconds: float


def _record_peaks(pid: int, peaks: dict[int, int]) -> None:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _record_peaks(int(child), peaks)


def run_check(pairs: Sequence[Texts], *flags: str, python: str = sys.executable) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("before.mlir", "after.mlir")]
        for path, text in zip(paths, as_chunks(pairs), strict=True):
            path.write_text(text)
        return run_command("check", "--json", *flags, *paths, python=python)


def run_baseline(pairs: Sequence[Texts], jobs: int) -> tuple[Counter[str], float]:
    """The verdicts of the plain `div` and `mod` encoding, and the seconds that they take."""
    pool, started = Pool(jobs), time.perf_counter()
    tasks = [pool.submit("plain:verdict", (*pair, BASELINE_TIMEOUT), BASELINE_TIMEOUT + 2) for pair in pairs]
    verdicts = Counter(
        "unknown" if isinstance(task.exception(), WorkerTimeoutError) else task.result() for task in tasks
    )
    pool.close()
    return verdicts, time.perf_counter() - started


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_command(*arguments: str | Path, python: str = sys.executable) -> Run:
    """The results are what the command prints, if it is given `--json`."""
    compileall.compile_dir(Path(prover.__file__).parent, quiet=1)
    with tempfile.TemporaryFile() as output:
        peaks: dict[int, int] = {}
        started, spent = time.perf_counter(), _cpu_seconds_of_children()
        process = subprocess.Popen([python, "-P", "-m", "prover", *arguments], stdout=output)
        while process.poll() is None:
            _record_peaks(process.pid, peaks)
            time.sleep(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        results = [json.loads(line) for line in output if "--json" in arguments]
        return Run(results, seconds, sum(peaks.values()) / 1024, _cpu_seconds_of_children() - spent)
