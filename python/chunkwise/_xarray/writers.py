"""What happens before xarray's `to_zarr` and `to_netcdf`, and how new Zarr arrays are laid out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from xarray.backends import ZarrStore
from xarray.backends.common import ArrayWriter

from .._arrays.array import Array
from .._base.places import place_of
from .data import adopted
from .encodings import ZARR_CODECS
from .overwriting import keep_recorded_chunks, refuse_readers, safe_to_write
from .packing import is_from_this_engine, packable_dataset
from .replacements import holds_ours
from .storing import PendingWrite

Original = Callable[..., Any]


def _write(original: Original, is_zarr: bool, *args: Any, **kwargs: Any) -> Any:
    call = inspect.signature(original).bind(*args, **kwargs)
    call.apply_defaults()
    written, target = call.args[:2]
    written = safe_to_write(written, target, is_zarr, call.arguments)
    keep_recorded_chunks(written, target, call.arguments)
    return original(written, *call.args[1:], **call.kwargs)


def to_netcdf(original: Original, *args: Any, **kwargs: Any) -> Any:
    return _write(original, False, *args, **kwargs)


def to_zarr(original: Original, *args: Any, **kwargs: Any) -> Any:
    return _write(original, True, *args, **kwargs)


def save_mfdataset(
    original: Original, datasets: Any, paths: Any, *args: Any, **options: Any
) -> Any:
    """It erases each path in turn before it writes any."""
    datasets, paths = list(datasets), list(paths)
    if all(hasattr(x, "data_vars") for x in datasets):  # xarray refuses anything else.
        refuse_readers(datasets, [place_of(path) for path in paths])
    return original(datasets, paths, *args, **options)


def dump_to_store(
    original: Original,
    dataset: Any,
    store: Any,
    writer: Any = None,
    encoder: Any = None,
    encoding: Any = None,
    *args: Any,
    **options: Any,
) -> Any:
    dataset, encoding = packable_dataset(dataset, store, encoding or {})
    if isinstance(store, ZarrStore):
        version = store.zarr_group.metadata.zarr_format
        dataset = dataset._replace(
            {name: _suiting_format(x, version) for name, x in dataset.variables.items()}
        )
    if writer is not None or not holds_ours(dataset):
        return original(dataset, store, writer, encoder, encoding, *args, **options)
    # xarray would make a writer for the lazy variables, and never run it.
    original(dataset, store, writer := ArrayWriter(), encoder, encoding, *args, **options)
    return writer.sync()


def _suiting_format(variable: Any, zarr_format: int) -> Any:
    """Drop the codecs that a variable has from a store in the other version of Zarr."""
    encoding = variable.encoding
    is_from_other = "shards" in encoding and ("serializer" in encoding) != (zarr_format == 3)
    if not is_from_other or not is_from_this_engine(variable):
        return variable
    variable = variable.copy(deep=False)
    variable.encoding = {key: x for key, x in encoding.items() if key not in ZARR_CODECS}
    if encoding["shards"] is not None:
        variable.encoding["chunks"] = encoding["shards"]
    return variable


def _laid_out(variable: Any, is_new: bool) -> Any:
    """Return a lazy variable with the chunks in which a new array is to store it."""
    variable = variable.copy(deep=False)
    encoding, data = variable.encoding, variable.data
    wanted = tuple(max(*sizes, 1) for sizes in data.chunks)
    stored = encoding.get("preferred_chunks", {})
    is_inherited = encoding.get("chunks") in (tuple(stored.values()), encoding.get("shards"))
    is_asked = any(
        wish is not None and wish != stored.get(dim)
        for dim, wish in zip(variable.dims, data.asked or ())
    )
    if is_inherited and (is_asked or len(stored) != variable.ndim):
        encoding.pop("chunks", None)
        encoding.pop("shards", None)
    if encoding.get("chunks") is None and encoding.get("shards") is None:
        encoding["chunks"] = wanted
    variable.data = marked = adopted(data, data.asked)
    marked.names_no_codec = is_new and encoding.keys().isdisjoint(("compressors", "compressor"))
    return variable


def define_zarr_arrays(
    original: Original, self: Any, variables: Mapping[Any, Any], *args: Any, **options: Any
) -> None:
    existing = () if self._mode == "w" else self.array_keys()
    ours = {
        name: _laid_out(x, name not in existing)
        for name, x in variables.items()
        if isinstance(x._data, Array)
    }
    original(self, {name: x for name, x in variables.items() if name not in ours}, *args, **options)
    if not ours:
        return
    # The engine writes safely however its chunks lie, so it needs none of Dask's precautions.
    precautions = self._safe_chunks, self._align_chunks
    self._safe_chunks = self._align_chunks = False
    try:
        original(self, ours, *args, **options)
    finally:
        self._safe_chunks, self._align_chunks = precautions


def write_later(original: Original, writes: Any, store: Any) -> Any:
    """For `compute=False`. With Dask at hand, the result is one that `dask.compute` takes."""
    if not isinstance(writes, PendingWrite):
        return original(writes, store)
    writes.then = store.close
    if find_spec("dask") is None:
        return writes
    import dask

    return dask.delayed(writes.compute, pure=False)()
