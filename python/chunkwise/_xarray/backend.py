"""`xarray.open_dataset(path, engine="chunkwise")`."""

from __future__ import annotations

import inspect
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr
from xarray import conventions
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.backends.common import _normalize_path
from xarray.core import indexing

from .. import _core
from .._arrays import operations
from .._arrays.array import Array
from .._base.dtypes import as_dtype
from .._base.errors import DataError
from .._stored import storage
from .._stored.storage import Group, Missing
from .data import adopted, is_number, unlabelled
from .encodings import encoding_of, storage_of
from .packing import tagged
from .replacements import check_all_are_there


class _Values(BackendArray):  # type: ignore[misc]
    """An array that xarray itself indexes lazily, and reads into NumPy."""

    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, self._read
        )

    def _read(self, key: tuple[Any, ...]) -> Any:
        return np.asarray(self.array.oindex[key])


#: The pickles of version 0.1 may name this.
_OpenedVariable = xr.Variable


def _attributes(stored: Array | Group) -> dict[str, Any]:
    attrs = stored.attrs.copy()
    for name, dtype in stored.attrs._dtypes().items():
        if name in attrs:
            attrs[name] = np.array(attrs[name], dtype)[()]
    if isinstance(stored, Group) or (fill := attrs.get("_FillValue")) is None:
        return attrs
    if stored.dtype.kind == "f" and np.ndim(fill) == 0:
        attrs["_FillValue"] = stored.dtype.type(fill)
    elif stored.dtype.kind == "c" and isinstance(fill, list):
        attrs["_FillValue"] = complex(*map(float, fill))
    elif stored.dtype.kind == "S" and isinstance(fill, str):
        attrs["_FillValue"] = fill.encode()
    elif stored.dtype.kind == "S" and isinstance(fill, list) and all(x in range(256) for x in fill):
        attrs["_FillValue"] = bytes(fill)
    return attrs


def _dimensions(array: Array) -> Iterator[str]:
    """Axes with no name share a dimension if they have one length."""
    seen: Counter[int] = Counter()
    for name, length in zip(array.dims or [None] * array.ndim, array.shape):
        if name is None:
            name = f"dim_{length}" + (f"_{seen[length]}" if seen[length] else "")
            seen[length] += 1
        yield name


def _with_gaps_as_nan(raw: Array) -> Array:
    """xarray decodes times itself, and would miss netCDF's default fill or a rounded marker."""
    if raw.dtype.kind != "f":
        return raw
    return operations.where(operations.isnan(_core.cf_decoded(raw, raw.dtype)), np.nan, raw)


def _decoded(raw: Array, variable: Any, decodes: bool) -> Array:
    """Return the engine's values for xarray's decoded `variable`."""
    dtype = as_dtype(variable.dtype)
    values = _core.cf_decoded(raw, dtype) if decodes else unlabelled(raw.astype(dtype))
    if dtype.kind == "c" and (fill := variable.encoding.get("_FillValue")) is not None:
        # The engine decodes only real numbers.
        values = operations.where(values == fill, complex(np.nan, np.nan), values)
    return values


