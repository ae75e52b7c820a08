"""Runs MLIR's own parser and verifier on a chunk, and explains their complaints."""

import re
from collections.abc import Callable
from typing import Any

from iree.compiler import ir as mlir
from iree.compiler.version import VERSION

from prover.ir import limits
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir import older_bufferization, older_constants, older_linalg, older_vectors

BUNDLED = f"the MLIR of IREE {VERSION.partition('rc')[0]}"
_PARSES_PER_CONTEXT = 2000
_EXCERPT_WIDTH = 160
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

_OLDER_THAN_19 = [
    (re.compile(r"custom op '(builtin\.)?func' is unknown|'builtin\.func'"), "write `func.func`"),
    (re.compile(r"expected 'output_shape'|'static_output_shape'"), "`expand_shape` now needs `output_shape [...]`"),
    (re.compile(r"'linalg\.init_tensor'"), "write `tensor.empty`"),
    (re.compile(r"'linalg\.(pad_tensor|tensor_(reshape|\w+_shape))'"), "this op is now in the tensor dialect"),
    (re.compile(r"custom op '(constant|dim|(add|sub|mul|cmp)[if])' is unknown"), "the op now needs its dialect's name"),
]

_GENERALIZE = "run --linalg-generalize-named-ops on it with the compiler that wrote it"
# Sound MLIR of version 19 or later that the bundled parser cannot take.
_NOT_BUNDLED = [
    (re.compile(r"Dialect `.*' not found for custom op '(.*)'"), "print it with --mlir-print-op-generic"),
    (re.compile(r"'(linalg\.(?:elemwise_\w+|(?:batch_)?matmul_transpose_[ab]|matmul_unsigned))'"), _GENERALIZE),
    (re.compile(r"'(linalg\.map)' op expects number of operands to match the arity of mapper"), _GENERALIZE),
    (re.compile(r"'(affine\.delinearize_index)' op requires attribute 'static_basis'"), "print it in custom form"),
    (re.compile(r"(vector\.(?:matrix_multiply|reshape|flat_transpose|splat|\w+element))\b"), "lower it first"),
    (re.compile(r"'(linalg\.fill)' op expected fill value type"), "MLIR 19 casts the value; write that cast out"),
    (
        re.compile(r"'(tensor\.\w+_shape)' op number of elements must be preserved: (?:1 != \d+|\d+ != 1)\n"),
        "MLIR 19 and 22 accept any static size next to rank 0",
    ),
    (
        re.compile(r"mismatch in inner tile sizes.*\n.*\b(tensor\.(?:un)?pack)\b"),
        "MLIR 19 lets a constant tile have a dynamic dim; make that dim static",
    ),
    (re.compile(r"'([\w.]+)' op .*non-zero-bitwidth"), "MLIR 19 and 22 accept `i0`"),
    (
        re.compile(
            r"(?:custom op|unregistered operation) '(bufferization\.to_memref|vector\.(?:splat|reshape"
            r"|(?:extract|insert)element|matrix_multiply|flat_transpose))'"
        ),
        "it is an op of MLIR 19 that has since been replaced",
    ),
    (re.compile(r"'(bufferization\.to_tensor)' expected 'to'"), "print it with --mlir-print-op-generic"),
]

_OTHER_OUTPUT_SHAPE = re.compile(
    r"'(\w+\.expand_shape)' op (?:incorrect number of dynamic sizes|invalid output shape provided)"
)


class MalformedError(UnsupportedError):
    """An op that contradicts itself, which verifiers up to MLIR 22 miss. A pass that makes one is at fault."""

    def __init__(self, what: str, location: str, as_finding: str = "") -> None:
        super().__init__(what, location)
        self.as_finding = as_finding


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
                    raise _explain(chunk, diagnostics) from None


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


def position(location: Any) -> tuple[int, int] | None:
    """The line and column within the parsed text, unless the text gave a `loc(...)` of its own."""
    found = re.fullmatch(r'loc\("-":(\d+):(\d+)\)', str(location))
    return (int(found[1]), int(found[2])) if found else None


def place(chunk: Chunk, location: Any) -> str:
    if isinstance(chunk.content, str) and (at := position(location)):
        return chunk.place(*at)
    named = re.search(r'"([^"]*)":(\d+):(\d+)', str(location))
    return ":".join(named.groups()) if named else chunk.file


def _explain(chunk: Chunk, diagnostics: list[Any]) -> Exception:
    message = diagnostics[0].message.strip() if diagnostics else "it does not parse"
    if isinstance(chunk.content, bytes):
        what = f"{BUNDLED} cannot read this bytecode ({message}); print it as text with mlir-opt"
        # Sound bytecode holds its affine maps as text, where INT64_MIN is out of reach of the respelling.
        return (UnsupportedError if "constant too large for index" in message else ReadError)(what, chunk.file)
    location = diagnostics[0].location if diagnostics else None
    where, excerpt = place(chunk, location), _excerpt(chunk.content, position(location))
    if found := _OTHER_OUTPUT_SHAPE.search(message):
        return MalformedError(
            f"{found[1]} in this form is unknown to {BUNDLED}; "
            "MLIR 19 and 22 let `output_shape` differ from the result type; make the two agree",
            where,
            f"the verifier of {BUNDLED} rejects AFTER, since an `output_shape` differs from its result type, "
            f"which MLIR 19 and 22 do not check: {message}",
        )
    for pattern, advice in _NOT_BUNDLED:
        if found := pattern.search(f"{message}\n{excerpt}"):
            return UnsupportedError(f"{found[1]} in this form is unknown to {BUNDLED}; {advice}", where)
    for pattern, advice in _OLDER_THAN_19:
        if pattern.search(message):
            return ReadError(f"this syntax is older than MLIR 19: {advice} ({message})", where, excerpt)
    return ReadError(f"{message} (according to {BUNDLED})", where, excerpt)


def _excerpt(text: str, at: tuple[int, int] | None) -> str:
    lines = text.split("\n")
    if at is None or not 1 <= at[0] <= len(lines):
        return ""
    line = lines[at[0] - 1]
    # MLIR's columns count bytes.
    column = len(line.encode()[: at[1]].decode(errors="replace"))
    start = max(0, column - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0
    shown = line[start : start + _EXCERPT_WIDTH].replace("\t", " ")
    return f"{shown}\n{'^':>{max(column + (at[1] > len(line.encode())) - start, 1)}}"
