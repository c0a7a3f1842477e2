"""The system's OpenBLAS, which chunkwise uses. NumPy ships another build."""

import ctypes

import numpy as np

from .harness import Values, Work

_ROW_MAJOR = 101
_NO_TRANSPOSE = 111


def system_sgemm(a: Values, b: Values, threads: int) -> Work:
    """Return a call that multiplies two square float32 matrices."""
    blas = ctypes.CDLL("libopenblas.so.0")
    side = len(a)

    def multiply() -> Values:
        out = np.empty_like(a)
        left, right, product = (ctypes.c_void_p(x.ctypes.data) for x in (a, b, out))
        layout = (_ROW_MAJOR, _NO_TRANSPOSE, _NO_TRANSPOSE, side, side, side)
        one, zero = ctypes.c_float(1), ctypes.c_float(0)
        before = blas.openblas_get_num_threads()
        blas.openblas_set_num_threads(threads)
        blas.cblas_sgemm(*layout, one, left, side, right, side, zero, product, side)
        blas.openblas_set_num_threads(before)
        return out

    return multiply
