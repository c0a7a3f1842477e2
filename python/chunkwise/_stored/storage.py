"""Stored arrays and groups."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from .. import _core
from .._arrays import display
from .._arrays.operands import ArrayLike, as_array, as_scalar
from .._base.arguments import DimsLike, Ints, as_shape, as_text, optional_dims
from .._base.attrs import Attributes, attrs_json, optional_json
from .._base.dtypes import as_dtype
from .._base.layout import Layout, format_text, layout_fields, save_options
from .._base.locations import Location, StorageOptions, as_location, is_object
from .._ranks import calls, cluster

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .._arrays.array import Array

__all__ = ["Group", "convert", "create", "create_group", "open", "open_array", "open_group"]

Mode = Literal["r", "r+"]
Missing = Literal["auto", "fill", "error"]
Paths = Location | Iterable[Location]


def _paths(paths: Paths, options: StorageOptions, mode: Mode = "r") -> bytes | list[bytes]:
    if isinstance(paths, str | bytes) or not isinstance(paths, Iterable) or is_object(paths):
        return as_location(paths, options, writes=mode == "r+")
    return [as_location(path, options) for path in paths]


def _dimension(concat: str | None) -> str:
    return "" if concat is None else as_text(concat, "concat")


def _open_options(
    mode: Mode, decode: bool, missing: Missing, concat: str | None
) -> _core.OpenOptions:
    return _core.OpenOptions(
        as_text(mode, "mode"), bool(decode), as_text(missing, "missing"), _dimension(concat)
    )


def _create_options(
    fill_value: ArrayLike | None,
    dims: DimsLike | None,
    attrs: Mapping[str, Any] | None,
    format: str | None,
    overwrite: bool,
    layout: Layout,
) -> _core.CreateOptions:
    return _core.CreateOptions(
        None if fill_value is None else as_scalar(fill_value, "fill_value"),
        optional_dims(dims),
        optional_json(attrs),
        format_text(format),
        bool(overwrite),
        *layout_fields(layout),
    )


def _name(name: str) -> str:
    return as_text(name, "a member's name")


def _member(member: Array | _core.Group) -> Array | Group:
    return Group(member) if isinstance(member, _core.Group) else member


class Group(Mapping[str, Any]):
    """A mapping of names to stored arrays and groups. A name may be a path: "run1/t".

    Get one from `open`, `create_group` or `save`.
    """

    # A mapping compares its values, which for arrays has no one answer.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, handle: _core.Group, /) -> None:
        if not isinstance(handle, _core.Group):
            raise TypeError("a Group comes from open, create_group or save")
        self._handle = handle

    def __reduce__(self) -> tuple[Any, ...]:
        return reopen, _core.group_origin(self._handle)

    @property
    def path(self) -> str:
        return self._handle.path()

    @property
    def attrs(self) -> Attributes:
        """The attributes. Changes are written through."""
        return Attributes(self._handle)

    @attrs.setter
    def attrs(self, attrs: Mapping[str, Any]) -> None:
        _core.set_attrs(self._handle, attrs_json(attrs))

    def __getitem__(self, name: str) -> Any:
        return _member(self._handle.member(_name(name)))

    def __setitem__(self, name: str, array: ArrayLike) -> None:
        self._handle.set(_name(name), as_array(array))

    def __delitem__(self, name: str) -> None:
        self._handle.erase(_name(name))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._handle.contains(_name(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._handle.names())

    def __len__(self) -> int:
        return len(self._handle.names())

    __repr__ = display.group_text
    _repr_html_ = display.group_html

    def create(
        self,
        name: str,
        shape: Ints,
        dtype: DTypeLike,
        fill_value: ArrayLike | None = None,
        dims: DimsLike | None = None,
        attrs: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        **layout: Unpack[Layout],
    ) -> Array:
        """Make a new array in this group, open for writing."""
        options = _create_options(fill_value, dims, attrs, None, overwrite, layout)
        return self._handle.create(_name(name), as_shape(shape), as_dtype(dtype), options)

    def create_group(
        self, name: str, attrs: Mapping[str, Any] | None = None, overwrite: bool = False
    ) -> Group:
        """Make a new group in this one, open for writing."""
        options = _core.GroupOptions(optional_json(attrs), "", bool(overwrite))
        return Group(self._handle.create_group(_name(name), options))

    def save(
        self,
        path: Location,
        attrs: Mapping[str, Any] | None = None,
        format: str | None = None,
        overwrite: bool = False,
        *,
        comm: Any = None,
        client: Any = None,
        storage_options: StorageOptions = None,
        **layout: Unpack[Layout],
    ) -> Group:
        """Save every member, as this group presents it, into a new group."""
        options = (None, None, attrs, format, overwrite, layout)
        target = as_location(path, storage_options, writes=True)
        return Group(cluster.evaluate(comm, client, calls.save_group, [], target, self, *options))


def open(
    path: Paths,
    mode: Mode = "r",
    decode: bool = True,
    *,
    missing: Missing = "auto",
    concat: str | None = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Return the Array or Group at `path`, which may go on into its container: "era.zarr/u".

    `path` may also be a URL, a binary file, or a store of zarr-python, Icechunk, obstore or fsspec.
    With `storage_options`, fsspec opens a URL and is given those.

    The mode "r+" allows writes. `decode` applies the CF attributes `scale_factor`, `add_offset`,
    `_FillValue` and `missing_value`. Reading an absent chunk raises if a save wrote it, and else
    gives the fill value; with `missing="error"` it always raises, and with "fill" never.

    With `concat`, the name of a dimension, `path` is a list of paths or a pattern such as
    "era_*.nc/u". They are joined lazily along that dimension, in the order of its coordinate.
    """
    options = _open_options(mode, decode, missing, concat)
    return _member(_core.open(_paths(path, storage_options, mode), options))


