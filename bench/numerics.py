"""Compile times, the cost of a small call, medians, matrix products and random numbers."""

import time
import timeit
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .field import field
from .harness import OURS, Row, Settings, matches, race, report, require, timed
from .jobs import JOBS


def compile_time(settings: Settings) -> None:
    """the first evaluation of each row less the second, and a cached call on 1,000 elements"""
    print("\nCold compile, with no kernel cache on disk")
    operands = [field(seed, (8, 32, 32)) for seed in range(3)]
    first = timed(lambda: np.asarray(cw.wrap(np.arange(3)) ^ 1))
    print(f"  {'start-up':<11}{1000 * first:8.1f} ms, with a first kernel")
    arrays = [cw.asarray(values) for values in operands]
    slowest = 0.0
    for job in JOBS:
        work = partial(job.evaluate, arrays)
        seconds = timed(work) - timed(work)
        require(job.check(operands)(work(), True), job.name)
        print(f"  {job.name:<11}{1000 * seconds:8.1f} ms")
        slowest = max(slowest, seconds)
    report("the slowest row's kernels", 1000 * slowest, " ms", most=50)

    values = np.linspace(0, 1, 1000)
    small = cw.asarray(values)
    require(np.array_equal(np.asarray(small * 2 + 1), values * 2 + 1), "a * 2 + 1")
    calls = timeit.repeat(lambda: np.asarray(small * 2 + 1), number=1000, repeat=settings.repeats)
    report("np.asarray(a * 2 + 1) on 1,000 elements", 1000 * min(calls), " us", most=50)


def median(settings: Settings) -> None:
    """median(a, axis=0) against NumPy"""
    values = data.synthetic()[0]
    array = cw.asarray(values)
    contenders = {
        OURS: lambda: cw.median(array, axis=0).compute(),
        "NumPy": lambda: np.median(values, axis=0),
    }
    row = Row("median0", contenders, matches(np.median(values, axis=0)))
    report("median0", race("Medians", [row], settings).get("median0"), least=3)


def matmul(settings: Settings) -> None:
    """a 4096^2 float32 product from compressed operands, against OpenBLAS on plain ones"""
    from .peer_blas import system_sgemm

    a, b = (field(seed, (1, 4096, 4096))[0] for seed in range(2))
    left, right = cw.asarray(a), cw.asarray(b)
    peers = {"the same BLAS": system_sgemm(a, b, settings.threads), "NumPy": lambda: a @ b}
    for (name, work), goal in zip(peers.items(), (0.8, None)):
        contenders = {OURS: lambda: (left @ right).compute(), name: work}
        # OpenBLAS's threads spin for a while after a call.
        row = Row("matmul", contenders, matches(a @ b, 1e-6), partial(time.sleep, 0.3))
        ratios = race(f"Matrix product against {name}", [row], settings)
        report("matmul", ratios.get("matmul"), least=goal)


def _is_standard_normal(result: Any, ours: bool) -> bool:
    values = np.asarray(result)
    sample = values.reshape(-1)[::16]
    expected = [-2.3263, -0.6745, 0, 0.6745, 2.3263]
    quantiles = np.quantile(sample, [0.01, 0.25, 0.5, 0.75, 0.99])
    return values.dtype == np.float32 and np.allclose(quantiles, expected, rtol=0, atol=0.01)


def normals(settings: Settings) -> None:
    """drawing 256 MiB of float32 normals, against NumPy"""
    shape = (256, 512, 512)

    def ours() -> cw.Array:
        return cw.random.default_rng(0).standard_normal(shape, dtype=np.float32)

    def numpy() -> Any:
        return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)

    rows = [
        Row("plain", {OURS: lambda: np.asarray(ours()), "NumPy": numpy}, _is_standard_normal),
        Row("compressed", {OURS: lambda: ours().compute(), "NumPy": numpy}, _is_standard_normal),
    ]
    ratios = race("Normal draws, into plain and into compressed memory", rows, settings)
    report("the slower of the two", min(ratios.values(), default=None), least=3)
