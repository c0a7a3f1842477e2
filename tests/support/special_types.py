"""Values of the dtypes beyond plain real numbers."""

import numpy as np

from .strategies import make_values, special_values

HALF = np.dtype("float16")
COMPLEX = (np.dtype("complex64"), np.dtype("complex128"))
TIMES = tuple(map(np.dtype, ("M8[ns]", "M8[D]", "M8[10ms]", "M8[M]", "m8[s]", "m8[3h]", "m8[Y]")))
TEXTS = tuple(map(np.dtype, ("S1", "S3", "S16", "U1", "U5", "U33", "T")))
SPECIAL_DTYPES = (HALF, *COMPLEX, *TIMES, *TEXTS)

WORDS = ["", "a", "b", "ab", "a b", "Oslo", "x" * 40, "x" * 39 + "y"]
FOREIGN_WORDS = ["é", "ÿ", "Ā", "Zürich", "東京", "🌍", "a\0b"]


def complex_of(real, imag):
    """Join the parts with no arithmetic, which would spread NaN."""
    real, imag = np.broadcast_arrays(real, imag)
    values = np.empty(real.shape, np.result_type(real, np.complex64))
    values.real, values.imag = real, imag
    return values


def special_complex(dtype):
    parts = special_values(np.finfo(dtype).dtype)
    return complex_of(parts[:, None], parts).ravel()


def make_special(shape, dtype, seed=0):
    """Return seeded values. Numbers are finite; about a tenth of the times are NaT."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        return complex_of(*(make_values(shape, part, seed=seed + i) for i in (0, 1000)))
    if dtype.kind in "Mm":
        counts = np.where(rng.random(shape) < 0.1, -(2**63), rng.integers(-900, 900, shape))
        return counts.view(dtype)
    if dtype.kind in "SUT":
        words = np.array(WORDS + FOREIGN_WORDS * (dtype.kind != "S"), dtype)
        return words[rng.integers(len(words), size=int(np.prod(shape)))].reshape(shape)
    return make_values(shape, dtype, seed=seed)


def assert_equal(array, expected):
    """Same shape, dtype and values. NaN equals NaN, in each part by itself, and NaT equals NaT."""
    actual = np.asarray(array)
    expected = np.asarray(expected, "T" if type(expected) is str else None)
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "c":
        np.testing.assert_array_equal(actual.imag, expected.imag)
        actual, expected = actual.real, expected.real
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_near(array, expected, ulps=4):
    """Finite values are within `ulps` of the expected magnitude; all others are equal."""
    actual, expected = np.asarray(array), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected)
        return
    info = np.finfo(expected.dtype)
    with np.errstate(all="ignore"):
        parts = np.abs([expected.real, expected.imag]).astype(float)
        size = np.where(np.isfinite(parts), parts, 0).max(axis=0)
        allowed = ulps * (size * float(info.eps) + float(info.smallest_subnormal))
        for got, wanted in ((actual.real, expected.real), (actual.imag, expected.imag)):
            same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
            wrong = ~(same | (np.abs(got - wanted) <= allowed))
            assert not wrong.any(), f"got {actual[wrong][:5]}, expected {expected[wrong][:5]}"
