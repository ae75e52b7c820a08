"""Times `check` in turns with another release of it. Exits 1 if this one is slower, or decides fewer pairs."""

import argparse
import statistics
import sys
from pathlib import Path

from case_files import DECIDED, Texts, conclude, read_cases
from measure import run_check

_SMALL_PAIR = (
    """func.func @f(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
  %0 = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 2, 2] : tensor<?x4xf32> into tensor<?x2x2xf32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<?x2x2xf32> into tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}""",
    """func.func @f(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
  return %x : tensor<?x4xf32>
}""",
)


def _is_no_worse(name: str, pairs: list[Texts], options: argparse.Namespace) -> bool:
    pythons = (sys.executable, options.python)
    turns = [[run_check(pairs, "--jobs", "2", python=python) for python in pythons] for _ in range(options.runs)]
    own, other = (statistics.median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
    ratio = statistics.median(first.seconds / second.seconds for first, second in turns)
    decided = [sum(result["verdict"] in DECIDED for result in run.results) for run in turns[0]]
    print(
        f"{name}: {own:.2f} s against {other:.2f} s, median ratio {ratio:.2f}; decided: {decided[0]} and {decided[1]}"
    )
    return ratio <= 1 and decided[0] >= decided[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="that of a venv in which the other release is installed")
    parser.add_argument("files", nargs="*", type=Path, help="case files, of which the tensor tiers are taken")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    batches = {"one small pair": [_SMALL_PAIR]} | {
        file.name: list(read_cases([file]).values()) for file in options.files
    }
    met = [_is_no_worse(name, pairs, options) for name, pairs in batches.items()]
    return conclude(all(met))


if __name__ == "__main__":
    sys.exit(main())