def open_array(
    path: Paths,
    mode: Mode = "r",
    decode: bool = True,
    *,
    missing: Missing = "auto",
    concat: str | None = None,
    storage_options: StorageOptions = None,
) -> Array:
    """Like `open`, for a path that must hold an array."""
    options = _open_options(mode, decode, missing, concat)
    return _core.open_array(_paths(path, storage_options, mode), options)


def open_group(
    path: Paths,
    mode: Mode = "r",
    decode: bool = True,
    *,
    missing: Missing = "auto",
    concat: str | None = None,
    storage_options: StorageOptions = None,
) -> Group:
    """Like `open`, for a path that must hold a group."""
    options = _open_options(mode, decode, missing, concat)
    return Group(_core.open_group(_paths(path, storage_options, mode), options))


def create(
    path: Location,
    shape: Ints,
    dtype: DTypeLike,
    fill_value: ArrayLike | None = None,
    dims: DimsLike | None = None,
    attrs: Mapping[str, Any] | None = None,
    format: str | None = None,
    overwrite: bool = False,
    *,
    storage_options: StorageOptions = None,
    **layout: Unpack[Layout],
) -> Array:
    """Make a new stored array, open for writing. Unwritten parts read as `fill_value`, or zero."""
    options = _create_options(fill_value, dims, attrs, format, overwrite, layout)
    target = as_location(path, storage_options, writes=True)
    return _core.create(target, as_shape(shape), as_dtype(dtype), options)


def create_group(
    path: Location,
    attrs: Mapping[str, Any] | None = None,
    format: str | None = None,
    overwrite: bool = False,
    *,
    storage_options: StorageOptions = None,
) -> Group:
    """Make a new stored group, open for writing."""
    options = _core.GroupOptions(optional_json(attrs), format_text(format), bool(overwrite))
    return Group(_core.create_group(as_location(path, storage_options, writes=True), options))


def open_each(
    paths: Iterable[Location], missing: Missing, storage_options: StorageOptions
) -> list[Array | Group]:
    """Open many paths at once, read-only and without decoding."""
    places = [as_location(path, storage_options) for path in paths]
    return list(map(_member, _core.open_each(places, _open_options("r", False, missing, None))))


def reopen(paths: list[str], mode: Mode, decode: bool, missing: Missing, concat: str) -> Any:
    """Open what an origin describes. Users' pickles call this, so it must keep its arguments."""
    return open(paths if concat else paths[0], mode, decode, missing=missing, concat=concat or None)


def convert(
    source: Paths,
    destination: Location,
    name: str | None = None,
    format: str | None = None,
    overwrite: bool = False,
    *,
    missing: Missing = "auto",
    concat: str | None = None,
    storage_options: StorageOptions = None,
    destination_options: StorageOptions = None,
    **layout: Unpack[Layout],
) -> None:
    """Copy an array or a whole group with its stored values, fill values, dims and attributes.

    `missing` and `concat` are as in `open`. An array that joined files pack in different ways is
    decoded, and so is one that goes to a .npy file, which has no attributes. `storage_options` are
    for the source's URL, and `destination_options` for that of the destination.
    """
    options = save_options(name, None, None, format, overwrite, layout)
    reading = _core.SourceOptions(as_text(missing, "missing"), _dimension(concat))
    target = as_location(destination, destination_options, writes=True)
    _core.convert(_paths(source, storage_options), target, options, reading)
