"""Checks plain arguments and brings them into the forms that the extension module takes."""

import os
from collections.abc import Iterable, Sequence
from operator import index
from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
DimsLike: TypeAlias = str | Sequence[str | None]


def as_int(value: SupportsIndex, what: str, bits: int = 64) -> int:
    number = index(value)
    if number.bit_length() >= bits:
        raise ValueError(f"{what} is out of range: {number}")
    return number


def as_list(values: Any) -> list[Any]:
    """Return the items of a sequence, or a list of the one value."""
    if isinstance(values, Iterable) and getattr(values, "ndim", 1) != 0:
        return list(values)
    return [values]


def as_shape(shape: Ints, what: str = "an extent") -> list[int]:
    return [as_int(extent, what) for extent in as_list(shape)]


def optional_shape(shape: Ints | None) -> list[int] | None:
    return None if shape is None else as_shape(shape)


def as_axis(axis: SupportsIndex) -> int:
    number = index(axis)
    if number.bit_length() >= 32:
        raise AxisError(f"axis {number} is out of bounds")
    return number


def as_axes(axes: Ints) -> list[int]:
    return [as_axis(axis) for axis in as_list(axes)]


def as_text(text: str, what: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} has an embedded null character")
    text.encode()  # Refuses lone surrogates.
    return text


def as_path(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the path has an embedded null byte")
    return encoded


def optional_dims(dims: DimsLike | None) -> list[str] | None:
    if dims is None:
        return None
    names = [dims] if isinstance(dims, str) else dims
    return ["" if name is None else as_text(name, "a dimension's name") for name in names]
