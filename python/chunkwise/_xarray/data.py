"""The subclass of Array that xarray's variables hold.

xarray decides what an array is by its attributes, and expects of it more than the array API
standard has. Every Array that enters a variable becomes one of these, as do their results.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from types import ModuleType
from typing import Any

import numpy as np

from .. import _core
from .._arrays.array import Array
from .._arrays.wrap import wrap_sliceable
from .._base.dtypes import DType
from .._base.layout import Chunks
from . import asked_chunks, namespace
from .asked_chunks import Asked

_PERMUTATIONS = {np.transpose, np.moveaxis, np.swapaxes}


def is_number(dtype: DType) -> bool:
    """Times, strings and objects are left to xarray, whose handling of them needs pandas."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def is_dask(x: Any) -> bool:
    return type(x).__module__.startswith("dask") and hasattr(x, "__array_function__")


class VariableData(Array):
    """An Array as xarray holds it: copies are lazy, and its namespace is NumPy's."""

    __slots__ = ("asked", "is_opened", "names_no_codec", "values_taken")
    asked: Asked
    #: Whether it is a file's variable, or a selection of one. With other engines such a variable is
    #: read anew for each selection and each shallow copy, so those share no changes.
    is_opened: bool
    #: Set on its way into a new Zarr array for which the script has named no codec.
    names_no_codec: bool
    #: The NumPy array that its variable holds in its place, since that was written into.
    values_taken: Any

    @property
    def chunks(self) -> Chunks:
        natural = super().chunks
        return tuple(
            own if wish is None else asked_chunks.sizes_for(wish, sum(own))
            for own, wish in zip(natural, self.asked or [None] * len(natural))
        )

    @property
    def dims(self) -> Any:
        """To xarray, what has this attribute has a name on each axis."""
        dims = super().dims
        if dims is None or None in dims:
            raise AttributeError("dims")
        return dims

    @dims.setter
    def dims(self, names: Any) -> None:
        Array.dims.fset(self, names)  # type: ignore[attr-defined]

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        return namespace

    def copy(self, order: str = "C") -> Array:
        """Return a lazy array that no later write to this one reaches."""
        return adopted(_core.lazy_copy(self), self.asked)

    def __repr__(self) -> str:
        return repr(np.asarray(self)) if self.ndim == 0 else repr(plain(self))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>" if self.ndim == 0 else plain(self)._repr_html_()

    def _repr_inline_(self, width: int) -> str:
        from xarray.core.formatting import format_item, maybe_truncate

        text = format_item(np.asarray(self)) if self.ndim == 0 else repr(self)
        return str(maybe_truncate(text, width))

    def __getitem__(self, key: Any) -> Array:
        view = super().__getitem__(key)
        items = key if isinstance(key, tuple) else (key,)
        if self.asked is None or any(np.ndim(x) > 0 for x in items if not isinstance(x, slice)):
            return _result(view, [self])  # type: ignore[no-any-return]
        return adopted(view, asked_chunks.selected(self.asked, self.shape, items))

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, _as_operand(value))
        self.is_opened = False

    def transpose(self, *axes: Any) -> Array:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)  # type: ignore[return-value]

    @property
    def T(self) -> Array:
        return self.transpose()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if _has_objects(inputs):
            return getattr(ufunc, method)(*_evaluated(inputs), **kwargs)
        inputs = _as_operand(inputs)
        result = super().__array_ufunc__(ufunc, method, *inputs, **kwargs)
        return result if "out" in kwargs else _result(result, inputs, kwargs.get("axis"))

    def __array_function__(
        self, func: Any, types: Iterable[type], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        if _has_objects(args):
            return func(*_evaluated(args), **kwargs)
        args = _as_operand(args)
        others = [kind for kind in types if not kind.__module__.startswith("dask")]
        result = super().__array_function__(func, others, args, kwargs)
        if func in _PERMUTATIONS and self.asked is not None:
            # The same call on an array whose extents are its axes' numbers shows where they go.
            order = func(np.broadcast_to(0, range(self.ndim)), *args[1:], **kwargs).shape
            return adopted(result, tuple(self.asked[axis] for axis in order))
        result = _result(result, args, kwargs.get("axis"))
        if func is np.concatenate and isinstance(result, VariableData) and "axis" in kwargs:
            result.asked = asked_chunks.joined(result.asked, args[0], kwargs["axis"] or 0)
        return result


def adopted(array: Array, asked: Asked = None, is_opened: bool = False) -> VariableData:
    """Return the same array, through which writes are shared, as xarray is to hold it."""
    data: VariableData = _core.retyped(array, VariableData)
    data.asked, data.is_opened = asked, is_opened
    return data


def plain(array: Array) -> Array:
    same: Array = _core.retyped(array, Array)
    return same


def as_data(x: Any) -> Any:
    """Adopt an Array, unless that has been done. Anything else stays as it is."""
    return adopted(x) if type(x) is Array else x


def unlabelled(array: Array) -> Array:
    """Return the same values with no dims or attrs, which would fall out of step with xarray's."""
    bare = _core.astype(array, array.dtype)
    bare.dims, bare.attrs = None, {}
    return bare


def result_of(array: Array, *operands: Any, axis: Any = None) -> VariableData:
    """Adopt what the engine has made of the operands, with the chunks that were asked of them."""
    data: VariableData = _result(array, operands, axis)
    return data


def _flattened(things: Iterable[Any]) -> Iterator[Any]:
    for thing in things:
        is_list_of_arrays = type(thing) in (list, tuple) and thing and hasattr(thing[0], "shape")
        yield from thing if is_list_of_arrays else [thing]


def _result(result: Any, operands: Iterable[Any], axis: Any = None) -> Any:
    if type(result) in (list, tuple):
        return type(result)(_result(item, operands, axis) for item in result)
    if type(result) is not Array:
        return result
    asking = [x for x in _flattened(operands) if isinstance(x, VariableData) and x.asked]
    return adopted(result, asked_chunks.inherited(result.shape, asking, axis) if asking else None)


def _has_objects(things: Iterable[Any]) -> bool:
    """Whether NumPy must do the work, as on the dates of a model's calendar."""
    return any(
        (isinstance(x, np.ndarray) and x.dtype == object) or type(x).__module__.startswith("cftime")
        for x in _flattened(things)
    )


def _each(convert: Callable[[Any], Any], thing: Any) -> Any:
    if type(thing) in (list, tuple) and any(hasattr(x, "shape") for x in _flattened(thing[:64])):
        return type(thing)(_each(convert, item) for item in thing)
    return convert(thing)


def _evaluated(things: Any) -> Any:
    return _each(lambda x: np.asarray(x) if isinstance(x, Array) or is_dask(x) else x, things)


def _as_operand(things: Any) -> Any:
    return _each(lambda x: wrap_sliceable(x) if is_dask(x) else x, things)


def _adopting(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: VariableData, *args: Any, **kwargs: Any) -> Any:
        if _has_objects(args):
            return getattr(np.asarray(self), name)(*args, **kwargs)
        args = _as_operand(args)
        return _result(method(self, *args, **kwargs), (self, *args), kwargs.get("axis"))

    return call


_METHODS = """all any argmax argmin argsort astype clip conj conjugate cumprod cumsum dot flatten
    max mean min prod ravel repeat reshape round squeeze std sum swapaxes take var"""
_ONE_SIDED = "abs invert neg pos eq ne lt le gt ge"
_TWO_SIDED = "add sub mul truediv floordiv mod pow and or xor lshift rshift divmod matmul"

for _name in [
    *_METHODS.split(),
    *(f"__{name}__" for name in _ONE_SIDED.split()),
    *(f"__{side}{name}__" for name in _TWO_SIDED.split() for side in ("", "r")),
]:
    setattr(VariableData, _name, _adopting(_name, getattr(Array, _name)))
for _name in ("real", "imag", "mT"):
    setattr(VariableData, _name, property(_adopting(_name, getattr(Array, _name).fget)))
