"""Times `audit`: the whole catalog, one entry, and one repair. Fails if a verdict is not the expected one.

usage: python benchmarks/auditing.py [RUNS]
"""

import statistics
import sys

from measure import run_command

# Arguments, and the target in seconds on 2 cores.
_CASES: list[tuple[tuple[str, ...], float | None]] = [
    (("collapse-of-expand",), 10),
    (("expand-of-collapse-same-type",), None),
    ((), 120),
]


def main(run_count: int) -> int:
    is_met = True
    for names, target in _CASES:
        runs = [run_command("audit", "--json", "--jobs", "2", *names) for _ in range(run_count)]
        seconds, results = statistics.median(run.seconds for run in runs), runs[0].results
        wrong = {result["name"] for run in runs for result in run.results if result["verdict"] != result["expected"]}
        print(
            f"audit {' '.join(names) or '(the catalog)'}: {seconds:.1f} s{f' (target {target} s)' * bool(target)}, "
            f"{max(run.megabytes for run in runs):.0f} MB; {len(results)} rules, "
            f"{sum(result['instances'] for result in results)} instances, "
            f"{sum(bool(result['repair']) for result in results)} repaired; not as expected: {sorted(wrong) or 'none'}"
        )
        is_met &= bool(results) and not wrong and seconds <= (target or seconds)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
