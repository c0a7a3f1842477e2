"""The compute rows, written once for every library with NumPy's names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import chunkwise as cw

from .harness import Values, matches


def _stencil(xp: Any, a: Any, b: Any, c: Any) -> Any:
    around = a[..., :-2, 1:-1] + a[..., 2:, 1:-1] + a[..., 1:-1, :-2] + a[..., 1:-1, 2:]
    return around - 4 * a[..., 1:-1, 1:-1]


@dataclass(frozen=True)
class Job:
    name: str
    result: Literal["array", "plane", "scalar"]
    #: "exact" must equal NumPy bit for bit; "sums" are checked against NumPy in float64.
    accuracy: Literal["exact", "math", "sums"]
    #: Takes a module with NumPy's names, and the operands a, b and c.
    formula: Callable[[Any, Any, Any, Any], Any]

    def check(
        self, operands: Sequence[Values], read: Callable[[Any], Values] = np.asarray
    ) -> Callable[[Any, bool], bool]:
        if self.accuracy == "sums":
            operands = [x.astype(np.float64, copy=False) for x in operands]
        expected = np.asarray(self.formula(np, *operands))
        scale = float(np.nanmax(np.abs(operands[0][0]))) if self.accuracy == "sums" else 1
        return matches(expected, 0 if self.accuracy == "exact" else 1e-6, scale, read)

    def evaluate(self, operands: Sequence[cw.Array], **layout: Any) -> Any:
        lazy = self.formula(cw, *operands)
        return lazy.item() if self.result == "scalar" else lazy.compute(**layout)


JOBS = (
    Job("mean3", "array", "exact", lambda xp, a, b, c: (a + b + c) / 3),
    Job("poly", "array", "exact", lambda xp, a, b, c: (a - 1.35) * (a - 4.45) * (a - 8.5)),
    Job("trig", "array", "math", lambda xp, a, b, c: xp.sin(a) * xp.cos(b) + xp.exp(-c / 10)),
    Job("norm", "scalar", "sums", lambda xp, a, b, c: xp.sum(xp.sqrt(a * a + b * b))),
    Job("sum", "scalar", "sums", lambda xp, a, b, c: xp.sum(a)),
    Job("mean0", "plane", "sums", lambda xp, a, b, c: xp.mean(a, axis=0)),
    Job("std0", "plane", "sums", lambda xp, a, b, c: xp.std(a, axis=0)),
    Job("anomaly", "array", "sums", lambda xp, a, b, c: a - xp.mean(a, axis=0)),
    Job("stencil", "array", "exact", _stencil),
)

#: The rows that reduce along the first axis.
AXIS_JOBS = ("mean0", "std0", "anomaly")


def named(*names: str) -> tuple[Job, ...]:
    return tuple(job for job in JOBS if job.name in names)


OTHER_JOBS = (
    Job("select", "array", "exact", lambda xp, a, b, c: xp.where(a > b, a - c, b + c)),
    Job("humidity", "array", "math", lambda xp, a, b, c: 6.1 * xp.exp(17.6 * a / (b + 243))),
    Job("bearing", "array", "math", lambda xp, a, b, c: xp.atan2(a, b)),
    Job("tendency", "array", "exact", lambda xp, a, b, c: a[1:] - a[:-1]),
    Job("rmse", "scalar", "sums", lambda xp, a, b, c: xp.sqrt(xp.mean((a - b) ** 2))),
    Job("max2", "plane", "exact", lambda xp, a, b, c: xp.max(a, axis=2)),
    Job("nanmean1", "plane", "sums", lambda xp, a, b, c: xp.nanmean(a, axis=1)),
    Job("zscore", "array", "sums", lambda xp, a, b, c: (a - xp.mean(a)) / xp.std(a)),
)

INTEGER_JOBS = (
    Job("add3", "array", "exact", lambda xp, a, b, c: a + b - c),
    Job("select", "array", "exact", lambda xp, a, b, c: xp.where(a > b, a - c, b + c)),
    Job("count", "scalar", "exact", lambda xp, a, b, c: xp.count_nonzero(a > b)),
    Job("total", "scalar", "exact", lambda xp, a, b, c: xp.sum(a)),
    *named("mean0", "std0", "stencil"),
)
