"""`xarray.open_mfdataset(paths, engine="chunkwise")`.

The engine reads all headers at once. xarray would then spend some milliseconds on a dataset for
each file. So if the files are alike, it combines only two of them, which settles all that its
options decide, and the others' values are joined on. In any doubt, xarray combines them all.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends.common import _find_absolute_paths
from xarray.coding.times import decode_cf_datetime

from .. import _core
from .._arrays import operations
from .._arrays.array import Array
from .._base.errors import DataError
from .._base.layout import cut
from .._stored import storage
from .._stored.storage import Group
from .backend import decoded_values, opened_already
from .data import adopted, is_number

#: The options of `open_mfdataset` that bear on how files are combined, and not on each file.
_COMBINING = {"combine", "concat_dim", "compat", "data_vars", "coords", "join", "parallel"}
_OPENING = {"engine", "group", "drop_variables", "missing", "storage_options", "lock", "cache"}
_DECODING = {"decode_times", "use_cftime", "decode_timedelta", "decode_coords"}
#: The other options, with the values at which they change nothing.
_PLAIN: dict[str, list[Any]] = {
    "preprocess": [None],
    "chunks": [None, {}],
    "combine_attrs": ["override"],
    "errors": ["raise", "warn", "ignore"],
}
#: The most that is read at once to compare the files' coordinates.
_BATCH_BYTES = 16 * 2**20


class _Unlike(Exception):
    """The files differ in a way that is for xarray to deal with."""


def _require(condition: Any) -> None:
    if not condition:
        raise _Unlike


def _decoding_form(part: Array, is_time: bool) -> Any:
    """Return what decides how xarray decodes a variable. Numbers are for the engine to apply."""
    ignored = ("history", "units") if is_time else ("history",)
    attrs = json.loads(_core.attrs(part)).items()
    if part.dtype.kind == "c":  # The engine applies no numbers to these.
        return dict(attrs), _core.attr_dtypes(part)
    texts = {key: x if isinstance(x, str) and key not in ignored else type(x) for key, x in attrs}
    return texts, _core.attr_dtypes(part)


class _Column:
    """One variable of all the files, as it is stored."""

    def __init__(self, files: Sequence[Group], name: str, variable: Any, dim: str) -> None:
        """`variable` is what xarray makes of it in any one file."""
        self.variable, self.axis = variable, (*variable.dims, dim).index(dim)
        self.has_dim = dim in variable.dims
        self.parts: list[Any] = [file._handle.member(name) for file in files]
        _require(all(isinstance(part, Array) for part in self.parts))
        self.attrs = [_core.attrs(part) for part in self.parts]
        shapes = [part.shape for part in self.parts]
        self.lengths = [shape[self.axis] for shape in shapes] if self.has_dim else []
        axis = self.axis if self.has_dim else len(shapes[0])
        forms = {
            (part.dtype, part.dims, shape[:axis], shape[axis + 1 :])
            for part, shape in zip(self.parts, shapes)
        }
        _require(len(forms) == 1)
        is_time = not is_number(variable.dtype)
        expected = _decoding_form(self.parts[0], is_time)
        others = dict(zip(self.attrs, self.parts)).values()
        _require(all(_decoding_form(part, is_time) == expected for part in others))

    def reorder(self, order: Sequence[int]) -> None:
        lists: list[list[Any]] = [self.parts, self.attrs, self.lengths]
        for items in filter(None, lists):
            items[:] = [items[i] for i in order]

    def chunk_sizes(self) -> tuple[int, ...]:
        """Along the dimension. As with Dask, each file keeps its own."""
        if "preferred_chunks" not in self.variable.encoding:
            return tuple(self.lengths)
        files = zip(self.lengths, (part.block_shape[self.axis] for part in self.parts))
        return tuple(size for length, step in files for size in cut(length, step))

    def numbers(self) -> list[Array]:
        return [decoded_values(part, self.variable, True) for part in self.parts]

    def times(self, owner: _Column) -> Any:
        """Decode each run of files with the same units. Bounds may go by those of `owner`."""
        first = json.loads(self.attrs[0])
        _require(self.variable.dtype.kind in "MO" and self.axis == 0)
        _require(self.parts[0].dtype.kind in "iuf")
        _require(first.keys().isdisjoint(("scale_factor", "add_offset", "_Unsigned")))
        if self.parts[0].dtype.kind == "f":
            counts = np.asarray(
                operations.concat([_core.cf_decoded(x, x.dtype) for x in self.parts])
            )
            _require(not np.isnan(counts).any())
        else:
            _require(first.keys().isdisjoint(("_FillValue", "missing_value")))
            counts = np.asarray(operations.concat(self.parts))
        options: dict[str, Any] = {"calendar": self.variable.encoding.get("calendar")}
        if self.variable.dtype.kind == "O":
            options["use_cftime"] = True
        else:
            options["time_unit"] = np.datetime_data(self.variable.dtype)[0]
        units = (json.loads(x)["units"] for x in (self if "units" in first else owner).attrs)
        runs, start = [], 0
        for text, run in itertools.groupby(zip(units, self.lengths), lambda pair: pair[0]):
            stop = start + sum(length for _, length in run)
            runs.append(decode_cf_datetime(counts[start:stop], text, **options))
            _require(runs[-1].dtype == self.variable.dtype)
            start = stop
        return np.concatenate(runs)

    def values(self, owner: _Column) -> Any:
        if not is_number(self.variable.dtype):
            return self.times(owner)
        return operations.concat(self.numbers(), axis=self.axis)

    def is_same_in_all(self) -> bool:
        first = self.parts[0]
        if len(set(self.attrs)) > 1 or first.dtype.kind == "T" or first.nbytes > _BATCH_BYTES:
            return False
        expected, step = np.asarray(first).tobytes(), _BATCH_BYTES // max(first.nbytes, 1)
        join = operations.concat if first.ndim else operations.stack
        batches = (self.parts[i : i + step] for i in range(0, len(self.parts), step))
        return all(np.asarray(join(x)).tobytes() == expected * len(x) for x in batches)


def _dimension(first: Any, second: Any, options: Mapping[str, Any]) -> str:
    """Return the one dimension along which the files are to be joined."""
    dims: Any
    if options.get("combine", "by_coords") == "by_coords":
        indexes = first.indexes.items()
        dims = [name for name, index in indexes if not index.equals(second.indexes.get(name))]
    else:
        dims = [dims] if isinstance(dims := options.get("concat_dim"), str) else dims
    _require(isinstance(dims, list) and len(dims) == 1 and isinstance(dims[0], str))
    _require(dims[0] in first.indexes)
    return str(dims[0])


def _order(index: _Column, labels: Any) -> list[int]:
    """Return the order in which the files' labels rise throughout."""
    pieces = np.split(labels, np.cumsum(index.lengths)[:-1])
    order = sorted(range(len(pieces)), key=lambda file: pieces[file][0])
    joined = np.concatenate([pieces[file] for file in order])
    _require(np.all(joined[:-1] < joined[1:]))
    return order


