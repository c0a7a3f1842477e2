"""Selections of lazy variables, and by them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from .. import _core
from .._arrays import operations
from .._arrays.array import Array
from . import asked_chunks
from .data import adopted, as_data, is_dask, result_of

Original = Callable[..., Any]


class _Adapter(indexing.NdArrayLikeIndexingAdapter):  # type: ignore[misc]
    """xarray would select no points from an array that has a namespace."""

    __slots__ = ()

    def _own(self, view: Any) -> Any:
        if not self.array.is_opened:
            return view
        return adopted(_core.astype(view, view.dtype), view.asked, is_opened=True)

    def __getitem__(self, indexer: Any) -> Any:
        return self._own(super().__getitem__(indexer))

    def transpose(self, order: Any) -> Any:
        return self._own(self.array.transpose(order))

    def _oindex_get(self, indexer: Any) -> Any:
        key, asked = _with_dask_evaluated(indexer).tuple, self.array.asked
        return self._own(
            adopted(
                self.array.oindex[key],
                asked and asked_chunks.selected(asked, self.array.shape, key),
            )
        )

    def _vindex_get(self, indexer: Any) -> Any:
        return self._own(super()._vindex_get(_with_dask_evaluated(indexer)))


def _with_dask_evaluated(indexer: Any) -> Any:
    return type(indexer)(tuple(np.asarray(x) if is_dask(x) else x for x in indexer.tuple))


def indexable(_original: Original, array: Array) -> Any:
    return _Adapter(as_data(array))


def _evaluated(item: Any) -> Any:
    if isinstance(item, Array):
        return np.asarray(item)
    is_labelled = isinstance(item, xr.Variable | xr.DataArray)
    return item.compute() if is_labelled and isinstance(item.data, Array) else item


def _evaluated_key(key: Any) -> Any:
    if isinstance(key, Mapping):
        return {dim: _evaluated(item) for dim, item in key.items()}
    return tuple(map(_evaluated, key)) if isinstance(key, tuple) else _evaluated(key)


def evaluate_key(original: Original, self: Any, key: Any) -> Any:
    return original(self, _evaluated_key(key))


def evaluate_indexers(original: Original, self: Any, indexers: Any, **options: Any) -> Any:
    """Each variable and each index needs the positions, so they are evaluated once for all."""
    return original(self, _evaluated_key(indexers), **options)


def looked_up(table: Any, positions: Array) -> Array:
    """`table[positions]`, which would evaluate the positions at once to check them."""
    lanes = operations.reshape(table, (*[1] * positions.ndim, -1))
    return operations.take_along_axis(lanes, positions[..., None])[..., 0]


def look_up(original: Original, self: Any, key: Any) -> Any:
    """The labels at lazy positions, as in `idxmax`, are lazy if the engine has their type."""
    positions = key[0] if isinstance(key, tuple) and len(key) == 1 else key
    is_table = self.ndim == 1 and isinstance(self.dtype, np.dtype) and self.dtype.kind in "biufcmM"
    if not (
        is_table
        and isinstance(positions, xr.Variable)
        and positions.dtype.kind == "i"
        and positions.size
        and self.size
    ):
        return original(self, key)
    table = self.data if isinstance(self.data, Array) else self.values
    labels = result_of(looked_up(table, positions.data), positions.data)
    return xr.Variable(positions.dims, labels, self.attrs, self.encoding)
