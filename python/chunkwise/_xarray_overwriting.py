"""Keeps xarray from erasing what the dataset that it is about to write has yet to read.

A script may write a result over its input, because with other engines the result is in memory by
then. xarray erases the path before it turns to the chunk manager and offers no earlier hook, so its
writers are wrapped.
"""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any

import xarray as xr
from xarray.backends import writers

from . import _core
from ._array import Array
from ._xarray_gufuncs import Output


def resolved(path: Any) -> str:
    text = os.fsdecode(path).removeprefix("file://")
    return text.rstrip("/") if "://" in text else os.path.realpath(os.path.expanduser(text))


def paths_read(data: Any) -> Iterator[str]:
    """Yield the stored arrays that a variable's data would read through the engine."""
    waiting, seen = [data], set()
    for item in waiting:
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Array):
            paths, recipes = _core.reads_of(item)
            yield from map(resolved, paths)
            waiting += [wrapped for _, wrapped, _ in recipes]
        elif isinstance(item, Output):
            waiting += item.call.args
        elif type(item).__module__.startswith(("xarray.", "chunkwise.")):
            waiting.append(getattr(item, "array", None))  # The next of xarray's lazy layers.


def _spoiled_path(is_zarr: bool, target: Any, mode: str | None, group: str | None) -> str | None:
    """Return the path under which nothing can be read once the writer has opened its target."""
    target = getattr(target, "root", target) if hasattr(target, "supports_writes") else target
    if not isinstance(target, str | os.PathLike):
        return None
    if not is_zarr:
        return resolved(target)
    return resolved(f"{os.fsdecode(target)}/{group or ''}") if mode == "w" else None


def _refuse_readers(written: Any, path: str) -> None:
    for node in written.subtree if isinstance(written, xr.DataTree) else [written]:
        for name, variable in node.variables.items():
            if any(f"{read}/".startswith(f"{path}/") for read in paths_read(variable._data)):
                raise ValueError(
                    f"cannot write to {path}, from which the lazy variable {name!r} has yet to be "
                    "read; call .load() first, or use chunkwise.save(..., overwrite=True)"
                )


def _guarded(writer: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(writer)

    @functools.wraps(writer)
    def write(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        written, target = call.args[:2]
        mode, group = call.arguments.get("mode"), call.arguments.get("group")
        if (path := _spoiled_path("zarr" in writer.__name__, target, mode, group)) is not None:
            _refuse_readers(written, path)
        return writer(*args, **kwargs)

    return write


@functools.cache
def guard_writers() -> None:
    for name in ("to_netcdf", "to_zarr", "_datatree_to_netcdf", "_datatree_to_zarr"):
        if hasattr(writers, name):
            setattr(writers, name, _guarded(getattr(writers, name)))
