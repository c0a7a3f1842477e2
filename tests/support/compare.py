"""Comparisons of a chunkwise array with NumPy's answer."""

import numpy as np

import chunkwise as cw


def _evaluate(array, expected):
    expected = np.asarray(expected)
    assert isinstance(array, cw.Array)
    assert array.shape == expected.shape
    assert array.dtype == expected.dtype
    return np.asarray(array), expected


def _assert_same_zeros(actual, expected):
    zeros = (actual == 0) & (expected == 0)
    np.testing.assert_array_equal(
        np.signbit(actual[zeros]), np.signbit(expected[zeros]), err_msg="the signs of zeros differ"
    )


def assert_same(array, expected):
    """Same shape, dtype and values. -0.0 differs from 0.0; any NaN equals any other."""
    actual, expected = _evaluate(array, expected)
    np.testing.assert_array_equal(actual, expected, strict=True)
    _assert_same_zeros(actual, expected)


def assert_identical(array, expected):
    """Same shape, dtype and bits, NaN payloads included."""
    actual, expected = _evaluate(array, expected)
    bits = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), expected.view(bits))


def assert_close(array, expected, ulps=4, atol=0.0):
    """Like `assert_same`, but finite floats may be off by `ulps` last places plus `atol`."""
    if np.asarray(expected).dtype.kind != "f":
        assert_same(array, expected)
        return
    actual, expected = _evaluate(array, expected)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    _assert_same_zeros(actual, expected)
    actual, expected = actual[finite], expected[finite]
    below_largest = np.nextafter(np.finfo(expected.dtype).max, 0, dtype=expected.dtype)
    with np.errstate(all="ignore"):
        allowed = ulps * np.spacing(np.minimum(np.abs(expected), below_largest)) + atol
        wrong = ~(np.abs(actual - expected) <= allowed)
    assert not wrong.any(), f"got {actual[wrong][:5]}, expected {expected[wrong][:5]}"
