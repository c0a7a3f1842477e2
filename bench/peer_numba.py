"""A parallel Numba loop for each compute row, on float32."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba import prange

from .harness import Values, Work

_loop: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(parallel=True, fastmath=True)
f32 = np.float32


@_loop
def _mean3(a: Values, b: Values, c: Values, out: Values) -> None:
    for i in prange(a.size):
        out[i] = (a[i] + b[i] + c[i]) / f32(3)


@_loop
def _poly(a: Values, b: Values, c: Values, out: Values) -> None:
    for i in prange(a.size):
        out[i] = (a[i] - f32(1.35)) * (a[i] - f32(4.45)) * (a[i] - f32(8.5))


@_loop
def _trig(a: Values, b: Values, c: Values, out: Values) -> None:
    for i in prange(a.size):
        out[i] = np.sin(a[i]) * np.cos(b[i]) + np.exp(-c[i] / f32(10))


@_loop
def _norm(a: Values, b: Values) -> float:
    total = 0.0
    for t in prange(len(a)):
        plane = f32(0)
        for i in range(a.shape[1]):
            plane += np.sqrt(a[t, i] * a[t, i] + b[t, i] * b[t, i])
        total += float(plane)
    return total


@_loop
def _sum(a: Values) -> float:
    total = 0.0
    for t in prange(len(a)):
        plane = f32(0)
        for i in range(a.shape[1]):
            plane += a[t, i]
        total += float(plane)
    return total


# The next two take the plane in bands, so that they read long runs and keep their sums in cache.


@_loop
def _mean0(a: Values, out: Values) -> None:
    steps, bands, width = a.shape
    for band in prange(bands):
        total = np.zeros(width, f32)
        for t in range(steps):
            for x in range(width):
                total[x] += a[t, band, x]
        for x in range(width):
            out[band, x] = total[x] / steps


@_loop
def _std0(a: Values, out: Values) -> None:
    steps, bands, width = a.shape
    for band in prange(bands):
        total, squares = np.zeros(width), np.zeros(width)
        for t in range(steps):
            for x in range(width):
                value = np.float64(a[t, band, x])
                total[x] += value
                squares[x] += value * value
        for x in range(width):
            out[band, x] = np.sqrt(squares[x] / steps - (total[x] / steps) ** 2)


@_loop
def _subtract_plane(a: Values, plane: Values, out: Values) -> None:
    for t in prange(len(a)):
        for i in range(plane.size):
            out[t, i] = a[t, i] - plane[i]


@_loop
def _stencil(a: Values, out: Values) -> None:
    for t in prange(len(a)):
        for y in range(out.shape[1]):
            above, row, below = a[t, y], a[t, y + 1], a[t, y + 2]
            for x in range(out.shape[2]):
                around = above[x + 1] + below[x + 1] + row[x] + row[x + 2]
                out[t, y, x] = around - f32(4) * row[x + 1]


def contenders(operands: Sequence[Values], threads: int) -> dict[str, Work]:
    numba.set_num_threads(threads)
    a, b, _ = operands
    steps, height, width = a.shape

    def elementwise(loop: Callable[..., Any]) -> Values:
        out = np.empty(a.shape, f32)
        loop(*(x.reshape(-1) for x in (*operands, out)))
        return out

    def along_time(loop: Callable[..., Any]) -> Values:
        out = np.empty((height, width), f32)
        loop(a.reshape(steps, 16, -1), out.reshape(16, -1))
        return out

    def anomaly() -> Values:
        out = np.empty(a.shape, f32)
        mean = along_time(_mean0).reshape(-1)
        _subtract_plane(a.reshape(steps, -1), mean, out.reshape(steps, -1))
        return out

    def stencil() -> Values:
        out = np.empty((steps, height - 2, width - 2), f32)
        _stencil(a, out)
        return out

    return {
        "mean3": lambda: elementwise(_mean3),
        "poly": lambda: elementwise(_poly),
        "trig": lambda: elementwise(_trig),
        "norm": lambda: _norm(a.reshape(steps, -1), b.reshape(steps, -1)),
        "sum": lambda: _sum(a.reshape(steps, -1)),
        "mean0": lambda: along_time(_mean0),
        "std0": lambda: along_time(_std0),
        "anomaly": anomaly,
        "stencil": stencil,
    }
