"""Many everyday calls of NumPy, each spelled alike for a plain array and for ours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from .field import field
from .harness import OURS, Row, Settings, Values, matches, race, report, report_mean, require, timed


@dataclass(frozen=True)
class Operands:
    a: Any
    b: Any
    flat: Any
    matrix: Any
    triples: Any
    #: Integers below 256, in the shape of `a`, and a value for each.
    codes: Any
    table: Any
    #: A permutation of the rows of `matrix`, and random positions in `flat`.
    order: Any
    picks: Any

    def compressed(self) -> "Operands":
        return Operands(*(cw.asarray(getattr(self, each.name)) for each in fields(self)))


#: Arguments of `operands`.
LARGE = ((200, 250, 300), 2500)
SMALL = ((10, 10, 10), 25)


def operands(shape: tuple[int, int, int], rows: int) -> Operands:
    random = np.random.default_rng(0)
    a, b = (values - np.median(values) for values in (field(seed, shape) for seed in range(2)))
    a, b = ((values.view(np.uint32) & 0xFFFFE000).view(np.float32) for values in (a, b))
    flat = a.reshape(-1)
    return Operands(
        a=a,
        b=b,
        flat=flat,
        matrix=flat.reshape(rows, -1),
        triples=flat[: flat.size // 3 * 3].reshape(-1, 3),
        codes=np.interp(a, (a.min(), a.max()), (0, 255)).astype(np.uint8),
        table=random.random(256, np.float32),
        order=random.permutation(rows),
        picks=random.integers(flat.size, size=flat.size // 15),
    )


#: NumPy hands each call on our arrays to chunkwise. Where it would only make a view, it copies.
CALLS: dict[str, Callable[[Operands], Any]] = {
    "add": lambda x: x.a + x.b,
    "scale": lambda x: x.a * 2 + 1,
    "compare": lambda x: x.a > x.b,
    "where": lambda x: np.where(x.a > 0, x.a, x.b),
    "clip": lambda x: np.clip(x.a, -1, 1),
    "round": lambda x: np.round(x.a, 1),
    "astype": lambda x: x.a.astype(np.float64),
    "exp": lambda x: np.exp(x.a / 50),
    "log": lambda x: np.log1p(np.abs(x.a)),
    "power": lambda x: np.abs(x.a) ** 1.5,
    "hypot": lambda x: np.hypot(x.a, x.b),
    "arctan2": lambda x: np.arctan2(x.a, x.b),
    "remainder": lambda x: x.a % 3,
    "nan_to_num": lambda x: np.nan_to_num(x.a),
    "isclose": lambda x: np.isclose(x.a, x.b),
    "sum": lambda x: np.abs(x.a).sum(),
    "sum0": lambda x: x.a.sum(axis=0),
    "sum2": lambda x: x.a.sum(axis=2),
    "max": lambda x: x.a.max(),
    "max1": lambda x: x.a.max(axis=1),
    "argmax0": lambda x: x.a.argmax(axis=0),
    "argmax2": lambda x: x.a.argmax(axis=2),
    "var": lambda x: x.a.var(),
    "nanmean0": lambda x: np.nanmean(x.a, axis=0),
    "nanstd2": lambda x: np.nanstd(x.a, axis=2),
    "any0": lambda x: (x.a > 5).any(axis=0),
    "count": lambda x: np.count_nonzero(x.a > 0),
    "median": lambda x: np.median(x.a),
    "median2": lambda x: np.median(x.a, axis=2),
    "quantile0": lambda x: np.quantile(x.a, [0.1, 0.9], axis=0),
    "histogram": lambda x: np.histogram(x.a, 64, (-32, 32))[0],
    "bincount": lambda x: np.bincount(x.codes.reshape(-1)),
    "cumsum0": lambda x: np.cumsum(x.a, axis=0),
    "cumsum2": lambda x: np.cumsum(x.a, axis=2),
    "diff0": lambda x: np.diff(x.a, axis=0),
    "diff2": lambda x: np.diff(x.a, axis=2),
    "gradient1": lambda x: np.gradient(x.a, axis=1),
    "sort0": lambda x: np.sort(x.a, axis=0),
    "sort2": lambda x: np.sort(x.a, axis=2),
    "sort": lambda x: np.sort(x.flat),
    "argsort2": lambda x: np.argsort(x.a, axis=2, kind="stable"),
    "unique": lambda x: np.unique(x.codes),
    "isin": lambda x: np.isin(x.codes, [3, 50, 128, 200]),
    "searchsorted": lambda x: np.searchsorted(np.sort(x.table), x.a),
    "nonzero": lambda x: np.flatnonzero(x.a > 0),
    "mask": lambda x: x.a[x.a > 0],
    "picks": lambda x: x.flat[x.picks],
    "look-up": lambda x: x.table[x.codes],
    "permuted": lambda x: x.matrix[x.order],
    "column": lambda x: x.triples[:, 1].copy(),
    "strided": lambda x: x.a[:, :, ::3].copy(),
    "flip": lambda x: x.a[:, :, ::-1].copy(),
    "transpose": lambda x: x.a.transpose(2, 1, 0).copy(),
    "reshape": lambda x: x.a.reshape(x.matrix.shape) + x.matrix,
    "roll": lambda x: np.roll(x.a, 7, axis=2),
    "pad": lambda x: np.pad(x.a, 2, mode="edge"),
    "concatenate": lambda x: np.concatenate([x.a, x.b], axis=1),
    "stack": lambda x: np.stack([x.a, x.b], axis=-1),
    "repeat2": lambda x: np.repeat(x.a, 2, axis=2),
    "tile": lambda x: np.tile(x.a, (2, 1, 1)),
    "triu": lambda x: np.triu(x.matrix),
    "gram": lambda x: x.matrix @ x.matrix.T,
    "einsum": lambda x: np.einsum("ijk,ijk->jk", x.a, x.b),
    "rfft2": lambda x: np.abs(np.fft.rfft(x.a, axis=2)),
}


def _evaluated(call: Callable[[Operands], Any], given: Operands) -> Any:
    result = call(given)
    return result.compute() if isinstance(result, cw.Array) else result


def check_for(
    result: Any, read: Callable[[Any], Values] = np.asarray
) -> Callable[[Any, bool], bool]:
    expected = np.asarray(result)
    # NumPy adds in single precision, and so is itself only this near to the right sum.
    tolerance = 1e-5 if expected.dtype.kind == "f" else 0
    return matches(expected, tolerance, float(np.abs(expected).max()), read)


def rows(plain: Operands, settings: Settings) -> Iterator[Row]:
    ours = plain.compressed()
    for name, call in CALLS.items():
        if not settings.wants(name):
            continue
        check = check_for(call(plain))
        yield Row(
            name, {OURS: partial(_evaluated, call, ours), "NumPy": partial(call, plain)}, check
        )


def breadth(settings: Settings) -> None:
    """many everyday calls against NumPy, on 57 MiB and on 1,000 elements"""
    large = operands(*LARGE)
    ratios = race("Everyday calls on 200 x 250 x 300 float32", rows(large, settings), settings)
    report_mean(ratios, least=2.5, least_row=0.8)

    microseconds = {}
    for row in rows(operands(*SMALL), settings):
        work = row.contenders[OURS]
        assert work
        require(row.is_right(work(), True), row.name)
        microseconds[row.name] = 1e6 * min(timed(work) for _ in range(20 * settings.repeats))
    slowest = sorted(microseconds, key=microseconds.__getitem__, reverse=True)
    print("\nMicroseconds on 1,000 elements:", *(f"{n} {microseconds[n]:.0f}," for n in slowest))
    report("slowest", max(microseconds.values(), default=None), " µs", most=100)
