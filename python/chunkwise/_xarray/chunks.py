"""xarray's chunk manager for lazy arrays: `chunked_array_type="chunkwise"`."""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xarray.namedarray.parallelcompat import ChunkManagerEntrypoint, guess_chunkmanager

from .. import _core
from .._arrays import operations
from .._arrays.array import Array, compute
from .._arrays.elements import from_elements, storage_dtype
from .._arrays.operands import as_array
from .._arrays.wrap import wrap_sliceable
from .._base.dtypes import DType
from .._base.layout import Chunks, partition
from . import gufuncs, storing
from .asked_chunks import as_wish, sizes_for
from .data import adopted, as_data, is_dask, is_number, result_of, unlabelled


class _Chunked:
    """Another library's lazy array, to be read in the chunks that were asked for."""

    def __init__(self, array: Any, chunks: Chunks) -> None:
        self.array, self.chunks = array, getattr(array, "chunks", None) or chunks
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self.array[key])


def _for_each_axis(chunks: Any, rank: int) -> Sequence[Any]:
    if isinstance(chunks, Mapping):
        return [chunks.get(axis) for axis in range(rank)]
    return (
        [chunks] * rank if isinstance(chunks, str) or not isinstance(chunks, Sequence) else chunks
    )


def _by_dask(method: str, data: Sequence[Any], options: Mapping[str, Any]) -> dict[int, Any]:
    """Have Dask compute or persist those arrays that are its own. Returns them by their ids."""
    theirs = list(filter(is_dask, data))
    results = getattr(guess_chunkmanager("dask"), method)(*theirs, **options) if theirs else ()
    return dict(zip(map(id, theirs), results))


