"""The functions that xarray calls on an Array: NumPy's, which stay lazy through its protocols.

xarray needs more than the array API standard has. Yet given NumPy itself, it would hand the values
to bottleneck or numbagg.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core

_SEARCHES = {"argmax", "argmin", "nanargmax", "nanargmin"}


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    function = getattr(np, name)
    return partial(_search, function) if name in _SEARCHES else function


def _search(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Evaluate a single position, since xarray would take a lazy one for a list of positions."""
    found = function(*args, **options)
    return np.asarray(found) if found.ndim == 0 else found


def astype(x: Any, dtype: Any, /, **options: Any) -> Any:
    if not isinstance(x, _core.Handle):
        return x.astype(dtype, **options)
    array: Any = x
    if np.dtype(dtype).kind not in "biufcmM":
        return np.asarray(x).astype(dtype, **options)
    if not np.can_cast(array.dtype, dtype, options.get("casting") or "unsafe"):
        raise TypeError(f"cannot cast {array.dtype} to {np.dtype(dtype)} by {options['casting']!r}")
    return array.astype(dtype)
