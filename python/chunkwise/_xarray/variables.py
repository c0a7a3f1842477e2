"""How an Array gets into one of xarray's variables, and is changed there."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._arrays.array import Array
from .._arrays.operands import as_operand
from .._arrays.wrap import wrap_sliceable
from .data import adopted, as_data, is_dask
from .replacements import check_all_are_there

Original = Callable[..., Any]

_IN_PLACE = {
    operator.iadd: "add",
    operator.isub: "subtract",
    operator.imul: "multiply",
    operator.itruediv: "divide",
    operator.ifloordiv: "floor_divide",
    operator.imod: "remainder",
    operator.ipow: "pow",
    operator.iand: "bitwise_and",
    operator.ior: "bitwise_or",
    operator.ixor: "bitwise_xor",
    operator.ilshift: "bitwise_left_shift",
    operator.irshift: "bitwise_right_shift",
}


def adopt(original: Original, data: Array, fastpath: bool = False) -> Any:
    check_all_are_there()
    return original(as_data(data), fastpath)


def construct(original: Original, self: Any, data: Array, *args: Any, **options: Any) -> None:
    original(self, as_data(data), *args, **options)


def data_of(original: Original, self: Any) -> Any:
    """A pickle puts its Array straight into the variable."""
    self._data = as_data(self._data)
    return original(self)


def leave_uncached(original: Original, dataset: Any, cache: bool) -> None:
    """`open_dataset` would hide each variable's data in a cache, which reads all of it."""
    ours = [(x, x._data) for x in dataset.variables.values() if isinstance(x._data, Array)]
    original(dataset, cache)
    for variable, data in ours:
        variable._data = data


def update(original: Original, self: Any, other: Any, f: Any) -> Any:
    """An operator such as `+=` is lazy, and changes neither a file nor wrapped memory."""

    def lazily(data: Any, value: Any) -> Any:
        target = _core.astype(data, data.dtype) if data.is_opened else data
        operand = as_operand(wrap_sliceable(value) if is_dask(value) else value)
        return adopted(_core.updated(target, _IN_PLACE[f], operand), data.asked)

    return original(self, other, lazily)


def on_numpy_times(original: Original, values: Any, *args: Any, **options: Any) -> Any:
    """`dt` needs the values at once, since the dtype of a field depends on whether one is NaT."""
    return original(np.asarray(values), *args, **options)
