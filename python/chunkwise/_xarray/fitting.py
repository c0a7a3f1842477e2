"""Interpolation and least squares, by the engine's own operations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.core import missing
from xarray.core.duck_array_ops import timedelta_to_numeric

from .. import linalg
from .._arrays import operations
from .._arrays.array import Array
from .data import result_of, unlabelled
from .lanes import is_lazy, with_data

Original = Callable[..., Any]


def fill_gaps(
    original: Original,
    self: Any,
    dim: Any = None,
    use_coordinate: Any = True,
    method: str = "linear",
    limit: int | None = None,
    max_gap: Any = None,
    keep_attrs: bool | None = None,
    **options: Any,
) -> Any:
    result = original(self, dim, use_coordinate, method, limit, max_gap, keep_attrs, **options)
    if method != "linear" or options or limit == 0 or not is_lazy(self, "f"):
        return result
    is_time = isinstance(self.indexes.get(dim), pd.DatetimeIndex | xr.CFTimeIndex)
    if max_gap is not None and is_time and use_coordinate:
        max_gap = timedelta_to_numeric(max_gap)
    coords = missing.get_clean_interp_index(self, dim, use_coordinate=use_coordinate)
    values = operations.interpolate_na(
        unlabelled(self.data), self.get_axis_num(dim), limit, coords=coords, max_gap=max_gap
    )
    return with_data(result, values, self)


def _rises(coords: Any) -> bool:
    steps = np.diff(coords)
    return len(steps) > 0 and bool(np.isfinite(steps).all() and (steps > 0).all())


def interpolate(
    original: Original,
    var: Any,
    indexes_coords: Mapping[Hashable, Any],
    *,
    method: str,
    kwargs: Any,
) -> Any:
    """For `interp`, on dimensions that have been sorted."""
    new_dims = {dim: n for _, new in indexes_coords.values() for dim, n in new.sizes.items()}
    kept = [dim for dim in var.dims if dim not in indexes_coords]
    fill_value = kwargs.get("fill_value", np.nan)
    if len(indexes_coords) == 1:  # SciPy's two interpolators spell these differently.
        fill_value = {"None": np.nan, "extrapolate": None}.get(str(fill_value), fill_value)
    suits = (
        method in ("linear", "nearest")
        and is_lazy(var, "iuf")
        and len(kept) > 0
        and kwargs.keys() <= {"fill_value", "bounds_error"}
        and not kwargs.get("bounds_error")
        and (fill_value is None or isinstance(fill_value, int | float))
        and new_dims.keys().isdisjoint(kept)
    )
    if suits:
        old, new = missing._floatize_x(*map(list, zip(*indexes_coords.values())))
        coords = [x.values.astype(np.float64) for x in old]
        suits = all(map(_rises, coords))
    if not suits:
        return original(var, indexes_coords, method=method, kwargs=kwargs)
    points = [np.asarray(x.set_dims(new_dims), np.float64).ravel() for x in new]
    if len(coords) == 1 and method == "linear":
        # A point on the grid is NaN if its neighbour is. In one dimension SciPy takes the one
        # before, and the engine always takes the next.
        coords, points = [-coords[0]], [-points[0]]
    axes = var.get_axis_num(list(indexes_coords))
    data = unlabelled(var.data)
    data = data if data.dtype.kind == "f" else data.astype(np.float64)
    values = operations.interpolate_points(data, coords, points, axes, method, fill_value)
    dims = [*kept[: min(axes)], *new_dims, *kept[min(axes) :]]
    values = values.reshape([new_dims.get(dim, var.sizes.get(dim)) for dim in dims])
    result = xr.Variable(dims, result_of(values.astype(data.dtype), var.data), var.attrs)
    return result.transpose(*kept, *new_dims)


def polyfit(
    original: Original,
    obj: Any,
    dim: Hashable,
    deg: int,
    skipna: Any = None,
    *args: Any,
    **more: Any,
) -> Any:
    """xarray would read each variable to see whether it has NaN."""
    return original(obj, dim, deg, skipna is None or skipna, *args, **more)


def least_squares(
    _original: Original, lhs: Any, rhs: Array, rcond: float | None = None, skipna: bool = False
) -> tuple[Array, Array]:
    values = unlabelled(rhs).astype(np.result_type(rhs.dtype, np.float64))
    coefficients, residuals = linalg.lstsq(lhs, values, rcond, skipna=skipna)[:2]
    if residuals.size == 0:
        residuals = coefficients[0] * np.nan
    return result_of(coefficients, rhs), result_of(residuals, rhs)