def _widened(
    sample: Any, column: _Column, owner: _Column, lengths: Sequence[int], dim: str, checks: bool
) -> Any:
    """Return the data of all files for `sample`, which is xarray's variable for the first two."""
    is_lazy = isinstance(sample._data, Array)
    if column.has_dim:
        values = column.values(owner)
    elif dim not in sample.dims:
        _require(not checks or column.is_same_in_all())
        return sample._data
    elif is_lazy:  # xarray repeats each file's values along the dimension, which comes first.
        parts = zip(column.numbers(), lengths)
        values = operations.concat([operations.broadcast_to(x, (n, *x.shape)) for x, n in parts])
    else:
        _require(column.is_same_in_all())
        values = np.repeat(sample.values[:1], sum(lengths), axis=0)
    _require(values.dtype == sample.dtype and (column.has_dim or sample.dims[0] == dim))
    if not is_lazy:
        return np.asarray(values)
    if (asked := sample._data.asked) and column.has_dim:
        asked = (*asked[: column.axis], column.chunk_sizes(), *asked[column.axis + 1 :])
    return adopted(values, asked)


def _joined(
    original: Callable[..., Any], paths: list[Any], roots: list[Any], options: dict[str, Any]
) -> Any:
    own = {key: x for key, x in options.items() if key in _OPENING | _DECODING}
    for key in options.keys() - own.keys() - _COMBINING:
        _require(options[key] in _PLAIN.get(key, ()))
    _require(len(paths) > 2 and all(isinstance(root, Group) for root in roots))
    inner = (options.get("group") or "").strip("/")
    files = [root[inner] if inner else root for root in roots]
    _require(all(isinstance(file, Group) for file in files))
    _require(len({tuple(file._handle.names()) for file in files}) == 1)
    # A file may name the coordinates of all its variables in an attribute of its own.
    named = {json.loads(x).get("coordinates") for x in {_core.attrs(x._handle) for x in files}}
    _require(len(named) == 1)
    with warnings.catch_warnings(action="ignore"):
        first, second = (xr.open_dataset(path, **own) for path in paths[:2])
    dim = _dimension(first, second, options)
    columns = {name: _Column(files, name, x, dim) for name, x in first.variables.items()}
    index = columns[dim]
    _require(all(index.lengths))
    _require(all(x.lengths == index.lengths for x in columns.values() if x.has_dim))
    labels = np.asarray(index.values(index))
    if options.get("combine", "by_coords") == "by_coords":
        order = _order(index, labels)
        labels, paths = np.sort(labels), [paths[file] for file in order]
        for column in columns.values():
            column.reorder(order)
    sample = original(paths[:2], **options | {"parallel": False})
    _require(sample.variables.keys() == columns.keys())
    _require(np.array_equal(sample[dim].values, labels[: sample.sizes[dim]]))
    owners = {json.loads(x.attrs[0]).get("bounds"): x for x in columns.values()}
    variables = {}
    for name, variable in sample.variables.items():
        checks = name in sample.indexes or options.get("compat") != "override"
        owner = owners.get(name, columns[name])
        data = labels
        if name != dim:
            data = _widened(variable, columns[name], owner, index.lengths, dim, checks)
        is_kept = data is variable._data
        variables[name] = variable if is_kept else variable.to_base_variable()._replace(data=data)
    dataset = xr.Dataset(variables, attrs=sample.attrs).set_coords(list(sample.coords))
    dataset.encoding = sample.encoding
    return dataset


def open_many(original: Callable[..., Any], paths: Any, *args: Any, **options: Any) -> Any:
    paths = _find_absolute_paths(paths)
    given = options | (options.get("backend_kwargs") or {})
    try:
        roots = storage.open_each(paths, given.get("missing", "auto"), given.get("storage_options"))
    except (DataError, OSError, TypeError):  # xarray raises or skips, and takes nested lists.
        return original(paths, *args, **options)
    keys = (path if isinstance(path, str) else id(path) for path in paths)
    token = opened_already.set(dict(zip(keys, roots)))
    try:
        with contextlib.suppress(_Unlike, DataError, KeyError):
            _require(not args)
            return _joined(original, paths, roots, options)
        return original(paths, *args, **options)
    finally:
        opened_already.reset(token)
