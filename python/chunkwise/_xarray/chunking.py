"""Keeps variables ours where xarray would turn to Dask, and hands them over when it is asked to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from xarray.core.utils import Frozen

from .. import _core
from .._arrays.array import Array
from .chunks import ChunkManager, _Chunked
from .data import is_dask, is_number
from .replacements import prefers_our_manager

Original = Callable[..., Any]


_MANAGER = ChunkManager()


def our_manager(_original: Original, *args: Any, **named: Any) -> Any:
    """Ours also serves the Dask arrays beside them."""
    return _MANAGER


def with_our_manager(original: Original, self: Any, *args: Any, **options: Any) -> Any:
    token = prefers_our_manager.set(not any(is_dask(x._data) for x in self.variables.values()))
    try:
        return original(self, *args, **options)
    finally:
        prefers_our_manager.reset(token)


def chunk_member(
    _original: Original, name: Any, var: Any, chunks: Any, *args: Any, **options: Any
) -> Any:
    sizes = {dim: chunks[dim] for dim in var.dims if dim in (chunks or ())}
    chunked = var.chunk(sizes, chunked_array_type=_MANAGER) if var.ndim else var
    if options.get("overwrite_encoded_chunks") and chunked.chunks is not None:
        chunked.encoding["chunks"] = tuple(x[0] for x in chunked.chunks)
    return chunked


def chunk_variable(
    original: Original, self: Any, *args: Any, chunked_array_type: Any = None, **options: Any
) -> Any:
    return original(self, *args, chunked_array_type=chunked_array_type or _MANAGER, **options)


def _is_ours(chunked_array_type: Any) -> bool:
    return chunked_array_type in (None, "chunkwise") or isinstance(chunked_array_type, ChunkManager)


def chunk_dataset(
    original: Original, self: Any, *args: Any, chunked_array_type: Any = None, **options: Any
) -> Any:
    if not _is_ours(chunked_array_type):
        return original(self, *args, chunked_array_type=chunked_array_type, **options)
    chunked = original(self, *args, chunked_array_type=_MANAGER, **options)
    # Coordinates are compared and grouped by, for which xarray wants their values.
    for name, variable in self.variables.items():
        if variable.chunks is None and (name in self.coords or not is_number(variable.dtype)):
            chunked._variables[name] = variable.copy(deep=False)
    return chunked


def chunk_opened(
    original: Original,
    backend_ds: Any,
    filename_or_obj: Any,
    engine: Any,
    chunks: Any,
    overwrite_encoded_chunks: Any,
    inline_array: bool,
    chunked_array_type: Any,
    *args: Any,
    **tokens: Any,
) -> Any:
    """For `chunks=`. As with Dask, an axis that it does not name gets the chunks of the file."""
    if not _is_ours(chunked_array_type):
        given = (filename_or_obj, engine, chunks, overwrite_encoded_chunks, inline_array)
        return original(backend_ds, *given, chunked_array_type, *args, **tokens)
    variables = dict(backend_ds.variables)
    for name, variable in variables.items():
        if not isinstance(variable._data, Array):
            continue
        stored = variable.encoding.get("preferred_chunks", {})
        named = chunks if isinstance(chunks, Mapping) else dict.fromkeys(variable.dims, chunks)
        wishes = {dim: named.get(dim) or stored.get(dim, -1) for dim in variable.dims}
        variables[name] = chunk_member(
            original, name, variable, wishes, overwrite_encoded_chunks=overwrite_encoded_chunks
        )
    return backend_ds._replace(variables)


def sizes_of_chunks(original: Original, variables: Iterable[Any]) -> Any:
    """Ours need not agree, since nothing depends on them. The first variable's stand for all."""
    variables = list(variables)
    ours = [x for x in variables if isinstance(x._data, Array)]
    theirs = original([x for x in variables if not isinstance(x._data, Array)])
    sizes: dict[Hashable, Any] = {}
    for variable in ours:
        for dim, own in variable.chunksizes.items():
            sizes.setdefault(dim, own)
    return Frozen(sizes | dict(theirs)) if ours else theirs


def to_dask_dataframe(original: Original, self: Any, *args: Any, **options: Any) -> Any:
    return original(self.chunk(self.chunks, chunked_array_type="dask"), *args, **options)


class _ForDask(_Chunked):
    @property
    def ndim(self) -> int:
        return len(self.shape)


def to_dask(
    original: Original, x: Array, chunks: Any = "auto", name: Any = None, *args: Any, **options: Any
) -> Any:
    """Dask would copy an Array whole, and make chunks that are Arrays, which few functions take."""
    values = _ForDask(_core.lazy_copy(x), x.chunks)
    values.chunks = tuple(max(sizes[0], 1) for sizes in x.chunks)  # The unit for "auto".
    if len(args) < 5 and options.get("meta") is None:
        options["meta"] = np.empty((0,) * x.ndim, x.dtype)
    # With no name, Dask would make one from a pickle of all the values.
    return original(values, chunks, name or False, *args, **options)
