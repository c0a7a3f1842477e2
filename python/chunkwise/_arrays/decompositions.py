"""The results of `linalg`'s functions, as NumPy and the array API standard name their parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .array import Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def named_if_several(kind: Callable[..., Any], result: Any) -> Any:
    """Leave a single array as it is, such as that of `svd` with `compute_uv=False`."""
    return kind(*result) if isinstance(result, tuple) else result
