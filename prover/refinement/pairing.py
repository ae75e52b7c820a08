"""Reads one chunk of each side, and pairs up their functions."""

import pickle

from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.reader import Definition, read_functions
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, Pair, plain_outcome


def read_pairs(number: int, before: Chunk, after: Chunk | None) -> list[Pair | Outcome]:
    """An outcome stands for a function, or for the whole chunk, whose verdict needs no proof."""
    sides = []
    for chunk, verdict, side in ((before, Verdict.ERROR, "BEFORE"), (after, Verdict.INVALID, "AFTER")):
        try:
            sides.append(read_functions(chunk) if chunk else {})
        except ReadError as error:
            reason = f"{side} does not parse or verify: {error.message}"
            return [plain_outcome(number, None, verdict, reason, error.location, error.excerpt)]
        except UnsupportedError as error:
            return [plain_outcome(number, None, Verdict.UNSUPPORTED, error.what, error.location)]
    if after is None:
        return _sources_and_targets(number, sides[0])
    return [
        _pair(number, position, name, source, sides[1].get(name))
        for position, (name, source) in enumerate(sides[0].items())
        if source.is_public or name in sides[1]
    ]


def _sources_and_targets(number: int, functions: dict[str, Definition]) -> list[Pair | Outcome]:
    """Pairs each `@src` with the `@tgt` of the same module."""
    found: list[Pair | Outcome] = []
    for position, (name, definition) in enumerate(functions.items()):
        module, separator, own_name = name.rpartition("::")
        base, mark, repeat = own_name.partition("#")
        if base in ("src", "tgt"):
            partner = functions.get(f"{module}{separator}{'tgt' if base == 'src' else 'src'}{mark}{repeat}")
            if partner is None:
                reason = f"a single file needs both @src and @tgt, and this has only @{base}"
                found.append(plain_outcome(number, name, Verdict.ERROR, reason, definition.location))
            elif base == "src":
                found.append(_pair(number, position, name, definition, partner))
    if functions and not found:
        reason = "no function to compare: give AFTER as a second file, or name the two functions @src and @tgt"
        return [plain_outcome(number, None, Verdict.ERROR, reason, next(iter(functions.values())).location)]
    return found


def _pair(number: int, position: int, name: str, before: Definition, after: Definition | None) -> Pair | Outcome:
    if after is None or (before.is_public and not after.is_public and before.name == after.name):
        return plain_outcome(number, name, Verdict.INVALID, f"AFTER has no public function @{name}", before.location)
    if before.signature != after.signature:
        reason = f"the signature changes from {before.signature} to {after.signature}"
        return plain_outcome(number, name, Verdict.INVALID, reason, after.location)
    if isinstance(before.content, UnsupportedError):
        return plain_outcome(number, name, Verdict.UNSUPPORTED, before.content.what, before.content.location)
    if isinstance(after.content, UnsupportedError):
        return plain_outcome(number, name, Verdict.UNSUPPORTED, after.content.what, after.content.location)
    return Pair(number, position, name, before.location, pickle.dumps((before.content, after.content)))
