"""Turns what users pass as arrays and numbers into the engine's operands."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from operator import index
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from .. import _core
from .._base.dtypes import STRING, DType, as_dtype
from .elements import to_elements

if TYPE_CHECKING:
    import numpy.typing as npt

    from .array import Array

ArrayLike: TypeAlias = "Array | npt.ArrayLike"
NumPyArray: TypeAlias = np.ndarray[Any, DType]
#: A weak Python number, or the dtype and bytes of one that keeps its type.
Scalar: TypeAlias = bool | int | float | complex | tuple[DType, bytes]
Operand: TypeAlias = "Array | Scalar"


def is_array(x: object) -> TypeGuard[Array]:
    return isinstance(x, _core.Handle)


def _refuse_masks(x: object) -> None:
    if isinstance(x, list | tuple):
        if x and not isinstance(x[0], int | float):
            for item in x:
                _refuse_masks(item)
    elif isinstance(x, np.ndarray) and type(x) is not np.ndarray and np.ma.is_masked(x):
        raise TypeError("a masked array would lose its mask; fill it first, as by x.filled(np.nan)")


def to_numpy(x: Any, dtype: DType | None = None, copy: bool | None = None) -> NumPyArray:
    """Return `x` as a NumPy array of a supported dtype, in the machine's byte order."""
    _refuse_masks(x)
    values = np.array(x, dtype, copy=copy, subok=True)
    _refuse_masks(values)  # An object's `__array__` may return a masked array, as netCDF4's does.
    if values.dtype.kind == "O" and values.size and all(isinstance(x, str) for x in values.flat):
        return np.asarray(values, STRING)  # How pandas, xarray and netCDF4 hold strings.
    return np.asarray(values, as_dtype(values.dtype))


def wrap_numpy(values: NumPyArray) -> Array:
    return _core.wrap_buffer(to_elements(values), as_dtype(values.dtype))


def as_array(x: ArrayLike) -> Array:
    """Return an Array as it is, and anything else as a copy that later changes do not reach."""
    return x if is_array(x) else wrap_numpy(to_numpy(x, copy=True))


def _as_numpy_time(x: Any) -> Any:
    if hasattr(x, "asm8"):  # pandas' times, which have nanoseconds.
        return x.asm8
    if isinstance(x, datetime.date):
        return np.datetime64(x)
    return np.timedelta64(x) if isinstance(x, datetime.timedelta) else x


def as_operand(x: ArrayLike) -> Operand:
    if is_array(x) or type(x) is float or type(x) is bool or type(x) is complex:
        return x
    if type(x) is int:
        float(x)  # Past a double's range this raises OverflowError, as NumPy does.
        return x
    values = to_numpy(_as_numpy_time(x), copy=True)
    if values.ndim:
        return wrap_numpy(values)
    element = values.item().encode() if values.dtype.kind == "T" else values.tobytes()
    return as_dtype(values.dtype), element


def as_scalar(x: ArrayLike, what: str) -> Scalar:
    if np.ndim(x) != 0:
        raise TypeError(f"{what} must be one number, not an array of shape {np.shape(x)}")
    lacks_dtype = hasattr(x, "__float__") and not hasattr(x, "dtype") and not isinstance(x, int)
    if lacks_dtype or isinstance(x, np.longdouble):  # The engine has no type for a Fraction.
        return float(x)  # type: ignore[arg-type]
    operand = as_operand(np.asarray(x) if is_array(x) else x)
    assert isinstance(operand, int | float | complex | tuple)
    return operand


def as_argument(x: Any, what: str) -> Any:
    """Return None or a number, or the lists and dicts of them that `x` nests."""
    if isinstance(x, Mapping):
        return {index(key): as_argument(value, what) for key, value in x.items()}
    if isinstance(x, Iterable) and not isinstance(x, str) and getattr(x, "ndim", 1) != 0:
        return [as_argument(item, what) for item in x]
    return None if x is None else as_scalar(x, what)


def as_new_values(x: ArrayLike, target: Array) -> Operand:
    """Return the operand to write into `target`. As in NumPy, the numbers of a list must fit."""
    if isinstance(x, list | tuple | range):
        return wrap_numpy(to_numpy(x, target.dtype))
    if isinstance(x, str) and target.dtype.kind == "T":  # A fixed string would lose final zeros.
        return as_operand(np.array(x, STRING))
    return as_operand(x)


def deliver(result: Array, out: Any, where: ArrayLike = True) -> Any:
    """Return `result`, or write it into NumPy's `out` argument and return that."""
    if out is None:
        return result
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot cast the result from {result.dtype} to the output's {out.dtype}")
    if where is not True:
        result = _core.call("where", as_operand(where), result.astype(out.dtype), as_operand(out))
    out[...] = result
    return out
