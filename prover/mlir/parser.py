"""Runs MLIR's own parser and verifier on a chunk."""

import re
from collections.abc import Callable
from typing import Any

from iree.compiler import ir as mlir

from prover.ir import limits
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk
from prover.mlir import older_bufferization, older_constants, older_linalg, older_vectors
from prover.mlir.complaints import BUNDLED, explained

_PARSES_PER_CONTEXT = 2000
_INT64_MIN, _INT64_MIN_AS_SUM = "-9223372036854775808", "(-9223372036854775807 - 1)"

# From its first line to the closing brace at the same indentation.
_SCRIPT = re.compile(r'^([ \t]*)"?transform\.named_sequence\b.*\n(?:.*\n)*?\1\}.*', re.MULTILINE)

# Before it crashes, the parser may take all of the machine's memory.
_RANK_0_TRANSPOSE = re.compile(
    r"^[^/\n]*\blinalg\.transpose\b[^=]{0,500}permutation\s*=\s*(\[\s*\]|array<i64>)", re.MULTILINE
)

# The only changes ever made to the text of a function, by a word without which a text needs no search for them.
_RESPELLINGS: dict[str, list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]] = {
    # MLIR 19 and 20 have these two in the tensor dialect.
    "pack": [(re.compile(r'(=\s*"?|^[ \t]*"?)tensor(\.(?:un)?pack(?:\s+%|"\s*\())', re.MULTILINE), r"\1linalg\2")],
    # MLIR prints INT64_MIN in an affine map, but cannot parse it.
    _INT64_MIN: [
        (re.compile(r"affine_map<[^>]*->[^>]*>"), lambda found: found[0].replace(_INT64_MIN, _INT64_MIN_AS_SUM))
    ],
    "vector.": older_vectors.RESPELLINGS,
    "bufferization.": older_bufferization.RESPELLINGS,
}


class Parser:
    """Shares one context between parses. A context only grows, so it is dropped now and then."""

    def __init__(self) -> None:
        self._context: Any = None
        self._parses = 0

    def parse(self, chunk: Chunk, may_skip_scripts: bool = True) -> Any:
        if self._parses % _PARSES_PER_CONTEXT == 0:
            self._context = _new_context()
        self._parses += 1
        content = chunk.content
        if isinstance(content, str):
            content = limits.around_blobs(
                older_constants.with_bits_unpacked(content), lambda text: _prepared(text, chunk)
            )
        # A context keeps each blob for good, and renames a resource whose name it has seen before.
        is_plain = isinstance(content, str) and "dense_resource" not in content and "{-#" not in content
        context = self._context if is_plain else _new_context()
        while True:
            try:
                return mlir.Module.parse(content, context)
            except mlir.MLIRError as error:
                diagnostics = error.error_diagnostics
                at = position(diagnostics[0].location) if diagnostics and may_skip_scripts else None
                if isinstance(content, bytes) or not at or content == (content := _without_script(content, at[0])):
                    raise _first_error(chunk, diagnostics) from None


def _prepared(text: str, chunk: Chunk) -> str:
    if line := limits.line_nested_too_deeply(text):
        raise UnsupportedError(
            f"brackets are nested past the limit of {limits.MAX_BRACKET_DEPTH}", chunk.place(line, 1)
        )
    if "linalg.transpose" in text and (found := _RANK_0_TRANSPOSE.search(text)):
        what = f"a rank-0 linalg.transpose crashes {BUNDLED}; use its operand instead"
        raise UnsupportedError(what, chunk.place(text.count("\n", 0, found.start()) + 1, 1))
    for word, respellings in _RESPELLINGS.items():
        for pattern, replacement in respellings if word in text else ():
            text = pattern.sub(replacement, text)
    return older_linalg.respelled(text)


def _new_context() -> Any:
    context = mlir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def _without_script(text: str, line: int) -> str:
    """Blanks the transform script around a line. Scripts are never checked, and their ops change with each release."""
    for script in _SCRIPT.finditer(text):
        first, breaks = text.count("\n", 0, script.start()) + 1, script[0].count("\n")
        if first <= line <= first + breaks and not re.search(r"\.func\s+(\w+\s+)?@|\.func\"\(", script[0]):
            return text[: script.start()] + "\n" * breaks + text[script.end() :]
    return text


def print_alone(op: Any, is_generic: bool) -> str:
    """A verified op as MLIR prints it, with no aliases."""
    text: str = op.get_asm(print_generic_op_form=is_generic, use_local_scope=True, assume_verified=True)
    return text


def position(location: Any) -> tuple[int, int] | None:
    """The line and column within the parsed text, unless the text gave a `loc(...)` of its own."""
    found = re.fullmatch(r'loc\("-":(\d+):(\d+)\)', str(location))
    return (int(found[1]), int(found[2])) if found else None


def place(chunk: Chunk, location: Any) -> str:
    if isinstance(chunk.content, str) and (at := position(location)):
        return chunk.place(*at)
    named = re.search(r'"([^"]*)":(\d+):(\d+)', str(location))
    return ":".join(named.groups()) if named else chunk.file


def _first_error(chunk: Chunk, diagnostics: list[Any]) -> Exception:
    if not diagnostics:
        return explained(chunk, "it does not parse", chunk.file, None)
    location = diagnostics[0].location
    return explained(chunk, diagnostics[0].message.strip(), place(chunk, location), position(location))
