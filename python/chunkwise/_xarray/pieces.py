"""Runs a Python function lazily on pieces of arrays, for `apply_ufunc` and `map_blocks`.

Users' pickles name the classes.
"""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays.array import Array
from .._arrays.elements import from_elements, to_elements
from .._arrays.operands import NumPyArray
from .._base.config import config
from .._base.dtypes import DType, as_dtype

#: Takes the numbers of a piece along each axis, and the operands' values. Returns each output's.
PieceFunction = Callable[[tuple[int, ...], list[NumPyArray]], Sequence[NumPyArray]]


class Form(NamedTuple):
    """An array whose first axes are cut into pieces."""

    shape: tuple[int, ...]
    piece: tuple[int, ...]
    dtype: DType

    def shape_of(self, numbers: Sequence[int]) -> tuple[int, ...]:
        cut = zip(self.shape, self.piece, numbers)
        extents = [1 if length == 1 else min(size, length - n * size) for length, size, n in cut]
        return (*extents, *self.shape[len(extents) :])


class KeptResults:
    """What a function has returned for each piece, in a temporary file if that is much.

    The engine may evaluate outputs in different passes, and a second call may give other values.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns: dict[tuple[int, ...], threading.Lock] = {}
        self._offsets: dict[tuple[int, ...], list[int]] = {}
        self._file = tempfile.SpooledTemporaryFile(  # noqa: SIM115
            min(32 * 2**20, _core.memory() // 16), dir=config().temp_dir
        )
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptResults, ()

    def get(self, piece: tuple[int, ...], output: int, call: Callable[[], Sequence[Any]]) -> Any:
        with self._turns.setdefault(piece, threading.Lock()):
            results = None if piece in self._offsets else call()
            with self._lock:
                if results is None:
                    self._file.seek(self._offsets[piece][output])
                    return np.lib.format.read_array(self._file)
                offsets = []
                for values in results:
                    offsets.append(self._file.seek(0, os.SEEK_END))
                    np.lib.format.write_array(self._file, values)
                self._offsets[piece] = offsets
                return results[output]


@dataclass(frozen=True)
class PieceOutput:
    """One output of the function, as the engine calls it."""

    function: PieceFunction
    operands: Sequence[Form]
    form: Form
    number: int
    kept: KeptResults | None

    def __call__(self, window: Any, dtype: DType, inputs: Sequence[Any]) -> NumPyArray:
        numbers = tuple(start // size for start, size in zip(window[0], self.form.piece))

        def call() -> Sequence[NumPyArray]:
            values = [
                from_elements(memory, kind, form.shape_of(numbers))
                for (kind, memory), form in zip(inputs, self.operands)
            ]
            return self.function(numbers, values)

        result = call()[0] if self.kept is None else self.kept.get(numbers, self.number, call)
        if result.shape != tuple(window[1]):
            raise ValueError(
                f"the function returned the shape {result.shape} for a block of {tuple(window[1])}"
            )
        return to_elements(np.ascontiguousarray(result, dtype))


def is_lazy_type(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufcmMSU" and dtype.itemsize != 0


def map_pieces(
    function: PieceFunction,
    operands: Sequence[tuple[Array, tuple[int, ...]]],
    outputs: Sequence[Form],
) -> list[Array]:
    """Return the lazy outputs. All of them come from one call for each piece."""
    forms = [Form(array.shape, piece, array.dtype) for array, piece in operands]
    kept = KeptResults() if len(outputs) > 1 else None
    results = []
    for number, form in enumerate(outputs):
        output = PieceOutput(function, forms, form, number, kept)
        native = _core.python_block_function(output, ("pieces", output))
        dtype = as_dtype(form.dtype)
        results.append(_core.map_pieces(native, operands, form.shape, form.piece, dtype))
    return results
