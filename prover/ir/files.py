"""Writes users' files so that nothing is lost. Every failure is an `OSError`."""

import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DESCRIPTOR = re.compile(r"/(?:dev|proc/\w+)/fd/(\d+)")


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this does not take a loop of links for a file that is yet to be written."""
    with suppress(FileNotFoundError):
        return bool(path.stat())
    return False


def write_atomically(path: Path, text: str) -> None:
    """An error or Ctrl-C leaves the file as it was. A link stays a link, and the file keeps its mode."""
    is_old, target = exists(path), path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".mlir-prover-") as folder:
        draft = Path(folder, target.name)
        draft.write_bytes(text.encode())
        if is_old:
            shutil.copymode(target, draft)
        draft.replace(target)


def write_output(name: str, text: str) -> None:
    """Writes to what a user named after `-o`: a file, `-`, a device or a pipe."""
    path = Path(name)
    if name == "-":
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    elif os.path.basename(name) in ("", "."):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    elif (descriptor := _open_descriptor(path)) is None and (path.is_file() or not exists(path)):
        write_atomically(path, text)
    else:
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            stream.write(text.encode())


def _open_descriptor(path: Path) -> int | None:
    """A name such as /dev/stdout stands for a stream that is open already, perhaps to append to a file."""
    while exists(path):
        if found := _DESCRIPTOR.fullmatch(str(path.parent.resolve() / path.name)):
            return int(found[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for other runs that change this file. The lock is on its folder, since writing replaces the file."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
