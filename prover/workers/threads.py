"""A pool of threads. Unlike `ThreadPoolExecutor`, it still takes work once the main thread has ended."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

WAKE_SECONDS = 0.2


class _Interruptible(Future[Any]):
    def result(self, timeout: float | None = None) -> Any:
        """Wakes now and then. A Ctrl-C that comes just before a wait, or to another thread, does not end that wait."""
        while timeout is None and not self.done():
            with suppress(TimeoutError):
                self.exception(WAKE_SECONDS)
        return super().result(timeout)


class Threads:
    def __init__(self, size: int) -> None:
        self._size, self._closed, self._lock = size, False, threading.Lock()
        self._threads: list[threading.Thread] = []
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        future = _Interruptible()
        with self._lock:
            if self._closed:
                future.cancel()
                return future
            self._tasks.put((future, task))
            if len(self._threads) < self._size:
                thread = threading.Thread(target=self._work, daemon=True)
                thread.start()
                self._threads.append(thread)
        return future

    def _work(self) -> None:
        for future, task in iter(self._tasks.get, None):
            if self._closed:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)
        # Passes the word to the next thread.
        self._tasks.put(None)

    def close(self) -> None:
        """Cancels the tasks that wait, and waits for those that run."""
        with self._lock:
            self._closed = True
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()
