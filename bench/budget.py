"""Jobs far larger than the memory budget, run through the command, and their peak memory."""

import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import chunkwise as cw

from .harness import Settings, Values, agrees, report, require
from .on_disk import open_tensorstore
from .programs import COMMAND

_LEVELS = 2**16


class Run(NamedTuple):
    seconds: float
    printed: str


def run_command(title: str, settings: Settings, *arguments: object, most_mib: int = 512) -> Run:
    words = [COMMAND, *arguments, "--memory", "256MiB", "--threads", settings.threads]
    return run_program(f"{title}, with --memory 256MiB", settings, words, most_mib)


def run_program(
    title: str, settings: Settings, words: Sequence[object], most_mib: int = 512
) -> Run:
    # A child of this large process would inherit its peak, so GNU time starts the program.
    peak = settings.scratch / "peak"
    words = ["/usr/bin/time", "-f", "%M", "-o", peak, *words]
    print(f"\n{title}")
    start = time.perf_counter()
    printed = subprocess.check_output(list(map(str, words)), text=True)
    seconds = time.perf_counter() - start
    report(f"{seconds:.1f} s, resident", int(peak.read_text()) / 1024, " MiB", most=most_mib)
    return Run(seconds, printed)


def terms_of(shape: tuple[int, ...], seed: int = 0) -> list[Values]:
    """Return random integers along each axis, from which `combine` makes any part of an array."""
    rng = np.random.default_rng(seed)
    terms = (rng.integers(0, _LEVELS, side, np.int32) for side in shape)
    return list(np.meshgrid(*terms, indexing="ij", sparse=True))


def combine(*terms: Any) -> Any:
    # Wrapping around makes the values noisy, so that no codec can squeeze them into the budget.
    return (sum(terms[1:], terms[0]) & (_LEVELS - 1)).astype(np.float32)


def store(terms: list[Values], path: Path, **layout: Any) -> None:
    combine(*map(cw.wrap, terms)).save(path, **layout)


def _check_series(path: Path, terms: list[Values], minus_mean: bool) -> None:
    """Check whole time series at the start, in the middle and at the end of the diagonal."""
    stored = open_tensorstore(path)
    side = stored.shape[-1]
    for first in (0, side // 2 - 20, side - 40):
        part = slice(first, first + 40)
        expected = combine(terms[0], terms[1][:, part], terms[2][:, :, part]).astype(np.float64)
        scale = float(np.abs(expected).max())
        if minus_mean:
            expected -= expected.mean(axis=0)
        actual = np.asarray(stored[:, part, part])
        require(agrees(actual, expected, 1e-6 if minus_mean else 0, scale), path.name)


def anomaly(settings: Settings) -> None:
    """a - mean(a, axis=0) on two shapes of 8 GiB"""
    source, target = settings.scratch / "a.zarr", settings.scratch / "anomaly.zarr"
    for shape in ((2048, 1024, 1024), (8, 16384, 16384)):
        terms = terms_of(shape)
        store(terms, source)
        arguments = ("eval", "a - mean(a, axis=0)", f"a={source}", "-o", target)
        run_command(f"Anomaly of {shape}", settings, *arguments)
        _check_series(target, terms, minus_mean=True)
        shutil.rmtree(source)
        shutil.rmtree(target)


def foreign_chunk(settings: Settings) -> None:
    """three chunks of 512 MiB from zarr-python, which must be held one at a time"""
    import zarr

    source, target = settings.scratch / "a.zarr", settings.scratch / "copy.zarr"
    shape, steps = (384, 1024, 1024), 128
    terms = terms_of(shape)
    stored = zarr.create_array(source, shape=shape, chunks=(steps, *shape[1:]), dtype="float32")
    for first in range(0, shape[0], steps):
        stored[first : first + steps] = combine(terms[0][first : first + steps], *terms[1:])
    arguments = ("eval", "a * 1", f"a={source}", "-o", target)
    run_command("Foreign chunks of 512 MiB", settings, *arguments, most_mib=1000)
    _check_series(target, terms, minus_mean=False)


def rechunk(settings: Settings) -> None:
    """4 GiB from one map per chunk to time series, against a copy that keeps the partition"""
    source, target = settings.scratch / "maps.zarr", settings.scratch / "copy.zarr"
    terms = terms_of((1024, 1024, 1024))
    store(terms, source, chunk_shape=(1, 1024, 1024))
    seconds = []
    for chunk in ("1,1024,1024", "1024,32,32"):
        arguments = ("convert", source, target, "--chunk-shape", chunk)
        seconds.append(
            run_command(
                f"4 GiB from chunks of 1,1024,1024 to {chunk}", settings, *arguments
            ).seconds
        )
        _check_series(target, terms, minus_mean=False)
        shutil.rmtree(target)
    report("the rechunk's time over the copy's", seconds[1] / seconds[0], most=3)


def median(settings: Settings) -> None:
    """the median of 4 GiB"""
    source = settings.scratch / "a.zarr"
    terms = terms_of((1024, 1024, 1024))
    store(terms, source)
    printed = run_command("Median of 4 GiB", settings, "eval", "median(a)", f"a={source}").printed
    # Each step's histogram is that of the other two terms, rotated.
    plane = np.bincount(combine(*terms[1:]).astype(int).reshape(-1), minlength=_LEVELS)
    counts = np.cumsum(sum(np.roll(plane, shift) for shift in terms[0].reshape(-1)))
    middle = np.searchsorted(counts, [counts[-1] // 2, counts[-1] // 2 + 1]).mean()
    require(float(printed) == middle, "the median")


def matmul(settings: Settings) -> None:
    """the product of two stored matrices of 1 GiB"""
    a, b, target = (settings.scratch / f"{name}.zarr" for name in ("a", "b", "product"))
    left, right = terms_of((16384, 16384), seed=1), terms_of((16384, 16384), seed=2)
    store(left, a)
    store(right, b)
    arguments = ("eval", "a @ b", f"a={a}", f"b={b}", "-o", target)
    run_command("Product of two matrices of 1 GiB", settings, *arguments)
    picked = slice(0, 16384, 2047)
    rows = combine(left[0][picked], left[1]).astype(np.float64)
    columns = combine(right[0], right[1][:, picked]).astype(np.float64)
    actual = np.asarray(open_tensorstore(target)[picked, picked])
    require(agrees(actual, rows @ columns, 1e-6), "the product")
