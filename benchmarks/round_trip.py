"""Checks that MLIR files survive lifting and printing with the same generic form.

python benchmarks/round_trip.py FILE...

A `.jsonl` file holds cases, of which both sides are taken.
"""

import difflib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.lifting import lift_module
from prover.mlir.parser import Parser


def chunks(path: Path) -> Iterator[str]:
    if path.suffix == ".jsonl":
        yield from (json.loads(line)[side] for line in path.read_text().splitlines() for side in ("before", "after"))
    else:
        yield from path.read_text().split("// -----")


def difference(text: str) -> str:
    # A context renames a resource that it has seen before, so the copy is read in another.
    module = (Parser() if "dense_resource" in text else _ORIGINALS).parse(chunk := Chunk("original", text))
    copy = (Parser() if "dense_resource" in text else _ORIGINALS).parse(Chunk("copy", str(lift_module(module, chunk))))
    forms = (each.operation.get_asm(print_generic_op_form=True).splitlines() for each in (module, copy))
    return "\n".join(line[:300] for line in difflib.unified_diff(next(forms), next(forms), n=0, lineterm=""))


_ORIGINALS = Parser()


def main() -> int:
    counts: Counter[str] = Counter()
    for path in map(Path, sys.argv[1:]):
        for number, text in enumerate(chunks(path)):
            try:
                found = difference(text)
            except (ReadError, UnsupportedError) as error:
                found = repr(error) if "copy" in str(error.args[1]) else "unread"
            counts["the same" if not found else "not parsed" if found == "unread" else "different"] += 1
            if found and found != "unread":
                print(f"{path}, chunk {number}:\n{found}")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return 1 if counts["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
