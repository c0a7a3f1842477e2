"""Writes lazy arrays into the variables that xarray's `to_zarr` and `to_netcdf` have made."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from xarray.backends import CachingFileManager
from xarray.namedarray.parallelcompat import guess_chunkmanager

from .. import _core
from .._arrays.array import Array
from .._arrays.elements import from_elements
from .._arrays.indexing import Index, as_key
from .._base.errors import DataError
from .._base.places import Surroundings, class_names, place_of
from .._stored import storage as _storage
from .gufuncs import shrunk
from .overwriting import existing, reads_from

#: About the most that is handed to another library's writer at once.
_BOX_BYTES = 32 * 2**20


class _Write(NamedTuple):
    """As the engine's `Write`."""

    target: Array
    key: list[Index]
    values: Array
    reads_target: bool
    may_choose_codec: bool


def _is_zarr(target: Any) -> bool:
    return "zarr.Array" in class_names(type(target))


def _is_rectilinear(target: Any) -> bool:
    return hasattr(getattr(target.metadata, "chunk_grid", None), "chunk_shapes")


def _as_own(target: Any) -> Array | None:
    """Return a local Zarr array as the engine's, which encodes on all workers with no copy."""
    if not _is_zarr(target) or type(target.store) is not sys.modules["zarr"].storage.LocalStore:
        return None
    if target.filters or target.dtype.kind not in "biufc" or _is_rectilinear(target):
        return None
    try:
        return _storage.open_array(place_of(target), mode="r+", decode=False)
    except DataError:  # It has a codec that only zarr-python knows.
        return None


def _unit(target: Any, rank: int) -> Sequence[int]:
    """Return the boxes that the target compresses as one."""
    if _is_zarr(target):
        return [1] * rank if _is_rectilinear(target) else list(target.shards or target.chunks)
    variable = target.get_array() if hasattr(target, "get_array") else target
    # netCDF4 has the method, and h5netcdf the attribute.
    chunks = (
        variable.chunking() if hasattr(variable, "chunking") else getattr(variable, "chunks", 0)
    )
    return chunks if isinstance(chunks, list | tuple) else [1] * rank


def _box_shape(source: Array, unit: Sequence[int]) -> list[int]:
    """Return boxes of whole units that line up with what the source reads, and are worth a call."""
    most = min(_BOX_BYTES, _core.memory() // 8 // _core.threads()) // source.dtype.itemsize
    box = [-(-own // step) * step for own, step in zip(_core.natural_chunk_shape(source), unit)]
    for axis in reversed(range(source.ndim)):
        across = -(-source.shape[axis] // box[axis])
        box[axis] *= max(min(most // 8 // math.prod(box), across), 1)
    return shrunk(box, unit, most)


def _corner(target: Any, region: Sequence[slice] | None) -> list[int]:
    """Only its start tells where a region is: the array may have grown while the write waited."""
    starts = [part.start or 0 for part in region] if region else [0] * len(target.shape)
    return [first % max(n, 1) if first < 0 else first for first, n in zip(starts, target.shape)]


def _stream(
    source: Array, target: Any, corner: Sequence[int], lock: threading.Lock
) -> tuple[Array, list[int], Callable[[Any, bytearray], None]]:
    unit = _unit(target, source.ndim)
    # Two writes into one chunk must take turns, as must all into a netCDF file.
    is_regular = _is_zarr(target) and not _is_rectilinear(target)
    is_aligned = is_regular and all(first % step == 0 for first, step in zip(corner, unit))

    def write(window: Any, memory: bytearray) -> None:
        start, shape = window[:2]
        key = tuple(slice(a + b, a + b + extent) for a, b, extent in zip(corner, start, shape))
        with contextlib.nullcontext() if is_aligned else lock:
            target[key or ...] = from_elements(memory, source.dtype, shape)

    return source, _box_shape(source, unit), write


def _rounds(target: Any) -> bool:
    """Whether netCDF4-python or its library would round the values that it is given."""
    variable = target.get_array()
    return hasattr(variable, "quantization") and bool(
        variable.quantization() or "least_significant_digit" in variable.ncattrs()
    )


def _fill_netcdf(sources: Sequence[Array], targets: Sequence[Any]) -> bool:
    """Have the engine write the variables of a local netCDF-4 file, if it can."""
    manager = getattr(getattr(targets[0], "datastore", None), "_manager", None)
    if not isinstance(manager, CachingFileManager) or not hasattr(targets[0].datastore, "_group"):
        return False
    path = manager._args[0]
    if not isinstance(path, str) or not os.path.isfile(path) or any(map(_rounds, targets)):
        return False
    if not all(source.size and source.ndim for source in sources):
        return False
    keys = [f"{x.datastore._group or ''}/{x.variable_name}".lstrip("/") for x in targets]
    manager.close()  # It opens the file again if it is needed.
    return _core.fill_netcdf(os.path.abspath(path), list(zip(keys, sources)))


def _share_a_read(sources: Sequence[Array]) -> bool:
    paths = [path for source in sources for path in set(_core.reads_of(source)[0])]
    return len(set(paths)) < len(paths)


def _store(
    sources: Sequence[Array], targets: Sequence[Any], regions: Sequence[Any], free: Container[int]
) -> None:
    """Each source may read its own target, but no other. `free` has the ids of the targets whose
    codec the engine may choose."""
    if not any(regions) and _fill_netcdf(sources, targets):
        return
    wholes: list[_Write] = []
    parts: list[_Write] = []
    streams = []
    lock, around = threading.Lock(), Surroundings()
    for source, target, region in zip(sources, targets, regions, strict=True):
        reads_target = _is_zarr(target) and bool(
            reads_from(source, existing([place_of(target)]), around)
        )
        corner = _corner(target, region)
        if (own := _as_own(target)) is None:
            apart = _core.set_aside([source])[0] if reads_target else source
            streams.append(_stream(apart, target, corner, lock))
        else:
            key = tuple(slice(first, first + n) for first, n in zip(corner, source.shape))
            write = _Write(own, as_key(key), source, reads_target, id(target) in free)
            (wholes if source.shape == own.shape else parts).append(write)
    # Parts of arrays are written one after another.
    if _share_a_read(values := [part.values for part in parts]):
        parts = [part._replace(values=x) for part, x in zip(parts, _core.set_aside(values))]
    _core.write_together([*wholes, *parts], streams)


class PendingWrite:
    """The values that one of xarray's writers has yet to write. `compute` writes them."""

    def __init__(
        self,
        sources: Sequence[Any],
        targets: Sequence[Any],
        regions: Sequence[Any],
        dask_options: Mapping[str, Any],
    ) -> None:
        writes = list(zip(sources, targets, regions, strict=True))
        self._ours = [(x.astype(x.dtype), *rest) for x, *rest in writes if isinstance(x, Array)]
        self._free = {id(to) for x, to, _ in writes if getattr(x, "names_no_codec", False)}
        self._dasks = [write for write in writes if not isinstance(write[0], Array)]
        self._dask_options = dask_options
        self.then: Callable[[], None] | None = None

    def compute(self, **options: Any) -> None:
        sources, targets, regions = map(list, zip(*self._ours))
        _store(sources, targets, regions, self._free)
        if self._dasks:
            sources, targets, regions = map(list, zip(*self._dasks))
            guess_chunkmanager("dask").store(
                sources, targets, regions=regions, **self._dask_options
            )
        if self.then is not None:
            self.then()
