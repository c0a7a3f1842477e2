"""Arrays as bytes, and the pickles of arrays.

Pickles are stored data: they name `restore` and `reopen`, which must keep their arguments.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Unpack

from .. import _core
from .._base.attrs import attrs_json
from .._base.layout import Layout, as_layout, format_text, layout_fields
from .._user import recipes
from .storage import reopen

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from .._arrays.array import Array

__all__ = ["from_bytes"]


def to_bytes(self: Array, format: str | None = None, **layout: Unpack[Layout]) -> bytes:
    """Evaluate into the content of a file, with the dims and attributes, for `from_bytes`.

    `format` is "zarr3" (the default) or "zarr2", each in a zip file, or "b2nd".
    """
    return _core.to_bytes(self, _core.BytesOptions(format_text(format), *layout_fields(layout)))


def from_bytes(data: Buffer, **layout: Unpack[Layout]) -> Array:
    """Return, in compressed memory, the array in the content of a .zip or .b2nd file.

    `Array.to_bytes` gives such bytes, and so does python-blosc2's `to_cframe`.
    """
    if isinstance(data, str | os.PathLike):
        raise TypeError("from_bytes takes bytes; for a path, use open")
    return _core.from_bytes(data, as_layout(layout))


def restore(data: bytes, codec: str | None, attrs: str) -> Array:
    array = from_bytes(data, codec=codec)
    _core.set_attrs(array, attrs)
    return array


def reduce_array(self: Array) -> tuple[Any, ...]:
    if origin := _core.array_origin(self):
        return reopen, origin
    if self.codec is None:
        return recipes.restore, _core.serialize([self])
    array = _core.copy(self)
    codec = array.codec or ""
    # Zarr would turn NaN into text, and rewrite _FillValue.
    attrs = attrs_json(array.attrs)
    array.attrs = {}
    # A second round of a lossy codec would change the values.
    is_lossy = _core.codec_is_lossy(codec)
    written = "pack" if is_lossy or _core.codec_is_memory_only(codec) else codec
    # In memory, a codec sees strings of any length as numbers, and in a file as text.
    data = to_bytes(array, codec="zstd:1" if array.dtype.kind == "T" else written)
    return restore, (data, None if is_lossy else codec, attrs)