class ChunkManager(ChunkManagerEntrypoint):  # type: ignore[misc]
    def __init__(self) -> None:
        self.array_cls = Array

    def chunks(self, data: Array) -> Chunks:
        return data.chunks

    def get_auto_chunk_size(self) -> int:
        return gufuncs.BLOCK_BYTES

    def normalize_chunks(
        self,
        chunks: Any,
        shape: tuple[int, ...],
        limit: int | None = None,
        dtype: DType | None = None,
        previous_chunks: Any = None,
    ) -> Chunks:
        previous = partition(shape, float)[0] if previous_chunks is None else previous_chunks
        axes = zip(_for_each_axis(chunks, len(shape)), previous, shape, strict=True)
        return tuple(sizes_for(as_wish(a, n) or as_wish(b, n) or -1, n) for a, b, n in axes)

    def from_array(self, data: Any, chunks: Any, **options: Any) -> Any:
        if not is_number(data.dtype):
            return np.asarray(data)
        if isinstance(data, np.ndarray | Array):
            return self.rechunk(as_array(data), chunks)
        sizes = self.normalize_chunks(chunks, data.shape)
        return self.rechunk(wrap_sliceable(_Chunked(data, sizes)), chunks)

    def rechunk(self, data: Array, chunks: Any, **options: Any) -> Array:
        """Nothing moves: the engine chooses its own blocks."""
        before = as_data(data).asked or [None] * data.ndim
        axes = zip(_for_each_axis(chunks, data.ndim), before, data.shape, strict=True)
        wishes = tuple(as_wish(given, length) or old for given, old, length in axes)
        return adopted(unlabelled(data), wishes if any(wishes) else None)

    def unify_chunks(self, *args: Any, **options: Any) -> tuple[dict[Any, Any], list[Any]]:
        pairs = list(zip(args[::2], args[1::2]))
        sizes = {dim: own for a, dims in reversed(pairs) for dim, own in zip(dims, a.chunks)}
        wanted = [(a, tuple(sizes[dim] for dim in dims)) for a, dims in pairs]
        return sizes, [a.rechunk(own) if is_dask(a) else self.rechunk(a, own) for a, own in wanted]

    def compute(self, *data: Any, **options: Any) -> tuple[Any, ...]:
        """Options such as `scheduler` are for Dask's arrays alone."""
        lazy = {id(x): x for x in data if isinstance(x, Array)}
        memory = {key: np.empty(x.shape, storage_dtype(x.dtype)) for key, x in lazy.items()}
        kept = _core.read_into(list(zip(lazy.values(), memory.values())))
        values = {key: from_elements(memory[key], x.dtype, x.shape) for key, x in lazy.items()}
        del kept  # The text of strings, which `memory` only points at.
        values |= _by_dask("compute", data, options)
        return tuple(values.get(id(x), x) for x in data)

    def persist(self, *data: Any, **options: Any) -> tuple[Any, ...]:
        """Evaluate into compressed memory."""
        lazy = [x for x in data if isinstance(x, Array)]
        kept = {id(x): result_of(unlabelled(new), x) for x, new in zip(lazy, compute(*lazy))}
        kept |= _by_dask("persist", data, options)
        return tuple(kept.get(id(x), x) for x in data)

    def store(
        self, sources: Any, targets: Any, regions: Any = None, compute: bool = True, **options: Any
    ) -> storing.PendingWrite | None:
        if isinstance(sources, Array):
            sources, targets, regions = [sources], [targets], [regions]
        write = storing.PendingWrite(sources, targets, regions or [None] * len(sources), options)
        if not compute:
            return write
        write.compute()
        return None

    def shuffle(self, x: Array, indexer: list[list[int]], axis: int, chunks: Any) -> Array:
        return np.take(x, np.concatenate(indexer), axis)  # type: ignore[return-value]

    @property
    def array_api(self) -> Any:
        def full(shape: Any, fill_value: Any, dtype: Any, chunks: Any, **options: Any) -> Any:
            if not is_number(np.dtype(dtype)):
                return np.full(shape, fill_value, dtype)
            return self.rechunk(operations.full(shape, fill_value, dtype), chunks)

        return types.SimpleNamespace(full=full)

    def apply_gufunc(
        self,
        func: Callable[..., Any],
        signature: str,
        *args: Any,
        output_dtypes: Any = None,
        output_sizes: Mapping[str, int] | None = None,
        vectorize: bool | None = None,
        allow_rechunk: bool = True,
        meta: Any = None,
    ) -> Any:
        if output_dtypes is None and meta is not None:
            output_dtypes = [x.dtype for x in (meta if isinstance(meta, tuple) else [meta])]
        if output_dtypes is not None and not isinstance(output_dtypes, list | tuple):
            output_dtypes = [output_dtypes]
        if vectorize:
            func = np.vectorize(func, otypes=output_dtypes, signature=signature)
        return gufuncs.apply(func, signature, args, output_dtypes, output_sizes or {})

    def map_blocks(
        self,
        func: Callable[..., Any],
        array: Array,
        *args: Any,
        dtype: Any = None,
        chunks: Any = None,
        drop_axis: Any = None,
        new_axis: Any = None,
    ) -> Any:
        """xarray's coders call this: on elements, or to turn the last axis into strings or back."""
        signature = f"({'old' if drop_axis else ''})->({'new' if new_axis else ''})"
        sizes = {"new": int(np.sum(chunks[-1]))} if new_axis else {}
        dtypes = None if dtype is None else [dtype]
        return gufuncs.apply(lambda x: func(x, *args), signature, [array], dtypes, sizes)

    def reduction(
        self,
        arr: Array,
        func: Callable[..., Any],
        combine_func: Any = None,
        aggregate_func: Any = None,
        axis: int = 0,
        dtype: Any = None,
        keepdims: bool = False,
    ) -> Any:
        """xarray's `first` and `last` call this, along one axis."""

        def along_last(lanes: Any) -> Any:
            partial = func(lanes, axis=-1, keepdims=True)
            return (aggregate_func or func)(partial, axis=-1, keepdims=False)

        lanes = result_of(operations.moveaxis(arr, axis, -1))
        result = gufuncs.apply(along_last, "(n)->()", [lanes], [dtype or arr.dtype], {})
        return np.expand_dims(result, axis) if keepdims else result
