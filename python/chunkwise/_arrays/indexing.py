"""Turns what stands between brackets into the engine's keys."""

from __future__ import annotations

from operator import index
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import _core
from .operands import ArrayLike, as_array, as_new_values, is_array

if TYPE_CHECKING:
    from .array import Array

Index: TypeAlias = "int | tuple[int | None, int | None, int | None] | EllipsisType | Array | None"

_LARGEST = 2**63 - 1


def _bound(value: Any) -> int | None:
    return None if value is None else max(-_LARGEST, min(index(value), _LARGEST))


def _as_index_array(item: Any) -> Array:
    if is_array(item):
        return item
    values = np.asanyarray(item)
    if values.size == 0 and not isinstance(item, np.ndarray):
        values = values.astype(np.int64)
    if values.dtype.kind not in "biu":
        raise IndexError(
            "only integers, slices, ellipsis, None and integer or boolean arrays are valid "
            f"indices, not {type(item).__name__} of {values.dtype}"
        )
    return as_array(values)


def as_index(item: Any) -> Index:
    if type(item) is slice:
        return _bound(item.start), _bound(item.stop), _bound(item.step)
    if item is None or item is Ellipsis:
        return item
    if type(item) is not int and (
        isinstance(item, bool | np.bool | np.ndarray | _core.Handle)
        or not hasattr(item, "__index__")
    ):
        return _as_index_array(item)
    position = index(item)
    if abs(position) > _LARGEST:
        raise IndexError(f"index {position} is out of bounds")
    return position


def as_key(key: Any) -> list[Index]:
    return [as_index(item) for item in key] if isinstance(key, tuple) else [as_index(key)]


class OuterIndexer:
    """`a.oindex`: each index array or mask selects on its own axis."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Array:
        return _core.oindex(self._array, as_key(key))

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        _core.assign_oindex(self._array, as_key(key), as_new_values(value, self._array))
