"""Calls of `np.linalg` and `np.polyfit`, whose defaults and limits are not all ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.errors import BudgetError

#: The dtype of their results depends on the values.
_NEVER_LAZY = {np.linalg.eig, np.linalg.eigvals}
_FITS = {np.linalg.lstsq: "b", np.polyfit: "y"}
_PINV_RTOL = 1e-15

FUNCTIONS = {np.polyfit, *(getattr(np.linalg, name) for name in np.linalg.__all__)}


def call(
    numpys: Callable[..., Any],
    ours: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    """Return what `numpys` would, lazily; or None if NumPy has to do it on plain values."""
    options = dict(kwargs)
    if numpys in _NEVER_LAZY:
        return None
    if numpys in _FITS:
        if np.ndim(args[1] if len(args) > 1 else kwargs[_FITS[numpys]]) > 2:
            return None
        options["skipna"] = False
    if numpys is np.linalg.pinv:
        options.setdefault("rtol", _PINV_RTOL)
    try:
        return ours(*args, **options)
    except (BudgetError, TypeError):
        return None
