"""Users' functions on whole blocks."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._arrays.blocks import Window
from .._arrays.elements import from_elements, to_elements
from .._arrays.operands import ArrayLike, NumPyArray, as_array, to_numpy
from .._base.arguments import Ints, as_shape, as_text, optional_shape
from .._base.dtypes import DType, as_dtype, optional_dtype
from .libraries import LibraryFunction

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._arrays.array import Array

__all__ = ["generate", "map_blocks"]


def _name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _check_call(function: Callable[..., Any], count: int, keywords: Sequence[str]) -> None:
    """Refuse now a call that would fail on the first block."""
    if not callable(function):
        raise TypeError(f"a block function must be callable, not {type(function).__name__}")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:  # Some built-in functions have none.
        return
    try:
        signature.bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise TypeError(f"cannot call {_name(function)}{signature}: {error}") from None


def _has_window(function: Callable[..., Any]) -> bool:
    if isinstance(function, functools.partial) and "window" in function.keywords:
        return False
    try:
        return "window" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


def _frozen(params: dict[str, Any]) -> dict[str, Any]:
    """Copy NumPy arrays, as for any operand: the result is lazy, and must not follow changes."""
    return {key: x.copy() if isinstance(x, np.ndarray) else x for key, x in params.items()}


def _checked(returned: Any, name: str, window: Window, dtype: DType) -> NumPyArray:
    if returned is None:
        raise TypeError(f"{name} returned None; it must return the block's values")
    values = to_numpy(returned)
    if values.shape != window.shape:
        raise ValueError(
            f"{name} returned shape {values.shape} for the block at {window.start}; "
            f"it must keep the shape {window.shape}, which includes the halo"
        )
    if not np.can_cast(values.dtype, dtype, "same_kind"):
        raise TypeError(
            f"{name} returned {values.dtype}, and the result is {dtype}; "
            "give map_blocks another dtype=, or convert with astype"
        )
    return to_elements(np.ascontiguousarray(values, dtype))


def mapper(f: Callable[..., Any], count: int, params: dict[str, Any]) -> _core.BlockFunction:
    takes_window = "window" not in params and _has_window(f)
    _check_call(f, count, [*params, *["window"] * takes_window])

    def call(fields: Any, dtype: DType, inputs: Sequence[tuple[DType, bytearray]]) -> NumPyArray:
        window = Window(*fields)
        blocks = [from_elements(memory, kind, window.shape) for kind, memory in inputs]
        returned = f(*blocks, window=window, **params) if takes_window else f(*blocks, **params)
        return _checked(returned, _name(f), window, dtype)

    return _core.python_block_function(call, ("map_blocks", f, count, params))


def filler(f: Callable[..., Any], params: dict[str, Any]) -> _core.BlockFunction:
    _check_call(f, 2, list(params))

    def call(fields: Any, dtype: DType, _inputs: object) -> NumPyArray:
        window = Window(*fields)
        out = np.zeros(window.shape, dtype)
        returned = f(out, window, **params)
        is_out = isinstance(returned, np.ndarray) and np.may_share_memory(returned, out)
        if getattr(returned, "ndim", 0) and not is_out:
            raise TypeError(f"{_name(f)} returned an array; write the values to `out[...]` instead")
        return to_elements(out)

    return _core.python_block_function(call, ("generate", f, params))


def map_blocks(
    f: Callable[..., Any],
    /,
    *arrays: ArrayLike,
    dtype: DTypeLike | None = None,
    halo: Ints = 0,
    boundary: str | Sequence[str] = "symmetric",
    block_shape: Ints | None = None,
    **params: Any,
) -> Array:
    """Return the lazy array of `f(*blocks, **params)` on each block of the broadcast arrays.

    Blocks are grown by `halo`, beyond the edges as by `np.pad` in mode `boundary`, or with
    "none" not at all; both may be given per axis. `f` returns that shape, and gets a `window` if
    it has such a parameter.
    `dtype` is by default the arrays' common type.
    """
    if isinstance(f, LibraryFunction):
        function = f._bind(params)
    else:
        function = mapper(f, len(arrays), _frozen(params))
    if isinstance(halo, dict):
        raise TypeError("halo must be an int, or a sequence with one for each axis")
    modes = [boundary] if isinstance(boundary, str) else boundary
    options = _core.MapBlocksOptions(
        optional_dtype(dtype),
        as_shape(halo, "a halo"),
        [as_text(mode, "a boundary") for mode in modes],
        optional_shape(block_shape),
    )
    return _core.map_blocks(function, [as_array(x) for x in arrays], options)


def generate(
    f: Callable[..., Any],
    /,
    shape: Ints,
    dtype: DTypeLike | None = None,
    *,
    block_shape: Ints | None = None,
    **params: Any,
) -> Array:
    """Return the lazy array whose blocks `f(out, window, **params)` fills. `out` starts at 0."""
    function = f._bind(params) if isinstance(f, LibraryFunction) else filler(f, _frozen(params))
    return _core.generate(function, as_shape(shape), as_dtype(dtype), optional_shape(block_shape))
