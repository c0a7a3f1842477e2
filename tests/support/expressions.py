"""An expression for each kind of node and algorithm, with NumPy's answer."""

import numpy as np

import chunkwise as cw

X = np.random.default_rng(0).normal(size=(48, 50, 30))
LAYOUT = {"chunk_shape": (8, 25, 30), "block_shape": (4, 5, 30)}
_LABELS = np.arange(48) % 5
_EDGES = np.linspace(-3, 3, 13)


def _by_label(xp, x, name):
    if xp is cw:
        return cw.group_reduce(x, _LABELS, name, axis=0)
    return np.stack([getattr(np, name)(x[label == _LABELS], axis=0) for label in range(5)])


# Each takes the module and an array like X.
KINDS = {
    "arithmetic": lambda xp, x: xp.where(x > 0, xp.sin(x) * 2.5, x**2),
    "view": lambda xp, x: x[::-2, 3, None, 1:].T,
    "index arrays": lambda xp, x: x[[5, 1, 1, 40], :, [2, 9, 0, 3]],
    "stencil": lambda xp, x: x[2:] - 2 * x[1:-1] + x[:-2],
    "generator": lambda xp, x: x + xp.arange(30) + xp.eye(50, 30),
    "numpy operand": lambda xp, x: x * np.asfortranarray(X[0]),
    "sum": lambda xp, x: x.sum(),
    "moments": lambda xp, x: x.std(axis=0) + xp.nanmean(x, axis=(0, 1)),
    "anomaly": lambda xp, x: x - x.mean(axis=0),
    "positions": lambda xp, x: xp.nanargmax(x, axis=1) + x.argmin(),
    "labels": lambda xp, x: _by_label(xp, x, "mean"),
    "concat": lambda xp, x: xp.concatenate([x[:7], -x, xp.roll(x, 3, axis=0)]),
    "reshape": lambda xp, x: x.reshape(40, -1) + 1,
    "windows": lambda xp, x: np.lib.stride_tricks.sliding_window_view(x, 3, axis=0).max(axis=-1),
    "scan": lambda xp, x: xp.cumsum(x, axis=0),
    "histogram": lambda xp, x: xp.histogram(x, _EDGES, weights=x * x)[0],
    "quantiles": lambda xp, x: xp.quantile(x, [0.1, 0.5], axis=0),
    "labelled median": lambda xp, x: _by_label(xp, x, "median"),
    "product": lambda xp, x: x.reshape(48, -1) @ x.reshape(48, -1).T,
    "table": lambda xp, x: x[0, 0][np.arange(70_000) % 30],
    "large mask": lambda xp, x: xp.concatenate([x] * 4)[np.concatenate([X] * 4) > -2],
    "sort": lambda xp, x: xp.sort(x, axis=0) + xp.argsort(x, axis=1),
    "search": lambda xp, x: xp.searchsorted(_EDGES, x, side="right") + xp.isin(x, X[3]),
    "pick": lambda xp, x: xp.take_along_axis(x, xp.argsort(-x, axis=0)[:3], axis=0),
    "inverse": lambda xp, x: xp.unique(xp.floor(x), return_inverse=True)[1],
    "empty": lambda xp, x: x[:0] + 1,
}


# Enough values for a reduction to have many parts, and so unlike that any other order shows.
LARGE = np.prod(np.random.default_rng(1).normal(size=(9, 64, 400, 30)), axis=0)
REDUCTIONS = {
    "sum": lambda xp, x: x.sum(),
    "mean along": lambda xp, x: x.mean(axis=(0, 1)),
    "variance": lambda xp, x: xp.nanvar(xp.where(x > 1, np.nan, x), axis=(0, 1)),
    "product": lambda xp, x: (1 + x / 1e4).prod(),
    "extremes": lambda xp, x: x.argmax() + x.min(),
    "weights": lambda xp, x: xp.histogram(x, _EDGES, weights=x)[0],
    "inner product": lambda xp, x: xp.tensordot(x, x, axes=[(0, 1), (0, 1)]),
    "running sum": lambda xp, x: xp.cumsum(x, axis=1).sum(axis=(0, 1)),
}

OTHER_DTYPES = {
    "float16": X.astype("float16"),
    "complex": X + 1j * X[::-1],
    "datetime": (X * 1e6).astype("int64").astype("M8[s]"),
    "timedelta": (X * 1e6).astype("int64").astype("m8[ms]"),
    "bytes": (X * 99).astype("int16").astype("S4"),
    "unicode": (X * 99).astype("int16").astype("U4"),
    "strings": (X * 99).astype("int16").astype("T"),
    "bool": X > 0,
}


def uses_of(xp, x):
    """Return what can be computed from one of OTHER_DTYPES."""
    uses = [xp.concatenate([x[9:], x[:9]]), (x == x[0]).sum(axis=0)]
    if x.dtype.kind in "fcMm":
        uses += [x - x.max(axis=0), x.min()]
    if x.dtype.kind in "fcm":
        uses += [x.mean(axis=(0, 1)), xp.cumsum(x, axis=0)]
    return uses


def draws(rng):
    """Return one array that has every sampler in it."""
    shape = (40, 30)
    return cw.stack(
        [
            rng.random(shape, dtype="float32"),
            rng.normal(size=shape),
            rng.normal(size=shape, dtype="float32"),
            rng.integers(7, size=shape),
            rng.gamma(cw.arange(1, 31), size=shape),
            rng.beta(2, 3, shape),
            rng.binomial(9, 0.3, shape),
            rng.poisson(4, shape),
        ]
    )
