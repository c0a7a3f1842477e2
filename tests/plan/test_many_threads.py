"""Plans have work for many cores, and the number of threads changes no bit."""

import re

import numpy as np
import pytest

import chunkwise as cw
from bench import breadth
from bench.jobs import JOBS, OTHER_JOBS
from support.counting import Counted

STEPS = np.arange(16000)


@pytest.fixture(scope="module")
def operands():
    return breadth.operands((50, 90, 130), rows=450).compressed()


@pytest.mark.parametrize("name", breadth.CALLS)
def test_sixty_four_threads_give_the_bits_of_one(name, operands):
    results = []
    for threads in (1, 64):
        with cw.config(threads=threads, memory="1GiB"):
            results.append(np.asarray(breadth.CALLS[name](operands)).tobytes())
    assert results[0] == results[1]


def assert_busy(lazy, least=64):
    with cw.config(threads=64, memory="4GiB"):
        passes = lazy.explain().split("pass ")
    large = [one for one in passes if re.search(r"reads \S+ GiB", one)]
    assert large
    for one in large:
        threads, tasks = re.search(r"on (\d+) threads?, for (\d+) task", one).groups()
        assert int(threads) >= least and int(tasks) >= 64, one


@pytest.mark.parametrize("shape", [(4096, 1024, 1024), (4200, 721, 1440), (16, 16384, 16384)])
@pytest.mark.parametrize("job", [*JOBS, *OTHER_JOBS], ids=lambda job: job.name)
def test_sixteen_gibibytes_keep_sixty_four_threads_busy(job, shape, tmp_path):
    arrays = [cw.create(tmp_path / name, shape, "float32") for name in "abc"]
    assert_busy(job.formula(cw, *arrays))


@pytest.mark.parametrize(
    ("shape", "operation"),
    [
        ((2**32,), cw.sort),
        ((2**32,), cw.argsort),
        ((4096, 1024, 1024), lambda a: cw.sort(a, axis=2)),
        ((4096, 1024, 1024), lambda a: cw.cumsum(a, axis=0)),
        ((65536, 65536), lambda a: a @ a),
    ],
)
def test_sorts_scans_and_products_keep_sixty_four_threads_busy(shape, operation, tmp_path):
    assert_busy(operation(cw.create(tmp_path / "a", shape, "float32")))


@pytest.mark.parametrize("operation", [cw.sort, cw.median, cw.fft.rfft])
@pytest.mark.parametrize(
    ("chunk", "least"), [((8, 64, 64), 32), ((365, 73, 144), 12), ((62, 181, 360), 12)]
)
def test_a_thread_needs_only_one_column_of_blocks_for_whole_lanes(
    operation, chunk, least, tmp_path
):
    a = cw.create(tmp_path / "a", (4200, 721, 1440), "f4", chunk_shape=chunk, block_shape=chunk)
    assert_busy(operation(a, axis=0), least)


def test_threads_share_a_column_of_blocks_that_is_too_large_for_each_to_have():
    values = np.random.default_rng(0).random((400, 256, 256), np.float32)
    counted = Counted(values, (4, 256, 128))
    with cw.config(threads=4, memory="192MiB"):
        lazy = cw.median(counted.array, axis=0)
        assert "on 4 threads" in lazy.explain().split("pass ")[1]
        np.testing.assert_array_equal(np.asarray(lazy), np.median(values, axis=0))
    assert set(counted.reads.values()) == {1}


def test_the_mean_of_large_maps_keeps_sixty_four_threads_busy(tmp_path):
    chunk = (1, 721, 1440)
    a = cw.create(tmp_path / "a", (4200, 721, 1440), "f4", chunk_shape=chunk, block_shape=chunk)
    assert_busy(a.mean(axis=0))
    assert_busy((a * cw.ones((4200, 1, 1), "f4").compute()).sum(axis=0))


@pytest.mark.parametrize(
    "labels",
    [STEPS % 365, STEPS // 30, STEPS // 30 % 12, STEPS // 4, STEPS % 24],
    ids=["days of the year", "each month", "months of the year", "each day", "hours of the day"],
)
def test_groups_of_large_maps_keep_sixty_four_threads_busy(labels, tmp_path):
    chunk = (1, 360, 720)
    a = cw.create(tmp_path / "a", (16000, 360, 720), "f4", chunk_shape=chunk, block_shape=chunk)
    assert_busy(cw.group_reduce(a, labels, "nanmean"))
