"""Lazy views, and arrays joined from others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex

from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._arguments import (
    Ints,
    as_axes,
    as_axis,
    as_int,
    as_list,
    as_shape,
    as_text,
    optional_axes,
    optional_axis,
)
from ._indexing import as_index_array
from ._operands import ArrayLike, as_array, as_scalar, optional_operand

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "concatenate",
    "diff",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "pad",
    "permute_dims",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "sliding_window_view",
    "squeeze",
    "stack",
    "swapaxes",
    "take",
    "tile",
    "transpose",
    "unstack",
]


def permute_dims(a: ArrayLike, axes: Ints | None = None) -> Array:
    """Return a view with the axes in the given order, or reversed."""
    return _core.permute_dims(as_array(a), optional_axes(axes))


transpose = permute_dims


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Return a view with the last two axes swapped."""
    return _core.matrix_transpose(as_array(x))


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """Return a view with two axes swapped."""
    return _core.swapaxes(as_array(a), as_axis(axis1), as_axis(axis2))


def moveaxis(a: ArrayLike, source: Ints, destination: Ints) -> Array:
    """Return a view with some axes moved to new positions."""
    return _core.moveaxis(as_array(a), as_axes(source), as_axes(destination))


def flip(m: ArrayLike, axis: Ints | None = None) -> Array:
    """Return a view that is reversed along the given axes, or along all."""
    return _core.flip(as_array(m), optional_axes(axis))


def squeeze(a: ArrayLike, axis: Ints | None = None) -> Array:
    """Return a view without the given axes of length one, or without any."""
    return _core.squeeze(as_array(a), optional_axes(axis))


def expand_dims(a: ArrayLike, axis: Ints = 0) -> Array:
    """Return a view with new axes of length one."""
    return _core.expand_dims(as_array(a), as_axes(axis))


def reshape(a: ArrayLike, /, shape: Ints, order: str = "C", *, copy: bool | None = None) -> Array:
    """Return a view with another shape, in the order "C" or "F". One extent may be -1.

    With `copy=True` the result is an independent lazy value.
    """
    if order == "F":
        return permute_dims(reshape(permute_dims(a), as_shape(shape)[::-1], copy=copy))
    if order != "C":
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    view = _core.reshape(as_array(a), as_shape(shape))
    return _core.astype(view, view.dtype) if copy else view


def ravel(a: ArrayLike, order: str = "C") -> Array:
    """Return a view with one axis, in the order "C" or "F"."""
    return reshape(a, -1, order)


def broadcast_to(array: ArrayLike, shape: Ints) -> Array:
    """Return a read-only view that is repeated to `shape`."""
    return _core.broadcast_to(as_array(array), as_shape(shape))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Return read-only views that all have the common shape."""
    return tuple(_core.broadcast_arrays([as_array(a) for a in arrays]))


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to."""
    return tuple(_core.broadcast_shapes([as_shape(shape) for shape in shapes]))


def sliding_window_view(x: ArrayLike, window_shape: Ints, axis: Ints | None = None) -> Array:
    """Return a read-only view of every window of that shape, on new last axes."""
    return _core.sliding_window_view(as_array(x), as_shape(window_shape), optional_axes(axis))


def concat(arrays: Iterable[ArrayLike], /, axis: SupportsIndex | None = 0) -> Array:
    """Join arrays along an axis. With `axis=None` they are flattened first."""
    return _core.concat([as_array(a) for a in arrays], optional_axis(axis))


concatenate = concat


def stack(arrays: Iterable[ArrayLike], axis: SupportsIndex = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return _core.stack([as_array(a) for a in arrays], as_axis(axis))


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """Return a view of each position along an axis."""
    return tuple(_core.unstack(as_array(x), as_axis(axis)))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Repeat each position along an axis, or each element, by one count or by one for each.

    The counts are summed at once, for the shape.
    """
    counts = as_int(repeats, "repeats") if isinstance(repeats, int) else as_array(repeats)
    return _core.repeat(as_array(a), counts, optional_axis(axis))


def tile(A: ArrayLike, reps: Ints) -> Array:
    """Repeat the whole array, that many times along each of the last axes."""
    return _core.tile(as_array(A), as_shape(reps, "a number of repetitions"))


def roll(a: ArrayLike, shift: Ints, axis: Ints | None = None) -> Array:
    """Shift the elements along axes; those that leave at one end enter at the other."""
    return _core.roll(as_array(a), as_shape(shift, "a shift"), optional_axes(axis))


def take(a: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Select positions along an axis, or from the flattened array.

    The indices are checked at once, and held in memory if they fit a quarter of the budget.
    """
    return _core.take(as_array(a), as_index_array(indices), optional_axis(axis))


def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Return the `n`-th differences of neighbours along an axis."""
    before, after = optional_operand(prepend), optional_operand(append)
    return _core.diff(as_array(a), as_int(n, "n", bits=32), as_axis(axis), before, after)


def _pairs(values: Any, what: str) -> list[tuple[Any, Any]]:
    """Read `np.pad`'s spellings: n, (before, after), or one of those in a list for each axis."""
    items = as_list(values)
    nested = any(hasattr(item, "__len__") for item in items)
    rows = [as_list(item) for item in items] if nested else [items]
    if any(len(row) not in (1, 2) for row in rows):
        raise ValueError(f"{what} must be a number, a pair or one pair for each axis: {values}")
    return [(row[0], row[-1]) for row in rows]


def pad(
    array: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: Any = None
) -> Array:
    """Grow an array at its edges. `mode` is "constant", "edge", "reflect", "symmetric", "wrap"."""
    array = as_array(array)
    if isinstance(pad_width, Mapping):
        by_axis = {normalize_axis_index(axis, array.ndim): n for axis, n in pad_width.items()}
        pad_width = [as_list(by_axis.get(axis, 0)) for axis in range(array.ndim)]
    widths = [
        (as_int(before, "a width"), as_int(after, "a width"))
        for before, after in _pairs(pad_width, "pad_width")
    ]
    given = [] if constant_values is None else _pairs(constant_values, "constant_values")
    values = [
        (as_scalar(before, "a constant"), as_scalar(after, "a constant")) for before, after in given
    ]
    return _core.pad(array, widths, as_text(mode, "mode"), values)
