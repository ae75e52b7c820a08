"""Reads the compiler's arguments from the RUN lines of a lit test. Nothing here is ever executed."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from prover.ir.source import Chunk, ReadError

_DIRECTIVE = re.compile(r"^\s*//.*?\b(RUN|DEFINE|REDEFINE):(.*)")
_TOOL = re.compile(r"(.*[-_/%{])?opt(-\d+)?(\.exe|\})?")
_SEPARATORS = {"&&", "||", ";", "&", "(", ")"}
_MAX_LENGTH = 100_000


@dataclass(frozen=True)
class RunLine:
    location: str
    # With `%p` and the like still in them, and without the input file.
    arguments: tuple[str, ...]


def read_run_lines(chunks: list[Chunk]) -> list[RunLine]:
    """The RUN lines that give the file itself to a tool such as `mlir-opt`, and expect it to succeed."""
    runs = ((location, _compiler_runs(commands)) for location, commands in _pipelines(chunks))
    return [RunLine(location, tuple(chain(*stages))) for location, stages in runs if stages]


def passed_over(chunks: list[Chunk]) -> Iterator[str]:
    """The places of the RUN lines that run a compiler more often than `read_run_lines` tells."""
    for location, commands in _pipelines(chunks):
        if sum(map(_runs_compiler, commands)) > len(_compiler_runs(commands)):
            yield location


def _runs_compiler(command: list[str]) -> bool:
    tool = next((word for word in command if word not in ("not", "--crash", "env") and "=" not in word), "")
    return bool(_TOOL.fullmatch(tool))


def _pipelines(chunks: list[Chunk]) -> Iterator[tuple[str, list[list[str]]]]:
    definitions: dict[str, str] = {}
    for location, keyword, text in _directives(chunks):
        if keyword != "RUN":
            name, _, value = text.partition("=")
            definitions[name.strip()] = value.strip()
            continue
        for name, value in reversed(definitions.items()):
            if len(text) + text.count(name) * len(value) > _MAX_LENGTH:
                raise ReadError(f"this RUN line expands to more than {_MAX_LENGTH} characters", location)
            text = text.replace(name, value)
        lexer = shlex.shlex(re.sub(r"(?<=\s)\d?>&\d|(?<=\s)\d(?=>)", "", text), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            words = list(lexer)
        except ValueError as error:
            raise ReadError(f"this RUN line cannot be read: {str(error).lower()}", location) from None
        for pipeline in _split(words, _SEPARATORS):
            yield location, _split(pipeline, {"|", "|&"})


def substituted(flag: str, file: str) -> str:
    path = Path(file).absolute()
    places = {"%%": "%", "%s": str(path), "%p": str(path.parent), "%S": str(path.parent)}
    return re.sub(r"%[%spS]", lambda found: places[found[0]], flag)


def _directives(chunks: list[Chunk]) -> Iterator[tuple[str, str, str]]:
    start, text = None, ""
    for chunk in chunks:
        for number, line in enumerate(chunk.content.split("\n") if isinstance(chunk.content, str) else []):
            if found := _DIRECTIVE.match(line):
                start, text = start or f"{chunk.file}:{chunk.first_line + number}", f"{text} {found[2].strip()}"
                if text.endswith("\\"):
                    text = text[:-1]
                else:
                    yield start, found[1], text
                    start, text = None, ""
    if start:
        raise ReadError("this RUN line ends in a backslash, and no other follows", start)


def _split(words: list[str], separators: set[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for word in words:
        if word in separators:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _compiler_runs(commands: list[list[str]]) -> list[list[str]]:
    """The arguments of each. Compilers that are piped into one another count as one, with the passes of all."""
    if commands[0] == ["cat", "%s"] and len(commands) > 1:
        commands = commands[1:]
    elif "%s" not in commands[0]:
        return []
    stages: list[list[str]] = []
    for command in commands:
        while command and (command[0] == "env" or re.match(r"\w+=", command[0])):
            command = command[1:]
        if not command or not _TOOL.fullmatch(command[0]):
            break
        words = iter(command[1:])
        # A redirection takes the next word with it.
        stages.append([word for word in words if word != "%s" and not (set(word) <= set("<>&") and next(words, ""))])
    if any(re.match(r"--?(pass-pipeline|p\b)", word) for stage in stages for word in stage):
        # MLIR takes no other pass beside such a flag.
        stages = stages[:1]
    return stages
