"""NumPy's methods of quantiles, weighted quantiles, and ranks."""

import pickle

import numpy as np
import pytest
from scipy import stats

import chunkwise as cw
from support import assert_identical
from support.ranks import on_ranks
from support.reducing import assert_equal, assert_same_on_any_threads, noise, quietly

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]


def cases(count, seed):
    """Yield a generator, values with ties and often NaN, and their array in random blocks."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        shape = rng.integers(1, 25, rng.integers(1, 4)).tolist()
        values = rng.integers(0, 30, shape).astype(rng.choice(["f4", "f8", "f8", "i2", "u8"]))
        if values.dtype.kind == "f":
            values[rng.random(shape) < rng.choice([0, 0.05, 0.8])] = np.nan
        blocks = [int(rng.integers(n // 3 + 1, n + 1)) for n in shape]
        yield rng, values, cw.asarray(values, block_shape=blocks)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_equals_numpy(method):
    for rng, values, array in cases(12, METHODS.index(method)):
        q = [0.25, np.arange(41) / 40, np.arange(21, dtype="f4") / 20][rng.integers(3)]
        axis = [None, 0, -1][rng.integers(3)]
        result = np.quantile(array, q, axis, method=method)
        assert isinstance(result, cw.Array)
        assert_equal(result, quietly(np.quantile, values, q, axis, method=method))
        expected = quietly(np.nanquantile, values, q, axis, method=method)
        np.testing.assert_allclose(cw.nanquantile(array, q, axis, method=method), expected, 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_on_a_lane_beyond_the_budget(method):
    values, q = noise((100_000,), "f8"), [0, 1e-6, 0.25, 0.333, 1]
    with cw.config(memory="1MiB"):
        assert_equal(cw.quantile(values, q, method=method), np.quantile(values, q, method=method))


@pytest.mark.parametrize("name", ["quantile", "nanquantile", "percentile"])
def test_weighted_quantiles_equal_numpy(name):
    for rng, values, array in cases(15, len(name)):
        axis = [None, 0, -1, tuple(range(values.ndim))[::-2]][rng.integers(4)]
        is_short = isinstance(axis, int) and name != "nanquantile" and rng.random() < 0.5
        weights = rng.integers(1, 9, values.shape[axis] if is_short else values.shape) / 4
        q = np.array([0.5, [0, 0.1, 0.5, 1], [[0.2], [0.9]]][rng.integers(3)])
        if name == "nanquantile":
            # NumPy pairs the weights of several axes with the wrong values, and misplaces q's axes.
            axis, q = (0 if isinstance(axis, tuple) else axis), q.ravel()
        q = q * 100 if name == "percentile" else q
        options = {"method": "inverted_cdf", "weights": weights, "keepdims": rng.random() < 0.5}
        result = getattr(np, name)(array, q, axis, **options)
        assert isinstance(result, cw.Array)
        assert_equal(result, quietly(getattr(np, name), values, q, axis, **options))


def test_weights_of_zero_and_a_lane_beyond_the_budget():
    values = noise((30_000,), "f8")
    options = {"q": [0, 0.4, 1], "method": "inverted_cdf", "weights": abs(values) < 1500}
    with cw.config(memory="2MiB"):
        assert_equal(cw.quantile(values, **options), np.quantile(values, **options))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"weights": [1, -1, 1], "axis": 1}, ValueError),
        ({"weights": [0, 0, 0], "axis": 1}, ValueError),
        ({"weights": [1, np.nan, 1], "axis": 1}, ValueError),
        ({"weights": [1, np.inf, 1], "axis": 1}, ValueError),
        ({"weights": [1, 1, 1], "axis": 0}, ValueError),
        ({"weights": [1, 1, 1]}, TypeError),
        ({"weights": [1, 1, 1], "axis": 1, "method": "linear"}, ValueError),
        ({"method": "best"}, ValueError),
    ],
)
def test_quantiles_refuse_what_numpy_does(options, error):
    for module in (np, cw):
        with pytest.raises(error):
            quietly(module.quantile, np.ones((2, 3)), 0.5, **{"method": "inverted_cdf"} | options)


@pytest.mark.parametrize("dtype", ["m8[s]", "M8[s]", "f2"])
def test_numpy_still_answers_for_other_types(dtype):
    values = np.array([4, 1, 9, 30]).astype(dtype)
    for options in ({"method": "hazen"}, {"method": "inverted_cdf", "weights": [1, 2, 3, 1]}):
        expected = np.quantile(values, 0.3, **options)
        assert np.quantile(cw.asarray(values), 0.3, **options) == expected


TIES = ["average", "min", "max", "dense", "ordinal"]


@pytest.mark.parametrize("method", TIES)
def test_ranks_equal_scipy(method):
    for rng, values, array in cases(20, TIES.index(method)):
        options = {
            "axis": [None, 0, -1][rng.integers(3)],
            "nan_policy": rng.choice(["propagate", "omit"]),
        }
        expected = stats.rankdata(values, method, **options).astype("f8")
        assert_equal(cw.rankdata(array, method, **options), expected)


@pytest.mark.parametrize("method", TIES)
@pytest.mark.parametrize("policy", ["propagate", "omit"])
def test_ranks_of_lanes_beyond_the_budget(method, policy):
    values = noise((9000, 2)).round()
    values[::7, 0] = np.nan
    expected = stats.rankdata(values, method, axis=0, nan_policy=policy).astype("f8")
    with cw.config(memory="1MiB"):
        assert_equal(cw.rankdata(values, method, axis=0, nan_policy=policy), expected)


def test_ranks_of_special_values_and_empty_axes():
    values = [np.inf, 0.0, np.nan, -0.0, -np.inf, np.inf]
    assert_equal(cw.nanrankdata(values), np.array([4.5, 2.5, np.nan, 2.5, 1, 4.5]))
    assert_equal(cw.rankdata([2**62 + 1, 2**62]), np.array([2.0, 1]))
    assert_equal(cw.rankdata([True, False, True], "min"), np.array([2.0, 1, 2]))
    assert np.asarray(cw.rankdata(np.ones((0, 3)), axis=0)).shape == (0, 3)
    for options in ({"nan_policy": "raise"}, {"nan_policy": "skip"}, {"method": "first"}):
        with pytest.raises(ValueError):
            np.asarray(cw.rankdata(values, **options))


@pytest.mark.parametrize(
    "text",
    [
        "nanrankdata(a, 0)",
        "nanquantile(a, [0.2, 0.7], 0, method='weibull')",
        "nanquantile(a, [0.2, 0.7], 0, method='inverted_cdf', weights=abs(a))",
    ],
)
def test_threads_ranks_and_pickles_change_no_bit(text):
    lazy = cw.expr(text, a=cw.asarray(noise((100, 30, 40), holes=0.1), block_shape=(20, 15, 20)))
    alone = np.asarray(lazy)
    assert_same_on_any_threads(lazy)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
