"""Plans have work for many cores, and the number of threads changes no bit."""

import re

import numpy as np
import pytest

import chunkwise as cw
from bench import breadth
from bench.jobs import JOBS, OTHER_JOBS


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


@pytest.mark.parametrize("shape", [(4096, 1024, 1024), (4200, 721, 1440), (16, 16384, 16384)])
@pytest.mark.parametrize("job", [*JOBS, *OTHER_JOBS], ids=lambda job: job.name)
def test_sixteen_gibibytes_keep_sixty_four_threads_busy(job, shape, tmp_path):
    arrays = [cw.create(tmp_path / name, shape, "float32") for name in "abc"]
    with cw.config(threads=64, memory="4GiB"):
        passes = job.formula(cw, *arrays).explain().split("pass ")
    large = [one for one in passes if re.search(r"reads \S+ GiB", one)]
    assert large
    for one in large:
        assert int(re.search(r"on 64 threads, for (\d+) tasks", one)[1]) >= 64
