"""Derivatives, integrals and interpolation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..harness import Values
from .case import Case, Family, Peer


def _calculus() -> Iterator[Case]:
    peers: dict[str, Peer] = {"NumPy": lambda x, axis: np.gradient(x, axis=axis)}
    yield Case("gradient", "gradient(a, axis={axis})", peers)
    peers = {"NumPy": lambda x, axis: np.trapezoid(x, axis=axis)}
    yield Case("trapezoid", "trapezoid(a, axis={axis})", peers)
    peers = {"NumPy": lambda x, axis: np.average(x, axis, _grids(x.shape, axis)["old"])}
    yield Case("average", "average(a, {axis}, old)", peers, _grids)


def _grids(shape: tuple[int, ...], axis: int) -> dict[str, Any]:
    length = shape[axis]
    return {"old": np.arange(length, dtype=np.float32), "new": np.arange(0.3, length - 1, 1.7)}


def _interpolation() -> Iterator[Case]:
    from scipy import interpolate, sparse

    def by_scipy(x: Values, axis: int) -> Any:
        old, new = _grids(x.shape, axis).values()
        return interpolate.interp1d(old, x, axis=axis, copy=False, assume_sorted=True)(new)

    yield Case("regrid", "interpolate(a, old, new, {axis})", {"SciPy": by_scipy}, _grids)

    xp = np.linspace(-400, 400, 1000)
    table = {"xp": xp, "fp": np.sqrt(xp + 400)}
    peers: dict[str, Peer] = {"NumPy": lambda x, axis: np.interp(x, xp, table["fp"])}
    yield Case("table", "interp(a, xp, fp)", peers, lambda shape, axis: table)

    def smoothing(length: int) -> Any:
        band = sparse.diags_array([0.25] * 4, offsets=range(4), shape=(length, length))
        return band.tocsr()[::2].astype(np.float32)

    def rows(shape: tuple[int, ...], axis: int) -> dict[str, Any]:
        matrix = smoothing(shape[axis])
        return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}

    def product(x: Values, axis: int) -> Any:
        lanes = np.moveaxis(x, axis, 0)
        flat = smoothing(len(lanes)) @ lanes.reshape(len(lanes), -1)
        return np.moveaxis(flat.reshape(-1, *lanes.shape[1:]), 0, axis)

    text = "sparse_matmul((data, indices, indptr, a.shape[{axis}]), a, {axis})"
    yield Case("sparse", text, {"SciPy": product}, rows)


FAMILIES = [Family("calculus", _calculus), Family("interpolation", _interpolation)]
