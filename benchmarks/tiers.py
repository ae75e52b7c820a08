"""Checks a whole case file with `--assume-reassoc`, and counts verdicts by tier. Exits 1 if a target is missed."""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from case_files import DECIDED, cases_in, conclude, spelled
from measure import run_check

_DECIDED_SHARE, _SECONDS = 0.9, 90


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    cases = list(cases_in([parser.parse_args().file]))
    run = run_check([(case["before"], case["after"]) for case in cases], "--jobs", "2", "--assume-reassoc")
    # A case of several functions is proved only if each is.
    verdicts = dict.fromkeys(range(len(cases)), "no verdict") | {one["chunk"]: one["verdict"] for one in run.results}
    verdicts |= {one["chunk"]: one["verdict"] for one in run.results if one["verdict"] != "proved"}
    tiers = defaultdict[str, Counter[str]](Counter)
    for at, verdict in verdicts.items():
        tiers[cases[at]["tier"]][verdict] += 1
    for tier, counts in tiers.items():
        print(f"{tier}, {counts.total()} pairs: {spelled(counts)}")
    share = sum(verdict in DECIDED for verdict in verdicts.values()) / len(cases)
    print(f"{share:.1%} decided in {run.seconds:.1f} s, {run.cpu_seconds:.0f} s of CPU and {run.megabytes:.0f} MB")
    return conclude(share >= _DECIDED_SHARE and run.seconds <= _SECONDS)


if __name__ == "__main__":
    sys.exit(main())
