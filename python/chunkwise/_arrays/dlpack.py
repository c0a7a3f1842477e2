"""Exchanges values with other libraries through DLPack. NumPy makes and reads the capsules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.devices import DLPACK_CPU, Device, check_device
from .operands import is_array
from .wrap import asarray, wrap

if TYPE_CHECKING:
    from .array import Array


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """Return a live view of another library's array, or with `copy=True` a compressed copy."""
    check_device(device)
    shared = x if is_array(x) else np.from_dlpack(x, device=device, copy=None if copy else copy)
    return asarray(shared) if copy else wrap(shared)


def to_dlpack(
    self: Array,
    /,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Evaluate into a DLPack capsule, which holds all values in plain memory, as `np.asarray` does.

    That memory is the caller's, and no part of the engine's budget.
    """
    if stream is not None:
        raise ValueError(f"the CPU has no streams, so stream must be None, not {stream!r}")
    if dl_device is not None and tuple(dl_device) != DLPACK_CPU:
        raise BufferError(f"cannot export to DLPack device {dl_device}, only to the CPU")
    if copy is not None and not copy:
        raise BufferError("a chunkwise array cannot be exported without a copy")
    if self.dtype.kind not in "biufc":
        raise BufferError(f"DLPack has no type for {self.dtype}")
    return np.asarray(self).__dlpack__(max_version=max_version)
