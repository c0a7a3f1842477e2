"""Attributes: JSON text in the engine, a mapping in Python."""

import contextlib
import json
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

from .. import _core

#: The member of the JSON text that tells the engine the dtypes of the others.
_DTYPES = "_chunkwise_dtypes"


def _plain(value: Any) -> Any:
    """Return `value` with only JSON's types in it."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "mM":  # `tolist` would give bare counts, and None for NaT.
            return (
                [_plain(item) for item in np.asarray(value)] if value.ndim else str(value.flat[0])
            )
        return _plain(value.tolist()) if value.dtype.kind == "O" else value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        for key in value:
            # JSON would turn other keys into text in silence.
            if not isinstance(key, str):
                raise TypeError(f"an attribute's name must be a str, not {type(key).__name__}")
        return {key: _plain(item) for key, item in value.items()}
    return value


def to_json(value: Any) -> str:
    return json.dumps(_plain(value))


def _dtype_of(value: Any) -> np.dtype[Any] | None:
    """Return the dtype of NumPy's numbers, which netCDF keeps."""
    items = value if isinstance(value, list | tuple) else [value]
    if not items or not all(isinstance(item, np.ndarray | np.generic) for item in items):
        return None
    dtypes = {item.dtype for item in items}
    return np.result_type(*dtypes) if all(dtype.kind in "iuf" for dtype in dtypes) else None


def with_dtypes(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy from which `attrs_json` can tell the attributes' dtypes."""
    if isinstance(attrs, Attributes):
        values, dtypes = attrs.copy(), attrs._dtypes()
    else:
        values = dict(attrs)
        dtypes = {name: dtype for name in values if (dtype := _dtype_of(values[name])) is not None}
    return (
        values | {_DTYPES: {key: dtype.name for key, dtype in dtypes.items()}} if dtypes else values
    )


def _fill_attribute(fill: Any) -> Any:
    """Spell the markers that JSON has no type for, as the engine shows them."""
    if isinstance(fill, complex | np.complexfloating):
        return [fill.real, fill.imag]
    if isinstance(fill, np.datetime64 | np.timedelta64):
        return fill.item()  # netCDF compares it with the stored counts.
    if not isinstance(fill, bytes):
        return fill
    fill = fill.rstrip(b"\0")
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in fill:
            return fill.decode()
    return list(fill)


def attrs_json(attrs: Mapping[str, Any]) -> str:
    if not isinstance(attrs, Mapping):
        raise TypeError(f"attrs must be a mapping, not {type(attrs).__name__}")
    values = with_dtypes(attrs)
    if "_FillValue" in values:
        values["_FillValue"] = _fill_attribute(values["_FillValue"])
    return to_json(values)


def optional_json(attrs: Mapping[str, Any] | None) -> str | None:
    return None if attrs is None else attrs_json(attrs)


class Attributes(MutableMapping[str, Any]):
    """The attributes of an array or a group. Each change is written through at once.

    Values are copies: after changing a nested list or dict, assign it again.
    """

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def _dtypes(self) -> dict[str, np.dtype[Any]]:
        return _core.attr_dtypes(self._owner)

    def copy(self) -> dict[str, Any]:
        """Return the attributes as a plain dict."""
        return dict(json.loads(_core.attrs(self._owner)))

    def __getitem__(self, name: str) -> Any:
        return self.copy()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        _core.update_attrs(self._owner, "{}", [name])

    def update(self, other: Any = (), /, **more: Any) -> None:
        """Set several attributes in one write."""
        given = dict(other, **more) if more or not isinstance(other, Attributes) else other
        _core.update_attrs(self._owner, attrs_json(given), [])

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def __repr__(self) -> str:
        return repr(self.copy())
