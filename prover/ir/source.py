"""An MLIR file as users hand it over: its bytes, its chunks, and places in it."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from prover.ir.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES, blobs

BYTECODE_MAGIC = b"ML\xefR"
SHORTER_LOG = "add --mlir-print-ir-after-change, or stop the compiler at an earlier pass"
_CHUNK_MARKER = re.compile(r"^[ \t]*// -----[ \t]*$\n?", re.MULTILINE)
# Such a byte can stand only in a comment or a string. Written as `\E9`, it means the same in both.
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")


class ReadError(Exception):
    """Input that cannot be read. `excerpt` is the offending line, with a caret under it."""

    def __init__(self, message: str, location: str | None = None, excerpt: str = "") -> None:
        super().__init__(message, location, excerpt)
        self.message = message
        self.location = location
        self.excerpt = excerpt


@dataclass(frozen=True)
class Chunk:
    file: str
    content: str | bytes
    first_line: int = 1
    # The `file:line` of each line, where the text is put together from several places.
    origins: tuple[str, ...] = ()

    def place(self, line: int, column: int) -> str:
        if self.origins:
            return f"{self.origins[min(line, len(self.origins)) - 1]}:{column}"
        return f"{self.file}:{self.first_line + line - 1}:{column}"


def read_limited(stream: BinaryIO) -> bytes:
    """Enough for `split_chunks` to tell that a file is too large, even one that never ends."""
    return stream.read(MAX_FILE_BYTES + 1)


def require_within_limit(file: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        advice = "print it with --mlir-elide-resource-strings-if-larger=1024, or make its weights arguments"
        raise ReadError(f"this file is past the limit of {MAX_FILE_BYTES >> 20} MiB; {advice}", file)


def split_chunks(file: str, content: str | bytes) -> list[Chunk]:
    require_within_limit(file, len(content))
    if isinstance(content, bytes):
        if content.startswith(BYTECODE_MAGIC):
            return [Chunk(file, content)]
        content = content.decode(errors="surrogateescape")
        if not content.isascii():
            content = _NOT_UTF_8.sub(lambda byte: f"\\{ord(byte[0]) & 0xFF:02X}", content)
    content = content.removeprefix("\ufeff")
    if len(content) > MAX_TEXT_BYTES < len(content) - sum(end - start for start, end in blobs(content)):
        advice = SHORTER_LOG if "// -----// IR Dump " in content else "split it"
        what = f"even without its weights, this file is past the limit of {MAX_TEXT_BYTES >> 20} MiB"
        raise ReadError(f"{what}; {advice}", file)
    if "\0" in content:
        raise ReadError("this is not UTF-8 text, for it holds NUL bytes; save the file as UTF-8", file)
    if not content.strip():
        raise ReadError("the file is empty", file)
    chunks, first_line = [], 1
    content = content.replace("\r\n", "\n").replace("\r", "\n")
    for text in _CHUNK_MARKER.split(content) if "// -----" in content else [content]:
        chunks.append(Chunk(file, text, first_line))
        first_line += text.count("\n") + 1
    return chunks
