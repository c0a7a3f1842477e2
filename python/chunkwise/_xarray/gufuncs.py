"""NumPy functions with core dimensions, applied lazily: `apply_ufunc(..., dask="parallelized")`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.array import Array
from .._arrays.operands import NumPyArray
from .._arrays.wrap import wrap_sliceable
from .data import as_data, is_dask, result_of, unlabelled
from .pieces import Form, is_lazy_type, map_pieces
from .replacements import holds_ours

#: About the most that a Python function gets at once. Its temporaries should stay in the cache.
BLOCK_BYTES = 8 * 2**20


def _core_dims(side: str) -> list[list[str]]:
    return [re.findall(r"\w+", names) for names in re.findall(r"\((.*?)\)", side)]


def shrunk(box: Sequence[int], unit: Sequence[int], elements: int) -> list[int]:
    """Cut a box down to so many elements, from its first axis on, in whole multiples of `unit`."""
    box = list(box)
    for axis, step in enumerate(unit):
        across = max(math.prod(box) // box[axis], 1)
        box[axis] = min(box[axis], max(elements // across // step, 1) * step)
    return box


def _snapshot(x: Any) -> Any:
    """Return an argument that later writes do not reach."""
    if isinstance(x, Array):
        return unlabelled(x)
    if is_dask(x):
        return wrap_sliceable(x) if is_lazy_type(x.dtype) else np.asarray(x)
    return x.copy() if isinstance(x, np.ndarray) and x.flags.writeable else x


def converted(returned: Any, dtype: Any) -> Any:
    """Cast a function's result to the dtype that it was said to have. Only floats may round."""
    if np.ma.is_masked(returned):
        returned = np.where(np.ma.getmaskarray(returned), np.nan, returned.data)
    values = np.asarray(returned)
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype, copy=False)
    may_round = dtype.kind == "c" or (dtype.kind == "f" and values.dtype.kind != "c")
    is_safe = may_round or np.can_cast(values.dtype, dtype)
    if not is_safe and not np.all((cast == values) | ((cast != cast) & (values != values))):
        raise TypeError(
            f"the function returned {values.dtype} values that {dtype} cannot hold; give "
            "apply_ufunc other output_dtypes or map_blocks another template, or convert with astype"
        )
    return cast


