"""Arrays from values that the caller holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from .. import _core
from .._base.arguments import as_shape
from .._base.devices import Device, check_device
from .._base.dtypes import NATIVE, as_dtype, lacks_size, optional_dtype
from .._base.layout import Layout, as_layout
from .elements import to_elements
from .operands import ArrayLike, NumPyArray, is_array, to_numpy, wrap_numpy

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .array import Array


def _without_copy(x: Any, dtype: DTypeLike | None, layout: Layout) -> Array:
    if any(value is not None for value in layout.values()):
        raise ValueError("a layout describes a copy, which copy=False forbids")
    shared = wrap(x if is_array(x) else np.asanyarray(x, copy=False))
    if dtype is not None and np.dtype(dtype) != shared.dtype:
        raise ValueError(f"{shared.dtype} cannot become {np.dtype(dtype)} without a copy")
    return shared


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
    **layout: Unpack[Layout],
) -> Array:
    """Return a compressed copy in memory of anything NumPy accepts.

    With `copy=False`, return an Array itself, or a live view of a NumPy array or buffer.
    """
    check_device(device)
    if copy is not None and not copy:
        return _without_copy(x, dtype, layout)
    if is_array(x):
        return (x if dtype is None else x.astype(dtype)).compute(**layout)
    if dtype is not None and lacks_size(np.dtype(dtype)):
        x, dtype = to_numpy(x, np.dtype(dtype)), None
    target = optional_dtype(dtype)
    # The engine casts block by block, which saves a plain copy.
    engine_casts = (
        isinstance(x, np.ndarray) and x.dtype in NATIVE and x.dtype.kind != "c" and target in NATIVE
    )
    values = to_numpy(x, None if engine_casts else target)
    own = as_dtype(values.dtype)
    return _core.compress_buffer(to_elements(values), own, target, as_layout(layout))


def wrap(x: Any) -> Array:
    """Return a live view, with no copy, of a NumPy array, a buffer or another library's array.

    Any object with `shape`, `dtype` and slicing will do; its `chunks` are read as blocks. Writes
    reach NumPy arrays and buffers in the machine's byte order, except strings of any length. Other
    views are read-only.
    """
    if is_array(x):
        return x
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; wrap x.filled(np.nan) or x.data")
    if not isinstance(x, np.ndarray):
        if all(hasattr(x, name) for name in ("shape", "dtype", "__getitem__")):
            return wrap_sliceable(x)
        try:
            x = memoryview(x)
        except TypeError:
            raise TypeError(
                f"cannot wrap a {type(x).__name__}: it is no buffer and lacks shape, dtype or "
                "slicing; asarray makes a copy"
            ) from None
    values = np.asarray(x)
    is_shared = values.dtype.isnative and values.dtype.kind != "T"
    return wrap_numpy(values) if is_shared else wrap_sliceable(values)


def _block_shape(chunks: Any, rank: int) -> list[int] | None:
    """Read `chunks` as h5py and zarr-python give them, or as Dask does: all sizes on each axis."""
    if not isinstance(chunks, tuple | list) or len(chunks) != rank:
        return None
    return [max(1, int(np.max(sizes, initial=1))) for sizes in chunks]


def wrap_sliceable(x: Any) -> Array:
    dtype = as_dtype(x.dtype)
    shape = as_shape(x.shape)

    def fetch(start: Sequence[int], extents: Sequence[int]) -> NumPyArray:
        key = tuple(slice(first, first + extent) for first, extent in zip(start, extents))
        box = to_numpy(x[key], dtype if dtype.kind in "SUT" else None)
        # A library that unpacks values as it reads them may misstate its dtype.
        if box.shape != tuple(extents) or box.dtype != dtype:
            raise ValueError(
                f"the wrapped {type(x).__name__} returned {box.dtype} of shape {box.shape} "
                f"for a box of {dtype} with shape {tuple(extents)}"
            )
        return to_elements(np.ascontiguousarray(box))

    block_shape = _block_shape(getattr(x, "chunks", None), len(shape))
    return _core.wrap_foreign(fetch, dtype, shape, block_shape, ("wrap", x, dtype))
