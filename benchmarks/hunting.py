"""How fast `hunt` checks programs, and whether its memory stays flat. Exits 1 if a target is missed. Needs Linux."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_SAMPLE_SECONDS = 0.05
_GROWTH = 10


@dataclass(frozen=True)
class Hunted:
    programs: int
    seconds: float
    # At its peak, without the compilers: each lives for one batch, and samples would catch them only by luck.
    megabytes: float


def _resident_kilobytes(pid: int) -> int:
    """Of the command and its workers."""
    total = 0
    with suppress(OSError):
        workers = [one for task in Path(f"/proc/{pid}/task").glob("*/children") for one in task.read_text().split()]
        for process in (pid, *workers):
            total += sum(map(int, re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())))
    return total


def _hunt(budget: float, arguments: list[str]) -> Hunted:
    command = [sys.executable, "-m", "prover", "hunt", "--budget", str(budget), *arguments, "--", "--canonicalize"]
    with tempfile.TemporaryFile("w+") as output:
        peak, started = 0, time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        while process.poll() is None:
            peak = max(peak, _resident_kilobytes(process.pid))
            time.sleep(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(0)
        summary = re.search(r"^programs: (\d+)", text := output.read(), re.MULTILINE)
    print(*re.findall(r"^variations: .*\n", text, re.MULTILINE), end="")
    if not summary or process.returncode == 2:
        sys.exit("the hunt failed")
    return Hunted(int(summary[1]), seconds, peak / 1024)


def _report(runs: list[Hunted]) -> Hunted:
    median = sorted(runs, key=lambda run: run.programs / run.seconds)[len(runs) // 2]
    megabytes = statistics.median(run.megabytes for run in runs)
    rate = median.programs / median.seconds
    print(f"{median.programs} programs in {median.seconds:.1f} s: {rate:.0f} a second, {megabytes:.0f} MB", flush=True)
    return Hunted(median.programs, median.seconds, megabytes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", default="reshape-pairs")
    parser.add_argument("--from", dest="seeds", nargs="+", metavar="FILE", help="vary these tests instead")
    parser.add_argument("--opt", help="the compiler; the bundled one by default")
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--budget", type=float, default=8, help="seconds for the short hunt")
    parser.add_argument("--rate", type=float, help="target, in programs a second; 200, or 300 with --from")
    parser.add_argument("--memory", type=float, default=1.2, help="target for the long hunt, against the short one")
    options = parser.parse_args()

    source = ["--from", *options.seeds] if options.seeds else ["--family", options.family]
    arguments = [*source, "--jobs", options.jobs, *(["--opt", options.opt] if options.opt else [])]
    short = _report([_hunt(options.budget, arguments) for _ in range(options.runs)])
    # Later programs are larger, so ten times as many may need more than ten times as long.
    long = _report([_hunt(1.5 * _GROWTH * options.budget, arguments) for _ in range(options.runs)])
    growth, memory = long.programs / short.programs, long.megabytes / short.megabytes
    print(f"{growth:.1f} times the programs take {memory:.2f} times the memory")
    rate = options.rate or (300 if options.seeds else 200)
    is_met = long.programs / long.seconds >= rate and growth >= _GROWTH and memory <= options.memory
    print("targets met" if is_met else "TARGET MISSED")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
