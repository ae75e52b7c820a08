"""Time and memory for files of cases, checked as one batch. Exits 1 if a target is missed.

A case is a JSON line with `id`, `tier`, `before` and `after`.
"""

import argparse
import json
import statistics
import sys
from collections import Counter
from pathlib import Path

from measure import run_check


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--tier", nargs="+", default=["reshape", "fusion", "reduction"])
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=30, help="target for the whole batch")
    parser.add_argument("--megabytes", type=float, default=1024, help="target for all processes together")
    parser.add_argument("--slowest", type=float, default=2, help="target, in seconds, for any one pair")
    options = parser.parse_args()

    cases = [json.loads(line) for file in options.files for line in file.read_text().splitlines()]
    cases = [case for case in cases if case["tier"] in options.tier]
    if len(cases) < 2:
        parser.error("fewer than two cases are selected")
    pairs = [(case["before"], case["after"]) for case in cases]
    runs = [run_check(pairs, "--jobs", options.jobs) for _ in range(options.runs)]
    times = [
        statistics.median(sum(result["seconds"] for result in run.results if result["chunk"] == chunk) for run in runs)
        for chunk in range(len(cases))
    ]
    seconds, megabytes = statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
    verdicts = Counter(result["verdict"] for result in runs[0].results)
    print(f"{len(cases)} pairs: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}")
    print(f"whole batch, {options.jobs} jobs, median of {options.runs} runs: {seconds:.2f} s, {megabytes:.0f} MB")
    print(
        f"per pair: median {statistics.median(times) * 1000:.1f} ms, "
        f"95th percentile {statistics.quantiles(times, n=20)[-1] * 1000:.1f} ms, "
        f"slowest {max(times) * 1000:.0f} ms ({cases[times.index(max(times))]['id']})"
    )
    is_met = seconds <= options.seconds and megabytes <= options.megabytes and max(times) <= options.slowest
    print("targets met" if is_met else "TARGET MISSED")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
