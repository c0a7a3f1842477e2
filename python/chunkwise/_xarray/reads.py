"""Finds the stored data that lazy variables have yet to read.

An Array may be under xarray's lazy layers or in a Dask graph, and may itself wrap another library's
array or call a user's function. So this follows all references, as the garbage collector does.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import io
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import xarray as xr

from .. import _core
from .._arrays.array import Array
from .._base.places import class_names, place_of

#: Their objects hold no lazy data, but lead to everything else in the process.
_HUBS = {"asyncio", "concurrent", "distributed", "logging", "threading"}

#: For a class by its package and name: where one of its objects reads.
_READERS: dict[str, Callable[[Any], Any]] = {
    "zarr.Array": lambda array: array,
    "zarr.Group": lambda group: group,
    "h5py.HLObject": lambda member: member.file.filename,
    "netCDF4.Dataset": lambda dataset: dataset.filepath(),
    "netCDF4.Variable": lambda variable: variable.group().filepath(),
    "xarray.CachingFileManager": lambda manager: manager._args[0],
    "xarray.PickleableFileManager": lambda manager: manager._args[0],
}


def variables_of(holder: Any) -> list[Any]:
    """Return all variables of a DataArray, a Dataset or a DataTree."""
    if isinstance(holder, xr.DataArray):
        return [holder.variable, *holder.coords.variables.values()]
    nodes = holder.subtree if isinstance(holder, xr.DataTree) else [holder]
    return [variable for node in nodes for variable in node.variables.values()]


@functools.lru_cache(maxsize=256)
def _reader_of(kind: type) -> Callable[[Any], Any] | None:
    if issubclass(kind, io.IOBase):
        return lambda file: file
    return next((_READERS[name] for name in class_names(kind) if name in _READERS), None)


def _held_by_function(function: FunctionType) -> list[Any]:
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    arrays = [value for value in named if hasattr(type(value), "shape")]
    return [function.__closure__, function.__defaults__, function.__kwdefaults__, *arrays]


def _held_by(item: Any) -> Iterable[Any]:
    kind: Any = type(item)  # `isinstance` would ask a proxy, which may be dead or may load.
    if issubclass(kind, Array):
        return _core.reads_of(item)[1]
    if kind is FunctionType:
        return _held_by_function(item)
    if issubclass(kind, (xr.DataArray, xr.Dataset, xr.DataTree)):
        return variables_of(item)  # They also hold the file that they were loaded from.
    is_hub = str(kind.__module__).partition(".")[0] in _HUBS
    if is_hub or issubclass(kind, (type, ModuleType, FrameType)) or _reader_of(kind):
        return ()
    return filter(gc.is_tracked, gc.get_referents(item))


def _reachable(roots: Iterable[Any]) -> Iterator[Any]:
    # The values keep each object alive, so that no other takes its id.
    seen: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        item = waiting.pop()
        if id(item) not in seen:
            seen[id(item)] = item
            yield item
            waiting += _held_by(item)


def places_read(data: Any) -> set[str]:
    places: set[str] = set()
    for item in _reachable([data]):
        kind: Any = type(item)
        if issubclass(kind, Array):
            places.update(map(place_of, _core.reads_of(item)[0]))
        elif reader := _reader_of(kind):
            # A file that is closed, or an array in memory, may fail to say.
            with contextlib.suppress(AttributeError, RuntimeError, ValueError):
                places.add(place_of(reader(item)))
    return places


def uses_chunkwise(variables: Iterable[Any]) -> bool:
    """Whether reading any of the variables evaluates an Array."""
    return any(issubclass(type(item), Array) for item in _reachable(x._data for x in variables))
