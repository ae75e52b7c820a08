"""Talks to a subprocess, within a limit on its time and on how much it prints."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

MAX_OUTPUT_BYTES = 256 << 20


class TooMuchOutputError(Exception):
    pass


def communicate(process: "subprocess.Popen[bytes]", given: bytes, seconds: float) -> tuple[int | None, bytes, bytes]:
    """The exit status, or None at the time limit; and stdout and stderr. The pipes must have no buffers."""
    deadline, printed = time.monotonic() + seconds, (bytearray(), bytearray())

    # The weights come back, and bytecode holds them in half the room of text.
    room = MAX_OUTPUT_BYTES + 2 * len(given)

    def feed(pipe: IO[bytes]) -> None:
        rest = memoryview(given)
        with suppress(OSError, ValueError), pipe:
            while rest:
                rest = rest[pipe.write(rest) :]

    def drain(pipe: IO[bytes], into: bytearray) -> None:
        with suppress(OSError, ValueError):
            while more := pipe.read(1 << 16):
                into += more
                if sum(map(len, printed)) > room:
                    _kill(process)
                    return

    pipes = zip((process.stdout, process.stderr), printed, strict=True)
    threads = [threading.Thread(target=feed, args=(process.stdin,), daemon=True)]
    threads += [threading.Thread(target=drain, args=arguments, daemon=True) for arguments in pipes]
    for thread in threads:
        thread.start()
    for thread in threads[1:]:
        thread.join(max(0.0, deadline - time.monotonic()))
    if sum(map(len, printed)) > room:
        raise TooMuchOutputError
    status = None
    if not any(thread.is_alive() for thread in threads[1:]):
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(max(0.0, deadline - time.monotonic()))
    if status is None:
        _kill(process)
    return status, bytes(printed[0]), bytes(printed[1])


def _kill(process: "subprocess.Popen[bytes]") -> None:
    _kill_tree(process.pid)
    process.kill()


def _kill_tree(pid: int) -> None:
    """The compiler may be the child of a wrapper script."""
    with suppress(OSError):
        children = [
            child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
        os.kill(pid, signal.SIGKILL)
        for child in children:
            _kill_tree(int(child))
