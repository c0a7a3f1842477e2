"""`rolling`, against pandas and against NumPy's reductions of each window."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import chunkwise as cw
from support import assert_identical
from support import strategies as cws
from support.counting import Counted
from support.ranks import on_ranks
from support.reducing import quietly

OF_PANDAS = ["sum", "mean", "var", "std", "min", "max", "count", "median"]
REDUCTIONS = [*OF_PANDAS, "argmin", "argmax"]


def with_gaps(shape, share=0.2, dtype="f8"):
    """Many values occur twice."""
    rng = np.random.default_rng(0)
    values = (rng.integers(-40, 40, shape) / 7).astype(dtype)
    values[rng.random(shape) < share] = np.nan
    return values


def by_numpy(values, window, reduction, axes, center=False, min_periods=None):
    edges = [(0, 0)] * values.ndim
    for length, axis in zip(window, axes):
        edges[axis] = (length // 2, (length - 1) // 2) if center else (length - 1, 0)

    def windows_of(x):
        padded = np.pad(x.astype(float), edges, constant_values=np.nan)
        return sliding_window_view(padded, window, axes).reshape(*values.shape, -1)

    windows = windows_of(values)
    counts = (~np.isnan(windows)).sum(-1)
    least = np.prod(window) if min_periods is None else min_periods
    if reduction == "count":
        return np.where(np.nansum(windows_of(np.ones(values.shape)), -1) < least, np.nan, counts)
    if reduction.startswith("arg"):
        extremes = quietly(getattr(np, "nan" + reduction[3:]), windows, -1, keepdims=True)
        results = (windows == extremes).argmax(-1)
    else:
        results = quietly(getattr(np, "nan" + reduction), windows, -1)
    return np.where(counts < max(least, reduction != "sum"), np.nan, results)


def assert_near(array, expected):
    tolerance = {2: 2e-3, 4: 3e-7, 8: 1e-12}[array.dtype.itemsize]
    np.testing.assert_allclose(np.asarray(array), expected, rtol=tolerance, atol=1e-11)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@settings(max_examples=60)
@given(cws.shapes(1, 3, 1, 40), st.sampled_from([0, 0.2, 0.9]), st.booleans(), st.data())
def test_any_window_and_partition_equal_numpy(reduction, shape, share, center, data):
    values = with_gaps(shape, share, data.draw(st.sampled_from(["f2", "f4", "f8"])))
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    window = [data.draw(st.integers(1, [50, 9, 4][len(axes) - 1])) for _ in axes]
    min_periods = data.draw(st.none() | st.integers(0, int(np.prod(window))))
    key = tuple(data.draw(st.slices(side) | st.just(slice(None))) for side in shape)
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    result = cw.rolling(array, window, reduction, axes, center, min_periods)
    assert_near(result, by_numpy(values, window, reduction, axes, center, min_periods))
    assert_identical(result[key], np.asarray(result)[key])


@pytest.mark.parametrize("reduction", OF_PANDAS)
@pytest.mark.parametrize(
    ("window", "center", "min_periods"),
    [
        (4, True, 2),
        (7, False, None),
        (365, True, 100),
        (900, True, 1),
        (5000, False, 1),
        (3, False, 0),
    ],
)
def test_many_blocks_equal_pandas(reduction, window, center, min_periods):
    values = with_gaps((3000, 70))
    frame = pd.DataFrame(values).rolling(window, min_periods, center)
    options = {"ddof": 1} if reduction in ("var", "std") else {}
    expected = getattr(frame, reduction)().to_numpy()
    for memory, axis in ("2MiB", 0), ("1GiB", 1):
        array = cw.asarray(np.moveaxis(values, 0, axis), block_shape=(50, 60))
        result = cw.rolling(array, window, reduction, axis, center, min_periods, **options)
        with cw.config(memory=memory):
            # The running sums of pandas leave a trace.
            np.testing.assert_allclose(np.moveaxis(result, axis, 0), expected, 1e-9, 1e-6)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("intruder", [1e9, 1e150, np.inf, -np.inf, np.nan])
def test_a_value_leaves_no_trace_outside_its_windows(reduction, intruder):
    values = 1e3 + with_gaps((200, 40))
    calm = np.asarray(cw.rolling(values, 11, reduction, min_periods=1))
    values[100] = intruder
    disturbed = cw.rolling(values, 11, reduction, min_periods=1)
    assert_identical(disturbed[:100], calm[:100])
    assert_identical(disturbed[111:], calm[111:])
    assert_near(disturbed, by_numpy(values, [11], reduction, [0], min_periods=1))


def test_values_that_differ_in_their_last_bits():
    values = 1e8 + np.random.default_rng(0).integers(0, 200, 2000) * np.spacing(1e8)
    assert_identical(cw.rolling(values, 51, "median"), by_numpy(values, [51], "median", [0]))
    assert_near(cw.rolling(values, 51, "var"), by_numpy(values - 1e8, [51], "var", [0]))
    assert (np.asarray(cw.rolling(np.full(99, 0.1), 7, "std", min_periods=1)) == 0).all()


@pytest.mark.parametrize("reduction", ["mean", "var", "median"])
def test_threads_ranks_pickles_and_strings_change_no_bit(reduction):
    array = cw.asarray(with_gaps((400, 50, 60)), block_shape=(20, 25, 30))
    array.dims = ("time", "y", "x")
    lazy = cw.rolling(array, 31, reduction, min_periods=5)
    with cw.config(threads=1):
        alone = np.asarray(lazy)
    with cw.config(threads=7, memory="4MiB"):
        assert_identical(lazy, alone)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
    text = f"rolling(a, 31, '{reduction}', 'time', min_periods=5)"
    assert_identical(cw.expr(text, a=array), alone)


def test_each_block_is_read_once():
    source = Counted(with_gaps((1000, 60, 60), dtype="f4"), (10, 30, 60))
    cw.rolling(source.array, 91, center=True).max(axis=0).compute()
    assert set(source.reads.values()) == {1}


def test_long_windows_into_memory_do_not_hold_the_whole_result():
    lanes = cw.random.default_rng(0).random((1024, 1, 1), "f4")
    array = cw.broadcast_to(lanes, (1024, 64, 1024)).compute(block_shape=(8, 64, 64))
    with cw.config(memory="4GiB", threads=2):
        needed = re.search(r"needs about ([\d.]+) MiB", cw.rolling(array, 365).explain())
    assert float(needed[1]) < 128


def test_dtypes_and_empty_axes():
    assert cw.rolling(cw.ones(4, dtype="f4"), 2).dtype == np.float32
    assert_identical(cw.rolling(cw.arange(3), 2, "max"), np.array([np.nan, 1, 2]))
    assert_identical(cw.rolling([True, True, False], 10**12, "sum", min_periods=1), [1.0, 2, 2])
    assert np.asarray(cw.rolling(cw.ones((0, 3)), 2)).shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((0,), ValueError, "at least 1"),
        ((2.5,), TypeError, "integer"),
        (((2, 2),), ValueError, "2 window sizes"),
        ((2, "mode"), ValueError, "unknown reduction"),
        ((2, "sum", 2), np.exceptions.AxisError, "axis"),
        (((2, 2), "sum", (0, 0)), ValueError, "repeated"),
        ((2, "sum", 0, False, 3), ValueError, "min_periods"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        cw.rolling(cw.ones((4, 4)), *arguments)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "?"])
@pytest.mark.parametrize("name", ["sum", "mean", "max", "nanmin", "nanmean", "var", "nanstd"])
@pytest.mark.parametrize("window", [(500,), (5, 12)], ids=str)
def test_a_reduction_of_sliding_windows_takes_this_path(dtype, name, window):
    values = with_gaps((700, 40), 0.001 * dtype.startswith("f")).astype(dtype)
    axes = tuple(range(len(window)))
    last = tuple(range(-len(window), 0))

    def reduced(x):
        return getattr(np, name)(sliding_window_view(x, window, axes)[3:, 1:], axis=last)

    lazy = reduced(cw.asarray(values))
    assert "sliding windows" not in lazy.explain()
    assert "windows" in lazy.explain()
    assert lazy.dtype == reduced(values).dtype
    np.testing.assert_allclose(lazy, reduced(values.astype(float)), rtol=2e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "std", "count"])
def test_so_does_the_rolling_of_xarray(name):
    values = with_gaps((300, 20))

    def rolled(x):
        windows = xr.DataArray(x, dims=("time", "x")).rolling(time=91, center=True, min_periods=9)
        return getattr(windows, name)().data

    lazy = rolled(cw.asarray(values))
    assert "of windows" in lazy.explain()
    assert "sliding windows" not in lazy.explain()
    np.testing.assert_allclose(lazy, rolled(values), atol=1e-10)


WEIGHTED = {
    "product": lambda windows, w: (windows * w).sum(-1),
    "mean": lambda windows, w: (w * windows).mean(-1),
    "matmul": lambda windows, w: windows @ w,
    "average": lambda windows, w: np.average(windows, -1, w),
    "filled": lambda windows, w: np.einsum("...w,w", np.where(np.isnan(windows), 0, windows), w),
    "mask": lambda windows, w: np.einsum("...w,w", ~np.isnan(windows), w),
}


@pytest.mark.parametrize("form", WEIGHTED)
@settings(max_examples=25)
@given(cws.shapes(1, 3, 1, 30), st.integers(9, 40), st.sampled_from(["f4", "f8"]), st.data())
def test_weighted_windows_are_a_convolution(form, shape, length, dtype, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    shape = (*shape[:axis], shape[axis] + length, *shape[axis + 1 :])
    values, weights = with_gaps(shape, 0.01, dtype), np.arange(length, dtype=dtype) % 7
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    lazy, expected = (
        WEIGHTED[form](sliding_window_view(x, length, axis), weights) for x in (array, values)
    )
    assert "weighted windows" in lazy.explain()
    assert lazy.dtype == expected.dtype
    np.testing.assert_allclose(lazy, expected, atol=1e-3 if dtype == "f4" else 1e-11)
    key = tuple(data.draw(st.slices(side)) for side in lazy.shape)
    assert_identical(lazy[key], np.asarray(lazy)[key])


@pytest.mark.parametrize(
    ("weights", "is_convolution"),
    [((5, 12), True), ((12,), True), ((5, 1), True), ((36, 5, 12), False)],
)
def test_weighted_boxes(weights, is_convolution):
    values, w = with_gaps((90, 40), 0), with_gaps(weights, 0)
    values[50, 20] = np.inf

    def filtered(x, w):
        return (sliding_window_view(x, (5, 12), (1, 0)) * w).sum((-1, -2))

    lazy = filtered(cw.asarray(values, block_shape=(7, 9)), cw.asarray(w))
    assert ("weighted windows" in lazy.explain()) == is_convolution
    assert_near(lazy, quietly(filtered, values, w))
    assert_identical(on_ranks(2, lambda comm: lazy.compute(comm=comm))[1], np.asarray(lazy))


def test_the_weighted_windows_of_xarray():
    values = with_gaps((300, 20), dtype="f4")
    weights = xr.DataArray(np.bartlett(33)[1:-1], dims="w")

    def smoothed(x):
        windows = xr.DataArray(x, dims=("time", "x")).rolling(time=31, center=True).construct("w")
        return windows.weighted(weights).mean("w").data

    lazy = smoothed(cw.asarray(values))
    assert "weighted windows" in lazy.explain()
    assert "sliding windows" not in lazy.explain()
    assert_near(lazy, smoothed(values))


def test_saving_long_windows_that_just_fit_the_budget_reads_each_block_once(tmp_path):
    source = Counted(with_gaps((256, 128, 256), 0, "f4"), (8, 128, 32))
    with cw.config(memory="64MiB"):
        cw.rolling(source.array, 200).save(tmp_path / "a.zarr", chunk_shape=(32, 128, 256))
    assert set(source.reads.values()) == {1}
