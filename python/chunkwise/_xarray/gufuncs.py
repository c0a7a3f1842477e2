"""NumPy functions with core dimensions, applied lazily: `apply_ufunc(..., dask="parallelized")`."""

from __future__ import annotations

import math
import os
import re
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.array import Array
from .._arrays.wrap import wrap_sliceable
from .._base.config import config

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


def _snapshot(x: Any) -> Any:
    """Return an argument that later writes do not reach."""
    if isinstance(x, Array):
        return x.astype(x.dtype)
    return x.copy() if isinstance(x, np.ndarray) and x.flags.writeable else x


class _KeptResults:
    """What a function has returned for each block, in a temporary file if that is much.

    The engine may evaluate outputs in different passes, and a second call may give other values.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offsets: dict[tuple[int, ...], list[int]] = {}
        self._file = tempfile.SpooledTemporaryFile(  # noqa: SIM115
            min(BLOCK_BYTES, _core.memory() // 16), dir=config().temp_dir
        )
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return _KeptResults, ()  # Users' pickles name this class.

    def get(self, corner: tuple[int, ...], number: int, call: Callable[[], Sequence[Any]]) -> Any:
        with self._lock:
            if corner in self._offsets:
                self._file.seek(self._offsets[corner][number])
                return np.lib.format.read_array(self._file)
            results, offsets = call(), []
            for values in results:
                offsets.append(self._file.seek(0, os.SEEK_END))
                np.lib.format.write_array(self._file, values)
            self._offsets[corner] = offsets
            return results[number]


def _converted(returned: Any, dtype: Any) -> Any:
    """Cast a function's result to the dtype that it was said to have. Only floats may round."""
    values = np.asarray(returned)
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype, copy=False)
    may_round = dtype.kind == "c" or (dtype.kind == "f" and values.dtype.kind != "c")
    is_safe = may_round or np.can_cast(values.dtype, dtype)
    if not is_safe and not np.all((cast == values) | ((cast != cast) & (values != values))):
        raise TypeError(
            f"the function of apply_ufunc returned {values.dtype} values that {dtype} cannot "
            "hold; give it other output_dtypes, or convert with astype"
        )
    return cast


class _Call:
    """A function with its arguments, whose axes other than the core ones broadcast."""

    #: Set if it has several outputs, along with their dtypes.
    kept: _KeptResults | None = None
    dtypes: Sequence[Any] = ()

    def __init__(self, func: Callable[..., Any], args: Sequence[Any], ranks: list[int]) -> None:
        self.func, self.args = func, [_snapshot(x) for x in args]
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
        call, box = self.call, key[: len(self.call.shape)]
        if call.kept is None:
            return _converted(call.results(box)[self.number], self.dtype)
        return call.kept.get(
            tuple(part.start for part in box),
            self.number,
            lambda: list(map(_converted, call.results(box), call.dtypes)),
        )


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
        if len(outputs) > 1:
            call.kept, call.dtypes = _KeptResults(), [np.dtype(dtype) for dtype in dtypes]
        results = tuple(
            wrap_sliceable(Output(call, number, tuple(known[name] for name in names), dtype))
            for number, (names, dtype) in enumerate(zip(outputs, dtypes, strict=True))
        )
    return results if len(outputs) > 1 else results[0]
