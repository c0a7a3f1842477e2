"""Arrays as bytes, and the pickles of arrays and groups.

Pickles are stored data: they name `restore` and `reopen`, which must keep their arguments.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from .. import _core
from .._base.attrs import attrs_json
from .._base.layout import Layout, as_layout, format_text

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from .._arrays.array import Array
    from .storage import Group, Missing, Mode

__all__ = ["from_bytes"]

Recipe: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]


def to_bytes(self: Array, format: str | None = None, **layout: Unpack[Layout]) -> bytes:
    """Evaluate into the content of a file, with the dims and attributes, for `from_bytes`.

    `format` is "zarr3" (the default) or "zarr2", each in a zip file, or "b2nd".
    """
    return _core.to_bytes(self, format_text(format), as_layout(layout))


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


def reopen(paths: list[str], mode: Mode, decode: bool, missing: Missing, concat: str) -> Any:
    from . import storage  # It needs Array, which needs this module.

    path = paths if concat else paths[0]
    return storage.open(path, mode, decode, missing=missing, concat=concat or None)


def _reopening(origin: tuple[list[bytes], str, bool, str, str]) -> Recipe:
    paths, *options = origin
    return reopen, ([os.fsdecode(path) for path in paths], *options)


def reduce_array(self: Array) -> Recipe:
    if origin := _core.array_origin(self):
        return _reopening(origin)
    if self.codec is None:
        from .expressions import reduce_lazy  # It needs Array, which needs this module.

        return reduce_lazy(self)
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


def reduce_group(self: Group) -> Recipe:
    return _reopening(_core.group_origin(self._handle))
