"""Lazy products, computed in tiles inside the memory budget."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

from . import _core
from ._arguments import Ints, as_axes, as_axis, as_text
from ._operands import ArrayLike, as_array

if TYPE_CHECKING:
    from ._array import Array

__all__ = ["dot", "einsum", "matmul", "outer", "tensordot", "vecdot"]


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the product of matrices, vectors or batches of matrices."""
    return _core.matmul(as_array(x1), as_array(x2))


def tensordot(a: ArrayLike, b: ArrayLike, axes: SupportsIndex | tuple[Ints, Ints] = 2) -> Array:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists."""
    if not isinstance(axes, tuple | list):
        return _core.tensordot(as_array(a), as_array(b), as_axis(axes))
    of_a, of_b = axes
    return _core.tensordot_axes(as_array(a), as_array(b), as_axes(of_a), as_axes(of_b))


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """Sum products over the last axis of `a` and the last but one of `b`, or its only one."""
    left, right = as_array(a), as_array(b)
    if left.ndim == 0 or right.ndim == 0:
        return tensordot(left, right, 0)
    return tensordot(left, right, (-1, -min(right.ndim, 2)))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """Return the dot products of the vectors along `axis`."""
    return _core.vecdot(as_array(x1), as_array(x2), as_axis(axis))


def outer(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the product of each element of `a` with each of `b`."""
    return _core.outer(as_array(a), as_array(b))


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = False) -> Array:
    """Sum products in Einstein's notation. The planner picks the order, whatever `optimize` is."""
    return _core.einsum(as_text(subscripts, "subscripts"), [as_array(x) for x in operands])
