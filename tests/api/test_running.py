"""`accumulate`, `group_scan` and `ewm_mean`, against NumPy and pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_identical
from support import strategies as cws
from support.ranks import on_ranks
from support.reducing import noise, quietly

EXTREMES = ["maximum", "minimum", "fmax", "fmin"]
OF_BITS = [f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor")]


def with_gaps(shape):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < 0.3, np.nan, rng.normal(1, 0.1, shape))


@pytest.mark.parametrize("name", [*EXTREMES, *OF_BITS, "add"])
@given(cws.arrays(cws.shapes(min_dims=1, max_dims=3, max_side=20)), st.data())
def test_accumulate_equals_numpy(name, case, data):
    axis = data.draw(st.integers(-case.values.ndim, case.values.ndim - 1))
    if name.startswith("bitwise") and case.values.dtype.kind == "f":
        with pytest.raises(TypeError):
            cw.accumulate(case.array, name, axis)
        return
    expected = quietly(getattr(np, name).accumulate, case.values, axis)
    result = getattr(np, name).accumulate(case.array, axis)
    assert isinstance(result, cw.Array)
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize("dtype", ["M8[s]", "f2", "c8"])
def test_extremes_of_other_dtypes(name, dtype):
    values = (with_gaps((30, 40)) * 1000 - 1000).astype(dtype)
    accumulate = getattr(np, name).accumulate
    np.testing.assert_array_equal(accumulate(cw.asarray(values)), accumulate(values))


@pytest.mark.parametrize("name", ["nancumsum", "nancumprod", "fmax", "ffill", "bfill"])
@given(st.integers(0, 90), st.integers(1, 12), st.booleans(), st.integers(0, 1), st.data())
def test_group_scans_equal_pandas(name, length, groups, is_sorted, axis, data):
    values = with_gaps((length, 20))
    labels = np.random.default_rng(1).integers(0, groups, length) * 10
    labels = np.sort(labels) if is_sorted else labels
    frame = pd.DataFrame(values)
    expected = {
        "nancumsum": lambda: frame.fillna(0).groupby(labels).cumsum(),
        "nancumprod": lambda: frame.fillna(1).groupby(labels).cumprod(),
        "fmax": lambda: frame.groupby(labels).cummax().groupby(labels).ffill(),
        "ffill": frame.groupby(labels).ffill,
        "bfill": frame.groupby(labels).bfill,
    }[name]().to_numpy()
    moved = np.moveaxis(values, 0, axis)
    array = cw.asarray(moved, **data.draw(cws.partitions(moved.shape)))
    result = cw.group_scan(array, labels, name, axis)
    np.testing.assert_allclose(np.moveaxis(result, axis, 0), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "decay", [{"alpha": 0.3}, {"alpha": 1}, {"span": 20}, {"halflife": 2.5}, {"com": 9}], ids=str
)
@given(st.booleans(), st.booleans(), st.integers(0, 9), st.integers(0, 1), st.data())
def test_weighted_means_equal_pandas(decay, adjust, ignore_na, min_periods, axis, data):
    values = with_gaps((50, 37))
    options = decay | {"adjust": adjust, "ignore_na": ignore_na, "min_periods": min_periods}
    expected = pd.DataFrame(np.moveaxis(values, axis, 0)).ewm(**options).mean().to_numpy()
    array = cw.asarray(values, **data.draw(cws.partitions(values.shape)))
    result = cw.ewm_mean(array, axis=axis, **options)
    np.testing.assert_allclose(np.moveaxis(result, axis, 0), expected, rtol=1e-13)


def test_a_weighted_mean_outlasts_a_long_gap():
    values = np.r_[2, 2, np.full(5000, np.nan), 7].astype("f4")
    assert_identical(cw.ewm_mean(values, 0.5), np.r_[np.full(5002, 2), 7].astype("f4"))


@pytest.mark.parametrize(
    "text",
    [
        "accumulate(a, 'fmin', 2)",
        "group_scan(a, arange(200) % 12, 'cumsum')",
        "group_scan(a, arange(200) // 30, 'bfill')",
        "ewm_mean(a, span=9, adjust=False)",
        "interpolate_na(a, 0, 3)",
    ],
)
def test_budgets_threads_pickles_and_ranks_change_no_bit(text):
    values = noise((200, 60, 70))
    values[::7, ::3] = np.nan
    lazy = cw.expr(text, a=cw.asarray(values, block_shape=(8, 30, 40)))
    with cw.config(threads=1):
        alone = np.asarray(lazy)
    with cw.config(threads=5, memory="2MiB"):
        assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[1], alone)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("accumulate(a, 'hypot')", "cannot accumulate 'hypot'"),
        ("group_scan(a, [1, 2], 'cumsum')", "needs 3 labels"),
        ("group_scan(a, [1, nan, 2], 'cumsum')", "a label is NaN"),
        ("ewm_mean(a)", "exactly one"),
        ("ewm_mean(a, 0.5, span=3)", "exactly one"),
        ("ewm_mean(a, 1.5)", "alpha must be"),
        ("ewm_mean(a, span=0.5)", "span must be"),
    ],
)
def test_bad_input(text, message):
    with pytest.raises(ValueError, match=message):
        cw.expr(text, a=cw.ones(3))
