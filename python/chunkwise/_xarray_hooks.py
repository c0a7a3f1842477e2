"""What an Array shows to xarray, which this module does not import.

xarray decides what an object is by the attributes that it has, and in places the standard meaning
of one misleads it. It offers no way to say so, so these attributes look at who is asking.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core, _xarray_namespace

if TYPE_CHECKING:
    from ._array import Array

Chunks: TypeAlias = tuple[tuple[int, ...], ...]
Dims: TypeAlias = tuple[str | None, ...] | None


def _asker(depth: int = 2) -> str:
    """Return the name of the module that called the caller, leaving out the module `copy`."""
    frame = sys._getframe()
    name = "copy"
    while frame.f_back is not None and (depth > 0 or name == "copy"):
        frame, depth = frame.f_back, depth - 1
        name = str(frame.f_globals.get("__name__"))
    return name


def cut(length: int, size: int) -> tuple[int, ...]:
    """Return the sizes of the chunks along an axis."""
    whole, rest = divmod(length, max(size, 1))
    return (size,) * whole + ((rest,) if rest or not whole else ())


def chunks(self: Array) -> Chunks:
    """For the getter of `chunks`."""
    shape = self.shape
    # It asks only to refuse core dimensions in several chunks, which are no obstacle here.
    if _asker(3) == "xarray.computation.apply_ufunc":
        return tuple((length,) for length in shape)
    # It would refuse an index that has chunks, as in `idxmax`.
    if _asker(3) == "xarray.namedarray.pycompat" and _asker(4) == "xarray.core.indexing":
        raise AttributeError("chunks")
    asked: Chunks | None = getattr(self, "_asked_chunks", None)
    if asked is not None and tuple(map(sum, asked)) == shape:
        return asked
    return tuple(map(cut, shape, _core.natural_chunk_shape(self)))


def shown_dims(dims: Dims) -> Dims:
    """For the getter of `dims`. To xarray, what has that attribute has a name on each axis."""
    if (dims is None or None in dims) and _asker(3).startswith("xarray."):
        raise AttributeError("dims")
    return dims


def deep_copy(self: Array, memo: object) -> Array:
    # xarray copies deeply when it aligns, sorts or reindexes, and expects that to stay lazy.
    return _core.lazy_copy(self) if _asker().startswith("xarray.") else self.copy()


class NamespaceMethod:
    """`__array_namespace__`, whose namespace for xarray has all of NumPy's functions."""

    def __init__(self, standard: Callable[..., Any]) -> None:
        self._standard = standard

    def __get__(self, array: Array | None, owner: type | None = None) -> Any:
        asker = _asker()
        if asker == "xarray.core.indexing":
            # It would refuse to select points from an array that has this method.
            raise AttributeError("__array_namespace__")
        if asker.startswith("xarray."):
            return lambda: _xarray_namespace
        return self._standard.__get__(array, owner)
