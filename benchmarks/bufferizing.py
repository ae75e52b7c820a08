"""Proves --one-shot-bufferize on whole models, and takes copies out of what it made. Exits 1 if a target is missed.

Without a copy, its destination is never written: that must be refuted, at the first op that uses the destination. With
the copy's source in place of its destination, an op overwrites what may still be needed: that must be decided.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from case_files import conclude
from measure import run_check

from prover.compilers.run.compiler import Compiler

_SECONDS = 30
_COPY = re.compile(r"\s*memref\.copy (%\w+), (%alloc\w*) : (memref<[^>]*>) to \3$")


def _users(lines: list[str], at: int) -> list[int]:
    """The numbers of the later lines that use the elements of a copy's destination."""
    dest = re.compile(rf"{copy[2]}\b") if (copy := _COPY.match(lines[at])) else None
    later = enumerate(lines[at + 1 :], at + 2) if dest else ()
    return [number for number, line in later if dest and dest.search(line) and "memref.dim" not in line]


def _without_a_copy(lines: list[str], at: int) -> Iterator[tuple[str, list[str], int | None]]:
    """Each edit keeps the numbers of the lines, and comes with the one that must be blamed, if any."""
    copy, rest = _COPY.match(lines[at]), lines[at + 1 :]
    assert copy
    yield "dropped", [*lines[:at], "", *rest], _users(lines, at)[0]
    yield "in place", [*lines[:at], "", *(re.sub(rf"{copy[2]}\b", copy[1], line) for line in rest)], None


def _meets_targets(model: Path, copies: int) -> bool:
    before = model.read_text()
    after = Compiler(None, ("--one-shot-bufferize",)).run(before, _SECONDS).stdout
    run = run_check([(before, after)])
    is_met = run.results[0]["verdict"] == "proved" and run.seconds <= _SECONDS
    print(
        f"{model.stem}: {run.results[0]['verdict']} in {run.seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU)", flush=True
    )
    lines = after.split("\n")
    # If nothing reads what the first user makes of it, as with the index of a maximum, the copy is not needed.
    places = [at for at in range(len(lines)) if len(_users(lines, at)) > 1]
    for at in places[:: -(-len(places) // copies) or 1]:
        for name, edited, user in _without_a_copy(lines, at):
            run = run_check([(before, "\n".join(edited))])
            verdict, place = run.results[0]["verdict"], run.results[0]["diverges_at"]
            blamed = place and int(place.split(":")[-2])
            found = verdict + f" at line {blamed}" * bool(blamed)
            print(f"  copy of line {at + 1} {name}: {found}, {run.cpu_seconds:.1f} s of CPU", flush=True)
            is_met &= blamed == user if user else verdict in ("proved", "refuted")
    return is_met and bool(places)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--copies", type=int, default=3, help="the most copies to take out of one model")
    options = parser.parse_args()
    return conclude(all([_meets_targets(model, options.copies) for model in options.models]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
