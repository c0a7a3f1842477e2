"""The share of each job that more cores cannot speed up, measured on two threads."""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import chunkwise as cw

from . import data
from .harness import Settings, report
from .jobs import JOBS, OTHER_JOBS
from .programs import BUILD, built

#: Each operand is the usual field this many times over.
_COPIES = 16


def _shares(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Return the percentages of the CPU time that are serial, and under the busiest lock."""
    busiest_lock = ctypes.CDLL(None).busiest_lock_seconds
    busiest_lock.restype = ctypes.c_double
    work()
    serial, locked = [], []
    for _ in range(repeats):
        busiest_lock()
        start, own_start = time.process_time(), time.thread_time()
        result = work()
        time.sleep(0.001)  # A running thread's time is counted only at the next tick.
        total, own = time.process_time() - start, time.thread_time() - own_start
        # In a pass, both threads work. Outside the passes, only the caller does.
        serial.append(100 * max(own - (total - own), 0) / total)
        locked.append(100 * busiest_lock() / total)
        del result
    return statistics.median(serial), statistics.median(locked)


def _measure(settings: Settings) -> None:
    cw.config(threads=2)
    arrays = [cw.tile(cw.asarray(field), (_COPIES, 1, 1)).compute() for field in data.synthetic()]
    works = {job.name: partial(job.evaluate, arrays) for job in (*JOBS, *OTHER_JOBS)}
    for suffix in ("zarr", "nc"):
        path = settings.scratch / f"a.{suffix}"
        arrays[0][: len(arrays[0]) // 4].save(path, name="a")
        works[f"mean0 of .{suffix}"] = cw.open(path / "a").mean(axis=0).compute
    print(f"\nPercent of the CPU time, on {arrays[0].nbytes >> 30} GiB, or a quarter in a file")
    print(f"  {'':<16}{'serial':>8}{'busiest lock':>14}")
    sums = {}
    for name, work in works.items():
        if settings.wants(name):
            serial, locked = _shares(work, settings.repeats)
            sums[name] = serial + locked
            print(f"  {name:<16}{serial:8.2f}{locked:14.2f}")
    if sums:
        worst = max(sums, key=sums.__getitem__)
        report("both together, the median of the rows", statistics.median(sums.values()), "%")
        report(f"worst row, {worst}", sums[worst], "%", most=1)


def serial_share(settings: Settings) -> None:
    """the share of the work that is serial, or under a lock that workers share"""
    arguments = [str(settings.repeats), str(settings.scratch), *settings.rows]
    subprocess.run(
        [sys.executable, "-u", "-m", __name__, *arguments],
        env=os.environ | {"LD_PRELOAD": str(built("lock_times", "liblock_times.so"))},
        cwd=BUILD.parent,
        check=True,
    )


if __name__ == "__main__":
    _measure(Settings(2, int(sys.argv[1]), frozenset(sys.argv[3:]), Path(sys.argv[2])))
