"""groupby and resample by `group_reduce`, in one read for all groups.

xarray itself reduces a sample of one element for each lane. That tells which variables and
coordinates remain, and their dtypes and attributes.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import dtypes, duck_array_ops
from xarray.core.resample import Resample
from xarray.groupers import RESAMPLE_DIM

from .._arrays import operations
from .._arrays.array import Array
from .._arrays.operands import as_array
from .._arrays.wrap import wrap_sliceable
from .chunks import ChunkManager
from .data import is_dask, is_number, result_of, unlabelled
from .labels import load_labels
from .lanes import kept_attrs

Original = Callable[..., Any]
#: Reduces some dimensions of a DataArray or a Dataset, as xarray would each group.
Reducer = Callable[[Any, list[Hashable]], Any]

_SKIPPING = ("sum", "prod", "mean", "var", "std", "min", "max", "median", "first", "last")
_NAMES = {getattr(duck_array_ops, name): name for name in (*_SKIPPING, "count")} | {
    duck_array_ops.array_all: "all",
    duck_array_ops.array_any: "any",
}
_SCANS = {duck_array_ops.cumsum: "cumsum", duck_array_ops.cumprod: "cumprod"}
_SAMPLE_DIM, _ALONE = "__sample__", "__alone__"


def keep_from_flox(_original: Original, obj: Any) -> bool:
    return False


def _engine_name(name: str, dtype: Any, skipna: bool | None) -> str:
    skips = dtype.kind == "f" and skipna is not False and name not in ("count", "all", "any")
    return f"nan{name}" if skips else name


def _as_array(variable: Any) -> Array:
    data = variable.data
    if isinstance(data, Array):
        return unlabelled(data)
    return wrap_sliceable(data) if is_dask(data) else as_array(data)


def _is_real(variable: Any) -> bool:
    return is_number(variable.dtype) and variable.dtype.kind != "c"


class _Grouping:
    """One reduction of a groupby over `dims`."""

    def __init__(self, groups: Any, dims: Sequence[Hashable]) -> None:
        self.groups, self.dims, self.obj = groups, list(dims), groups._original_obj
        self.labels = groups.encoded.codes.variable.to_base_variable()
        self.label_dims = [dim for dim in self.labels.dims if dim in dims]
        (self.group_dim,) = groups.encoded.unique_coord.dims
        self.count = groups.encoded.unique_coord.size
        #: Whether the groups are all that could occur, and not just those that do.
        self.has_empty_groups = groups._by_chunked or len(self.label_dims) < self.labels.ndim
        self.is_complete = False
        if not groups._by_chunked:
            codes = self.labels.values
            present = np.unique(codes[codes >= 0])
            if len(present) == self.count:
                numbers = np.where(codes >= 0, np.searchsorted(present, codes), -1)
                self.labels = self.labels.copy(data=numbers)
                self.is_complete = bool(codes.min() >= 0) and not self.has_empty_groups
            else:
                self.has_empty_groups = True

    @property
    def suits_engine(self) -> bool:
        return (
            bool(self.label_dims)
            and {*self.labels.dims, *self.dims} <= set(self.obj.dims)
            and self.group_dim not in self.obj.dims
            and all(self.obj.sizes.values())
        )

    def _reduced_by_engine(self, variable: Any, sample: Any, name: str, options: Any) -> Any:
        absent = {dim: n for dim, n in self.labels.sizes.items() if dim not in variable.dims}
        variable = variable.set_dims(dict(variable.sizes) | absent)
        axes = [axis for axis, dim in enumerate(variable.dims) if dim in self.dims]
        values, labels = _as_array(variable), _as_array(self.labels.set_dims(variable.dims))
        # Told the groups, the engine reads no labels in advance. Else it can choose a faster way.
        knows_all = self.is_complete and len(axes) == self.labels.ndim
        settings: dict[str, Any] = {"axis": axes, "groups": None if knows_all else self.count}
        if "q" in options:
            settings |= {"q": options["q"], "method": options["method"]}
        dtype = sample.dtype
        if self.has_empty_groups and name not in ("all", "any"):
            dtype = dtypes.maybe_promote(dtype)[0]
            # Finding the empty groups takes a pass, and most reductions make them NaN anyway.
            if name in ("sum", "prod", "count") or values.dtype.kind != "f":
                settings["fill_value"] = np.nan
        how = _engine_name(name, values.dtype, options.get("skipna"))
        result = operations.group_reduce(
            values, labels, how, ddof=options.get("ddof", 0), **settings
        )
        least = options.get("min_count")
        if least is not None and (how != name or options.get("skipna")):
            # As a sum, it shares the pass.
            counts = operations.group_reduce(values == values, labels, "sum", **settings)
            result = operations.where(counts >= least, result, np.nan)
        dims = [dim for axis, dim in enumerate(variable.dims) if axis not in axes[1:]]
        dims[axes[0]] = self.group_dim
        dims = [dim for dim in sample.dims if dim not in variable.dims] + dims
        reduced = xr.Variable(dims, result_of(result.astype(dtype), variable.data), sample.attrs)
        reduced = reduced.transpose(self.group_dim, *sample.dims)
        return reduced if variable.chunks is not None else reduced.compute()

    def _reduced_one_by_one(self, variable: Any, reducer: Reducer) -> Any:
        """For dates, text and the like."""
        absent = {dim: n for dim, n in self.labels.sizes.items() if dim not in variable.dims}
        lanes = variable.set_dims(dict(variable.sizes) | absent)
        alone = xr.Dataset({_ALONE: lanes.stack({_SAMPLE_DIM: self.labels.dims})})
        dims = [_SAMPLE_DIM, *(dim for dim in self.dims if dim in alone.dims)]
        parts = [alone.isel({_SAMPLE_DIM: own}) for own in self.groups.encoded.group_indices if own]
        return xr.Variable.concat(
            [reducer(x, dims).variables[_ALONE] for x in parts], self.group_dim
        )

    def _sample(self, reducer: Reducer, passes_others: bool) -> Any:
        """`passes_others` is for a reducer that refuses variables which are not grouped."""
        first = self.obj.isel(dict.fromkeys(self.label_dims, slice(1)))
        first = first.drop_vars([name for name, x in first.coords.items() if self._is_grouped(x)])
        others = [dim for dim in self.dims if dim not in self.label_dims]
        stacked = first.stack({_SAMPLE_DIM: self.label_dims}, create_index=False)
        if not passes_others or not isinstance(first, xr.Dataset):
            return reducer(stacked, [_SAMPLE_DIM, *others])
        passed = {name: x for name, x in first.items() if not self._is_grouped(x)}
        return reducer(stacked.drop_vars(passed), [_SAMPLE_DIM]).assign(passed)

    def _is_grouped(self, variable: Any) -> bool:
        return not set(variable.dims).isdisjoint(self.label_dims)

    def reduced(self, reducer: Reducer, name: str, options: Mapping[str, Any]) -> Any:
        """Return None if a variable needs a loop over groups that are not known."""
        sample = self._sample(reducer, passes_others=name in ("first", "last"))

        def whole(variable: Any, own: Any) -> Any:
            if not self._is_grouped(variable):
                return own.set_dims({self.group_dim: self.count} | dict(own.sizes))
            if _is_real(variable) and _is_real(own):
                return self._reduced_by_engine(variable, own, name, options)
            return None if self.has_empty_groups else self._reduced_one_by_one(variable, reducer)

        if isinstance(sample, xr.Dataset):
            variables = {
                x: whole(self.obj.variables[x], sample.variables[x])
                for x in self.obj
                if x in sample
            }
            if any(x is None for x in variables.values()):
                return None
            dataset = xr.Dataset(variables, sample.coords, sample.attrs)
            dataset.encoding = sample.encoding
            return self._labelled(dataset)
        if (variable := whole(self.obj.variable, sample.variable)) is None:
            return None
        unstacked = copy.copy(self.groups)
        unstacked._obj = self.obj
        return self._labelled(unstacked._restore_dim_order(sample._replace(variable)))

    def _labelled(self, result: Any) -> Any:
        groups = self.groups
        result = result.assign_coords(groups.encoded.coords)
        result = groups._maybe_reindex(groups._maybe_unstack(result))
        if not isinstance(groups, Resample):
            return result
        return result.drop_vars(groups._dim, errors="ignore").rename({RESAMPLE_DIM: groups._dim})


def _dims_of(groups: Any, dim: Any) -> list[Hashable]:
    """The dimensions to reduce, with those of the labels in place of the one that stacks them."""
    labelled = list(groups.encoded.codes.dims)
    if dim is ...:
        return list(groups._original_obj.dims)
    given = [dim] if dim is None or isinstance(dim, str) else list(dim)
    return [x for one in given for x in (labelled if one in (None, groups._group_dim) else [one])]


def _by_engine(groups: Any, dim: Any, reducer: Reducer, name: str, options: Any) -> Any:
    grouping = _Grouping(groups, _dims_of(groups, dim))
    return grouping.reduced(reducer, name, options) if grouping.suits_engine else None


def _scanned(groups: Any, dim: Any, name: str, skipna: bool | None, keep_attrs: Any) -> Any:
    obj, labels = groups._original_obj, groups.encoded.codes
    if not isinstance(obj, xr.DataArray) or not _is_real(obj) or obj.size == 0:
        return None
    if _dims_of(groups, dim) != list(labels.dims) or labels.ndim != 1 or labels.min() < 0:
        return None
    how, axis = _engine_name(name, obj.dtype, skipna), obj.get_axis_num(labels.dims[0])
    running = operations.group_scan(_as_array(obj), labels.values, how, axis)
    attrs = kept_attrs(obj, keep_attrs)
    return obj._replace(xr.Variable(obj.dims, result_of(running, obj.data), attrs))


def reduce(
    original: Original,
    self: Any,
    func: Any,
    dim: Any = None,
    *,
    axis: Any = None,
    keep_attrs: bool | None = None,
    shortcut: bool = True,
    **options: Any,
) -> Any:
    def reducer(obj: Any, dims: list[Hashable]) -> Any:
        return obj.reduce(func, dims, keep_attrs=keep_attrs, **options)

    result = None
    if axis is None and options.keys() <= {"skipna", "min_count", "ddof", "numeric_only"}:
        if name := next((name for known, name in _NAMES.items() if known is func), None):
            result = _by_engine(self, dim, reducer, name, options)
        elif name := next((name for known, name in _SCANS.items() if known is func), None):
            load_labels(self)
            result = _scanned(self, dim, name, options.get("skipna"), keep_attrs)
    if result is not None:
        return result
    load_labels(self)
    given = None if dim == [None] else dim
    return original(
        self, func, given, axis=axis, keep_attrs=keep_attrs, shortcut=shortcut, **options
    )


def quantile(
    original: Original,
    self: Any,
    q: Any,
    dim: Any = None,
    *,
    method: str = "linear",
    **options: Any,
) -> Any:
    q = np.asarray(q, np.float64)

    def reducer(obj: Any, dims: list[Hashable]) -> Any:
        return obj.quantile(q, dims, method=method, **options)

    if options.get("interpolation") is None:
        settings = {"q": q, "method": method, "skipna": options.get("skipna")}
        if (result := _by_engine(self, dim, reducer, "quantile", settings)) is not None:
            return result
    load_labels(self)
    return original(self, q, dim, method=method, **options)


def first_or_last(original: Original, self: Any, op: str, skipna: Any, keep_attrs: Any) -> Any:
    """With lazy labels, xarray would take each element for a group of its own."""
    if not self._by_chunked:
        return original(self, op, skipna, keep_attrs)
    return self.reduce(getattr(duck_array_ops, op), skipna=skipna, keep_attrs=keep_attrs)


def arithmetic(original: Original, self: Any, other: Any, *args: Any, **options: Any) -> Any:
    """xarray would give an operand that is in memory to Dask."""
    load_labels(self)
    if isinstance(other, xr.DataArray | xr.Dataset):
        other = other.copy(deep=False)
        dataset = other._to_temp_dataset() if isinstance(other, xr.DataArray) else other
        for name, x in dataset.data_vars.items():
            if x.chunks is None and is_number(x.dtype):
                lazy = ChunkManager().from_array(x.values, None)
                dataset._variables[name] = x.variable.to_base_variable().copy(data=lazy)
        other = other._from_temp_dataset(dataset) if isinstance(other, xr.DataArray) else dataset
    return original(self, other, *args, **options)
