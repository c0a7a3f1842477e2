"""Whether the gains over NumPy hold for other formulas, shapes, types and CPUs."""

import ctypes
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from . import data, in_memory
from .field import field
from .harness import MIB, OURS, Row, Settings, measure, race, report, report_mean
from .jobs import INTEGER_JOBS, JOBS, OTHER_JOBS, named


def expressions(settings: Settings) -> None:
    """the NumPy race on formulas that nothing was tuned for"""
    ratios = in_memory.against_numpy("other formulas", data.synthetic(), settings, OTHER_JOBS)
    report_mean(ratios)


def shapes(settings: Settings) -> None:
    """the same on prime extents, and on one and four axes"""
    operands = [field(seed, (251, 509, 523)) for seed in range(3)]
    report_mean(in_memory.against_numpy("251 x 509 x 523", operands, settings))
    operands = [values.reshape(-1) for values in data.synthetic()]
    jobs = named("mean3", "poly", "trig", "norm", "sum")
    report_mean(in_memory.against_numpy("one axis", operands, settings, jobs))
    operands = [values.reshape(32, 8, 512, 512) for values in data.synthetic()]
    report_mean(in_memory.against_numpy("32 x 8 x 512 x 512", operands, settings))


def int16(settings: Settings) -> None:
    """the same on 256 MiB of int16"""
    operands = [(field(seed, (512, 512, 512)) * 100).astype(np.int16) for seed in range(3)]
    report_mean(in_memory.against_numpy("int16", operands, settings, INTEGER_JOBS))


def avx2(settings: Settings) -> None:
    """the same with AVX-512 turned off for everyone"""
    environment = {
        "CHUNKWISE_JIT_CPU": "haswell",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512DQ,-AVX512BW,-AVX512CD",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }
    arguments = map(str, (settings.threads, settings.repeats, *settings.rows))
    words = [sys.executable, "-u", "-m", __name__, *arguments]
    subprocess.run(words, env=os.environ | environment, check=True)


def _race_with_avx2(settings: Settings) -> None:
    # Highway, which holds the codec's vector code, has no environment variable for this.
    better_than_avx2 = 2**9 - 1
    ctypes.CDLL("libhwy.so.1")["_ZN3hwy14DisableTargetsEl"](ctypes.c_int64(better_than_avx2))
    cw.config(threads=settings.threads)
    report_mean(in_memory.against_numpy("without AVX-512", data.synthetic(), settings))


def partitions(settings: Settings) -> None:
    """operands whose blocks do not line up, against NumPy and against ones whose blocks do"""
    _, b, c = operands = data.synthetic()
    aligned = [cw.asarray(values) for values in operands]
    crossed = [
        aligned[0],
        cw.asarray(b, block_shape=(1, 64, 512)),
        cw.asarray(c, block_shape=(50, 25, 25)),
    ]
    # The other rows read only `a`.
    jobs = named("mean3", "trig", "norm")
    report_mean(in_memory.against_numpy("different partitions", operands, settings, jobs, crossed))
    rows = [
        Row(
            job.name,
            {OURS: partial(job.evaluate, aligned), "crossed": partial(job.evaluate, crossed)},
            job.check(operands),
        )
        for job in jobs
    ]
    for name, cost in race("Blocks that line up against crossed ones", rows, settings).items():
        report(f"the cost of different partitions on {name}", cost, most=2)


def _working_mib(growth: int, result: Any) -> float:
    return float(max(growth - (getattr(result, "nbytes_stored", 0) or 0), 0) / MIB)


def scaling(settings: Settings) -> None:
    """time and working memory at ten times the data"""
    print("\n256 MiB for each operand against 2.5 GiB")
    operands = data.synthetic()
    small = [cw.asarray(values) for values in operands]
    large = [cw.concat([array] * 10).compute() for array in small]
    for job in (job for job in JOBS if settings.wants(job.name)):
        once = job.check(operands)
        works = {OURS: partial(job.evaluate, small), "large": partial(job.evaluate, large)}

        def is_right(result: Any, is_small: bool, job: Any = job, once: Any = once) -> bool:
            if not is_small and job.result != "plane":
                result = result / 10 if job.result == "scalar" else result[-len(operands[0]) :]
            return bool(once(result, True))

        outcome = measure(Row(job.name, works, is_right), settings.repeats)
        memory = (_working_mib(outcome.growth[name], work()) for name, work in works.items())
        what = "{}: {:.0f} and {:.0f} MiB beside the result; time".format(job.name, *memory)
        report(what, outcome.seconds["large"] / outcome.seconds[OURS], most=11)


if __name__ == "__main__":
    _race_with_avx2(Settings(int(sys.argv[1]), int(sys.argv[2]), frozenset(sys.argv[3:]), Path()))
