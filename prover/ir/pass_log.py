"""Cuts a log of `--mlir-print-ir-after-all` or `-before-all` into its dumps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from prover.ir.limits import MAX_DUMPS, MAX_TEXT_BYTES
from prover.ir.printed import split_resources
from prover.ir.source import SHORTER_LOG, Chunk, ReadError
from prover.ir.syntax import STRING

HEADER = re.compile(r"^// -----// IR Dump (Before|After) (.*) //----- //.*\n", re.MULTILINE)
# Aliases, one op at the margin, and then its locations and resources.
_OP = re.compile(
    r"(?:[#!].*\n|\n)*(?:.*\{\n(?:.*\n)*?\}(?:.*[^{\n])?\n|[\w\"%].*[^{\n]\n)"
    r"(?:#loc.*\n)*(?:\s*\{-#\n(?:.*\n)*?#-\}\n)?"
)
_OUTPUT = re.compile(r'^(?:[#!].* = .*\n)*(?:module|"builtin\.module")[ (].*\{$', re.MULTILINE)
_ALIAS = re.compile(r"((?!#loc)[#!][\w$-]+) = (.*)")
_ALIAS_USE = re.compile(rf"{STRING}|[#!][\w$.-]+<?")
_TROUBLE = re.compile(r'^(?:.*\berror: (?!expected ).*|LLVM ERROR: .*|Stack dump:|"?\w+\.func\b.*)', re.MULTILINE)


@dataclass(frozen=True)
class Dump:
    chunk: Chunk
    # None for the compiler's output, where that follows the last dump.
    pass_name: str | None
    is_before: bool = False
    # It holds the whole module, whichever op the pass ran on.
    is_whole: bool = False
    has_failed: bool = False
    # Those of its resources, if it shows them.
    blobs: str = ""


def pass_named_in(header: str) -> str:
    named = re.search(r"\(([\w-]+)\)", header) or re.search(r": ([\w-]+)", header)
    return named[1] if named else header.split()[0]


def count_dumps(chunk: Chunk) -> int:
    return len(HEADER.findall(chunk.content)) if isinstance(chunk.content, str) else 0


def read_dumps(log: Chunk) -> Iterator[Dump | ReadError]:
    """An error stands for text that must not be passed over: a dump that is cut short, or a compiler's complaint."""
    if count_dumps(log) > MAX_DUMPS:
        raise ReadError(f"this log is past the limit of {MAX_DUMPS} dumps; {SHORTER_LOG}", log.file)
    # A log that was copied from a terminal has spaces at the ends of its lines.
    ahead, *parts = HEADER.split("".join(f"{line.rstrip()}\n" for line in str(log.content).split("\n")))
    line = log.first_line
    yield from _between_dumps(Chunk(log.file, ahead, line))
    line += ahead.count("\n")
    for when, header, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if op := _OP.match(text):
            is_whole, has_failed = "' operation" in header, " Failed" in header
            ops, blobs = split_resources(op[0])
            chunk = _inlined(Chunk(log.file, ops, line + 1))
            yield Dump(chunk, pass_named_in(header), when == "Before", is_whole, has_failed, blobs)
            yield from _between_dumps(Chunk(log.file, text[op.end() :], line + 1 + op[0].count("\n")))
        else:
            yield ReadError("this dump is cut short", f"{log.file}:{line}")
        line += 1 + text.count("\n")


def _between_dumps(rest: Chunk) -> Iterator[Dump | ReadError]:
    text = str(rest.content)
    if trouble := _TROUBLE.search(text):
        place = rest.place(text.count("\n", 0, trouble.start()) + 1, 1)
        yield ReadError(f"between its dumps, the log has: {trouble[0][:200]}", place)
    if output := _OUTPUT.search(text):
        line = rest.first_line + text.count("\n", 0, output.start())
        if op := _OP.match(text, output.start()):
            ops, blobs = split_resources(op[0])
            yield Dump(_inlined(Chunk(rest.file, ops, line)), None, is_whole=True, blobs=blobs)
        else:
            yield ReadError("the compiler's output is cut short", f"{rest.file}:{line}")


def _inlined(dump: Chunk) -> Chunk:
    """Each dump numbers its aliases anew, so the same text need not mean the same until they are written out."""
    aliases: dict[str, str] = {}
    lines, room = [], MAX_TEXT_BYTES

    def written_out(use: re.Match[str]) -> str:
        nonlocal room
        room -= len(aliases.get(use[0], ""))
        if room < 0:
            raise ReadError(
                f"this dump's aliases expand past the limit of {MAX_TEXT_BYTES >> 20} MiB", dump.place(1, 1)
            )
        return aliases.get(use[0], use[0])

    for line in str(dump.content).split("\n"):
        if alias := _ALIAS.fullmatch(line):
            aliases[alias[1]] = _ALIAS_USE.sub(written_out, alias[2])
        lines.append("" if alias else _ALIAS_USE.sub(written_out, line) if aliases else line)
    return replace(dump, content="\n".join(lines))
