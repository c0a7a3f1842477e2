"""Writes lazy arrays into the variables that xarray's `to_zarr` and `to_netcdf` have made."""

from __future__ import annotations

import contextlib
import math
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .._arrays.array import Array
from .._arrays.elements import from_elements
from .._arrays.indexing import as_key
from .._base.errors import DataError
from .._stored import storage as _storage
from .gufuncs import BLOCK_BYTES, shrunk
from .overwriting import existing, reads_from
from .places import Surroundings, class_names, place_of


def _is_zarr(target: Any) -> bool:
    return "zarr.Array" in class_names(type(target))


def _as_own(target: Any) -> Array | None:
    """Return a local Zarr array as the engine's, which encodes on all workers with no copy."""
    if not _is_zarr(target) or type(target.store) is not sys.modules["zarr"].storage.LocalStore:
        return None
    if target.filters or target.dtype.kind not in "biufc":
        return None
    try:
        return _storage.open_array(place_of(target), mode="r+", decode=False)
    except DataError:  # It has a codec that only zarr-python knows.
        return None


def _unit(target: Any, rank: int) -> Sequence[int]:
    """Return the boxes that the target compresses as one."""
    if _is_zarr(target):
        return list(target.shards or target.chunks)
    variable = target.get_array() if hasattr(target, "get_array") else target
    # netCDF4 has the method, and h5netcdf the attribute.
    chunks = (
        variable.chunking() if hasattr(variable, "chunking") else getattr(variable, "chunks", 0)
    )
    return chunks if isinstance(chunks, list | tuple) else [1] * rank


def _box_shape(source: Array, unit: Sequence[int]) -> list[int]:
    """Return boxes of whole units that line up with what the source reads, and are worth a call."""
    most = min(BLOCK_BYTES, _core.memory() // 8 // _core.threads()) // source.dtype.itemsize
    box = [-(-own // step) * step for own, step in zip(_core.natural_chunk_shape(source), unit)]
    for axis in reversed(range(source.ndim)):
        across = -(-source.shape[axis] // box[axis])
        box[axis] *= max(min(most // 8 // math.prod(box), across), 1)
    return shrunk(box, unit, most)


def _stream(
    source: Array, target: Any, region: Sequence[slice] | None, lock: threading.Lock
) -> tuple[Array, list[int], Callable[[Any, bytearray], None]]:
    corner = [part.start or 0 for part in region] if region else [0] * source.ndim
    corner = [first % max(n, 1) if first < 0 else first for first, n in zip(corner, target.shape)]
    unit = _unit(target, source.ndim)
    # Two writes into one chunk must take turns, as must all into a netCDF file.
    is_aligned = _is_zarr(target) and all(first % step == 0 for first, step in zip(corner, unit))

    def write(window: Any, memory: bytearray) -> None:
        start, shape = window[:2]
        key = tuple(slice(a + b, a + b + extent) for a, b, extent in zip(corner, start, shape))
        with contextlib.nullcontext() if is_aligned else lock:
            target[key or ...] = from_elements(memory, source.dtype, shape)

    return source, _box_shape(source, unit), write


def _apart_from(target: Any, source: Array) -> Array:
    """Return the source, evaluated if it reads the Zarr array that it is to be streamed into."""
    if _is_zarr(target) and reads_from(source, existing([place_of(target)]), Surroundings()):
        return _core.set_aside([source])[0]
    return source


def store(sources: Sequence[Array], targets: Sequence[Any], regions: Sequence[Any]) -> None:
    """Each source may read its own target, but no other."""
    streams = []
    lock = threading.Lock()
    for source, target, region in zip(sources, targets, regions, strict=True):
        if (own := _as_own(target)) is None:
            streams.append(_stream(_apart_from(target, source), target, region, lock))
        else:
            # xarray syncs neither the metadata nor the other variables.
            _core.assign_unsynced(own, as_key(region or ...), source)
    _core.for_each_box(streams)
