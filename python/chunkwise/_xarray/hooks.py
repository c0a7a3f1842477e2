"""What an Array shows to xarray, which this module does not import.

xarray decides what an object is by the attributes that it has, and in places the standard meaning
of one misleads it. It offers no way to say so, so these attributes look at who is asking.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from . import namespace

if TYPE_CHECKING:
    from .._arrays.array import Array
    from .._arrays.operands import Operand

Chunks: TypeAlias = tuple[tuple[int, ...], ...]
Dims: TypeAlias = tuple[str | None, ...] | None

_RELAYS = {"chunks", "chunksizes", "get_chunksizes", "is_chunked_array", "<genexpr>"}
#: These modules ask whether there are chunks, and not which.
_TESTERS = {"xarray.namedarray.pycompat", "xarray.core.common"}
_BETTER_UNCHUNKED = {
    "xarray.core.indexing",  # It refuses a chunked index, as in `idxmax`.
    "xarray.core.groupby",  # These two refuse to group by a chunked variable.
    "xarray.groupers",
    "xarray.core.utils",  # It hands a groupby to flox, which cannot reduce these arrays.
}
#: These would refuse chunks that do not line up, or chunk another operand with Dask.
_WANTING_ALIGNMENT = {
    ("xarray.backends.zarr", "set_variables"),
    ("xarray.core.groupby", "_binary_op"),
}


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


def _frame_that_wants_chunks() -> FrameType:
    """Return the caller of `Array.chunks`, or the one on whose behalf xarray's helpers call it."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_name in _RELAYS:
        frame = frame.f_back
    return frame


def chunks(self: Array) -> Any:
    """For the getter of `chunks`. Hides them where xarray would impose a limit of Dask's."""
    shape, frame = self.shape, _frame_that_wants_chunks()
    module, is_test = frame.f_globals.get("__name__"), _asker(3) in _TESTERS
    place = (module, frame.f_code.co_name)
    if module in _BETTER_UNCHUNKED and is_test:
        raise AttributeError("chunks")
    if place in _WANTING_ALIGNMENT:
        return None
    if module == "xarray.computation.apply_ufunc":
        # A function that is not meant for Dask gets the lazy array, which acts as NumPy's.
        if is_test and frame.f_locals.get("dask") == "forbidden":
            raise AttributeError("chunks")
        # Core dimensions in several chunks would be refused, and are no obstacle here.
        return tuple((length,) for length in shape)
    asked: Chunks | None = getattr(self, "_asked_chunks", None)
    if asked is not None and tuple(map(sum, asked)) == shape:
        return asked
    return tuple(map(cut, shape, _core.natural_chunk_shape(self)))


def shown_dims(dims: Dims) -> Dims:
    """For the getter of `dims`. To xarray, what has that attribute has a name on each axis."""
    if (dims is None or None in dims) and _asker(3).startswith("xarray."):
        raise AttributeError("dims")
    return dims


def selection_of(array: Array, view: Array) -> Array:
    """Under xarray, writing to a selection of a file's variable leaves that variable alone."""
    if not hasattr(array, "_is_opened") or _asker(3) != "xarray.core.indexing":
        return view
    independent = _core.astype(view, view.dtype)
    independent._is_opened = True
    return independent


def updated_in_place(array: Array, function: str, value: Operand) -> Array:
    """Return the result of an operator such as `+=`, which xarray keeps in place of `array`."""
    if _asker(3) != "xarray.core.variable":
        _core.update(array, function, value)
        return array
    # With other engines, a file's variable is read anew for each shallow copy of it.
    is_shared = not hasattr(array, "_is_opened")
    return _core.updated(array if is_shared else _core.astype(array, array.dtype), function, value)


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
            return lambda: namespace
        return self._standard.__get__(array, owner)
