"""The loop of a worker process: a pickled call comes in on stdin, and its outcome goes out on stdout."""

import gc
import os
import pickle
import pkgutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from prover.workers import progress

# An element is computed through every op that it passes, one call inside the other.
_RECURSION_LIMIT = 50_000
# Windows allows less than 256 MiB.
_STACK_BYTES = 255 << 20
# With Python's own thresholds, a worker spends a tenth of its time looking for garbage among terms that are in use.
_COLLECTION_THRESHOLDS = (20_000, 5, 5)


def serve(modules: list[str]) -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    sys.set_int_max_str_digits(0)
    threading.stack_size(_STACK_BYTES)
    parent, loop = os.getppid(), threading.Thread(target=_answer_calls, args=[modules], daemon=True)
    loop.start()
    while loop.is_alive() and os.getppid() == parent:
        loop.join(1.0)
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        # A compiler that a task has started must not outlive it.
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def _answer_calls(modules: list[str]) -> None:
    # What a library prints must not get in between the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # What is imported stays to the end, so looking for garbage in it is time lost.
    gc.disable()
    for module in modules:
        # The call that needs it reports the error.
        with suppress(ImportError):
            import_module(module)
    gc.freeze()
    gc.enable()

    def tell(stage: str) -> None:
        answers.write(pickle.dumps((None, stage)))
        answers.flush()

    with progress.listening(tell):
        _answer_each(answers)


def _answer_each(answers: BinaryIO) -> None:
    while True:
        try:
            name, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            function = pkgutil.resolve_name(name)
            answer = pickle.dumps((True, None if arguments is None else function(*arguments)))
        except OSError as error:
            answer = pickle.dumps((False, str(error)))
        except MemoryError:
            answer = pickle.dumps((False, "it ran out of memory"))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{os.path.basename(place.filename)}:{place.lineno}"
            answer = pickle.dumps((False, f"internal error at {where}: {type(error).__name__}: {error}"))
        answers.write(answer)
        answers.flush()
