"""xarray's chunk manager for lazy arrays: `chunked_array_type="chunkwise"`."""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xarray.namedarray.parallelcompat import ChunkManagerEntrypoint

from .. import _core
from .._arrays import operations
from .._arrays.array import Array, compute
from .._arrays.elements import from_elements, storage_dtype
from .._arrays.operands import as_array
from .._arrays.wrap import wrap_sliceable
from .._base.dtypes import DType
from .._base.layout import partition
from . import gufuncs, storing
from .hooks import Chunks, cut


def is_number(dtype: DType) -> bool:
    """Times, strings and objects are left to xarray, whose handling of them needs pandas."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def unlabelled(array: Array) -> Array:
    """Return the same values with no dims or attrs, which would fall out of step with xarray's."""
    bare = array.astype(array.dtype)
    bare.dims, bare.attrs = None, {}
    return bare


class _Chunked:
    """Another library's lazy array, to be read in the chunks that were asked for."""

    def __init__(self, array: Any, chunks: Chunks) -> None:
        self.array, self.chunks = array, getattr(array, "chunks", None) or chunks
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self.array[key])


def _sizes(asked: Any, length: int, previous: Any) -> tuple[int, ...]:
    if asked is None or isinstance(asked, str):  # "auto", or a number of bytes
        asked = previous
    if isinstance(asked, Sequence):
        if sum(asked) != length:
            raise ValueError(f"chunks of {tuple(asked)} do not add up to the length {length}")
        return tuple(asked)
    if asked < 1 and asked != -1 and length != 0:
        raise ValueError(f"a chunk's size must be positive, or -1 for the whole axis, not {asked}")
    return cut(length, length if asked == -1 else int(asked))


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
        if isinstance(chunks, Mapping):
            chunks = [chunks.get(axis) for axis in range(len(shape))]
        elif isinstance(chunks, str) or not isinstance(chunks, Sequence):
            chunks = [chunks] * len(shape)
        previous = partition(shape, float)[0] if previous_chunks is None else previous_chunks
        return tuple(_sizes(*axis) for axis in zip(chunks, shape, previous, strict=True))

    def from_array(self, data: Any, chunks: Any, **options: Any) -> Any:
        if not is_number(data.dtype):
            return np.asarray(data)
        if isinstance(data, np.ndarray | Array):
            return self.rechunk(as_array(data), chunks)
        sizes = self.normalize_chunks(chunks, data.shape)
        return self.rechunk(wrap_sliceable(_Chunked(data, sizes)), sizes)

    def rechunk(self, data: Array, chunks: Any, **options: Any) -> Array:
        """Nothing moves: the engine chooses its own blocks. `to_zarr` stores in these chunks."""
        same = unlabelled(data)
        same._asked_chunks = self.normalize_chunks(chunks, data.shape, previous_chunks=data.chunks)
        return same

    def unify_chunks(self, *args: Any, **options: Any) -> tuple[dict[Any, Any], list[Array]]:
        pairs = list(zip(args[::2], args[1::2]))
        sizes = {dim: own for a, dims in reversed(pairs) for dim, own in zip(dims, a.chunks)}
        return sizes, [self.rechunk(a, [sizes[dim] for dim in dims]) for a, dims in pairs]

    def compute(self, *data: Any, **options: Any) -> tuple[Any, ...]:
        """Options such as `scheduler` are Dask's, and change nothing."""
        lazy = {id(x): x for x in data if isinstance(x, Array)}
        memory = {key: np.empty(x.shape, storage_dtype(x.dtype)) for key, x in lazy.items()}
        kept = _core.read_into(list(zip(lazy.values(), memory.values())))
        values = {key: from_elements(memory[key], x.dtype, x.shape) for key, x in lazy.items()}
        del kept  # The text of strings, which `memory` only points at.
        return tuple(values.get(id(x), x) for x in data)

    def persist(self, *data: Any, **options: Any) -> tuple[Any, ...]:
        """Evaluate into compressed memory."""
        kept = iter(compute(*(x for x in data if isinstance(x, Array))))
        return tuple(unlabelled(next(kept)) if isinstance(x, Array) else x for x in data)

    def store(
        self, sources: Any, targets: Any, regions: Any = None, compute: bool = True, **options: Any
    ) -> None:
        if not compute:
            raise NotImplementedError("compute=False needs Dask; chunkwise writes at once")
        if isinstance(sources, Array):
            sources, targets, regions = [sources], [targets], [regions]
        storing.store(sources, targets, regions or [None] * len(sources))

    def shuffle(self, x: Array, indexer: list[list[int]], axis: int, chunks: Any) -> Array:
        return operations.take(x, np.concatenate(indexer), axis)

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
        if getattr(getattr(func, "func", func), "__module__", None) == "xarray.groupers":
            return func(*map(np.asarray, args))  # The labels of a groupby, which it needs at once.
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

        lanes = operations.moveaxis(arr, axis, -1)
        result = gufuncs.apply(along_last, "(n)->()", [lanes], [dtype or arr.dtype], {})
        return np.expand_dims(result, axis) if keepdims else result
