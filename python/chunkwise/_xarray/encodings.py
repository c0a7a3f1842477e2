"""What xarray's own engines note in `encoding` about how a variable is stored."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from .. import _core
from .._arrays.array import Array

#: In a Zarr variable's encoding, what belongs to one version of the format.
ZARR_CODECS = ("compressors", "filters", "serializer", "shards", "fill_value")


def storage_of(array: Array) -> dict[str, Any]:
    storage: dict[str, Any] = json.loads(_core.storage_of(array) or "{}")
    return storage


def _of_netcdf(storage: Mapping[str, Any]) -> dict[str, Any]:
    """As netCDF4-python reports it. A classic file has neither filters nor chunks."""
    if (filters := storage.get("filters")) is None:
        return {}
    # The library cannot be told these two by `True`, so a copy goes without them.
    encoding: dict[str, Any] = {"szip": False, "blosc": False}
    encoding |= {
        name: name in filters for name in ("zlib", "zstd", "bzip2", "shuffle", "fletcher32")
    }
    level = next((filters[name] for name in ("zlib", "zstd", "bzip2") if name in filters), 0)
    chunks = tuple(storage["chunks"]) if "chunks" in storage else None
    return encoding | {"complevel": level, "contiguous": chunks is None, "chunksizes": chunks}


def _zarr_codecs(document: dict[str, Any]) -> dict[str, Any]:
    """They are zarr-python's objects. One that it cannot make, it could not write either."""
    if find_spec("zarr") is None:
        return {}
    import zarr

    try:
        with warnings.catch_warnings(action="ignore"):
            place = zarr.storage.StorePath(zarr.storage.MemoryStore())
            array = zarr.Array.from_dict(place, document)
    except (KeyError, TypeError, ValueError):
        return {}
    encoding: dict[str, Any] = {
        "compressors": array.compressors,
        "filters": array.filters,
        "shards": array.shards,
    }
    if document["zarr_format"] == 3:
        encoding |= {"serializer": array.serializer, "fill_value": array.fill_value}
    return encoding


def encoding_of(array: Array, dims: Sequence[str], storage: dict[str, Any], source: str) -> Any:
    if "zarr_format" in storage:
        chunks = array.block_shape
        encoding = {"chunks": chunks} | _zarr_codecs(storage)
    else:
        chunks = storage.get("chunks")
        encoding = _of_netcdf(storage) | {"source": source, "original_shape": array.shape}
    return encoding | ({} if chunks is None else {"preferred_chunks": dict(zip(dims, chunks))})
