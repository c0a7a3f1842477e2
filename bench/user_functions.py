"""The races of users' own functions."""

import subprocess
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .harness import OURS, Row, Settings, Values, matches, race, report
from .jobs import named

_POLY = "float poly(float a) { return (a - 1.35f) * (a - 4.45f) * (a - 8.5f); }"


def _report_excess(what: str, ratio: float | None, most: float) -> None:
    report(what, ratio and 100 * (1 / ratio - 1), "%", most=most)


def bitcode(settings: Settings) -> None:
    """poly as a C function against the built-in expression"""
    path = settings.scratch / "bench.bc"
    command = ["clang-19", "-O2", "-c", "-emit-llvm", "-x", "c", "-", "-o", str(path)]
    subprocess.run(command, input=_POLY, text=True, check=True)
    poly = cw.load_library("bench", path).poly

    (job,) = named("poly")
    operands = data.synthetic()
    a = cw.asarray(operands[0])
    contenders = {OURS: lambda: poly(a).compute(), "built-in": lambda: job.evaluate([a, a, a])}
    row = Row("poly", contenders, job.check(operands))
    # The runs are short, and the goal is finer than the noise in a few of them.
    more = replace(settings, repeats=8 * settings.repeats)
    ratios = race("A bitcode function against the built-in expression", [row], more)
    _report_excess("time beyond the built-in expression's", ratios.get("poly"), most=10)


def _escape(x: float, y: float, limit: int) -> int:
    real = imag = 0.0
    for step in range(limit):
        if real * real + imag * imag > 4:
            return step
        real, imag = real * real - imag * imag + x, 2 * real * imag + y
    return limit


def udf(settings: Settings) -> None:
    """Mandelbrot as a udf against a parallel Numba loop"""
    import numba

    numba.set_num_threads(settings.threads)
    compiled: Callable[..., Any] = numba.njit(_escape)

    def loop(xs: Values, ys: Values, limit: int) -> Values:
        out = np.empty((len(ys), len(xs)), np.int64)
        for row in numba.prange(len(ys)):
            for column in range(len(xs)):
                out[row, column] = compiled(xs[column], ys[row], limit)
        return out

    # The set is symmetric, so two threads that take half of the rows each have equal work.
    xs, ys, limit = np.linspace(-2, 0.5, 2048), np.linspace(-1.25, 1.25, 2048), 200
    parallel, escape = numba.njit(parallel=True)(loop), cw.udf(_escape)
    contenders = {
        OURS: lambda: np.asarray(escape(xs, ys[:, None], limit)),
        "Numba": lambda: parallel(xs, ys, limit),
    }
    row = Row("mandelbrot", contenders, matches(parallel(xs, ys, limit)))
    ratios = race("A udf against a parallel Numba loop", [row], settings)
    _report_excess("time beyond Numba's", ratios.get("mandelbrot"), most=15)
