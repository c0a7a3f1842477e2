"""Medians and quantiles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.counting import CountedElements
from support.reducing import assert_equal, axes, noise, quietly

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
SHARES = st.sampled_from([0.5, 0.25, 0.0, 1.0]) | st.floats(0, 1)
QS = (
    SHARES
    | st.lists(SHARES, min_size=1, max_size=4)
    | st.sampled_from([1, [0, 1], np.float32(0.3), np.float64(0.3), [[0.1, 0.5], [0.9, 0.2]]])
)


@pytest.mark.parametrize("name", ["median", "nanmedian"])
@given(cws.arrays(cws.shapes(min_side=1)), st.booleans(), st.data())
def test_medians_equal_numpy(name, case, keepdims, data):
    options = {"axis": data.draw(axes(case.values.ndim)), "keepdims": keepdims}
    values, array = case.values, case.array
    if name == "nanmedian" and values.dtype.kind == "f":
        # NumPy adds a lone middle value to itself here, which can overflow.
        values, array = np.clip(values, -1e30, 1e30), cw.clip(array, -1e30, 1e30)
    assert_equal(getattr(cw, name)(array, **options), quietly(getattr(np, name), values, **options))


@pytest.mark.parametrize("method", METHODS)
@given(QS, st.booleans(), st.data())
def test_quantiles_equal_numpy(method, q, keepdims, data):
    interpolates = method in ("linear", "midpoint")
    dtype = data.draw(cws.dtypes(cws.DTYPES[:-1] if interpolates else cws.DTYPES))
    styles = ("small", "runs") if interpolates and dtype.kind == "i" else cws.STYLES
    case = data.draw(cws.arrays(cws.shapes(min_side=1), dtype, styles))
    options = {"axis": data.draw(axes(case.values.ndim)), "keepdims": keepdims, "method": method}
    assert_equal(
        cw.quantile(case.array, q, **options), quietly(np.quantile, case.values, q, **options)
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("axis", [None, 0, 2, (0, 1)])
@pytest.mark.parametrize("q", [0.3, [0.9, 0, 0.5]])
def test_quantiles_without_nan(method, axis, q):
    values = noise((9, 5, 21), holes=0.3)
    values[:, 2, 3] = values[1, 1] = np.nan
    expected = quietly(np.nanquantile, values, q, axis, method=method)
    assert_equal(cw.nanquantile(cw.asarray(values), q, axis, method=method), expected)


@pytest.mark.parametrize("length", [2, 3, 31, 100, 256, 257, 512, 513, 3001])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_every_rank_of_short_and_long_lanes(length, dtype):
    values = noise((length, 19), dtype)
    ranked = cw.quantile(cw.asarray(values), np.linspace(0, 1, length), axis=0, method="nearest")
    assert_same(ranked, np.sort(values, axis=0))


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("style", cws.STYLES)
def test_lanes_within_and_beyond_the_budget(memory, dtype, style):
    values = cws.make_values((300, 3, 250), dtype, style)
    a, q = cw.asarray(values, block_shape=(70, 2, 64)), np.linspace(0, 1, 41)
    with cw.config(memory=memory):
        assert_equal(cw.median(a), quietly(np.median, values))
        expected = quietly(np.nanquantile, values, q, (0, 2), method="lower")
        assert_equal(cw.nanquantile(a, q, (0, 2), method="lower"), expected)


@pytest.mark.parametrize("block", [(1, 150, 170), (40, 7, 9), (40, 150, 170)])
@pytest.mark.parametrize("axis", [0, 1, (1, 2)])
def test_blocks_that_cut_across_the_lanes(block, axis):
    values = noise((40, 150, 170))
    a = cw.asarray(values, block_shape=block, codec="lz4")
    with cw.config(memory="1MiB"):
        assert_same(cw.median(a * 2, axis=axis), np.median(values * 2, axis=axis))


def test_several_quantiles_share_one_read():
    source = CountedElements(noise((300, 400)), (100, 100))
    q = [0.1, 0.5, 0.9]
    assert_same(cw.quantile(cw.wrap(source), q, axis=0), np.quantile(source.values, q, axis=0))
    assert (source.reads == 1).all()
    assert_same(
        cw.quantile(source.values, q, axis=0)[1:], np.quantile(source.values, q[1:], axis=0)
    )


def test_the_distance_between_integers_does_not_wrap():
    assert_same(cw.quantile(np.array([-128, 127], "int8"), 0.5), np.float64(-0.5))
    assert_same(cw.quantile(np.array([-(2**62) - 2**61, 2**62 + 2**61]), 0.5), np.float64(0))


def test_values_that_change_between_rounds_are_an_error():
    class Drifting(CountedElements):
        def __getitem__(self, key):
            return super().__getitem__(key) + 1e4 * self.reads[key]

    a = cw.wrap(Drifting(noise(200_000, "float64"), (10_000,)))
    with cw.config(memory="1MiB"), pytest.raises(ValueError, match="changed"):
        float(cw.median(a))


def test_empty_lanes_and_bad_input():
    a = cw.ones((2, 3), dtype="int8")
    assert_same(cw.median(a[:0], axis=0), np.full(3, np.nan))
    assert_same(cw.median(a[:0], axis=1), np.zeros(0))
    assert_same(cw.nanquantile(a[:0], 0.5, axis=0, method="lower"), np.full(3, np.nan))
    with pytest.raises(IndexError):
        cw.quantile(a[:0], 0.5, axis=0)
    for q in (-0.1, [0.5, 1.5], np.nan):
        with pytest.raises(ValueError, match="range"):
            cw.quantile(a, q)
    with pytest.raises(ValueError, match="method"):
        cw.quantile(a, 0.5, method="best")
    with pytest.raises(TypeError):
        cw.quantile(a > 0, 0.5)
