"""The supported element types, as NumPy dtypes."""

import builtins
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = [
    "bool",
    "bool_",
    "complex64",
    "complex128",
    "float16",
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
float16 = np.dtype("float16")
float32 = np.dtype("float32")
float64 = np.dtype("float64")
complex64 = np.dtype("complex64")
complex128 = np.dtype("complex128")

#: Strings of any length.
STRING: DType = np.dtypes.StringDType()

_INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
_NUMBERS = (bool_, *_INTEGERS, float16, float32, float64, complex64, complex128)
_LARGEST_ELEMENT = 2**24

#: Maps each dtype of numbers, in either byte order, to the one object that the engine knows it by.
NATIVE: dict[DType, DType] = {
    variant: dtype for dtype in _NUMBERS for variant in (dtype, dtype.newbyteorder())
}


def as_dtype(dtype: "DTypeLike | None") -> DType:
    """Return the native dtype; None means float64, as in NumPy."""
    given = np.dtype(dtype)
    if (native := NATIVE.get(given)) is not None:
        return native
    if given.kind in "Mm" or (given.kind in "SU" and 0 < given.itemsize <= _LARGEST_ELEMENT):
        return given.newbyteorder("=")
    if given.kind == "T" and not hasattr(given, "na_object"):
        return STRING
    if given.kind in "SU":
        advice = "a string needs a length, as in 'U10', of at most 16 MiB; 'T' holds any string"
    else:
        advice = f"convert to one of {', '.join(map(str, _NUMBERS))}, a time or a string"
    raise TypeError(f"dtype {given} is not supported; {advice}")


def lacks_size(dtype: DType) -> builtins.bool:
    """Tell whether NumPy would take the length of a string or a time's unit from the values."""
    return dtype.itemsize == 0 or (dtype.kind in "Mm" and np.datetime_data(dtype)[0] == "generic")


def optional_dtype(dtype: "DTypeLike | None") -> DType | None:
    return None if dtype is None else as_dtype(dtype)