def _dataset(
    arrays: Mapping[str, Array], group_attrs: dict[str, Any], source: str, **decoders: Any
) -> Any:
    """Take the arrays of one group as they are stored, without CF decoding."""
    storages = {name: storage_of(array) for name, array in arrays.items()}
    arrays = dict(sorted(arrays.items(), key=lambda item: storages[item[0]].get("place", 0)))
    unpack = decoders.get("mask_and_scale", True)
    decodes = {
        name: unpack.get(name, True) if isinstance(unpack, Mapping) else unpack for name in arrays
    }
    stored = {
        name: xr.Variable(
            dims := tuple(_dimensions(array)),
            indexing.LazilyIndexedArray(
                _Values(_with_gaps_as_nan(array) if decodes[name] else array)
            ),
            _attributes(array),
            encoding_of(array, dims, storages[name], source),
        )
        for name, array in arrays.items()
    }
    # xarray decides on dtypes, attributes and encodings. It reads nothing but a few times.
    variables, attrs, named = conventions.decode_cf_variables(stored, group_attrs, **decoders)
    data_vars: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name, variable in variables.items():
        if "char_dim_name" in variable.encoding:
            variable.encoding["original_shape"] = arrays[name].shape
        elif is_number(arrays[name].dtype) and variable.dtype != bool:
            variable.encoding["dtype"] = tagged(variable.encoding["dtype"])
        is_coordinate = name in named or variable.dims == (name,)
        if is_number(variable.dtype):
            values = _decoded(arrays[name], variable, decodes[name])
            # Coordinates are compared and grouped by, for which xarray wants their values.
            if is_coordinate or variable.ndim == 0:
                variable.data = indexing.LazilyIndexedArray(_Values(values))
            else:
                variable.data = adopted(values, is_opened=True)
        (coords if is_coordinate else data_vars)[name] = variable
    dataset = xr.Dataset(data_vars, xr.Coordinates(coords, indexes={}), attrs)
    if unlimited := [x["unlimited"] for x in storages.values() if "unlimited" in x]:
        dataset.encoding["unlimited_dims"] = set().union(*unlimited)
    return dataset


def _members(group: Mapping[str, Any], dropped: set[str]) -> Iterator[tuple[str, Any]]:
    for name in group:
        try:
            if name not in dropped:
                yield name, group[name]
        except DataError as error:
            message = f"the variable {name!r} is left out of the dataset: {error}"
            warnings.warn(message, stacklevel=2)


def _datasets(
    path: Any,
    drop_variables: str | Iterable[str] | None = None,
    group: str | None = None,
    missing: Missing = "auto",
    consolidated: bool | None = None,  # xarray.open_zarr's; the engine finds that out itself.
    lock: Any = None,  # The engine's reads need none.
    **decoders: Any,
) -> Iterator[tuple[str, Any]]:
    """Yield the dataset at a path and then those below it, each after its name in the tree."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"the engine chunkwise opens a path or URL, not a {type(path).__name__}")
    check_all_are_there()
    root = storage.open(path, decode=False, missing=missing)
    if isinstance(root, Array) and "transform" in root.attrs:
        with suppress(ValueError):  # A GeoTIFF is also a group, which has its coordinates.
            root = storage.open_group(path, decode=False, missing=missing)
    if inner := (group or "").strip("/"):
        if not isinstance(root, Group):
            raise ValueError(f"{path} is an array, so it has no group {group!r}")
        root = root[inner]
    dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())
    waiting = [("", root if isinstance(root, Group) else {"data": root})]
    for place, node in waiting:
        attrs = _attributes(node) if isinstance(node, Group) else {}
        members = dict(_members(node, dropped))
        arrays = {name: x for name, x in members.items() if isinstance(x, Array)}
        yield place or "/", _dataset(arrays, attrs, _normalize_path(path), **decoders)
        waiting += [(f"{place}/{name}", x) for name, x in members.items() if isinstance(x, Group)]


class Backend(BackendEntrypoint):  # type: ignore[misc]
    """Takes xarray's options for decoding, `group`, and `missing` as in `chunkwise.open`."""

    description = "Open Zarr, netCDF, HDF5, Blosc2 and .npy files as lazy chunkwise arrays"
    supports_groups = True
    #: xarray looks here for the decoders that `decode_cf=False` is to turn off.
    open_dataset_parameters = tuple(inspect.signature(conventions.decode_cf_variables).parameters)

    def open_dataset(self, filename_or_obj: Any, **options: Any) -> Any:
        return next(_datasets(filename_or_obj, **options))[1]

    def open_groups_as_dict(self, filename_or_obj: Any, **options: Any) -> dict[str, Any]:
        return dict(_datasets(filename_or_obj, **options))

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> Any:
        return xr.DataTree.from_dict(self.open_groups_as_dict(filename_or_obj, **options))
