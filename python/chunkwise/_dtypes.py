"""The supported element types, as NumPy dtypes."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "bool",
    "bool_",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

DType: TypeAlias = np.dtype[Any]

bool = bool_ = np.dtype("bool")
int8 = np.dtype("int8")
int16 = np.dtype("int16")
int32 = np.dtype("int32")
int64 = np.dtype("int64")
uint8 = np.dtype("uint8")
uint16 = np.dtype("uint16")
uint32 = np.dtype("uint32")
uint64 = np.dtype("uint64")
float32 = np.dtype("float32")
float64 = np.dtype("float64")

_ALL = (bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64)

#: Maps each supported dtype, in either byte order, to the one object that the engine knows it by.
NATIVE: dict[DType, DType] = {
    variant: dtype for dtype in _ALL for variant in (dtype, dtype.newbyteorder())
}


def as_dtype(dtype: "DTypeLike | None") -> DType:
    """Return the native dtype; None means float64, as in NumPy."""
    given = np.dtype(dtype)
    native = NATIVE.get(given)
    if native is None:
        supported = ", ".join(map(str, _ALL))
        raise TypeError(f"dtype {given} is not supported; convert to one of {supported}")
    return native


def optional_dtype(dtype: "DTypeLike | None") -> DType | None:
    return None if dtype is None else as_dtype(dtype)
