"""Remote blocks are fetched together, once each, within the budget, and until an interrupt."""

import collections
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_same
from support.programs import CLI, run_python

VALUES = np.random.default_rng(0).integers(0, 1000, (64, 96), dtype="i8")

JOBS = {
    "copy": lambda xp, a: a,
    "sum": lambda xp, a: a.sum(),
    "sum along": lambda xp, a: a.sum(axis=0),
    "stencil": lambda xp, a: a[1:] - a[:-1],
    "transpose": lambda xp, a: a.T[::-1] * 2,
    "indices": lambda xp, a: a[np.arange(63, 0, -3)],
    "concat": lambda xp, a: xp.concatenate([a[:32], a[32:] + 1]),
    "reshape": lambda xp, a: a.reshape(-1),
    "cumsum": lambda xp, a: xp.cumsum(a, axis=1),
    "median": lambda xp, a: xp.median(a, axis=0),
    "histogram": lambda xp, a: xp.histogram(a, bins=np.arange(0, 1001, 100))[0],
    "matmul": lambda xp, a: a @ np.ones((96, 2), "i8"),
}


def hold_until_many(proxy, count, method="GET"):
    """Answer no request for a chunk until `count` wait at once. Return the event for that."""
    many = threading.Event()

    def rule(request):
        if request.method == method and "/c/" in request.path:
            if len(proxy.seen(method, "/c/")) >= count:
                many.set()
            if not many.wait(20):
                raise ConnectionError

    proxy.requests.clear()
    proxy.rule = rule
    return many


@pytest.mark.parametrize("job", JOBS)
def test_one_worker_has_many_requests_under_way(web, monkeypatch, job):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "1")
    cw.asarray(VALUES).save(web.folder / "a", chunk_shape=(8, 24), block_shape=(8, 24))
    many = hold_until_many(web.proxy, 16)
    with cw.config(threads=1):
        result = np.asarray(JOBS[job](cw, cw.open(f"{web.url}/a")))
    np.testing.assert_array_equal(result, JOBS[job](np, VALUES))
    assert many.is_set()
    fetches = collections.Counter(request.path for request in web.proxy.fetches("/c/"))
    assert max(fetches.values()) <= (2 if job == "cumsum" else 1)
    assert len(web.proxy.seen("GET", "/c/")) <= fetches.total() + 4


def test_chunks_are_uploaded_and_updated_together(s3, monkeypatch):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "1")
    expected = VALUES.copy()
    with cw.config(threads=1):
        uploads = hold_until_many(s3.proxy, 16, "PUT")
        array = cw.asarray(VALUES).save(s3.url, chunk_shape=(8, 24), block_shape=(4, 24))
        fetches = hold_until_many(s3.proxy, 16)
        array[::8] = expected[::8] = -1
    assert uploads.is_set() and fetches.is_set()
    assert_same(array, expected)


def test_neighbours_in_a_shard_share_a_request(web):
    values = np.random.default_rng(1).random((256, 2048))
    cw.asarray(values).save(web.folder / "a", chunk_shape=(256, 2048), block_shape=(2, 2048))
    array = cw.open(f"{web.url}/a")
    for key, requests in ((np.s_[20:100], 2), (np.s_[::64], 5)):
        web.proxy.requests.clear()
        np.testing.assert_array_equal(np.asarray(array[key]), values[key])
        assert len(web.proxy.seen("GET", "/c/")) == requests


def test_reading_ahead_keeps_to_the_budget(web):
    """While the first chunk is held up, no more than a quarter of the budget is asked for."""
    values = np.zeros((100, 2**18), "u1")
    cw.asarray(values).save(web.folder / "a", format="zarr2", chunk_shape=(1, 2**18))
    meanwhile = []

    def hold_first(request):
        if request.path.endswith("/0.0"):
            web.proxy.ended.wait(0.3)
            meanwhile.append(sum(one.path.endswith(".0") for one in web.proxy.requests))

    web.proxy.rule = hold_first
    with cw.config(threads=1, memory="16MiB"):
        assert cw.open(f"{web.url}/a").max().item() == 0
    assert meanwhile[0] <= 16


@given(data=st.data())
def test_any_selection_of_any_layout_equals_numpy(nginx, tmp_path_factory, data):
    block = data.draw(st.tuples(st.integers(5, 30), st.integers(5, 50)))
    chunk = tuple(extent * data.draw(st.integers(1, 4)) for extent in block)
    name = tmp_path_factory.mktemp("layout").name
    cw.asarray(VALUES).save(nginx.root / name, chunk_shape=chunk, block_shape=block)
    key = (data.draw(st.slices(64)), data.draw(st.slices(96)))
    memory = data.draw(st.sampled_from(["1MiB", "1GiB"]))
    with cw.config(threads=data.draw(st.integers(1, 4)), memory=memory):
        array = cw.open(f"{nginx.url}/{name}")[key]
        assert_same(array, VALUES[key])
        assert_same(array - array.sum(axis=0), VALUES[key] - VALUES[key].sum(axis=0))


@pytest.mark.parametrize(
    ("stalled", "program"),
    [("zarr.json", "python"), ("/c/", "python"), ("/c/", "command"), ("PUT", "command")],
)
def test_an_interrupt_ends_the_wait_for_a_server(s3, monkeypatch, stalled, program):
    monkeypatch.setenv("CHUNKWISE_HTTP_TIMEOUT", "3600")
    cw.asarray(VALUES).save(f"{s3.url}/a", chunk_shape=(8, 96))
    waiting = threading.Event()

    def rule(request):
        writes_chunk = request.method == "PUT" and "/c/" in request.path
        if writes_chunk if stalled == "PUT" else stalled in request.path and "/a/" in request.path:
            waiting.set()
            return s3.proxy.stall()

    s3.proxy.rule = rule
    code = f"import chunkwise as cw; cw.open('{s3.url}/a').save('{s3.url}/b')"
    commands = {
        "python": [sys.executable, "-c", code],
        "command": [CLI, "convert", f"{s3.url}/a", f"{s3.url}/b"],
    }
    with subprocess.Popen(
        commands[program],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert waiting.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (-signal.SIGINT, 128 + signal.SIGINT)
        finally:
            process.kill()
    assert s3.server.keys(f"{s3.url}/b") == []


def test_the_child_of_a_fork_reads_too(web):
    cw.asarray(VALUES).save(web.folder / "a", chunk_shape=(8, 96))
    code = """if True:
        import os, sys
        import chunkwise as cw
        array = cw.open(sys.argv[1])
        total = array.sum().item()
        if os.fork() == 0:
            os._exit(array.sum().item() != total)
        print(os.wait()[1], array.sum().item())
    """
    assert run_python(code, f"{web.url}/a").stdout.split() == ["0", str(VALUES.sum())]
