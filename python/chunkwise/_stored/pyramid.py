"""Pyramids of images, in OME-Zarr."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from .. import _core
from .._arrays.operands import ArrayLike, as_array
from .._arrays.wrap import wrap
from .._base.arguments import DimsLike, as_int, as_list, as_text
from .._base.layout import Layout, save_options
from .._base.locations import Location, StorageOptions, as_location
from .storage import Group

__all__ = ["save_pyramid"]

_T = TypeVar("_T")


def _per_axis(given: Any, convert: Callable[[Any], _T]) -> list[_T] | dict[str | bytes, _T]:
    if isinstance(given, Mapping):
        return {as_text(name, "an axis's name"): convert(value) for name, value in given.items()}
    if given is None:
        return []
    return [convert(value) for value in ([given] if isinstance(given, str) else as_list(given))]


def save_pyramid(
    image: ArrayLike,
    path: Location,
    levels: int | None = None,
    scale: float | Sequence[float] | Mapping[str, float] | None = None,
    labels: bool = False,
    *,
    units: str | Sequence[str | None] | Mapping[str, str] | None = None,
    downsample: str | Sequence[str] | None = None,
    dims: DimsLike | None = None,
    attrs: Mapping[str, Any] | None = None,
    format: str | None = None,
    overwrite: bool = False,
    storage_options: StorageOptions = None,
    **layout: Unpack[Layout],
) -> Group:
    """Save an image and ever smaller copies of it as OME-Zarr, from one read of the image.

    `levels` counts the image itself; by default there are enough to end at 256 pixels a side.
    `scale` is the size of a pixel in `units`, for each axis, each axis of space or by the axes'
    names; by default it is the attribute `pixel_size`. Each level is the mean of pairs of pixels
    along the axes in `downsample`, such as "yx", or with `labels` their most frequent value.

    The format "zarr2" gives OME-Zarr 0.4, and the default 0.5. Labels that are saved as
    "labels/NAME" in an OME-Zarr image are listed there, and take its levels and its scale.
    """
    options = _core.PyramidOptions(
        None if levels is None else as_int(levels, "levels", bits=32),
        _per_axis(scale, float),
        _per_axis(units, lambda unit: as_text(unit or "", "a unit")),
        bool(labels),
        as_text("".join(downsample or ""), "downsample"),
    )
    saving = save_options(None, dims, attrs, format, overwrite, layout)
    # Another library's image may be too large to copy.
    values = wrap(image) if hasattr(image, "shape") else as_array(image)
    place = as_location(path, storage_options, writes=True)
    return Group(_core.save_pyramid(values, place, options, saving))
