"""How time and memory grow with the length of a function, and what happens at the limits on input.

Each process runs under a cap on its memory and CPU time. Exits 1 if a target is missed.
"""

import argparse
import resource
import sys

from case_files import conclude
from long_chains import STEPS, long_chain
from measure import Run, run_check, run_command
from oversized import PROGRAMS

_CAPS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_CPU: 120}
# A step is two ops or more.
_STEPS, _MAX_GROWTH = 100, 15
# These take more than linear time, so their target is only to be proved at the given length.
_SUPERLINEAR = {
    "divisions": 100,
    "tensor divisions": 100,
    "generics that divide": 100,
    "generics that divide by the last": 100,
    "reductions": 50,
    "matmuls": 10,
}
_REFUSAL_CPU_SECONDS, _REFUSAL_MEGABYTES = 5, 600


def _spelled(run: Run) -> str:
    return f"{run.results[0]['verdict']} in {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB"


def _against_itself(text: str, runs: int = 1) -> Run:
    found = [run_check([(text, text)], "--timeout", "100") for _ in range(runs)]
    return sorted(found, key=lambda run: run.cpu_seconds)[runs // 2]


def _grows_gently(name: str, runs: int) -> bool:
    lengths = [_SUPERLINEAR[name]] if name in _SUPERLINEAR else [_STEPS, 10 * _STEPS]
    found = [_against_itself(long_chain(name, steps), runs) for steps in lengths]
    print(
        f"{name:34}", "; ".join(f"{n} steps {_spelled(run)}" for n, run in zip(lengths, found, strict=True)), flush=True
    )
    growth = max(found[-1].cpu_seconds / found[0].cpu_seconds, found[-1].megabytes / found[0].megabytes)
    return growth <= _MAX_GROWTH and all(run.results[0]["verdict"] == "proved" for run in found)


def _is_refused(run: Run) -> bool:
    is_cheap = run.cpu_seconds <= _REFUSAL_CPU_SECONDS and run.megabytes <= _REFUSAL_MEGABYTES
    return is_cheap and "past the limit" in run.results[0]["reason"]


def _holds_limit(name: str) -> bool:
    limit, program = PROGRAMS[name]
    at, *past = (_against_itself(program(amount)) for amount in (limit, limit + 1, 4 * limit))
    print(f"{name:34} {limit}: {_spelled(at)}; one more: {_spelled(past[0])}; 4 times: {_spelled(past[1])}", flush=True)
    return at.results[0]["verdict"] == "proved" and all(map(_is_refused, past))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    for kind, cap in _CAPS.items():
        resource.setrlimit(kind, (cap, cap))
    endless = run_command("check", "--json", "/dev/zero")
    print(f"{'a file that never ends':34} {_spelled(endless)}")
    return conclude(
        all([_is_refused(endless), *map(_holds_limit, PROGRAMS), *(_grows_gently(name, runs) for name in STEPS)])
    )


if __name__ == "__main__":
    sys.exit(main())
