"""Derivatives, integrals, averages, `select` and the computed modes of `pad`, against NumPy."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.counting import Counted
from support.reducing import noise, quietly

DTYPES = st.sampled_from(["f4", "f8", "i2", "u1"])
quick = settings(max_examples=30)


def drawn(data, min_side=1, holes=0.0):
    shape = data.draw(cws.shapes(1, 3, min_side, 7))
    dtype = data.draw(DTYPES)
    values = noise(shape, "f8", holes * dtype.startswith("f")) % 100
    values = values.astype(dtype)
    return values, cw.asarray(values, **data.draw(cws.partitions(shape)))


def assert_near(lazy, expected, tolerance=1e-5):
    assert isinstance(lazy, cw.Array)
    np.testing.assert_allclose(np.asarray(lazy), expected, tolerance, tolerance, strict=True)


@quick
@given(st.data(), st.sampled_from([1, 2]))
def test_a_gradient_has_the_bits_of_numpys(data, edge_order):
    values, array = drawn(data, 3, 0.05)
    axis = data.draw(st.integers(-values.ndim, values.ndim - 1))
    places = np.arange(values.shape[axis])
    spacing = data.draw(
        st.sampled_from([0.3, np.float64(0.3), 3 * places, places**2, -(1.3**places)])
    )
    options = {"axis": axis, "edge_order": edge_order}
    assert_same(np.gradient(array, spacing, **options), np.gradient(values, spacing, **options))


@pytest.mark.parametrize("dtype", ["c8", "f2", "M8[s]", "m8[D]"])
@pytest.mark.parametrize("spacing", [(), (2,), (0.5, [0, 1, 4, 5])], ids=str)
def test_gradients_along_all_axes(dtype, spacing):
    values = (np.arange(12).reshape(3, 4) ** 2).astype(dtype)
    both = np.gradient(cw.asarray(values), *spacing), np.gradient(values, *spacing)
    for lazy, expected in zip(*both, strict=True):
        assert isinstance(lazy, cw.Array)
        np.testing.assert_array_equal(np.asarray(lazy), expected, strict=True)


def test_a_gradient_reads_each_block_once():
    source = Counted(noise((40, 60, 60)), (10, 30, 30))
    cw.gradient(source.array, axis=-1).compute()
    assert set(source.reads.values()) == {1}


@pytest.mark.parametrize("method", ["differentiate", "integrate"])
def test_xarray_stays_lazy_along_times(method):
    times = np.datetime64("2000-01-01", "ns") + np.arange(6) ** 2 * np.timedelta64(1, "D")

    def result(x):
        labelled = xr.DataArray(x, {"time": times}, ("time", "x"))
        return getattr(labelled, method)("time", datetime_unit="D").data

    values = noise((6, 4), "f8")
    assert_near(result(cw.asarray(values)), result(values))


@quick
@given(st.data())
def test_trapezoid(data):
    values, array = drawn(data, 0, 0.02)
    axis = data.draw(st.integers(-values.ndim, values.ndim - 1))
    places = np.arange(values.shape[axis]) ** 1.5
    options = data.draw(st.sampled_from([{}, {"dx": 0.25}, {"x": places}, {"x": values / 2}]))
    assert_near(
        np.trapezoid(array, axis=axis, **options), np.trapezoid(values, axis=axis, **options), 1e-3
    )


@pytest.mark.parametrize(
    "call",
    [
        "np.select([a > 50, a > 20], [a, -a])",
        "np.select([a > 50, a[0] > 20], [1, a[:, :1]], np.nan)",
        "np.select([a > 50], [np.int8(1)], 2)",
        "np.average(a)",
        "np.average(a, 1, keepdims=True, returned=True)[1]",
        "np.average(a, weights=a)",
        "np.average(a, -1, np.arange(6))",
        "np.average(a, 0, [1, 2, 3, 4], True)[1]",
        "np.average(a.astype('i2'), (1, 0), a.T, keepdims=True)",
        "np.cov(a)",
        "np.cov(a[0])",
        "np.cov(a[0], a[1], bias=True)",
        "np.cov(a, a[:, :2], rowvar=False, ddof=2)",
        "np.cov(a, fweights=np.arange(6))",
        "np.cov(a, aweights=a[0], dtype='f4')",
        "np.cov(a, fweights=np.arange(6), aweights=a[0])",
        "np.cov(a + 1j * a[::-1])",
        "np.cov(a[:, :1])",
        "np.cov(a[:, :0])",
        "np.cov(a[:0])",
        "np.corrcoef(a)",
        "np.corrcoef(a[0])",
        "np.corrcoef(a[0], a[1] * 0)",
        "np.corrcoef(a + 1j * a[::-1], rowvar=False)",
        "np.pad(a[:0], ((0, 0), (1, 2)), 'mean')",
        "np.pad(a, 2, 'empty')[2:-2, 2:-2]",
    ],
)
def test_a_call_stays_lazy_and_equals_numpys(call):
    values = noise((4, 6)) % 100
    array = cw.asarray(
        values,
        block_shape=(3, 4),
    )
    assert_near(eval(call, {"np": np, "a": array}), quietly(eval, call, {"np": np, "a": values}))


@settings(max_examples=60)
@given(st.data())
def test_the_computed_modes_of_pad(data):
    values, array = drawn(data)
    pairs = st.tuples(st.integers(0, 9), st.integers(0, 9))
    widths = [data.draw(pairs) for _ in values.shape]
    modes = ["linear_ramp", "maximum", "minimum", "mean", "median", "reflect", "symmetric"]
    mode = data.draw(st.sampled_from(modes))
    if mode in ("reflect", "symmetric"):
        options = {"reflect_type": "odd"}
    else:
        name = "end_values" if mode == "linear_ramp" else "stat_length"
        options = data.draw(st.sampled_from([{}, {name: 2}, {name: (9, 1)}]))
    assert_near(np.pad(array, widths, mode, **options), np.pad(values, widths, mode, **options))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("gradient(a, 1, 2, 3)", TypeError),
        ("gradient(a, [1, 2], axis=0)", ValueError),
        ("gradient(a, edge_order=3)", ValueError),
        ("gradient(a[:2], edge_order=2)", ValueError),
        ("gradient(a > 0)", TypeError),
        ("trapezoid(a, [1, 2, 3])", ValueError),
        ("select([], [])", ValueError),
        ("select([a > 0], [1, 2])", ValueError),
        ("select([a], [1])", TypeError),
        ("average(a, weights=[1, 2])", TypeError),
        ("average(a, 0, [1, 2])", ValueError),
        ("average(a, 0, [1, -1, 0])", ZeroDivisionError),
        ("cov(a[None])", ValueError),
        ("cov(a, ddof=0.5)", ValueError),
        ("cov(a, fweights=[0.5] * 4)", TypeError),
        ("cov(a, aweights=[-1] * 4)", ValueError),
        ("cov(a, aweights=[1])", RuntimeError),
        ("pad(a, 1, 'nearest')", ValueError),
        ("pad(a, 1, 'edge', stat_length=1)", ValueError),
        ("pad(a, 1, 'maximum', stat_length=0)", ValueError),
        ("pad(a[:0], 1, 'mean')", ValueError),
    ],
)
def test_bad_input_raises_what_numpy_raises(call, error):
    for module in (np, cw):
        with pytest.raises(error):
            eval(f"xp.{call}", {"xp": module, "a": module.ones((3, 4))})


def test_numpy_still_answers_for_types_that_only_it_has():
    weights = np.ma.array([1, 1, 1], mask=[0, 0, 1])
    assert np.average(cw.arange(3), weights=weights) == 0.5
    assert np.interp(cw.asarray(0.5), [0, 1], [0, 2j]) == 1j


def test_strings():
    values = noise((5, 4), "f8")
    text = "trapezoid(gradient(a, 2.0, axis=0), dx=3) + average(select([a > 0], [a]), 1)"
    assert_near(cw.expr(text, a=values), eval(text, vars(np) | {"a": values}))


@given(
    st.data(),
    st.sampled_from([{}, {"rtol": 0.5}, {"atol": 2, "rtol": 0}, {"equal_nan": True}]),
    st.sampled_from([None, 3, 1000, 0.1, 1e10, np.inf, np.nan, True, np.float64(2)]),
)
def test_isclose_equals_numpy(data, options, number):
    dtypes = st.sampled_from(["f2", "f4", "f8", "i1", "u8", "?", "c8"])
    a, b = (data.draw(cws.values(shape, data.draw(dtypes))) for shape in [(5, 9), (9,)])
    pairs = [(a, b), (a, a)] if number is None else [(a, number), (number, a)]
    for pair in pairs:
        ours = [cw.asarray(x) if isinstance(x, np.ndarray) else x for x in pair]
        with np.errstate(all="ignore"):
            assert_same(cw.isclose(*ours, **options), np.isclose(*pair, **options))


def test_numpys_isclose_is_lazy_but_for_times():
    assert isinstance(np.isclose(cw.arange(3), 1), cw.Array)
    steps = np.arange(3).astype("m8[s]")
    assert np.isclose(cw.asarray(steps), steps, atol=steps[1]).all()
