"""Histograms."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.reducing import assert_equal, assert_same_on_any_threads, noise, quietly

NUMBERS = cws.dtypes(cws.DTYPES[:-1])


def check(array, values, **options):
    counts, edges = cw.histogram(array, **options)
    with np.errstate(all="ignore"):
        expected = np.histogram(values, **options)
    assert_same(counts, expected[0])
    assert_same(edges, expected[1])


@given(cws.arrays(dtype=NUMBERS, styles=cws.TAME), st.integers(1, 40), st.booleans())
def test_equal_bins_over_the_arrays_range(case, bins, density):
    check(case.array, case.values, bins=bins, density=density)


@given(
    cws.arrays(dtype=NUMBERS), st.integers(1, 40), st.sampled_from([(-3.3, 7.1), (0, 2), (1, 1)])
)
def test_equal_bins_over_a_given_range(case, bins, limits):
    check(case.array, case.values, bins=bins, range=limits)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32", "float64"])
@pytest.mark.parametrize(
    "limits",
    [
        (np.float32(0.1), np.float32(7.7)),
        (np.float32(0.1), 9),
        (np.float32(0.1), np.float64(7.7)),
        (np.float64(0.1), np.float64(7.7)),
        (np.int16(1), np.int16(8)),
        (np.int64(1), np.int64(8)),
        (np.int16(3), np.int16(3)),
        (np.float32(3), np.float32(3)),
        np.array([0.1, 7.7], "float32"),
    ],
    ids=repr,
)
def test_the_type_of_the_range_decides_the_edges(dtype, limits):
    values = np.linspace(0, 10, 701).astype(dtype)
    check(values, values, bins=38, range=limits)


@pytest.mark.parametrize("kind", [np.longdouble, Fraction])
def test_a_range_of_a_type_that_arrays_cannot_have(kind):
    counts, _ = cw.histogram(np.arange(10.0), 3, (kind(0.5), kind(5)))
    assert_same(counts, np.histogram(np.arange(10.0), 3, (0.5, 5))[0])


def test_a_range_of_lazy_extremes_keeps_their_type():
    values = noise((500,)).astype("float32")
    array = cw.asarray(values)
    counts, edges = cw.histogram(array, 37, (array.min(), array.max()))
    expected = np.histogram(values, 37, (values.min(), values.max()))
    assert_same(counts, expected[0])
    assert_same(edges, expected[1])


@given(cws.arrays(dtype=NUMBERS), cws.values(cws.shapes(1, 1, min_side=1), NUMBERS))
def test_given_edges(case, edges):
    check(case.array, case.values, bins=np.sort(edges[~np.isnan(edges)]))


def test_given_edges_come_back_unrounded():
    values = np.array([0.5, 3.0])
    check(values, values, bins=np.array([0, 2**53 + 1, 2**63 - 1]))


@pytest.mark.parametrize("dtype", cws.FLOATS)
def test_values_on_and_beside_the_edges(dtype):
    edges = np.linspace(0.1, 0.7, 1001).astype(dtype)
    values = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
    check(values, values, bins=1000, range=(0.1, 0.7))
    check(values, values, bins=1000)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("density", [False, True])
def test_weights(dtype, density):
    values = noise((500, 700))
    weights = np.abs(values[::-1]).astype(dtype)
    options = {"bins": 30, "range": (-2000, 2500), "density": density}
    counts, _ = cw.histogram(cw.asarray(values), weights=cw.asarray(weights), **options)
    expected = quietly(lambda: np.histogram(values, weights=weights, **options)[0])
    assert_equal(counts, expected, 1e-6 if dtype == "float32" else 1e-13)
    assert_same_on_any_threads(counts)


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (ValueError, {"bins": 0}),
        (ValueError, {"bins": 2**40}),
        (TypeError, {"bins": 2.5}),
        (ValueError, {"bins": [1, 3, 2]}),
        (ValueError, {"bins": [[1, 2]]}),
        (ValueError, {"range": (2, 1)}),
        (TypeError, {"range": (0, 1j)}),
        (ValueError, {"range": (0, np.inf)}),
        (ValueError, {"range": (1, 1 + 1e-15), "bins": 100}),
        (ValueError, {"weights": [1, 2], "range": (0, 1)}),
        (ValueError, {}),
    ],
)
def test_bad_input(error, options):
    with pytest.raises(error):
        cw.histogram(np.array([1, 2, np.nan]), **options)


@pytest.mark.parametrize("bins", [1, 15, 16, 255, 1023, 1024, 40_000])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_values_on_the_edges_and_outside_are_binned_as_numpy_does(dtype, bins):
    random = np.random.default_rng(bins)
    values = random.integers(-5, bins + 6, 50_001).astype(dtype)
    if values.dtype.kind == "f":
        values[:4] = [np.nan, np.inf, -np.inf, -0.0]
    array = cw.asarray(values)
    check(array, values, bins=bins, range=(0, bins))
    uneven = np.sort(np.r_[random.integers(0, bins, bins), bins, bins]).astype(dtype)
    check(array, values, bins=uneven, weights=random.integers(0, 9, values.size))
