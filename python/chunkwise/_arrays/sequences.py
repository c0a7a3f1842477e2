"""Arguments that consist of several arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .operands import Operand, as_array, as_operand

if TYPE_CHECKING:
    from .array import Array


def as_coordinates(x: Any) -> Array | list[Array]:
    """Return one array, or a list of them if `x` is a sequence that holds more than numbers."""
    if isinstance(x, list | tuple) and any(np.ndim(each) for each in x):
        return [as_array(each) for each in x]
    return as_array(x)


def as_sparse_rows(matrix: Any) -> list[Operand]:
    """Return the data, indices, indptr and number of columns of any of SciPy's sparse matrices."""
    if hasattr(matrix, "tocsr"):
        if len(matrix.shape) != 2:
            raise ValueError(f"the matrix must have 2 axes, and has shape {matrix.shape}")
        rows = matrix.tocsr()
        matrix = rows.data, rows.indices, rows.indptr, rows.shape[1]
    if not isinstance(matrix, tuple):
        raise TypeError("the matrix must be SciPy's, or (data, indices, indptr, columns)")
    return [as_operand(part) for part in matrix]
