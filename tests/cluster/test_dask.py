"""`client=`, on a cluster of two processes on the loopback interface."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster

import chunkwise as cw
from support import assert_identical, assert_same, scratch_path
from support.expressions import KINDS, LARGE, LAYOUT, REDUCTIONS, X


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": scratch_path()}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def stored():
    return cw.wrap(X).save(scratch_path(), attrs={"units": "K"}, **LAYOUT)


def in_time(*calls):
    """Make the calls at once, and fail if one hangs."""
    pool = ThreadPoolExecutor(len(calls))
    futures = [pool.submit(call) for call in calls]
    pool.shutdown(wait=False)
    return [future.result(timeout=120) for future in futures]


def test_results_have_the_bits_of_one_process(client, stored):
    kinds = ("sum", "anomaly", "numpy operand", "histogram", "quantiles")
    arrays = [KINDS[kind](cw, stored) for kind in kinds]
    large = cw.wrap(LARGE).save(scratch_path(), chunk_shape=(2, 400, 30))
    arrays += [reduce(cw, large) for reduce in REDUCTIONS.values()]
    [results] = in_time(lambda: cw.compute(*arrays, client=client))
    for result, alone in zip(results, cw.compute(*arrays), strict=True):
        assert_identical(result, np.asarray(alone))


def test_the_workers_share_the_work_and_the_client_does_none(client, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pids = cw.map_blocks(lambda block: np.full(block.shape, os.getpid()), stored)
    [saved] = in_time(lambda: pids.save("pids", attrs=stored.attrs, client=client, **LAYOUT))
    found, counts = np.unique(zarr.open_array("pids")[...], return_counts=True)
    assert set(found) == set(client.run(os.getpid).values())
    assert counts[0] == counts[1]
    assert saved.attrs == {"units": "K"}


def test_two_jobs_at_once(client, stored, tmp_path):
    source = cw.save({"x": stored}, tmp_path / "source")
    first, second = in_time(
        lambda: cw.save({"x": -stored}, tmp_path / "a", client=client, **LAYOUT),
        lambda: source.save(tmp_path / "b", client=client, **LAYOUT),
    )
    assert_same(first["x"], -X)
    assert_same(second["x"], X)


def test_an_exception_on_a_worker_reaches_the_caller(client, stored, tmp_path):
    failing = cw.map_blocks(lambda block, window: block + 1 // (window.start[0] - 44), stored)
    with pytest.raises(ZeroDivisionError) as caught:
        in_time(lambda: failing.save(tmp_path / "out", client=client, **LAYOUT))
    assert "in <lambda>" in "".join(caught.value.__notes__)
    assert not list(tmp_path.iterdir())


def test_an_interrupt_stops_the_workers_and_leaves_nothing(client, stored, tmp_path):
    def slow(block, window, pid):
        if not any(window.start):
            os.kill(pid, signal.SIGUSR1)
        time.sleep(0.3)
        return block

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    limit = threading.Timer(120, client.close)
    limit.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            cw.map_blocks(slow, stored, pid=os.getpid()).save(
                tmp_path / "a", client=client, **LAYOUT
            )
    finally:
        limit.cancel()
        signal.signal(signal.SIGUSR1, before)
    assert not any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())
    assert not list(tmp_path.iterdir())


def test_an_operand_that_workers_cannot_open(client, tmp_path):
    class OnlyHere:
        shape, dtype = (3,), np.dtype("f8")

        def __getitem__(self, key):
            return np.ones(3)[key]

        def __reduce__(self):
            return (
                lambda pid: cw.open(tmp_path / "absent") if os.getpid() != pid else np.ones(3)
            ), (os.getpid(),)

    with pytest.raises(FileNotFoundError, match="absent"):
        in_time(lambda: cw.wrap(OnlyHere()).sum().compute(client=client))


def test_wrong_arguments(client, stored):
    with pytest.raises(TypeError, match="must be a dask.distributed.Client"):
        stored.compute(client="scheduler")
    with pytest.raises(TypeError, match="mpi4py"):
        stored.compute(comm=client)
    closed = Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(RuntimeError, match="client is closed"):
        stored.compute(client=closed)
    with pytest.raises(ValueError, match="not both"):
        stored.compute(client=client, comm=client)


def test_a_lost_worker_ends_the_job_and_leaves_nothing(client, stored, tmp_path):
    def dying(block, window):
        if window.start[0] >= 24:
            os._exit(1)
        time.sleep(0.05)
        return block

    with pytest.raises(RuntimeError, match="was lost"):
        in_time(
            lambda: cw.map_blocks(dying, stored).save(tmp_path / "out", client=client, **LAYOUT)
        )
    assert not list(tmp_path.iterdir())
