"""Sizes past the inner thresholds of the libraries that writers use, and values to fill them."""

import math

import numpy as np

import chunkwise as cw

MANY_CHUNKS = 100_000
MANY_VARIABLES = 2_000
# As int64, a little over 4 GiB.
HUGE_SHAPE = (4200, 2**17)


def counting_up(shape):
    """Return a lazy array of 1, 2, 3 and so on, in which no two chunks are alike."""
    return cw.arange(1, math.prod(shape) + 1).reshape(shape)


def assert_counts_up(array, shape):
    """Compare any library's array of two axes with `counting_up`, some rows at a time."""
    assert tuple(array.shape) == shape
    rows = min(max(2**24 // shape[1], 1), 5000)
    for start in range(0, shape[0], rows):
        stop = min(start + rows, shape[0])
        expected = np.arange(start * shape[1] + 1, stop * shape[1] + 1).reshape(-1, shape[1])
        assert np.array_equal(np.asarray(array[start:stop]), expected), f"rows {start} to {stop}"


def many_strings():
    return np.array([f"Zürich {i} " + "x" * (i % 40) for i in range(100_000)], dtype="T")
