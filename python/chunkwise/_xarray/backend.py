"""`xarray.open_dataset(path, engine="chunkwise")`."""

from __future__ import annotations

import inspect
import io
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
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
from .._base.locations import StorageOptions, is_object
from .._stored import storage
from .._stored.storage import Group, Missing
from .data import adopted, is_number, unlabelled
from .encodings import encoding_of, storage_of
from .packing import tagged
from .replacements import check_all_are_there

_MEMBERS_AT_ONCE = 32

#: While `open_mfdataset` runs: what it has opened, by its path or else by the id of its object.
opened_already: ContextVar[dict[str | int, Array | Group]] = ContextVar("opened_already")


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


def decoded_values(raw: Array, variable: Any, decodes: bool) -> Array:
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
            values = decoded_values(arrays[name], variable, decodes[name])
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
    def member(name: str) -> Any:
        try:
            return group[name]
        except DataError as error:
            return error

    names = [name for name in group if name not in dropped]
    if "://" in getattr(group, "path", ""):  # Each takes several requests, one after another.
        with ThreadPoolExecutor(_MEMBERS_AT_ONCE) as threads:
            found = list(threads.map(member, names))
    else:
        found = list(map(member, names))
    for name, outcome in zip(names, found):
        if isinstance(outcome, DataError):
            message = f"the variable {name!r} is left out of the dataset: {outcome}"
            warnings.warn(message, stacklevel=2)
        else:
            yield name, outcome


def _source(path: Any, root: Array | Group) -> str:
    """What is no local path may hold secrets, or not be text at all. The engine's name has none."""
    if isinstance(path, str | os.PathLike) and "://" not in (text := _normalize_path(path)):
        return str(text)
    return root.path if isinstance(root, Group) else _core.reads_of(root)[0][0]


def _datasets(
    path: Any,
    drop_variables: str | Iterable[str] | None = None,
    group: str | None = None,
    missing: Missing = "auto",
    storage_options: StorageOptions = None,
    consolidated: bool | None = None,  # xarray.open_zarr's; the engine finds that out itself.
    zarr_format: int | None = None,  # Likewise
    lock: Any = None,  # The engine's reads need none.
    **decoders: Any,
) -> Iterator[tuple[str, Any]]:
    """Yield the dataset at a path and then those below it, each after its name in the tree."""
    if isinstance(path, bytes | memoryview):  # To xarray, these are the content of a file.
        path = io.BytesIO(path)
    if not isinstance(path, str | os.PathLike) and not is_object(path):
        kind = type(path).__name__
        raise TypeError(
            f"the engine chunkwise opens a path, a URL, a file or a store, not a {kind}"
        )
    check_all_are_there()
    root = opened_already.get({}).get(path if isinstance(path, str) else id(path))
    if root is None:
        root = storage.open(path, decode=False, missing=missing, storage_options=storage_options)
    if isinstance(root, Array) and "transform" in root.attrs:
        with suppress(ValueError):  # A GeoTIFF is also a group, which has its coordinates.
            root = storage.open_group(
                path, decode=False, missing=missing, storage_options=storage_options
            )
    source = _source(path, root)
    if inner := (group or "").strip("/"):
        if not isinstance(root, Group):
            raise ValueError(f"{source} is an array, so it has no group {group!r}")
        root = root[inner]
    dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())
    waiting = [("", root if isinstance(root, Group) else {"data": root})]
    for place, node in waiting:
        attrs = _attributes(node) if isinstance(node, Group) else {}
        members = dict(_members(node, dropped))
        arrays = {name: x for name, x in members.items() if isinstance(x, Array)}
        dataset = _dataset(arrays, attrs, source, **decoders)
        dataset.encoding["source"] = source
        yield place or "/", dataset
        waiting += [(f"{place}/{name}", x) for name, x in members.items() if isinstance(x, Group)]


class Backend(BackendEntrypoint):  # type: ignore[misc]
    """Takes xarray's decoders and `group`, and the `missing` and `storage_options` of `open`."""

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
