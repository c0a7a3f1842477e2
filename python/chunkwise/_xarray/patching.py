"""Wraps the functions of xarray that would lose data, and before which it offers no hook.

An Array can reach xarray with no call to this package, as in `xr.DataArray(a)`, so they are wrapped
as soon as both packages are imported. The wrappers pass other libraries' data on as it is. They
import their helpers when they are called, since one of those may be what is importing xarray.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .. import _core
from .values import writable_values

_WRITERS = ("to_netcdf", "to_zarr", "_datatree_to_netcdf", "_datatree_to_zarr")


def _sparing_inputs(writer: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(writer)

    @functools.wraps(writer)
    def write(*args: Any, **kwargs: Any) -> Any:
        from .overwriting import keep_recorded_chunks, safe_to_write

        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        written, target = call.args[:2]
        written = safe_to_write(written, target, "zarr" in writer.__name__, call.arguments)
        keep_recorded_chunks(written, target, call.arguments)
        return writer(written, *call.args[1:], **call.kwargs)

    return write


def _checking_packing(dump_to_store: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(dump_to_store)
    def dump(
        dataset: Any,
        store: Any,
        writer: Any = None,
        encoder: Any = None,
        encoding: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        from .packing import packable_dataset

        dataset, encoding = packable_dataset(dataset, store, encoding or {})
        return dump_to_store(dataset, store, writer, encoder, encoding, *args, **kwargs)

    return dump


def _giving_numpy_chunks(chunk: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(chunk)
    def chunk_variable(variable: Any, *args: Any, **options: Any) -> Any:
        if isinstance(variable._data, _core.Handle):
            from .backend import chunkable

            variable = chunkable(variable, options.get("chunked_array_type"))
        return chunk(variable, *args, **options)

    return chunk_variable


def _patch(xarray: ModuleType) -> None:
    xarray.Variable.values = writable_values(xarray)
    xarray.Variable.chunk = _giving_numpy_chunks(xarray.Variable.chunk)
    writers: Any = sys.modules.get("xarray.backends.writers")
    if writers is None:  # A release too old to be supported must still import.
        return
    for name in _WRITERS:
        if hasattr(writers, name):
            setattr(writers, name, _sparing_inputs(getattr(writers, name)))
    writers.dump_to_store = _checking_packing(writers.dump_to_store)


class _XarrayFinder:
    """Lets the other finders find xarray, and patches it once it has been imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "xarray":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # The loader of a zip file serves other modules too.
                _patch(module)

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def patch_xarray_once_imported() -> None:
    if sys.modules.get("xarray") is None:
        sys.meta_path.insert(0, _XarrayFinder())
    else:
        _patch(importlib.import_module("xarray"))  # This waits if another thread is importing it.
