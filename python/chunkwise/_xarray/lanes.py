"""Windows, fills, ranks and quantiles along a dimension, by the engine's own operations.

Where xarray's way is lazy too, it is called first: it checks the arguments, and its result has the
right dtype, coordinates and attributes. Only the data is then replaced.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import dtypes, duck_array_ops
from xarray.core.options import _get_keep_attrs

from .._arrays import operations
from .._arrays.array import Array
from .data import result_of, unlabelled

Original = Callable[..., Any]

_ROLLING = {"sum", "mean", "var", "std", "min", "max", "median"}


def is_lazy(variable: Any, kinds: str = "biuf") -> bool:
    """Whether a Variable or a DataArray has an Array with elements of those kinds."""
    data = getattr(variable, "variable", variable)._data
    return isinstance(data, Array) and data.dtype.kind in kinds and data.size > 0


def kept_attrs(source: Any, keep_attrs: bool | None = None) -> Any:
    keeps = _get_keep_attrs(default=True) if keep_attrs is None else keep_attrs
    return source.attrs if keeps else None


def with_data(result: Any, values: Array, source: Any) -> Any:
    return result.copy(deep=False, data=result_of(values.astype(result.dtype), source.data))


def rolling(original: Original, self: Any, array_agg_func: Any, **options: Any) -> Any:
    result = original(self, array_agg_func, **options)
    name = "mean" if array_agg_func is None else array_agg_func.__name__
    suits = (
        name in _ROLLING
        and is_lazy(self.obj)
        and is_lazy(result, "f")
        and options.keys().isdisjoint({"skipna", "min_count", "dtype"})
        and len(set(self.center)) == 1
        and self.min_periods <= math.prod(self.window)
    )
    if not suits:
        return result
    values = operations.rolling(
        unlabelled(self.obj.data),
        self.window,
        name,
        self.obj.get_axis_num(self.dim),
        self.center[0],
        self.min_periods,
        ddof=options.get("ddof", 0),
    )
    return with_data(result, values, self.obj)


def exponential_mean(original: Original, self: Any, keep_attrs: bool | None = None) -> Any:
    if self.min_weight > 0 or not isinstance(self.obj, xr.DataArray) or not is_lazy(self.obj, "f"):
        return original(self, keep_attrs)
    axis = self.obj.get_axis_num(self.dim)
    values = operations.ewm_mean(unlabelled(self.obj.data), self.alpha, axis)
    attrs = kept_attrs(self.obj, keep_attrs)
    return self.obj._replace(xr.Variable(self.obj.dims, result_of(values, self.obj.data), attrs))


def _filled(fill: Callable[..., Array], array: Array, limit: int | None, axis: int) -> Array:
    if limit == 0 or array.dtype.kind not in "fcmM":
        return array.copy()
    is_limited = limit is not None and limit < array.shape[axis]
    return result_of(fill(array, axis, limit if is_limited else None), array)


def fill_forward(_original: Original, array: Array, n: int | None, axis: int, **_: Any) -> Array:
    return _filled(operations.ffill, array, n, axis)


def fill_backward(_original: Original, arr: Array, n: int | None = None, axis: int = -1) -> Array:
    return _filled(operations.bfill, arr, n, axis)


def rank(original: Original, self: Any, dim: Hashable, pct: bool = False) -> Any:
    if not is_lazy(self):
        return original(self, dim, pct)
    ranks = operations.rankdata(self.data, axis=self.get_axis_num(dim), nan_policy="omit")
    ranked = xr.Variable(self.dims, result_of(ranks, self.data), kept_attrs(self))
    return ranked / self.notnull().sum(dim) if pct else ranked


def quantile(
    original: Original,
    self: Any,
    q: Any,
    dim: Any = None,
    method: str = "linear",
    keep_attrs: bool | None = None,
    skipna: bool | None = None,
    **options: Any,
) -> Any:
    """Without Dask, xarray would call NumPy on each block."""
    result = original(self, q, dim, method, keep_attrs, skipna, **options)
    if not is_lazy(self, "iuf") or any(options.values()):
        return result
    axes = [axis for axis, own in enumerate(self.dims) if own not in result.dims]
    function = operations.quantile if skipna is False else operations.nanquantile
    values = function(unlabelled(self.data), np.asarray(q, np.float64), axes, method=method)
    return result.copy(
        deep=False, data=result_of(values.reshape(result.shape), self.data, axis=axes)
    )


def _label_of_extreme(
    original: Original, array: Any, dim: Any, worst: float, options: dict[str, Any]
) -> Any:
    """xarray would look for lanes without values first, and so read the array twice."""
    if dim is None or options.get("skipna") is False or not is_lazy(array, "f"):
        return original(array, dim, **options)
    filled = array.copy(deep=False, data=np.where(np.isnan(array.data), worst, array.data))
    labels = original(filled, dim, **options | {"skipna": False})
    result = labels.where(array.variable.notnull().any(dim), options.get("fill_value", dtypes.NA))
    result.attrs = labels.attrs
    return result


def label_of_greatest(original: Original, self: Any, dim: Any = None, **options: Any) -> Any:
    return _label_of_extreme(original, self, dim, -np.inf, options)


def label_of_least(original: Original, self: Any, dim: Any = None, **options: Any) -> Any:
    return _label_of_extreme(original, self, dim, np.inf, options)


def _mean_by_numpy(values: Any, **options: Any) -> Any:
    with xr.set_options(use_numbagg=False):
        return duck_array_ops.mean(values, **options)


def coarsen(original: Original, self: Any, obj: Any, *args: Any, **options: Any) -> None:
    """For the means of the coordinates, numbagg would spend a second compiling."""
    original(self, obj, *args, **options)
    self.coord_func = {
        name: _mean_by_numpy if function in ("mean", duck_array_ops.mean) else function
        for name, function in self.coord_func.items()
    }
