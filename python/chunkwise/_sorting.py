"""Sorting, searching and sets, inside the memory budget."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

from . import _core
from ._arguments import as_text, optional_axis
from ._manipulation import ravel, stack
from ._operands import ArrayLike, as_array

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "argsort",
    "argwhere",
    "flatnonzero",
    "isin",
    "nonzero",
    "searchsorted",
    "sort",
    "take_along_axis",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def _check_kind(kind: str | None) -> None:
    if kind not in _KINDS:
        raise ValueError(f"unknown kind of sort {kind!r}; leave it out, as all are the same here")


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Sort lazily along an axis, or the flattened array. NaN counts as the greatest value.

    The sort is stable whatever `kind` and `stable` say. Lanes that do not fit the memory budget are
    merged through temporary files.
    """
    _check_kind(kind)
    return _core.sort(as_array(x), optional_axis(axis), bool(descending))


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """Return, lazily, the positions from which `sort` takes each element."""
    _check_kind(kind)
    return _core.argsort(as_array(x), optional_axis(axis), bool(descending))


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> Array:
    """Return, lazily, where each of `v` would go in `a`, which has one axis and is sorted.

    `a` is held in memory, an eighth of the budget at a time; each such part takes a pass over `v`.
    """
    order = None if sorter is None else as_array(sorter)
    return _core.searchsorted(as_array(a), as_array(v), as_text(side, "side"), order)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> Array:
    """Select, lazily, from each lane along `axis` what the same lane of `indices` names.

    An index that is out of bounds raises IndexError when it is evaluated. A lane that exceeds a
    sixteenth of the memory budget is read in parts, and several times if the indices are scattered.
    """
    return _core.take_along_axis(as_array(arr), as_array(indices), optional_axis(axis))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """Return, for each axis, the indices of the elements that are not zero.

    `x` is evaluated at once, for the shape. The result is lazy, and holds a compressed mask of `x`.
    """
    return tuple(_core.nonzero(as_array(x)))


def flatnonzero(a: ArrayLike) -> Array:
    """Return `nonzero` of the flattened array."""
    return nonzero(ravel(a))[0]


def argwhere(a: ArrayLike) -> Array:
    """Return the indices that `nonzero` gives, with one row for each element."""
    array = as_array(a)
    return stack(nonzero(array), axis=1) if array.ndim else argwhere(array[None])[:, :0]


def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Tell, lazily, whether each element equals one of `test_elements`.

    Those are sorted and held in memory, an eighth of the budget at a time; each such part takes a
    pass over `element`.
    """
    return _core.isin(as_array(element), as_array(test_elements), bool(invert))


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    """Return the distinct values in increasing order, in a tuple if more is asked for.

    The array is sorted at once, for the shape. Results are held in memory if they fit an eighth of
    the budget. Larger ones and the inverse are lazy: they hold a compressed mask, and sort again.
    """
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    parts = _core.unique(as_array(ar), *wanted, bool(equal_nan))
    return tuple(parts) if any(wanted) else parts[0]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_values(x: ArrayLike, /) -> Array:
    """Return the distinct values, each NaN being one. It sorts and holds memory like `unique`."""
    values: Array = unique(x, equal_nan=False)
    return values


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """Return `unique_values` and how often each occurs. It holds memory like `unique`."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """Return `unique_values` and each element's place among them. It holds memory like `unique`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """Return `unique_values`, where each first stands, the inverse and the counts.

    It holds memory like `unique`.
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))