class _Call:
    """A function with its arguments, whose axes other than the core ones broadcast."""

    def __init__(self, func: Callable[..., Any], args: Sequence[Any], ranks: list[int]) -> None:
        self.func, self.args = func, [_snapshot(x) for x in args]
        self.loops = [np.shape(x)[: np.ndim(x) - rank] for x, rank in zip(args, ranks)]
        self.shape = np.broadcast_shapes(*self.loops)

    def results(
        self, box: Sequence[slice], values_of: Callable[[Any], Any] = np.asarray
    ) -> tuple[Any, ...]:
        """Call the function on a box of the broadcast axes. `values_of` gets the lazy parts."""
        parts = []
        for x, loop in zip(self.args, self.loops):
            own = box[len(box) - len(loop) :]
            key = tuple(slice(None) if n == 1 else part for n, part in zip(loop, own))
            part = x[key] if key else x
            parts.append(values_of(part) if isinstance(x, Array) else part)
        results = self.func(*parts)
        return results if isinstance(results, tuple) else (results,)

    def result_dtypes(self) -> list[Any]:
        """Try the function on one lane: made up if it takes that, so that nothing is read."""
        rng, first = np.random.default_rng(0), [slice(1)] * len(self.shape)
        try:
            with np.errstate(all="ignore"):
                tried = self.results(first, lambda x: (1 + rng.random(x.shape)).astype(x.dtype))
        except Exception:
            tried = self.results(first)
        # A function of numbers may return a plain 0 for some values, and floats for the real ones.
        if isinstance(self.func, np.vectorize) and any(x.dtype.kind in "biu" for x in tried):
            tried = self.results(first)
        return [np.asarray(x).dtype for x in tried]

    def block_shape(self, result_bytes: int) -> tuple[int, ...]:
        """Follow the chunks of the largest operand. Each lane has results of `result_bytes`."""
        lazy = [(x, loop) for x, loop in zip(self.args, self.loops) if isinstance(x, Array)]
        lane_bytes = sum(x.nbytes // math.prod(loop) for x, loop in lazy) + result_bytes
        lanes = min(BLOCK_BYTES, _core.memory() // 16 // _core.threads()) // lane_bytes
        main, loop = max(lazy, key=lambda pair: pair[0].nbytes)
        box = list(self.shape)
        for axis, (length, size) in enumerate(zip(loop, _core.natural_chunk_shape(main))):
            if length > 1:
                box[axis + len(box) - len(loop)] = size
        for axis in reversed(range(len(box))):
            box[axis] = min(box[axis] * max(lanes // 4 // math.prod(box), 1), self.shape[axis])
        return tuple(shrunk(box, [1] * len(box), lanes))


class Output:
    """One result of a call, as the pickles of version 0.1 have it."""

    call: _Call
    number: int
    dtype: Any

    def __getitem__(self, key: tuple[slice, ...]) -> Any:
        return converted(self.call.results(key[: len(self.call.shape)])[self.number], self.dtype)


class BlockCall:
    """A call on one block, whose lazy arguments the engine has evaluated."""

    def __init__(self, call: _Call, block: Sequence[int], dtypes: Sequence[Any]) -> None:
        self.func, self.block, self.dtypes, self.loops = call.func, block, dtypes, call.loops
        self.args = [None if isinstance(x, Array) else (x,) for x in call.args]

    def __call__(self, numbers: tuple[int, ...], values: list[NumPyArray]) -> list[NumPyArray]:
        box = [slice(n * size, (n + 1) * size) for n, size in zip(numbers, self.block)]
        fetched, parts = iter(values), []
        for held, loop in zip(self.args, self.loops):
            absent = len(box) - len(loop)
            key = tuple(slice(None) if n == 1 else part for n, part in zip(loop, box[absent:]))
            if held is None:
                parts.append((own := next(fetched)).reshape(own.shape[absent:]))
            else:
                parts.append(held[0][key] if key else held[0])
        returned = self.func(*parts)
        results = returned if isinstance(returned, tuple) else (returned,)
        return [converted(x, dtype) for x, dtype in zip(results, self.dtypes, strict=True)]


def _lazy_results(
    call: _Call, cores: Sequence[tuple[int, ...]], dtypes: Sequence[Any]
) -> list[Array]:
    block = call.block_shape(sum(math.prod(core) * x.itemsize for core, x in zip(cores, dtypes)))
    operands = [
        (x[(*[None] * (len(block) - len(loop)), ...)], block)
        for x, loop in zip(call.args, call.loops)
        if isinstance(x, Array)
    ]
    forms = [Form(call.shape + core, block, dtype) for core, dtype in zip(cores, dtypes)]
    return map_pieces(BlockCall(call, block, dtypes), operands, forms)


def apply(
    func: Callable[..., Any],
    signature: str,
    args: Sequence[Any],
    dtypes: Sequence[Any] | None,
    sizes: Mapping[str, int],
) -> Any:
    """Return the lazy result of `func`, or a tuple of them. Results of objects are not lazy."""
    inputs, outputs = map(_core_dims, signature.split("->"))
    call = _Call(func, args, [len(names) for names in inputs])
    known = {
        name: length
        for x, names in zip(args, inputs)
        for name, length in zip(reversed(names), reversed(np.shape(x)))
    } | dict(sizes)
    cores = [tuple(known[name] for name in names) for names in outputs]
    is_lazy = all(map(math.prod, [*cores, *map(np.shape, args)]))
    if is_lazy:
        dtypes = [np.dtype(x) for x in (call.result_dtypes() if dtypes is None else dtypes)]
        is_lazy = all(map(is_lazy_type, dtypes))
    if is_lazy:
        results = tuple(result_of(x, *args) for x in _lazy_results(call, cores, dtypes or []))
    else:
        results = call.results([slice(None)] * len(call.shape))
    return results if len(outputs) > 1 else results[0]


def _loaded(x: Any) -> Any:
    if isinstance(x, Array):
        return np.asarray(x)
    return x.compute() if hasattr(x, "compute") and holds_ours(x) else x


def apply_ufunc(
    original: Callable[..., Any],
    func: Callable[..., Any],
    *args: Any,
    dask: str = "forbidden",
    dask_gufunc_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Lifts the limits that xarray sets for Dask's sake."""
    args = tuple(map(as_data, args))
    if dask == "parallelized":
        dask_gufunc_kwargs = {**(dask_gufunc_kwargs or {}), "allow_rechunk": True}
    elif dask == "forbidden" and options.get("vectorize"):
        args = tuple(map(_loaded, args))
    elif dask == "forbidden":
        dask = "allowed"  # The function gets the lazy array, which acts as NumPy's.
    return original(func, *args, dask=dask, dask_gufunc_kwargs=dask_gufunc_kwargs, **options)
