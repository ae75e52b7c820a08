"""What fusion costs to validate on whole models, and how that grows with depth. Exits 1 if a target is missed."""

import argparse
import sys
from pathlib import Path

from case_files import conclude
from measure import Run, run_command

_SECONDS, _MEGABYTES = 15, 1500


def _validated(model: Path, runs: int) -> Run:
    found = [run_command("validate", model, "--json", "--", "--linalg-fuse-elementwise-ops") for _ in range(runs)]
    run = sorted(found, key=lambda run: run.seconds)[runs // 2]
    verdicts = ", ".join(result["verdict"] for result in run.results)
    proof = max(result["seconds"] for result in run.results)
    print(
        f"{model.stem:28} {verdicts}: {run.seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU), "
        f"of which the proof {proof:.2f} s; {run.megabytes:.0f} MB",
        flush=True,
    )
    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=sorted(Path("tests/models").glob("*.mlir")))
    parser.add_argument(
        "--series", nargs="+", type=Path, default=[], help="one model with 1, 2, 4, ... times as many layers"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    runs = [_validated(model, options.runs) for model in (*options.models, *options.series)]
    is_linear = all(
        run.cpu_seconds <= runs[len(options.models)].cpu_seconds * 2**doublings
        for doublings, run in enumerate(runs[len(options.models) :])
    )
    is_proved = all(result["verdict"] == "proved" for run in runs for result in run.results)
    is_cheap = all(run.seconds <= _SECONDS and run.megabytes <= _MEGABYTES for run in runs)
    return conclude(is_proved and is_cheap and is_linear)


if __name__ == "__main__":
    sys.exit(main())
