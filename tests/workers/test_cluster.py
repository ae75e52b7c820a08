"""`--scheduler`, on a Dask cluster of two processes that listens on the loopback address alone."""

import re
import shlex
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import psutil
import pytest
from distributed import LocalCluster

from prover.compilers.run.compiler import _bundled
from prover.generate.builder import Scope
from prover.generate.families import FAMILIES
from prover.workers import cluster as cluster_module
from prover.workers.opening import open_pool
from prover.workers.pool import ClusterError, WorkerDiedError, WorkerTimeoutError
from tests.compiling import lit_file, miscompiled, right, validated, verdicts
from tests.stored import command, script

LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


def test_validate_runs_on_a_cluster(tmp_path, cluster):
    file = lit_file(tmp_path, right(), miscompiled())
    status, lines = validated(file, "--scheduler", cluster.scheduler_address, "--", "--canonicalize")
    assert (status, verdicts(lines)) == (1, [(0, "right", "proved"), (1, "wrong", "refuted")])


def test_an_audit_runs_on_a_cluster(cluster):
    run = command("audit", "compose-collapses", "--max-rank", 2, "--scheduler", cluster.scheduler_address)
    assert (run.exit_code, run.stdout) == (0, command("audit", "compose-collapses", "--max-rank", 2).stdout)


def test_a_hunt_loses_nothing_with_a_worker(tmp_path, monkeypatch, cluster):
    """The first run of the third batch waits, so the worker dies with that batch in its hands."""
    start = list(islice(FAMILIES["reshape-pairs"].programs(Scope(2)), 70))
    monkeypatch.setitem(FAMILIES, "reshape-pairs", SimpleNamespace(programs=lambda scope, seed: iter(start)))
    held = shlex.quote(str(tmp_path / "held"))
    opt = script(
        tmp_path / "opt",
        f"""text=$(cat)
case "$text" in *@f40\\(*)
  if mkdir {held} 2>/dev/null; then echo $PPID > {held}/new; mv {held}/new {held}/pid; sleep 10; fi
esac
printf '%s\\n' "$text" | {shlex.quote(_bundled())} "$@" """,
    )
    hunt = ["hunt", "--family", "reshape-pairs", "--max-rank", 2, "--budget", 300, "--json"]

    def kill_the_holder():
        deadline = time.monotonic() + 120
        while not (tmp_path / "held" / "pid").exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        dask_worker = psutil.Process(int((tmp_path / "held" / "pid").read_text())).parent()
        assert dask_worker.pid in [nanny.pid for nanny in cluster.workers.values()]
        dask_worker.kill()

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_the_holder)
        remote = command(*hunt, "--opt", opt, "--scheduler", cluster.scheduler_address, "--", "--canonicalize")
        killing.result()
    local = command(*hunt, "--", "--canonicalize")
    assert remote.exit_code == local.exit_code == 1
    assert without_times(remote.output) == without_times(local.output)


def without_times(output):
    return re.sub(r'"seconds": [^,]+| in [\d.]+ s', "", output)


def test_a_task_that_hangs_or_dies_takes_no_dask_worker_with_it(cluster):
    with closing(open_pool(scheduler=cluster.scheduler_address)) as pool:
        with pytest.raises(WorkerTimeoutError):
            pool.submit("time:sleep", (60,), 0.1).result()
        with pytest.raises(WorkerDiedError):
            pool.submit("os:_exit", (1,), 60).result()
        assert pool.submit("operator:add", (1, 2), 60).result() == 3


def test_a_scheduler_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        run = command("hunt", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}", "--", "--cse")
    assert run.exit_code == 2
    assert run.stderr.startswith("Error: cannot reach a Dask scheduler at tcp://127.0.0.1:")


def test_a_cluster_that_loses_every_worker_is_not_waited_for(monkeypatch):
    with (
        LocalCluster(n_workers=1, processes=False, **LOOPBACK) as small,
        closing(open_pool(scheduler=small.scheduler_address)) as pool,
    ):
        monkeypatch.setattr(cluster_module, "_WORKERLESS_SECONDS", 0.3)
        monkeypatch.setattr(cluster_module, "_POLL_SECONDS", 0.1)
        small.scale(0)
        while small.scheduler.workers:
            time.sleep(0.02)
        with pytest.raises(ClusterError, match="no workers left"):
            pool.submit("operator:add", (1, 2), 60).result()
