"""Runs other libraries' ufuncs, and `np.apply_along_axis`, lazily as block functions.

Each entry point returns None for a call that only NumPy, on the whole array, can serve.
Users' pickles name the two classes.
"""

from __future__ import annotations

import math
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._arrays import operations
from .._arrays.operands import NumPyArray, is_array
from .._base.dtypes import DType
from .block_functions import map_blocks

if TYPE_CHECKING:
    from .._arrays.array import Array

#: Lanes of about so many elements in all make a block.
_BLOCK_SIZE = 2**16


def _is_plain(dtype: DType) -> bool:
    """Whether it is a number or a time that the engine has."""
    return dtype.kind in "biufcmM" and dtype.isnative and dtype.char not in "gG"


def _is_scalar(x: Any) -> bool:
    return isinstance(x, int | float | complex | np.generic)


@dataclass(frozen=True)
class UfuncOutput:
    """One output of a ufunc, as a function of the blocks of its array arguments."""

    ufunc: np.ufunc
    number: int
    #: None in the place of each array. Python's numbers stay as they are, and so stay weak.
    scalars: Sequence[Any]
    options: Mapping[str, Any]

    def __call__(self, *blocks: NumPyArray) -> Any:
        left = iter(blocks)
        with np.errstate(all="ignore"):
            results = self.ufunc(
                *[next(left) if x is None else x for x in self.scalars], **self.options
            )
        return results[self.number] if self.ufunc.nout > 1 else results


def call_ufunc(ufunc: np.ufunc, inputs: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """Return the lazy result, or a tuple of them."""
    if not isinstance(ufunc, np.ufunc) or ufunc.signature or options.keys() - {"dtype"}:
        return None
    arrays = [np.asarray(x) if type(x) in (list, tuple) else x for x in inputs if not _is_scalar(x)]
    is_ours = [is_array(x) for x in arrays]
    if not any(is_ours) or not all(
        (ours or type(x) is np.ndarray) and _is_plain(x.dtype) for x, ours in zip(arrays, is_ours)
    ):
        return None
    scalars = [x if _is_scalar(x) else None for x in inputs]
    outputs = [UfuncOutput(ufunc, number, scalars, dict(options)) for number in range(ufunc.nout)]
    # On no elements, NumPy still picks the loop, or refuses the types.
    dtypes = [output(*[np.empty(0, x.dtype) for x in arrays]).dtype for output in outputs]
    if not all(map(_is_plain, dtypes)):
        return None
    results = tuple(map_blocks(f, *arrays, dtype=dtype) for f, dtype in zip(outputs, dtypes))
    return results if ufunc.nout > 1 else results[0]


@dataclass(frozen=True)
class LaneResults:
    """Puts a function's result for each lane of a block, flattened, at the start of that lane."""

    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    axis: int
    #: The length of the lanes without their padding.
    length: int
    shape: tuple[int, ...]
    dtype: DType

    def __call__(self, block: NumPyArray) -> NumPyArray:
        lanes = np.moveaxis(block, self.axis, -1)
        results = np.empty(lanes.shape[:-1] + self.shape, self.dtype)
        for place in np.ndindex(lanes.shape[:-1]):
            lane = lanes[place][: self.length]
            results[place] = np.asanyarray(self.function(lane, *self.args, **self.kwargs))
        padded = np.zeros(lanes.shape, self.dtype)
        padded[..., : math.prod(self.shape)] = results.reshape(*lanes.shape[:-1], -1)
        return np.moveaxis(padded, -1, self.axis)


def _same_cell(cell: types.CellType) -> types.CellType:
    try:
        return types.CellType(cell.cell_contents)
    except ValueError:  # Its variable has no value yet.
        return cell


def _bound_now(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the present values of a local function's variables, which a loop may go on to change."""
    if not isinstance(function, types.FunctionType) or "<" not in function.__qualname__:
        return function
    cells = tuple(map(_same_cell, function.__closure__ or ()))
    bound = types.FunctionType(
        function.__code__, dict(function.__globals__), None, function.__defaults__, cells
    )
    bound.__kwdefaults__ = function.__kwdefaults__
    return bound


def _copied(argument: Any) -> Any:
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def _whole_lanes(shape: Sequence[int], axis: int) -> list[int]:
    block, room = list(shape), _BLOCK_SIZE // shape[axis]
    for other in reversed(range(len(shape))):
        if other != axis:
            block[other] = max(min(shape[other], room), 1)
            room //= block[other]
    return block


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Array | None:
    """As in NumPy, the result for the first lane sets the shape and dtype of all."""
    if not is_array(arr) or arr.size == 0 or not _is_plain(arr.dtype):
        return None
    if any(map(is_array, (*args, *kwargs.values()))):
        return None
    axis = normalize_axis_index(axis, arr.ndim)
    before, length, after = arr.shape[:axis], arr.shape[axis], arr.shape[axis + 1 :]
    key = (*[0] * len(before), slice(None), *[0] * len(after))
    first = np.asanyarray(func1d(np.array(arr[key]), *args, **kwargs))
    if type(first) is not np.ndarray or first.size == 0 or not _is_plain(first.dtype):
        return None
    # A block function keeps the shape, so a lane must have room for its result.
    widths = [(0, max(first.size - length, 0) * (each == axis)) for each in range(arr.ndim)]
    roomy = operations.pad(arr, widths)
    named = {name: _copied(value) for name, value in kwargs.items()}
    function = LaneResults(
        _bound_now(func1d), list(map(_copied, args)), named, axis, length, first.shape, first.dtype
    )
    lanes = map_blocks(
        function, roomy, dtype=first.dtype, block_shape=_whole_lanes(roomy.shape, axis)
    )
    results = lanes[(*[slice(None)] * axis, slice(first.size))]
    return operations.reshape(results, before + first.shape + after)
