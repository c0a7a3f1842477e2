"""Lazy arrays that take no memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex

import numpy as np

from . import _core
from ._arguments import Ints, as_int, as_shape, as_text
from ._devices import Device, check_device
from ._dtypes import DType, as_dtype, float64, optional_dtype
from ._operands import ArrayLike, as_array, as_scalar

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._array import Array

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "fromfunction",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def full(
    shape: Ints,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """Return an array of one number."""
    check_device(device)
    return _core.full(as_shape(shape), as_scalar(fill_value, "fill_value"), optional_dtype(dtype))


def zeros(shape: Ints, dtype: DTypeLike | None = None, *, device: Device | None = None) -> Array:
    """Return an array of zeros."""
    check_device(device)
    return full(shape, np.zeros((), as_dtype(dtype)))


def ones(shape: Ints, dtype: DTypeLike | None = None, *, device: Device | None = None) -> Array:
    """Return an array of ones."""
    check_device(device)
    return full(shape, 1, as_dtype(dtype))


def empty(shape: Ints, dtype: DTypeLike | None = None, *, device: Device | None = None) -> Array:
    """Return an array to be filled, which reads as zeros until then."""
    check_device(device)
    return zeros(shape, dtype)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """Return an array of one number, with the shape and dtype of `a`."""
    check_device(device)
    return _core.full_like(as_array(a), as_scalar(fill_value, "fill_value"), optional_dtype(dtype))


def zeros_like(
    a: ArrayLike, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    """Return zeros with the shape and dtype of `a`."""
    check_device(device)
    like = as_array(a)
    return full_like(like, np.zeros((), like.dtype if dtype is None else as_dtype(dtype)), dtype)


def ones_like(
    a: ArrayLike, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    """Return ones with the shape and dtype of `a`."""
    check_device(device)
    return full_like(a, 1, dtype)


def empty_like(
    a: ArrayLike, dtype: DTypeLike | None = None, *, device: Device | None = None
) -> Array:
    """Return an array to be filled, with the shape and dtype of `a`. It reads as zeros."""
    check_device(device)
    return zeros_like(a, dtype)


def arange(
    start: ArrayLike = 0,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """Return evenly spaced values up to `stop`. A single argument is the stop."""
    check_device(device)
    if stop is None:
        start, stop = 0, start
    first, end = as_scalar(start, "start"), as_scalar(stop, "stop")
    return _core.arange(first, end, as_scalar(step, "step"), optional_dtype(dtype))


def _type_between(*ends: Any) -> DType:
    """Return the inexact dtype that NumPy gives to values between these numbers."""
    kinds = (getattr(end, "dtype", 0j if isinstance(end, complex) else 0.0) for end in ends)
    return as_dtype(np.result_type(*kinds, 0.0))


def linspace(
    start: SupportsFloat | complex,
    stop: SupportsFloat | complex,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Any:
    """Return `num` evenly spaced values from `start` to `stop`, and with `retstep` their step."""
    check_device(device)
    count, natural = as_int(num, "num"), _type_between(start, stop)
    wanted = natural if dtype is None else as_dtype(dtype)
    first, last = complex(start), complex(stop)
    if natural.kind == "c":
        real = _core.linspace(first.real, last.real, count, bool(endpoint), float64)
        imag = _core.linspace(first.imag, last.imag, count, bool(endpoint), float64)
        values = (real + 1j * imag).astype(wanted)
    else:
        values = _core.linspace(first.real, last.real, count, bool(endpoint), wanted)
    if not retstep:
        return values
    steps = count - bool(endpoint)
    span = last - first if natural.kind == "c" else last.real - first.real
    return values, natural.type(span / steps if steps > 0 else np.nan)


def logspace(
    start: SupportsFloat,
    stop: SupportsFloat,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: SupportsFloat = 10.0,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return `base` to the powers `linspace(start, stop, num, endpoint)`."""
    count = as_int(num, "num")
    wanted = _type_between(start, stop, base) if dtype is None else as_dtype(dtype)
    return _core.logspace(float(start), float(stop), count, bool(endpoint), float(base), wanted)


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> Array:
    """Return an N by M matrix with ones on diagonal `k`."""
    check_device(device)
    columns = None if M is None else as_int(M, "M")
    return _core.eye(as_int(N, "N"), columns, as_int(k, "k"), as_dtype(dtype))


def tri(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return an N by M matrix with ones on and below diagonal `k`."""
    columns = None if M is None else as_int(M, "M")
    return _core.tri(as_int(N, "N"), columns, as_int(k, "k"), as_dtype(dtype))


def tril(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return `m` with zeros above diagonal `k`."""
    return _core.tril(as_array(m), as_int(k, "k"))


def triu(m: ArrayLike, k: SupportsIndex = 0) -> Array:
    """Return `m` with zeros below diagonal `k`."""
    return _core.triu(as_array(m), as_int(k, "k"))


def meshgrid(
    *arrays: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Return the coordinate grids of some coordinate vectors, which take no memory in any case.

    A `sparse` grid has extent 1 along the other vectors' axes.
    """
    vectors, indexing = [as_array(a) for a in arrays], as_text(indexing, "indexing")
    if not sparse:
        return tuple(_core.meshgrid(vectors, indexing))
    point = zeros(1)
    alone = (
        [v if i == own else point for i, v in enumerate(vectors)] for own in range(len(vectors))
    )
    return tuple(_core.meshgrid(some, indexing)[own] for own, some in enumerate(alone))


def fromfunction(
    function: Callable[..., ArrayLike],
    shape: Ints,
    *,
    dtype: DTypeLike | None = None,
    **kwargs: Any,
) -> Array:
    """Call `function` once, with one lazy array of indices for each axis."""

    def call(indices: list[Array]) -> Array:
        return as_array(function(*indices, **kwargs))

    return _core.fromfunction(call, as_shape(shape), as_dtype(dtype))
