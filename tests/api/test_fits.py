"""`polyfit` and `linalg.lstsq`, against NumPy on the values that each lane has."""

import pickle
import warnings

import numpy as np
import pytest

import chunkwise as cw
from support import assert_identical
from support.counting import Counted
from support.ranks import on_ranks


def each_lane(fit, values, axis, count):
    def of_lane(lane):
        known = ~np.isnan(lane)
        return fit(known, lane[known]) if known.any() else np.full(count, np.nan, lane.dtype)

    with warnings.catch_warnings(action="ignore", category=np.exceptions.RankWarning):
        return np.apply_along_axis(of_lane, 0, np.moveaxis(values, axis, 0))


def random_case(seed):
    rng = np.random.default_rng(seed)
    shape = list(rng.integers(1, 12, rng.integers(1, 4)))
    axis = int(rng.integers(len(shape)))
    shape[axis] = rng.choice([1, 3, 17, 300])
    values = rng.standard_normal(shape)
    values[rng.random(shape) < rng.choice([0, 0.2, 0.9])] = np.nan
    array = cw.asarray(values, block_shape=[int(rng.integers(1, n + 1)) for n in shape])
    return rng, values, array, axis


@pytest.mark.parametrize("seed", range(40))
def test_polyfit_equals_numpys_of_each_lane(seed):
    rng, values, array, axis = random_case(seed)
    x, degree = rng.uniform(-50, 50, values.shape[axis]), seed % 4
    w = rng.uniform(1, 9, len(x)) if seed % 3 == 0 else None

    def fit(known, y):
        return np.polyfit(x[known], y, degree, w=w if w is None else w[known])

    with cw.config(memory=["1MiB", "1GiB"][seed % 2]):
        actual = np.asarray(cw.polyfit(x, array, degree, w=w, axis=axis))
    expected = each_lane(fit, values, axis, degree + 1)
    np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-13, strict=True)


@pytest.mark.parametrize("seed", range(40))
def test_lstsq_equals_numpys_of_each_lane(seed):
    rng, values, array, axis = random_case(seed)
    a = rng.standard_normal((values.shape[axis], 1 + seed % 5)) * 10.0 ** rng.choice([-170, 0, 170])
    if seed % 7 == 0:
        a[:, -1] = a[:, 0]
    if seed % 6 == 0:
        a, values, array = a + 1j * a[::-1], values * (1 + 2j), array * (1 + 2j)
    x, residuals, rank, s = cw.linalg.lstsq(a, array, 1e-12, axis=axis)
    expected = each_lane(lambda k, y: np.linalg.lstsq(a[k], y, 1e-12)[0], values, axis, a.shape[1])
    np.testing.assert_allclose(np.asarray(x), expected, rtol=1e-8, strict=True)
    assert int(rank) == np.linalg.matrix_rank(a)
    np.testing.assert_allclose(s, np.linalg.svdvals(a), atol=1e-13 * abs(a).max())
    if len(a) > int(rank) == a.shape[1]:
        errors = abs(np.moveaxis(values, axis, 0) - np.tensordot(a, expected, 1)) ** 2
        sums = np.where(np.isnan(expected[0]), np.nan, np.nansum(errors, 0))
        np.testing.assert_allclose(residuals, np.atleast_1d(sums), atol=1e-12, strict=True)
    else:
        assert residuals.shape == (0,)


@pytest.mark.parametrize("skipna", [True, False])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_nanosecond_times_lose_no_more_than_in_numpy(degree, skipna):
    times = np.arange("2020-01-01", "2022-01-01", dtype="M8[D]").astype("M8[ns]")
    x = times.astype(float)
    y = np.polyval(np.arange(1.0, degree + 2), (x - x[300]) / 1e16)
    exact = 1e-16**degree
    numpys = abs(np.polyfit(x, y, degree)[0] / exact - 1)
    ours = abs(float(cw.polyfit(times, y, degree, skipna=skipna)[0]) / exact - 1)
    assert ours < 10 * max(numpys, 1e-15 * 30**degree)


def test_a_lane_with_a_short_record_stays_accurate():
    x = np.arange(20_000.0)
    y = np.where(x < 12, np.polyval([1, -2, 3, 4], x), np.nan)
    np.testing.assert_allclose(cw.polyfit(x, y, 3), [1, -2, 3, 4], rtol=1e-10)


