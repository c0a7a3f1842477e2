"""The `**layout` keywords, and the options of saving and creating that include them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict

from .. import _core
from .arguments import DimsLike, Ints, as_int, as_shape, as_text, optional_dims, optional_shape
from .attrs import optional_json, to_json
from .dtypes import as_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Favor: TypeAlias = Literal["speed", "balance", "size"]
ByteRange: TypeAlias = tuple[int | str, int | str]


class Layout(TypedDict, total=False):
    """How an array is cut up and compressed. Whatever is left out is chosen automatically."""

    #: For `save` and `convert`, an axis may have a list of the sizes of its chunks.
    chunk_shape: Ints | Sequence[Ints] | None
    block_shape: Ints | None
    codec: str | Sequence[Any] | None
    favor: Favor | None
    keep_bits: int | None


#: The fields of a layout in the engine's order, with which its options for writing end too.
_Fields: TypeAlias = tuple[list[int] | None, list[int] | None, str, _core.Favor | None, int | None]

_AUTOMATIC = _core.Layout(None, None, "", None, None)


def _lists_sizes(chunk_shape: Any) -> bool:
    return isinstance(chunk_shape, list | tuple) and any(
        isinstance(sizes, list | tuple | range) or getattr(sizes, "ndim", 0)
        for sizes in chunk_shape
    )


def layout_fields(layout: Layout) -> _Fields:
    if unknown := layout.keys() - Layout.__optional_keys__:
        known = ", ".join(Layout.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; the layout keywords are {known}")
    keep_bits = layout.get("keep_bits")
    chunk_shape: Any = layout.get("chunk_shape")
    if _lists_sizes(chunk_shape):
        raise ValueError("only save and convert take a list of sizes for an axis in chunk_shape")
    return (
        optional_shape(chunk_shape),
        optional_shape(layout.get("block_shape")),
        _codec_text(layout.get("codec")),
        _as_favor(layout.get("favor")),
        None if keep_bits is None else as_int(keep_bits, "keep_bits", bits=32),
    )


def as_layout(layout: Layout) -> _core.Layout:
    return _core.Layout(*layout_fields(layout)) if layout else _AUTOMATIC


def _codec_object(codec: Any) -> Any:
    """Return a codec of zarr-python as a dict, in which what depends on the dtype is left open."""
    if not hasattr(codec, "to_dict"):
        return codec
    described = codec.to_dict()
    # A BloscCodec lists here what it was not given, and describes that as if for single bytes.
    unset = getattr(codec, "_tunable_attrs", ())
    if "typesize" in unset:
        del described["configuration"]["typesize"]
    if "shuffle" in unset:
        described["configuration"]["shuffle"] = -1
    if described.get("name") == "sharding_indexed":
        described["configuration"]["codecs"] = [_codec_object(inner) for inner in codec.codecs]
    return described


def _codec_text(codec: str | Sequence[Any] | None) -> str:
    if isinstance(codec, list | tuple):
        return to_json([_codec_object(item) for item in codec])
    if isinstance(codec, str | None):
        return as_text(codec or "", "codec")
    raise TypeError(f"codec must be a name or a list of Zarr codecs, not {type(codec).__name__}")


def _as_favor(favor: Favor | None) -> _core.Favor | None:
    return None if favor is None else _core.parse_favor(as_text(favor, "favor"))


def format_text(format: str | None) -> str:
    return as_text(format or "", "format")


def save_options(
    name: str | None,
    dims: DimsLike | None,
    attrs: Mapping[str, Any] | None,
    format: str | None,
    overwrite: bool,
    layout: Layout,
) -> _core.SaveOptions:
    if name == "":  # The engine would take it for no name, and overwrite the whole group.
        raise ValueError("name must not be empty")
    sizes: Any = layout.get("chunk_shape")
    if _lists_sizes(sizes):
        layout = layout | Layout(chunk_shape=None)
    options = _core.SaveOptions(
        "" if name is None else as_text(name, "name"),
        optional_dims(dims),
        optional_json(attrs),
        format_text(format),
        bool(overwrite),
        *layout_fields(layout),
    )
    if _lists_sizes(sizes):
        options.chunk_sizes = [as_shape(along) for along in sizes]
    return options


def as_byte_count(size: int | str) -> int:
    """Take a number of bytes, or a size such as "512MiB"."""
    return _core.parse_bytes(size) if isinstance(size, str) else as_int(size, "a size")


def _byte_range(sizes: ByteRange | None) -> tuple[int, int] | None:
    if sizes is None:
        return None
    least, most = sizes
    return as_byte_count(least), as_byte_count(most)


class Partition(NamedTuple):
    """What `partition` has chosen."""

    chunk_shape: tuple[int, ...]
    block_shape: tuple[int, ...]


def partition(
    shape: Ints,
    dtype: DTypeLike,
    *,
    favor: Favor | None = None,
    chunk_bytes: ByteRange | None = None,
    block_bytes: ByteRange | None = None,
) -> Partition:
    """Choose compact blocks that fit this CPU's caches, and chunks that are multiples of them.

    `chunk_bytes` and `block_bytes` give the least and the most bytes before compression.
    """
    shapes = _core.partition(
        as_shape(shape),
        as_dtype(dtype),
        _as_favor(favor),
        _byte_range(chunk_bytes),
        _byte_range(block_bytes),
    )
    return Partition(*shapes)


#: The sizes of the chunks along each axis, as in Dask.
Chunks = tuple[tuple[int, ...], ...]


def cut(length: int, size: int) -> tuple[int, ...]:
    """Return the sizes of the chunks along an axis."""
    whole, rest = divmod(length, max(size, 1))
    return (size,) * whole + ((rest,) if rest or not whole else ())
