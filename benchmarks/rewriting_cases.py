"""Runs `opt` on the BEFORE of each case, and holds its output against `check` and against a second run.

usage: python benchmarks/rewriting_cases.py CASES.jsonl [MLIR_OPT]

With MLIR_OPT, it also counts the reshapes that its canonicalizer and elementwise fusion leave.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import prover

_RESHAPE = re.compile(r"= tensor\.(collapse|expand)_shape ")


def _tally(case: dict[str, Any], mlir_opt: str | None) -> Counter[str]:
    try:
        once = prover.rewrite(case["before"], jobs=1)
    except prover.RewriteError as error:
        print(f"{case['id']}: not read: {str(error).splitlines()[0]}")
        return Counter({"not read": 1})
    counts = Counter(f"step {step.verdict}" for step in once.steps)
    counts.update(["read", f"stopped: {once.stop_reason}"])
    if prover.rewrite(once.text, jobs=1).text != once.text:
        counts["FAULT: a second run changes it"] += 1
    if any(step.applied for step in once.steps):
        for result in prover.check(case["before"], once.text, jobs=1):
            counts[f"{'FAULT: ' * (result.verdict in ('refuted', 'invalid'))}check says {result.verdict}"] += 1
    if remarks := [key for key in counts if re.search("FAULT|budget|unknown|crashed|invalid", key)]:
        print(f"{case['id']}: {', '.join(remarks)}")
    if mlir_opt and case.get("tier") not in ("memref", "other"):
        command = [mlir_opt, "--allow-unregistered-dialect", "--canonicalize", "--linalg-fuse-elementwise-ops"]
        theirs = subprocess.run(command, input=case["before"], capture_output=True, text=True, check=False)
        if theirs.returncode == 0:
            counts["compared on tensors"] += 1
            for side, text in (("before", case["before"]), ("by opt", once.text), ("by mlir-opt", theirs.stdout)):
                counts[f"reshapes {side}"] += len(_RESHAPE.findall(text))
    return counts


def main(path: str, mlir_opt: str | None = None) -> int:
    cases = map(json.loads, Path(path).read_text().splitlines())
    with ThreadPoolExecutor(2) as threads:
        total = sum(threads.map(lambda case: _tally(case, mlir_opt), cases), Counter[str]())
    for key, count in sorted(total.items()):
        print(f"{count:6} {key}")
    return int(any("FAULT" in key for key in total))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
