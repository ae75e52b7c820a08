"""Holds `opt` against mlir-opt on whole models: how many linalg ops and reshapes each leaves. Proves what `opt` gives.

usage: python benchmarks/optimizing.py MLIR_OPT MODEL.mlir...
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import run_command

_FLAGS = ("--linalg-fuse-elementwise-ops", "--canonicalize", "--cse")
_KINDS = (r"= linalg\.(?!index)", r"= tensor\.(?:expand_shape|collapse_shape|reshape)")
# In seconds.
_TARGET = 30


def counts(text: str) -> list[int]:
    return [len(re.findall(kind, text)) for kind in _KINDS]


def main(compiler: str, models: list[str]) -> int:
    is_met = bool(models)
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            run = run_command("opt", "--json", model, "-o", output := Path(folder, "output.mlir"))
            ours = counts(output.read_text())
            other = subprocess.run([compiler, *_FLAGS, model], capture_output=True, text=True, check=False)
            # It does not know IREE's dialects.
            theirs = None if other.returncode else counts(other.stdout)
            verdicts = {
                result["verdict"]
                for result in run_command("check", "--json", "--timeout", "300", model, output).results
            }
            print(
                f"{Path(model).stem}: {counts(Path(model).read_text())} linalg ops and reshapes become {ours},",
                f"and {theirs} with mlir-opt; {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of processor time;",
                *sorted(verdicts),
                flush=True,
            )
            is_no_worse = theirs is None or all(own <= other for own, other in zip(ours, theirs, strict=True))
            is_met &= is_no_worse and verdicts == {"proved"} and run.seconds <= _TARGET
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
