"""Explains an error of MLIR's parser or verifier: the text is wrong, too old, or only unknown to the bundled MLIR."""

import re

from iree.compiler.version import VERSION

from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError

BUNDLED = f"the MLIR of IREE {VERSION.partition('rc')[0]}"
_EXCERPT_WIDTH = 160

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
    (re.compile(r"'(linalg\.pooling_\w+_unsigned)' unsupported operation"), _GENERALIZE),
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


def explained(chunk: Chunk, message: str, where: str, at: tuple[int, int] | None) -> Exception:
    """`where` is the place as users know it, and `at` the line and column within the chunk."""
    if isinstance(chunk.content, bytes):
        what = f"{BUNDLED} cannot read this bytecode ({message}); print it as text with mlir-opt"
        # Sound bytecode holds its affine maps as text, where INT64_MIN is out of reach of the respelling.
        return (UnsupportedError if "constant too large for index" in message else ReadError)(what, chunk.file)
    excerpt = _excerpt(chunk.content, at)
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
