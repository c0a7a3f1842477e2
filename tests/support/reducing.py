"""What the tests of reductions share."""

import warnings

import numpy as np
from hypothesis import strategies as st

import chunkwise as cw

from .compare import assert_identical


def axes(rank):
    """Values of `axis`: None, one axis, or any set of axes in any order."""
    if rank == 0:
        return st.sampled_from([None, ()])
    some = st.lists(st.integers(0, rank - 1), unique=True).map(tuple)
    return st.integers(-rank, rank - 1) | st.none() | some


def quietly(function, *args, **kwargs):
    """Call a NumPy function without its warnings about NaN, overflow and empty slices."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return np.asarray(function(*args, **kwargs))


def assert_equal(array, expected, tolerance=0.0):
    """Like `assert_same`, but zeros of either sign are equal, as they are when sorted."""
    np.testing.assert_allclose(np.asarray(array), expected, tolerance, tolerance, strict=True)
    if tolerance == 0 or expected.dtype.kind != "f":
        np.testing.assert_array_equal(np.asarray(array), expected)


def assert_same_on_any_threads(array):
    with cw.config(threads=1):
        expected = np.asarray(array)
    for threads in (2, 7):
        with cw.config(threads=threads):
            assert_identical(array, expected)


def noise(shape, dtype="float32", holes=0.0):
    """Return seeded normal values, a share of them NaN."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1000, shape).astype(dtype)
    if holes:
        values[rng.random(shape) < holes] = np.nan
    return values
