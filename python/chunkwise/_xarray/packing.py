"""Keeps xarray's encoding from turning a value into another.

xarray packs by a variable's `encoding` and checks nothing: a value beyond the dtype wraps around,
and one that lands on the `_FillValue` goes missing. Joined files keep the encoding of the first.
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from xarray import conventions
from xarray.backends import ZarrStore
from xarray.coding.times import CFDatetimeCoder, CFTimedeltaCoder
from xarray.coding.variables import CFScaleOffsetCoder
from xarray.namedarray.parallelcompat import get_chunked_array_type

from .. import _core
from .._arrays.array import Array
from .._base.dtypes import DType
from .data import result_of
from .reads import uses_chunkwise

_MARKERS = ("_FillValue", "missing_value")
_SCALING = ("scale_factor", "add_offset")
_PACKING = ("dtype", "_Unsigned", *_SCALING, *_MARKERS)

Encoding = Mapping[str, Any]


def tagged(dtype: DType) -> DType:
    """Return an equal dtype for an `encoding`, by which a variable is known after `load` too."""
    return np.dtype(dtype, metadata={"engine": "chunkwise"})


def is_from_this_engine(variable: Any) -> bool:
    metadata = getattr(variable.encoding.get("dtype"), "metadata", None)
    return isinstance(metadata, Mapping) and metadata.get("engine") == "chunkwise"


def _is_real(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


class _Packing:
    """How an encoding stores real numbers of some dtype."""

    def __init__(self, encoding: Encoding, dtype: DType) -> None:
        self.encoding = {key: encoding[key] for key in _PACKING if encoding.get(key) is not None}
        self.dtype = dtype
        self.stored = self.seen = np.dtype(self.encoding.get("dtype", dtype))
        if (self.stored.kind, encoding.get("_Unsigned")) in (("i", "true"), ("u", "false")):
            self.seen = np.dtype(f"{'u' if self.stored.kind == 'i' else 'i'}{self.stored.itemsize}")
        given = [x for key in _MARKERS for x in np.ravel(self.encoding.get(key, [])).tolist()]
        self.markers = [x for x in map(self._as_seen, given) if x is not None]
        self.holds_nan = bool(given) and self._as_seen(given[0]) is not None
        # A caller who names a marker, or has only integers, may have put it in for what is missing.
        is_from_file = "preferred_chunks" in encoding or "source" in encoding
        self.takes_markers = dtype.kind != "f" or not is_from_file

    def _as_seen(self, marker: Any) -> Any:
        """Return the number that a marker stands for among packed values. None if it is none."""
        if not _is_real(self.stored) or not isinstance(marker, int | float):
            return None
        if self.stored.kind == "f":
            with np.errstate(over="ignore"):
                return marker if float(self.stored.type(marker)) == marker else None
        for limits in (np.iinfo(self.seen), np.iinfo(self.stored)):
            if limits.min <= marker <= limits.max:
                return np.array(round(marker), limits.dtype).astype(self.seen).item()
        return None

    @property
    def is_scaled(self) -> bool:
        return any(key in self.encoding for key in _SCALING)

    @property
    def is_harmless(self) -> bool:
        if not _is_real(self.stored):
            return True
        is_wide = np.can_cast(self.dtype, self.seen) and not self.is_scaled
        return is_wide and (self.takes_markers or not self.markers)

    def _scaled(self, values: Any) -> Any:
        """Scale as xarray is about to, so that the rounding is the same."""
        dims = [f"axis_{axis}" for axis in range(values.ndim)]
        return CFScaleOffsetCoder().encode(xr.Variable(dims, values, None, self.encoding)).data

    def fits(self, values: Any) -> Any:
        """Return where the values, of NumPy, Dask or an Array, will read back as they are."""
        packed = self._scaled(values)
        if self.stored.kind == "f":
            packed = packed.astype(self.stored)
            fits = np.isfinite(packed) | ~np.isfinite(values)
        elif packed.dtype.kind == "f":
            limits = np.iinfo(self.seen)
            packed = np.rint(packed).astype(np.float64)
            fits = (packed >= float(limits.min)) & (packed < float(limits.max + 1))
            if self.holds_nan:
                fits = fits | np.isnan(values)
        else:
            limits, own = np.iinfo(self.seen), np.iinfo(packed.dtype)
            fits = (packed >= max(limits.min, own.min)) & (packed <= min(limits.max, own.max))
        for marker in self.markers if self.is_scaled or self.dtype.kind == "f" else ():
            is_clear = packed != marker
            fits = fits & (is_clear | (values == marker) if self.takes_markers else is_clear)
        return fits

    def checked_now(self, name: Hashable, values: Any) -> Any:
        with np.errstate(all="ignore"):
            if self.fits(values).all():
                return values
        described = ", ".join(f"{key}={value}" for key, value in self.encoding.items())
        raise ValueError(
            f"the variable {name!r} has a value that its encoding cannot store ({described}): one "
            "beyond the range of the dtype, one that would equal the _FillValue, or NaN with no "
            "_FillValue; for a new file, call .drop_encoding() or give a wider encoding"
        )

    def checked_later(self, name: Hashable, values: Any) -> Any:
        """Return the same values. If they are lazy, they are checked as they are evaluated."""
        if isinstance(values, Array):
            return result_of(_core.checked_for_packing(values, self.fits(values)), values)
        if isinstance(values, np.ndarray):
            return self.checked_now(name, values)
        if not hasattr(values, "chunks"):
            return values
        check = partial(self.checked_now, name)
        return get_chunked_array_type(values).map_blocks(check, values, dtype=values.dtype)


def _with_one_marker(variable: Any) -> Any:
    """xarray encodes by a single marker. The others become a plain attribute."""
    fill, missing = (variable.encoding.get(key) for key in _MARKERS)
    if missing is None:
        return variable
    markers = np.ravel(missing)
    is_numeric = _is_real(markers.dtype)  # Some files have text, which marks nothing.
    if (
        is_numeric
        and markers.size == 1
        and (fill is None or np.array_equal([fill], markers, equal_nan=True))
    ):
        return variable
    variable = variable.copy(deep=False)
    variable.attrs["missing_value"] = variable.encoding.pop("missing_value")
    if fill is None and is_numeric:
        variable.encoding["_FillValue"] = markers[0]
    return variable


def _as_unsigned(variable: Any, packing: _Packing) -> Any:
    """Encode by `_Unsigned`, which xarray drops unless there is a marker."""
    variable = CFScaleOffsetCoder().encode(variable)
    counts = np.rint(variable.data) if variable.dtype.kind == "f" else variable.data
    attrs = variable.attrs | {"_Unsigned": variable.encoding.pop("_Unsigned")}
    stored = counts.astype(packing.seen).astype(packing.stored)
    return xr.Variable(variable.dims, stored, attrs, variable.encoding)


def _step_of(units: str) -> str:
    return units.split()[0].lower().removesuffix("s")


def _check_times(name: Hashable, variable: Any, has_fixed_units: bool) -> None:
    """Check times that are given units. xarray itself checks those that are chunked."""
    units = variable.encoding.get("units")
    if variable.dtype.kind not in "mMO" or units is None or variable.chunks or variable.size == 0:
        return
    with warnings.catch_warnings(action="ignore"):  # xarray is about to give them again.
        counted = CFTimedeltaCoder().encode(CFDatetimeCoder().encode(variable))
    if not _is_real(counted.dtype):
        return
    counts = counted.values
    is_nat = ~np.isfinite(counts) | (counts == np.iinfo(np.int64).min)
    if variable.dtype.kind != "O" and np.any(is_nat != np.isnat(variable.values)):
        raise ValueError(
            f"xarray would store the {variable.dtype} of {name!r} as NaT, since its units are the "
            f"finer {units!r}; convert it to those with astype"
        )
    if has_fixed_units and _step_of(counted.attrs["units"]) != _step_of(units):
        raise ValueError(
            f"the times of {name!r} lie between the whole {units!r} in which they are stored; "
            "write the store anew with finer units"
        )
    if np.dtype(variable.encoding.get("dtype", np.int64)) != np.int64:
        counts = np.where(is_nat, np.nan, counts)
        _Packing(counted.encoding, counts.dtype).checked_now(name, counts)


def packable(name: Hashable, variable: Any, at_once: bool = False) -> Any:
    """Return a variable that xarray encodes faithfully, or raise ValueError.

    Lazy values raise when they are evaluated, unless `at_once` asks for a pass of their own.
    """
    if not _is_real(variable.dtype):
        _check_times(name, variable, has_fixed_units=False)
        return variable
    packing = _Packing(variable.encoding, variable.dtype)
    variable = _with_one_marker(variable.to_base_variable())
    if not packing.is_harmless:
        check = packing.checked_now if at_once else packing.checked_later
        variable = variable.copy(deep=False, data=check(name, variable.data))
    if packing.seen != packing.stored and packing.encoding.keys().isdisjoint(_MARKERS):
        return _as_unsigned(variable, packing)
    return variable


def _check_for_zarr_array(name: Hashable, variable: Any) -> None:
    """Check a variable against the encoding of the array that it goes into, which xarray obeys."""
    if not _is_real(variable.dtype):
        _check_times(name, variable, has_fixed_units=True)
        return
    packing = _Packing(variable.encoding, variable.dtype)
    if not packing.is_harmless:
        packing.checked_now(name, variable.data)
    is_rounded = packing.is_scaled or variable.dtype.kind == "f"
    if packing.seen != packing.stored and not packing.markers and is_rounded:
        # With no marker, xarray casts floats straight to the stored type.
        plain = _Packing(variable.encoding | {"_Unsigned": None}, variable.dtype)
        plain.checked_now(name, variable.data)


def _stored_encodings(store: Any, dataset: Any) -> tuple[dict[Hashable, Encoding], bool]:
    """Return the encodings of those variables that the store has, and whether it has any at all."""
    if isinstance(store, ZarrStore):
        names = store.array_keys()
        stored = {name: store.open_store_variable(name) for name in names if name in dataset}
    else:
        names = store.get_variables()
        stored = {name: names[name] for name in names if name in dataset}
        stored = {name: x for name, x in stored.items() if _is_real(dataset.variables[name].dtype)}
    with warnings.catch_warnings(action="ignore"):
        decoded = conventions.decode_cf_variables(stored, {})[0]
    return {name: variable.encoding for name, variable in decoded.items()}, bool(names)


def packable_dataset(
    dataset: Any, store: Any, given: Mapping[Hashable, Encoding]
) -> tuple[Any, Mapping[Hashable, Encoding]]:
    """Return the dataset and the `encoding` argument with which to write into an open store."""
    variables = dict(dataset.variables)
    if not any(map(is_from_this_engine, variables.values())) and not uses_chunkwise(
        variables.values()
    ):
        return dataset, given
    # A write that fails halfway would spoil what the store holds, so then all is checked first.
    stored, at_once = _stored_encodings(store, dataset)
    for name, original in variables.items():
        variable = original.to_base_variable().copy(deep=False)
        if name in stored and isinstance(store, ZarrStore):
            variable.encoding = stored[name]
            _check_for_zarr_array(name, variable)
            continue
        if name in given:
            variable.encoding = given[name]
        elif name in stored and variable.attrs.keys().isdisjoint(_PACKING):
            # The file's variable keeps its dtype and attributes, which xarray would not heed.
            variable.encoding = {
                key: value for key, value in variable.encoding.items() if key not in _PACKING
            } | {key: value for key, value in stored[name].items() if key in (*_PACKING, "source")}
        variables[name] = packable(name, variable, at_once)
    return dataset._replace(variables), {name: variables[name].encoding for name in given}
