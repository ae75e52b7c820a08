"""Time and memory for each file of cases, checked as one batch. Exits 1 if a target is missed."""

import argparse
import statistics
import sys
from collections import Counter
from pathlib import Path

from case_files import DECIDED, Texts, conclude, read_cases, spelled
from measure import BASELINE_TIMEOUT, run_baseline, run_check

# A batch of up to this many pairs has the tighter target.
_SMALL_BATCH, _SMALL_SECONDS, _LARGE_SECONDS = 60, 4, 15
_MEGABYTES, _SLOWEST_SECONDS, _DECIDED_SHARE = 1024, 2, 0.96


def _meets_targets(cases: dict[str, Texts], options: argparse.Namespace) -> bool:
    pairs = list(cases.values())
    runs = [run_check(pairs, "--jobs", str(options.jobs)) for _ in range(options.runs)]
    times = {
        name: statistics.median(sum(found["seconds"] for found in run.results if found["chunk"] == at) for run in runs)
        for at, name in enumerate(cases)
    }
    seconds, megabytes = statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
    verdicts, slowest = Counter(result["verdict"] for result in runs[0].results), max(times, key=times.__getitem__)
    print(f"  {len(cases)} pairs: {spelled(verdicts)}")
    print(
        f"  whole batch, {options.jobs} jobs, median of {options.runs} runs: {seconds:.2f} s, "
        f"{statistics.median(run.cpu_seconds for run in runs):.2f} s of CPU, {megabytes:.0f} MB"
    )
    print(
        f"  per pair: median {statistics.median(times.values()) * 1000:.1f} ms, "
        f"95th percentile {statistics.quantiles(times.values(), n=20)[-1] * 1000:.1f} ms, "
        f"slowest {times[slowest] * 1000:.0f} ms ({slowest})"
    )
    if options.baseline:
        plain, plain_seconds = run_baseline(pairs, options.jobs)
        print(f"  div and mod, {BASELINE_TIMEOUT} s for each: {spelled(plain)}; {plain_seconds:.1f} s")
    return (
        seconds <= (_SMALL_SECONDS if len(cases) <= _SMALL_BATCH else _LARGE_SECONDS)
        and megabytes <= _MEGABYTES
        and times[slowest] <= _SLOWEST_SECONDS
        and sum(verdicts[verdict] for verdict in DECIDED) >= _DECIDED_SHARE * verdicts.total()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--baseline", action="store_true", help="also run the plain div and mod encoding, once")
    options = parser.parse_args()
    is_met = True
    for file in options.files:
        if len(cases := read_cases([file])) < 2:
            parser.error(f"{file} has fewer than two cases about tensors")
        print(file.name)
        is_met &= _meets_targets(cases, options)
    return conclude(is_met)


if __name__ == "__main__":
    sys.exit(main())
