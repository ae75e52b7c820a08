"""A pool of worker processes, each of which can be killed without harm to the rest.

Workers are fresh interpreters, not forks: the caller may have threads, and needs no `__main__` guard.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from prover.workers import progress
from prover.workers.threads import Threads

_START = "import sys; sys.path[:] = sys.argv[2:]; from prover.workers.serve import serve; serve(sys.argv[1].split())"
_START_SECONDS = 120.0
_CRASHES = {-getattr(signal, name, 0) for name in ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP")} - {0}


class WorkerError(Exception):
    """A task raised, or its process died."""


class WorkerDiedError(WorkerError):
    pass


class WorkerCrashedError(WorkerDiedError):
    """It died of a fault of its own, as opposed to being killed."""


class WorkerTimeoutError(WorkerError):
    pass


class ClusterError(Exception):
    """The cluster cannot be used. Unlike a `WorkerError`, this says nothing about any one task."""


class _Worker:
    def __init__(self, *modules: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, " ".join(modules), *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # numpy would start a thread for each core in each worker.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C is for the parent to handle.
            start_new_session=True,
        )
        self._loaded: set[str] = set()
        self._timed_out = False

    @property
    def is_alive(self) -> bool:
        return not self._timed_out and self._process.poll() is None

    def call(self, function: str, arguments: tuple[object, ...], seconds: float) -> Any:
        if function not in self._loaded:
            # Imports do not count against the task's time.
            self._exchange((function, None), _START_SECONDS)
            self._loaded.add(function)
        return self._exchange((function, arguments), seconds)

    def _exchange(self, request: object, seconds: float) -> Any:
        assert self._process.stdin and self._process.stdout
        alarm = threading.Timer(seconds, self._time_out)
        alarm.daemon = True
        alarm.start()
        try:
            self._process.stdin.write(pickle.dumps(request))
            self._process.stdin.flush()
            succeeded, answer = pickle.load(self._process.stdout)
            while succeeded is None:
                progress.report(answer)
                succeeded, answer = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            if self._timed_out:
                raise WorkerTimeoutError(f"it took more than {seconds:g} s") from None
            status = self._process.wait()
            error = WorkerCrashedError if status in _CRASHES else WorkerDiedError
            raise error(f"its process died with status {status}") from None
        finally:
            alarm.cancel()
        if not succeeded:
            raise WorkerError(answer)
        return answer

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def kill(self) -> None:
        """Also kills any compiler that the worker has started. Until it is waited for, its id names no other group."""
        if self._process.returncode is None and hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def dispose(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


# Starting a worker takes longer than most checks, so idle ones are kept for the next pool.
_idle: list[_Worker] = []
_lock = threading.Lock()


def start_ahead(*modules: str) -> None:
    """Starts a worker for the next pool. It imports these while this process is still busy with its own start."""
    _idle.append(_Worker(*modules))


@atexit.register
def _dispose_of_idle_workers() -> None:
    while _idle:
        _idle.pop().dispose()


def _disown_after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)


class Pool:
    """Starts workers only as tasks wait for them, up to `size`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = Threads(size)
        self._busy: set[_Worker] = set()
        self._closed = False

    def submit(self, function: str, arguments: tuple[object, ...], seconds: float) -> Future[Any]:
        """Calls `module:function`. It goes by name, so that this process need not import it."""
        return self._threads.submit(lambda: self._call(function, arguments, seconds))

    def _call(self, function: str, arguments: tuple[object, ...], seconds: float) -> Any:
        with _lock:
            if self._closed:
                raise WorkerError("it was interrupted")
            while _idle and not _idle[-1].is_alive:
                _idle.pop().dispose()
            worker = _idle.pop() if _idle else _Worker()
            self._busy.add(worker)
        try:
            return worker.call(function, arguments, seconds)
        finally:
            with _lock:
                self._busy.remove(worker)
                if worker.is_alive and not self._closed:
                    _idle.append(worker)
                else:
                    worker.dispose()

    def close(self) -> None:
        """Kills the tasks that are running, and cancels the rest."""
        with _lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
        self._threads.close()
