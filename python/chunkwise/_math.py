"""Element-wise functions with arguments of their own, and expression strings."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from . import _core
from ._arguments import as_int, as_text
from ._devices import Device, check_device
from ._dtypes import as_dtype, lacks_size
from ._operands import ArrayLike, as_array, as_operand, optional_operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._array import Array

__all__ = ["around", "astype", "clip", "divmod", "expr", "round", "where"]


def expr(text: str, /, **operands: ArrayLike) -> Array:
    """Return the lazy array of an expression in NumPy's syntax. It is parsed, never executed."""
    named = [(name, as_operand(operand)) for name, operand in operands.items()]
    return _core.expr(as_text(text, "the expression"), named)


def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """Take elements from `x` where `condition` holds, and from `y` elsewhere."""
    return _core.where(as_operand(condition), as_operand(x), as_operand(y))


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array:
    """Limit the values to a range, whose ends may be open. `a_min` and `a_max` are older names."""
    if a_min is not None or a_max is not None:
        if min is not None or max is not None:
            raise ValueError("give min and max, or a_min and a_max, but not both")
        min, max = a_min, a_max
    return _core.clip(as_operand(x), optional_operand(min), optional_operand(max))


def round(a: ArrayLike, decimals: SupportsIndex = 0) -> Array:
    """Round half to even at `decimals` places."""
    return _core.round(as_array(a), as_int(decimals, "decimals", bits=32))


around = round


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """Return `x1 // x2` and `x1 % x2`."""
    operands = [as_operand(x1), as_operand(x2)]
    return _core.elementwise("floor_divide", operands), _core.elementwise("remainder", operands)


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
