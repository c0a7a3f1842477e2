"""The functions that xarray calls on an Array: NumPy's, which stay lazy through its protocols.

xarray needs more than the array API standard has. Yet given NumPy itself, it would hand the values
to bottleneck or numbagg.
"""

from typing import Any

import numpy as np

from .. import _core


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(np, name)


def asarray(x: Any, dtype: Any = None, **options: Any) -> Any:
    if not isinstance(x, _core.Handle):
        return np.asarray(x, dtype, **options)
    return x if dtype is None else astype(x, dtype)


def astype(x: Any, dtype: Any, /, **options: Any) -> Any:
    if not isinstance(x, _core.Handle):
        return x.astype(dtype, **options)
    array: Any = x
    if np.dtype(dtype).kind not in "biufcmM":
        return np.asarray(x).astype(dtype, **options)
    if not np.can_cast(array.dtype, dtype, options.get("casting") or "unsafe"):
        raise TypeError(f"cannot cast {array.dtype} to {np.dtype(dtype)} by {options['casting']!r}")
    return array.astype(dtype)
