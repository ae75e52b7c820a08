"""A pool on a Dask cluster.

Each Dask worker hands its tasks to a local `Pool`, so a task that hangs or crashes takes no Dask worker with it.
"""

import logging
import pickle
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from distributed import Client, KilledWorker, get_worker

from prover.workers.pool import ClusterError, Pool, WorkerDiedError, WorkerError

_CONNECT_SECONDS = 10
# How long a cluster may be without workers, at the start or later.
_WORKERLESS_SECONDS = 60
_POLL_SECONDS = 2
# Tasks on their way for each thread, so that none idles while a result travels.
_TASKS_PER_THREAD = 2

# In a Dask worker: the local pool of each client.
_pools: dict[str, Pool] = {}


def _call_locally(client: str, call: bytes) -> bytes:
    """Calls and answers travel pickled, for Dask would look for tasks of its own inside them."""
    pool = _pools.setdefault(client, Pool(get_worker().state.nthreads))
    try:
        return pickle.dumps((True, pool.submit(*pickle.loads(call)).result()))
    except WorkerError as error:
        return pickle.dumps((False, error))


def _close_locally(client: str) -> None:
    if pool := _pools.pop(client, None):
        pool.close()


class ClusterPool:
    def __init__(self, address: str, jobs: int | None) -> None:
        self._address, self._name, self._closed = address, uuid.uuid4().hex, False
        # Its failures come back as exceptions, and would be logged with tracebacks as well.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
        except TimeoutError:
            self._client.close()
            raise ClusterError(f"the Dask scheduler at {address} has no workers") from None
        self.size: int = jobs or _TASKS_PER_THREAD * sum(self._client.nthreads().values())
        self._threads = ThreadPoolExecutor(self.size)
        self._running: WeakSet[Any] = WeakSet()

    def submit(self, function: str, arguments: tuple[object, ...], seconds: float) -> Future[Any]:
        """As `Pool.submit`. If a Dask worker is lost, its tasks run again on another."""
        return self._threads.submit(self._call, pickle.dumps((function, arguments, seconds)))

    def _call(self, call: bytes) -> Any:
        try:
            task = self._client.submit(_call_locally, self._name, call, pure=False)
            self._running.add(task)
            succeeded, answer = pickle.loads(self._result(task))
        except KilledWorker:
            raise WorkerDiedError("each Dask worker that took it died") from None
        except Exception as error:
            if self._closed:
                raise WorkerError("it was interrupted") from None
            raise ClusterError(f"the Dask cluster at {self._address} failed: {error}") from None
        if not succeeded:
            raise answer
        return answer

    def _result(self, task: Any) -> Any:
        """Dask itself would wait for ever for a worker to come back."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _WORKERLESS_SECONDS:
            with suppress(TimeoutError):
                return task.result(timeout=_POLL_SECONDS)
            if self._client.nthreads():
                last_seen = time.monotonic()
        raise ClusterError("it has no workers left")

    def close(self) -> None:
        """Kills the tasks that are running, and cancels the rest. The cluster itself stays."""
        if self._closed:
            return
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        with suppress(Exception):
            self._client.cancel(list(self._running))
            self._client.run(_close_locally, self._name, on_error="ignore")
        self._client.close()
        self._threads.shutdown()
