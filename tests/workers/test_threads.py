import signal
import threading
import time

import pytest

from prover.workers.threads import Threads


def test_a_ctrl_c_that_reaches_another_thread_ends_the_wait():
    released = threading.Event()

    def task():
        time.sleep(0.1)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        released.wait(20)

    # A test run in the background inherits an ignored SIGINT.
    usual, threads = signal.signal(signal.SIGINT, signal.default_int_handler), Threads(1)
    try:
        future = threads.submit(task)
        with pytest.raises(KeyboardInterrupt):
            future.result()
        assert not future.done()
    finally:
        released.set()
        threads.close()
        signal.signal(signal.SIGINT, usual)
