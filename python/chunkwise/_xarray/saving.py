"""`chunkwise.save(dataset, path)`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from xarray import conventions
from xarray.backends.common import ensure_dtype_not_object
from xarray.coding import strings, times
from xarray.core.common import contains_cftime_datetimes
from xarray.core.indexing import ImplicitToExplicitIndexingAdapter, OuterIndexer

from .._arrays.array import Array
from .._arrays.operands import as_array
from .chunks import ChunkManager
from .data import is_number, unlabelled
from .packing import packable


def _kept_lazy(variable: Any) -> Any:
    """Return a variable whose values are in a file, or in Dask, as one that the engine reads."""
    data = variable._data
    if isinstance(data, Array) or variable._in_memory or not is_number(variable.dtype):
        return variable
    if variable.chunks is None:
        data = ImplicitToExplicitIndexingAdapter(data, OuterIndexer)
    preferred = variable.encoding.get("preferred_chunks", {})
    chunks = {axis: preferred.get(dim) for axis, dim in enumerate(variable.dims)}
    if any(isinstance(size, tuple) for size in chunks.values()):
        chunks = {}
    return variable.copy(deep=False, data=ChunkManager().from_array(data, chunks))


def _counts_whole_seconds(units: str) -> bool:
    return units.lower().startswith(("day", "hour", "minute", "second"))


def _roomy_encoding(values: Any) -> dict[str, Any]:
    """Return the units and the dtype for times that have neither."""
    is_span = values.dtype.kind == "m"
    units = times.infer_timedelta_units(values) if is_span else times.infer_datetime_units(values)
    if not _counts_whole_seconds(units):
        return {"units": units}
    # No shorter step will do: xarray turns times into NaT if their dtype is coarser than the units.
    units = "".join(["seconds", *units.partition(" since ")[1:]])
    encode = times.encode_cf_timedelta if is_span else times.encode_cf_datetime
    counts = encode(values, units, dtype=np.dtype(np.float64))[0]
    # xarray decodes floats through nanoseconds, which is exact for up to so many seconds.
    return {
        "units": units,
        "dtype": np.dtype("int64" if np.any(abs(counts) > 2**32) else "float64"),
    }


def _leave_room_in_times(variables: Mapping[Any, Any]) -> None:
    """Complete the encodings of times so that finer ones can be appended.

    xarray would count in integers of the longest step that suits the present values.
    """
    owners = {str(x.attrs["bounds"]): x for x in variables.values() if "bounds" in x.attrs}
    for name in sorted(variables, key=lambda name: name in owners):
        variable, encoding = variables[name], variables[name].encoding
        is_time = variable.dtype.kind in "mM" or contains_cftime_datetimes(variable)
        if not is_time or "dtype" in encoding or variable.chunks is not None or variable.size == 0:
            continue
        if name in owners and "units" in owners[name].encoding:  # Bounds share their owner's units.
            encoding.setdefault("units", owners[name].encoding["units"])
        if "units" not in encoding:
            encoding.update(_roomy_encoding(variable.values))
        elif _counts_whole_seconds(encoding["units"]):
            encoding["dtype"] = np.dtype(np.float64)


def _with_character_axes(variables: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return the strings that were read from characters along a named axis, as such again."""
    texts = {}
    widths: dict[str, int] = {}
    for name, variable in variables.items():
        if (axis := variable.encoding.get("char_dim_name")) and variable.dtype.kind in "SUO":
            text = ensure_dtype_not_object(variable.compute(), name)
            text = strings.EncodedStringCoder(allows_unicode=False).encode(text, name)
            texts[name] = axis, (text := strings.ensure_fixed_length_bytes(text))
            original = variable.encoding.get("original_shape", [0])[-1]
            widths[axis] = max(widths.get(axis, 0), original, text.dtype.itemsize)
    split = {}
    for name, (axis, text) in texts.items():
        characters = text.values.astype(f"S{widths[axis]}", order="C")[..., None].view("S1")
        split[name] = xr.Variable((*text.dims, axis), characters, text.attrs)
    return split


def members_of(source: Any, format: str) -> tuple[dict[str, Array], Mapping[str, Any]]:
    """Return the variables, encoded as xarray stores them, and the attributes of their group."""
    if isinstance(source, xr.DataTree):
        raise TypeError("save takes one dataset; for a DataTree, use its to_zarr or to_netcdf")
    if isinstance(source, xr.DataArray):
        is_nameless = source.name is None or source.name in source.coords
        source = source.to_dataset(name="data" if is_nameless else source.name)
    variables, attrs = conventions.encode_dataset_coordinates(source)
    _leave_room_in_times(variables)
    variables = {name: packable(name, _kept_lazy(x)) for name, x in variables.items()}
    # xarray would turn booleans into bytes, which only netCDF needs.
    encodable = {name: variable for name, variable in variables.items() if variable.dtype != bool}
    variables |= conventions.cf_encoder(encodable, attrs)[0]
    if format == "netcdf":
        variables |= _with_character_axes(variables)
    members = {}
    for name, variable in variables.items():
        data = variable.data
        members[name] = unlabelled(data if isinstance(data, Array) else as_array(variable.values))
        members[name].dims, members[name].attrs = variable.dims, variable.attrs
    return members, attrs
