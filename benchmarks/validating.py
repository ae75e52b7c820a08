"""Times `validate` on many small functions, all of which the compiler changes. Exits 1 if a target is missed."""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from case_files import conclude, spelled
from measure import run_command

_FUNCTIONS_A_SECOND = 500
# What `--canonicalize` folds: a round trip of reshapes, a cast, a `dim`, a slice of constant size, and sums.
_BODIES = [
    """(%x: tensor<?x{n}xf32>, %rows: index) -> tensor<?x{n}xf32> {{
  %0 = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, {n}, 1] : tensor<?x{n}xf32> into tensor<?x{n}x1xf32>
  %1 = tensor.collapse_shape %0 [[0], [1, 2]] : tensor<?x{n}x1xf32> into tensor<?x{n}xf32>
  return %1 : tensor<?x{n}xf32>""",
    """(%x: tensor<{n}x?xf32>) -> tensor<?xf32> {{
  %0 = tensor.cast %x : tensor<{n}x?xf32> to tensor<?x?xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %1 : tensor<?xf32>""",
    """(%rows: index) -> index {{
  %c0 = arith.constant 0 : index
  %0 = tensor.empty(%rows) : tensor<?x{n}xf32>
  %1 = tensor.dim %0, %c0 : tensor<?x{n}xf32>
  return %1 : index""",
    """(%x: tensor<{n}xf32>) -> tensor<?xf32> {{
  %c1 = arith.constant 1 : index
  %0 = tensor.extract_slice %x[%c1] [%c1] [1] : tensor<{n}xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>""",
    """(%x: i32) -> i32 {{
  %c = arith.constant {n} : i32
  %0 = arith.addi %x, %c : i32
  %1 = arith.addi %0, %c : i32
  return %1 : i32""",
]


def functions(count: int) -> list[str]:
    """No two are the same."""
    return [f"func.func @f{n}{_BODIES[n % len(_BODIES)].format(n=n + 2)}\n}}\n" for n in range(count)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=5000)
    parser.add_argument("--opt", help="the bundled compiler by default")
    parser.add_argument("--runs", type=int, default=3)
    options, is_met = parser.parse_args(), True
    for layout, separator in (("one module", "\n"), ("a chunk each", "// -----\n")):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "small.mlir")).write_text(separator.join(functions(options.functions)))
            flags = ["--json", "--jobs", "2", *(["--opt", options.opt] if options.opt else [])]
            runs = [run_command("validate", *flags, path, "--", "--canonicalize") for _ in range(options.runs)]
        verdicts = Counter(result["verdict"] for result in runs[0].results)
        rate = options.functions / statistics.median(run.seconds for run in runs)
        cost = 1000 * statistics.median(run.cpu_seconds for run in runs) / options.functions
        print(
            f"{layout}: {spelled(verdicts)}; {rate:.0f} a second, {cost:.2f} ms of CPU each, {runs[0].megabytes:.0f} MB"
        )
        is_met &= rate >= _FUNCTIONS_A_SECOND and verdicts["proved"] == options.functions
    return conclude(is_met)


if __name__ == "__main__":
    sys.exit(main())