@pytest.mark.parametrize("blocks", [(1, 40, 50), (10, 20, 50), (500, 4, 5)])
def test_each_block_is_read_once(blocks):
    source = Counted(np.random.default_rng(0).random((500, 40, 50), "f4"), blocks)
    with cw.config(memory="16MiB"):
        fit = cw.linalg.lstsq(np.vander(np.arange(500.0), 2), source.array)
        cw.compute(*fit[:2])
    assert set(source.reads.values()) == {1}


@pytest.mark.parametrize("shape", [(30, 3), (3, 3), (2, 5), (0, 3), (4, 0)])
@pytest.mark.parametrize("lanes", [(), (4,), (0,)])
@pytest.mark.parametrize("dtype", ["f4", "i8", "c16"])
def test_numpys_lstsq_keeps_its_results(shape, lanes, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, s).astype(dtype) for s in (shape, shape[:1] + lanes))
    for function in (np.linalg.lstsq, cw.linalg.lstsq):
        for ours, numpys in zip(function(a, cw.asarray(b)), np.linalg.lstsq(a, b), strict=True):
            assert isinstance(ours, cw.Array)
            np.testing.assert_allclose(np.asarray(ours), numpys, 1e-6, 1e-12, strict=True)


def test_numpys_polyfit_skips_no_nan():
    x, y = np.arange(5), np.array([[1, 2, 4, 4, 7], [1, np.nan, 2, 3, 4]], "f4").T
    lazy = np.polyfit(x, cw.asarray(y), 1)
    assert isinstance(lazy, cw.Array)
    np.testing.assert_allclose(np.asarray(lazy), np.polyfit(x, y, 1), strict=True)
    assert len(np.polyfit(x, cw.asarray(y), 1, full=True)) == 5


def test_threads_ranks_pickles_and_strings_change_no_bit():
    values = np.random.default_rng(0).standard_normal((200, 50, 60))
    array = cw.asarray(np.where(values > 1, np.nan, values), block_shape=(20, 25, 10))
    array.dims = ("time", "y", "x")
    lazy = cw.polyfit(cw.arange(200), array, 2)
    assert lazy.dims[1:] == ("y", "x")
    with cw.config(threads=1):
        alone = np.asarray(lazy)
    with cw.config(threads=7):
        assert_identical(lazy, alone)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
    assert_identical(cw.expr("polyfit(arange(200), a, 2)", a=array), alone)
    np.testing.assert_allclose(lazy[1, 3:40:7, 5], alone[1, 3:40:7, 5], atol=1e-15)


@pytest.mark.parametrize(
    ("x", "y", "degree", "error"),
    [
        ([1, 2], [1, 2], -1, ValueError),
        ([], [], 1, TypeError),
        ([[1, 2]], [1, 2], 1, TypeError),
        ([1, 2], [1, 2, 3], 1, TypeError),
        ([1, 2], ["a", "b"], 1, TypeError),
        ([1, np.nan], [1, 2], 1, np.linalg.LinAlgError),
        (np.array([1, "NaT"], "m8[s]"), [1, 2], 1, np.linalg.LinAlgError),
    ],
)
def test_bad_input_raises(x, y, degree, error):
    with pytest.raises(error):
        cw.polyfit(x, y, degree)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_long_lanes_in_blocks_of_whole_maps_are_fitted_in_segments(degree):
    rng = np.random.default_rng(degree)
    x, y = np.linspace(1, 9, 9000), rng.normal(size=(9000, 3, 7))
    y[rng.random(y.shape) < 0.2] = y[:5000, 0, 0] = y[:, 1, 1] = y[degree + 2 :, 2, 2] = np.nan
    y[: degree + 2, 2, 2] = np.arange(degree + 2.0) ** 2
    a = np.vander(x, degree + 1)
    a[: degree + 2] = rng.normal(size=(degree + 2, degree + 1))
    fitted, residuals = cw.linalg.lstsq(a, cw.asarray(y, block_shape=(50, 3, 7)))[:2]
    assert "segments" in fitted.explain()
    fitted, residuals = np.asarray(fitted), np.asarray(residuals)
    assert np.isnan(fitted[:, 1, 1]).all()
    for i, j in set(np.ndindex(3, 7)) - {(1, 1)}:
        known = ~np.isnan(y[:, i, j])
        wanted, squares = np.linalg.lstsq(a[known], y[known, i, j])[:2]
        np.testing.assert_allclose(fitted[:, i, j], wanted, rtol=1e-7, atol=1e-10)
        np.testing.assert_allclose(residuals[i, j], squares[0], rtol=1e-7)
