"""Elements as the engine holds them: as NumPy does, but a string of any length is a handle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._base.dtypes import STRING, DType

if TYPE_CHECKING:
    from .operands import NumPyArray


class _Handles(bytearray):
    """Handles, which keep the text of their strings."""

    kept: _core.KeptStrings


def storage_dtype(dtype: DType) -> DType:
    return np.dtype(np.uint64) if dtype.kind == "T" else dtype


def to_elements(values: NumPyArray) -> NumPyArray:
    """Return what the engine takes as a buffer of `values.dtype`.

    A copy of it keeps no strings, except in a callback: there the evaluation keeps them.
    """
    if values.dtype.kind != "T":
        return values
    memory, kept = _core.encode_strings(values.ravel().tolist())
    handles = _Handles(memory)
    handles.kept = kept
    return np.frombuffer(handles, np.uint64).reshape(values.shape)


def from_elements(
    memory: bytes | bytearray | NumPyArray, dtype: DType, shape: Sequence[int]
) -> NumPyArray:
    """Return the values of the engine's buffer; except for strings, with no copy."""
    if dtype.kind == "T":
        return np.array(_core.decode_strings(memory), STRING).reshape(shape)
    return memory if isinstance(memory, np.ndarray) else np.frombuffer(memory, dtype).reshape(shape)
