"""What the array API standard lets a program ask about dtypes and about this library."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from .._base import dtypes as _dtypes
from .._base.devices import CPU, Device, check_device
from .._base.dtypes import DType
from .operands import is_array

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .array import Array

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

Kind: TypeAlias = "DTypeLike | tuple[DTypeLike, ...]"

#: Oldest first. Each only adds to those before it.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_MAX_RANK = 32


def _dtype_of(x: Any) -> Any:
    return x.dtype if is_array(x) or isinstance(x, np.ndarray) else x


def result_type(*arrays_and_dtypes: Array | DTypeLike | complex) -> DType:
    """Return the dtype in which arrays, dtypes and Python numbers combine, by NumPy's rules."""
    return np.result_type(*map(_dtype_of, arrays_and_dtypes))


def can_cast(
    from_: Array | DTypeLike,
    to: DTypeLike,
    /,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
) -> bool:
    """Tell whether NumPy's rules allow the conversion."""
    return np.can_cast(_dtype_of(from_), to, casting)


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    """Tell whether `dtype` is that dtype, of that kind (such as "integral"), or one of a tuple."""
    return np.isdtype(np.dtype(dtype), kind)


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating-point type as Python numbers, where NumPy gives its own scalars."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """Return the limits of a floating-point type, or of the parts of a complex one."""
    info = np.finfo(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, largest, least, smallest_normal = limits
    return FloatInfo(info.bits, eps, largest, least, smallest_normal, info.dtype)


def iinfo(type: Array | DTypeLike, /) -> np.iinfo[Any]:
    """Return the `bits`, `min`, `max` and `dtype` of an integer type."""
    return np.iinfo(_dtype_of(type))


class NamespaceInfo:
    """The capabilities, devices and dtypes of chunkwise, as the standard describes them."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_RANK,
        }

    def default_device(self) -> Device:
        return CPU

    def devices(self) -> tuple[Device, ...]:
        return (CPU,)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        check_device(device)
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(self, *, device: Device | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """Return the supported dtypes that the standard names, which float16 is not among."""
        check_device(device)
        named = (dtype for dtype in _dtypes.NATIVE.values() if dtype != _dtypes.float16)
        return {dtype.name: dtype for dtype in named if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """Return the object that tells the capabilities, devices and dtypes."""
    return NamespaceInfo()
