"""The functions that the catalogue cannot hold, since they need Python or NumPy itself."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._base.arguments import Ints, as_shape, as_text
from .._base.devices import Device, check_device
from .._base.dtypes import as_dtype, lacks_size
from .operands import ArrayLike, Operand, as_array, as_operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .array import Array

__all__ = ["astype", "expr", "fromfunction"]


def expr(text: str, /, **operands: ArrayLike) -> Array:
    """Return the lazy array of an expression in NumPy's syntax. It is parsed, never executed."""
    named: dict[Any, Operand] = {name: as_operand(x) for name, x in operands.items()}
    return _core.expr(as_text(text, "the expression"), named)


def astype(
    x: ArrayLike, /, dtype: DTypeLike, *, copy: bool = True, device: Device | None = None
) -> Array:
    """Convert lazily to `dtype`. With `copy=False`, an array of that type is returned itself."""
    check_device(device)
    array, wanted = as_array(x), np.dtype(dtype)
    keeps_size = wanted.kind == array.dtype.kind and lacks_size(wanted)
    if wanted.itemsize == 0 and array.dtype.kind in "MSU":  # NumPy knows the length that holds all.
        wanted = np.empty(0, array.dtype).astype(wanted).dtype
    target = array.dtype if keeps_size else as_dtype(wanted)
    if array.dtype.kind == "c" and target.kind not in "bc":
        message = f"converting to {target} discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
    return array if not copy and array.dtype == target else _core.astype(array, target)


def fromfunction(
    function: Callable[..., ArrayLike],
    shape: Ints,
    *,
    dtype: DTypeLike | None = None,
    **kwargs: Any,
) -> Array:
    """Call `function` once, with one lazy array of indices for each axis."""

    def call(indices: Sequence[Array]) -> Array:
        return as_array(function(*indices, **kwargs))

    return _core.fromfunction(call, as_shape(shape), as_dtype(dtype))
