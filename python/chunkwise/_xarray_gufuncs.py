"""NumPy functions with core dimensions, applied lazily: `apply_ufunc(..., dask="parallelized")`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._wrap import wrap_sliceable

#: Each block plans its own reads, which so much data pays for.
BLOCK_BYTES = 32 * 2**20


def _core_dims(side: str) -> list[list[str]]:
    return [re.findall(r"\w+", names) for names in re.findall(r"\((.*?)\)", side)]


def shrunk(box: Sequence[int], unit: Sequence[int], elements: int) -> list[int]:
    """Cut a box down to so many elements, from its first axis on, in whole multiples of `unit`."""
    box = list(box)
    for axis, step in enumerate(unit):
        across = max(math.prod(box) // box[axis], 1)
        box[axis] = min(box[axis], max(elements // across // step, 1) * step)
    return box


class _Call:
    """A function with its arguments, whose axes other than the core ones broadcast."""

    def __init__(self, func: Callable[..., Any], args: Sequence[Any], ranks: list[int]) -> None:
        self.func, self.args = func, args
        self.loops = [np.shape(x)[: np.ndim(x) - rank] for x, rank in zip(args, ranks)]
        self.shape = np.broadcast_shapes(*self.loops)

    def results(self, box: Sequence[slice]) -> tuple[Any, ...]:
        parts = []
        for x, loop in zip(self.args, self.loops):
            own = box[len(box) - len(loop) :]
            key = tuple(slice(None) if n == 1 else part for n, part in zip(loop, own))
            parts.append(np.asarray(x[key]) if key or isinstance(x, Array) else x)
        results = self.func(*parts)
        return results if isinstance(results, tuple) else (results,)

    def block_shape(self) -> list[int]:
        lanes = [
            x.nbytes // max(math.prod(loop), 1)
            for x, loop in zip(self.args, self.loops)
            if isinstance(x, Array)
        ]
        room = min(BLOCK_BYTES, _core.memory() // 8 // _core.threads())
        whole = [max(length, 1) for length in self.shape]
        return shrunk(whole, [1] * len(whole), room // max(sum(lanes), 8))


class Output:
    """One result of a call, for the engine to slice."""

    def __init__(self, call: _Call, number: int, core: tuple[int, ...], dtype: Any) -> None:
        self.call, self.number = call, number
        self.shape, self.dtype = call.shape + core, np.dtype(dtype)
        self.chunks = (*call.block_shape(), *core)

    def __getitem__(self, key: tuple[slice, ...]) -> Any:
        values = self.call.results(key[: len(self.call.shape)])[self.number]
        return np.asarray(values, self.dtype)


def apply(
    func: Callable[..., Any],
    signature: str,
    args: Sequence[Any],
    dtypes: Sequence[Any] | None,
    sizes: Mapping[str, int],
) -> Any:
    """Return the lazy result of `func`, or a tuple of them. Results of objects are not lazy."""
    inputs, outputs = map(_core_dims, signature.split("->"))
    call = _Call(func, args, [len(names) for names in inputs])
    known = {
        name: length
        for x, names in zip(args, inputs)
        for name, length in zip(reversed(names), reversed(np.shape(x)))
    } | dict(sizes)
    if dtypes is None:
        dtypes = [np.asarray(x).dtype for x in call.results([slice(1)] * len(call.shape))]
    results: tuple[Any, ...]
    if any(np.dtype(dtype).kind == "O" or np.dtype(dtype).itemsize == 0 for dtype in dtypes):
        results = call.results([slice(None)] * len(call.shape))
    else:
        results = tuple(
            wrap_sliceable(Output(call, number, tuple(known[name] for name in names), dtype))
            for number, (names, dtype) in enumerate(zip(outputs, dtypes, strict=True))
        )
    return results if len(outputs) > 1 else results[0]
