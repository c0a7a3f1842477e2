"""`chunkwise.save(dataset, path)`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import xarray as xr
from xarray import conventions
from xarray.core.indexing import ImplicitToExplicitIndexingAdapter, OuterIndexer

from ._array import Array
from ._operands import as_array
from ._xarray_chunks import ChunkManager, is_number, unlabelled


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


def members_of(source: Any) -> tuple[dict[str, Array], Mapping[str, Any]]:
    """Return the variables, encoded as xarray stores them, and the attributes of their group."""
    if isinstance(source, xr.DataTree):
        raise TypeError("save takes one dataset; for a DataTree, use its to_zarr or to_netcdf")
    if isinstance(source, xr.DataArray):
        is_nameless = source.name is None or source.name in source.coords
        source = source.to_dataset(name="data" if is_nameless else source.name)
    variables, attrs = conventions.encode_dataset_coordinates(source)
    variables = {name: _kept_lazy(variable) for name, variable in variables.items()}
    # xarray would turn booleans into bytes, which only netCDF needs.
    encodable = {name: variable for name, variable in variables.items() if variable.dtype != bool}
    variables |= conventions.cf_encoder(encodable, attrs)[0]
    members = {}
    for name, variable in variables.items():
        data = variable.data
        members[name] = unlabelled(data if isinstance(data, Array) else as_array(variable.values))
        members[name].dims, members[name].attrs = variable.dims, variable.attrs
    return members, attrs
