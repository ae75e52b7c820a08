"""What happens at the limits on input, and how time and memory grow below them.

Each process runs under a cap on its memory and CPU time. Exits 1 if a target is missed.
"""

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sized
from case_files import conclude
from long_chains import STEPS, long_chain
from measure import Run, run_command
from oversized import PROGRAMS, files

from prover.ir.limits import MAX_FILE_BYTES

_CAPS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_CPU: 120}
_MAX_GROWTH = 15
_REFUSAL_CPU_SECONDS, _REFUSAL_MEGABYTES = 5, 600

# The smaller of two amounts, and a program or log that has a given amount. A step of a chain is two ops or more.
_SERIES: dict[str, tuple[int, Callable[[int], str]]] = {
    "nested calls": (6, sized.calls),
    "ops from calls that double": (1 << 9, lambda ops: sized.calls(ops.bit_length() - 1, width=2)),
    "nested loops": (2, sized.loops),
    "nested loops on a tensor": (2, partial(sized.loops, type_="tensor<?xi32>")),
    "lanes of a vector": (10_000, sized.vector),
    "elements of a dense constant": (200_000, partial(sized.weights, "dense")),
    "elements of a hex constant": (500_000, partial(sized.weights, "hex")),
    "elements of a resource": (500_000, partial(sized.weights, "resource")),
    "elements of a splat": (1 << 36, partial(sized.weights, "splat")),
    "resources": (100, partial(sized.weights, "resource", 2000)),
    "dumps that change nothing": (2000, sized.log),
    "dumps that each change": (100, partial(sized.log, changes_every=1)),
    "functions in a log": (100, lambda count: sized.log(4 * count, count, changes_every=2)),
    **{f"chain of {name}": (100, partial(long_chain, name)) for name in STEPS},
}


def _spelled(run: Run) -> str:
    return f"{run.results[-1]['verdict']} in {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB"


def _checked(texts: list[str], runs: int = 1) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.mlir") for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        found = [run_command("check", "--json", "--jobs", "1", "--timeout", "600", *paths) for _ in range(runs)]
    return sorted(found, key=lambda run: run.cpu_seconds)[runs // 2]


def _is_right(run: Run) -> bool:
    return {result["verdict"] for result in run.results} <= {"proved", "unchanged"}


def _grows_gently(name: str, runs: int) -> bool:
    smaller, program = _SERIES[name]
    amounts = [smaller, 10 * smaller]
    found = [_checked([text] * (1 if "IR Dump" in text else 2), runs) for text in map(program, amounts)]
    growth = max(found[-1].cpu_seconds / found[0].cpu_seconds, found[-1].megabytes / found[0].megabytes)
    figures = "; ".join(f"{amount}: {_spelled(run)}" for amount, run in zip(amounts, found, strict=True))
    print(f"{name:42} {figures}; {growth:.1f} times", flush=True)
    return growth <= _MAX_GROWTH and all(map(_is_right, found))


def _is_refused(run: Run, megabytes: int = _REFUSAL_MEGABYTES) -> bool:
    is_cheap = run.cpu_seconds <= _REFUSAL_CPU_SECONDS and run.megabytes <= megabytes
    return is_cheap and "past the limit" in run.results[0]["reason"]


def _holds_limit(name: str) -> bool:
    limit = PROGRAMS[name][0]
    at, *past = (_checked(files(name, amount)) for amount in (limit, limit + 1, 4 * limit))
    print(f"{name:42} {limit}: {_spelled(at)}; one more: {_spelled(past[0])}; 4 times: {_spelled(past[1])}", flush=True)
    return _is_right(at) and all(map(_is_refused, past))


def _refuses_the_enormous() -> bool:
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(MAX_FILE_BYTES + 1)
        runs = {"a file of over 1 GiB": run_command("check", "--json", file.name)}
    runs["calls that double 60 times"] = _checked([sized.calls(60, width=2)] * 2)
    runs["calls that are 3000 deep"] = _checked([sized.calls(3000)] * 2)
    # Only reading it up to the limit can tell.
    endless = run_command("check", "--json", "/dev/zero")
    for name, run in {**runs, "a file that never ends": endless}.items():
        print(f"{name:42} {_spelled(run)}", flush=True)
    return all(map(_is_refused, runs.values())) and _is_refused(endless, (MAX_FILE_BYTES >> 20) + 100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    for kind, cap in _CAPS.items():
        resource.setrlimit(kind, (cap, cap))
    held = [_refuses_the_enormous(), *map(_holds_limit, PROGRAMS), *(_grows_gently(name, runs) for name in _SERIES)]
    return conclude(all(held))


if __name__ == "__main__":
    sys.exit(main())
