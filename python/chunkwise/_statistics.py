"""Quantiles, scans, histograms and reductions over groups and boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _core
from ._arguments import (
    Ints,
    as_axis,
    as_correction,
    as_shape,
    as_text,
    optional_axes,
    optional_axis,
)
from ._dtypes import optional_dtype
from ._manipulation import ravel
from ._operands import ArrayLike, as_array, as_operand, as_scalar, deliver

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._array import Array

__all__ = [
    "coarsen",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "group_reduce",
    "histogram",
    "nancumprod",
    "nancumsum",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]


def _quantile(
    a: ArrayLike, q: ArrayLike, axis: Ints | None, method: str, keepdims: bool, skip_nan: bool
) -> Array:
    axes, method = optional_axes(axis), as_text(method, "method")
    return _core.quantile(as_array(a), as_operand(q), axes, bool(keepdims), method, skip_nan)


def _fractions(percents: ArrayLike) -> Any:
    # A Python number must stay one, so that it leaves the result's dtype to the array.
    return percents / 100 if isinstance(percents, int | float) else np.asarray(percents) / 100


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact quantiles. `method` is "linear", "lower", "higher", "nearest" or "midpoint"."""
    return deliver(_quantile(a, q, axis, method, keepdims, skip_nan=False), out)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact quantiles of the values that are not NaN."""
    return deliver(_quantile(a, q, axis, method, keepdims, skip_nan=True), out)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return the quantiles at `q / 100`."""
    return deliver(_quantile(a, _fractions(q), axis, method, keepdims, skip_nan=False), out)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return the quantiles at `q / 100` of the values that are not NaN."""
    return deliver(_quantile(a, _fractions(q), axis, method, keepdims, skip_nan=True), out)


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sum along `axis`, which only an array of one axis may leave out."""
    along, wanted = optional_axis(axis), optional_dtype(dtype)
    return _core.scan(as_array(x), along, wanted, bool(include_initial), False)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running product along `axis`, which only an array of one axis may leave out."""
    along, wanted = optional_axis(axis), optional_dtype(dtype)
    return _core.scan(as_array(x), along, wanted, bool(include_initial), True)


def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Return the running sum along `axis`, or of the flattened array."""
    return deliver(cumulative_sum(ravel(a) if axis is None else a, axis=axis, dtype=dtype), out)


def cumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Return the running product along `axis`, or of the flattened array."""
    return deliver(cumulative_prod(ravel(a) if axis is None else a, axis=axis, dtype=dtype), out)


def _nan_as(a: ArrayLike, value: bool) -> Array:
    array = as_array(a)
    return _core.where(_core.elementwise("isnan", [array]), as_operand(value), array)


def nancumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Return the running sum, in which NaN counts as 0."""
    return cumsum(_nan_as(a, False), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    """Return the running product, in which NaN counts as 1."""
    return cumprod(_nan_as(a, True), axis, dtype, out)


def _engine_number(x: Any) -> ArrayLike:
    """Return `x`, or its float if the engine lacks its type, as for a Fraction."""
    is_known = isinstance(x, int | complex) or hasattr(x, "dtype")
    return x if is_known and not isinstance(x, np.longdouble) else float(x)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: tuple[ArrayLike, ArrayLike] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return the counts and the edges of the bins.

    With a number of `bins` and no `range`, the array's range is computed at once.
    """
    bounds = None
    if range is not None:
        low, high = (as_scalar(_engine_number(bound), "a bound of the range") for bound in range)
        bounds = low, high
    weighting = None if weights is None else as_array(weights)
    return _core.histogram(as_array(a), as_operand(bins), bounds, weighting, bool(density))


def group_reduce(
    a: ArrayLike,
    labels: ArrayLike,
    reduction: str,
    axis: SupportsIndex = 0,
    *,
    ddof: float = 0,
    correction: float | None = None,
) -> Array:
    """Reduce the positions along `axis` that share a label, in one pass.

    The result has one position for each distinct label, in increasing order.
    """
    name = as_text(reduction, "reduction")
    lost = as_correction(ddof, correction)
    return _core.group_reduce(as_array(a), as_array(labels), name, as_axis(axis), lost)


def coarsen(
    a: ArrayLike, factors: Ints, reduction: str = "mean", *, boundary: str = "exact"
) -> Array:
    """Reduce boxes of `factors` elements.

    Where a factor does not divide its extent, the `boundary` "exact" raises, "trim" drops the rest
    and "partial" reduces it.
    """
    name, boundary = as_text(reduction, "reduction"), as_text(boundary, "boundary")
    return _core.coarsen(as_array(a), as_shape(factors, "a factor"), name, boundary)
