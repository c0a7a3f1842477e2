"""Everyday functions of NumPy's that chunkwise does not export, made lazy from those that it does.

Each has the parameters of NumPy's function, or fewer.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _functions, _manipulation, _math
from ._arguments import Ints
from ._operands import ArrayLike, as_array, deliver

if TYPE_CHECKING:
    from ._array import Array

__all__ = ["clip", "fliplr", "flipud", "hstack", "nan_to_num", "ptp", "vstack"]


def clip(
    a: ArrayLike,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    """`chunkwise.clip` has the standard's parameters, among which there is no `out`."""
    return deliver(_math.clip(a, min, max, a_min=a_min, a_max=a_max), out)


def fliplr(m: ArrayLike) -> Array:
    return _manipulation.flip(m, 1)


def flipud(m: ArrayLike) -> Array:
    return _manipulation.flip(m, 0)


def _with_rank(arrays: Iterable[ArrayLike], rank: int) -> list[Array]:
    return [a[(None,) * (rank - a.ndim)] for a in map(as_array, arrays)]


def hstack(tup: Iterable[ArrayLike]) -> Array:
    arrays = _with_rank(tup, 1)
    return _manipulation.concat(arrays, 0 if arrays[0].ndim == 1 else 1)


def vstack(tup: Iterable[ArrayLike]) -> Array:
    return _manipulation.concat(_with_rank(tup, 2))


def nan_to_num(x: Array, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        return np.nan_to_num(np.asarray(x), nan=nan, posinf=posinf, neginf=neginf)
    if x.dtype.kind != "f":
        return x.astype(x.dtype)
    largest = np.finfo(x.dtype).max
    result = x
    for is_special, value in (
        (_functions.isnan(x), nan),
        (x == np.inf, largest if posinf is None else posinf),
        (x == -np.inf, -largest if neginf is None else neginf),
    ):
        result = _math.where(is_special, np.asarray(value, x.dtype), result)
    return result


def ptp(a: ArrayLike, axis: Ints | None = None, out: Any = None, keepdims: bool = False) -> Any:
    highest, lowest = (f(a, axis, keepdims=keepdims) for f in (_functions.max, _functions.min))
    return deliver(highest - lowest, out)
