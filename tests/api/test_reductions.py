"""The reductions that fold."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.counting import CountedElements
from support.reducing import assert_equal, assert_same_on_any_threads, axes, noise, quietly

EXACT = ["min", "max", "any", "all", "count_nonzero", "nanmin", "nanmax"]
POSITIONS = ["argmin", "argmax", "nanargmin", "nanargmax"]
SUMS = ["sum", "mean", "nansum", "nanmean"]
SPREADS = ["var", "std", "nanvar", "nanstd"]
few = settings(max_examples=max(settings().max_examples // 2, 1))


def check(name, array, values, tolerance=0.0, **options):
    try:
        expected = quietly(getattr(np, name), values, **options)
    except ValueError:
        with pytest.raises(ValueError, match=r"no identity|All-NaN"):
            np.asarray(getattr(cw, name)(array, **options))
    else:
        assert_equal(getattr(cw, name)(array, **options), expected, tolerance)


@st.composite
def tame_arrays(draw):
    """Cases whose sums stay finite, with NaN in some floats."""
    values = draw(cws.values(styles=cws.TAME))
    if values.dtype.kind == "f":
        share = draw(st.sampled_from([0, 0.2, 0.9]))
        values[np.random.default_rng(0).random(values.shape) < share] = np.nan
    return cws.make_case(values, "memory", draw(cws.layouts(values.shape)))


@pytest.mark.parametrize("name", EXACT + POSITIONS)
@few
@given(cws.arrays(), st.booleans(), st.data())
def test_exact_reductions_equal_numpy(name, case, keepdims, data):
    choices = axes(case.values.ndim)
    if name in POSITIONS:
        choices = choices.filter(lambda axis: not isinstance(axis, tuple))
    check(name, case.array, case.values, axis=data.draw(choices), keepdims=keepdims)


@pytest.mark.parametrize("name", SUMS + SPREADS)
@few
@given(tame_arrays(), st.booleans(), st.data())
def test_sums_and_moments_agree_with_numpy(name, case, keepdims, data):
    options = {"axis": data.draw(axes(case.values.ndim)), "keepdims": keepdims}
    options["dtype"] = data.draw(st.sampled_from([None, None, "float64"]))
    if name in SPREADS:
        options["ddof"] = data.draw(st.sampled_from([0, 1, 2.5]))
    tolerance = 1e-4 if case.values.dtype == "float32" else 1e-11
    check(name, case.array, case.values, tolerance, **options)


@pytest.mark.parametrize("name", ["prod", "nanprod"])
@few
@given(cws.arrays(cws.shapes(max_dims=3, max_side=3), styles=("small", "runs")), st.data())
def test_products_agree_with_numpy(name, case, data):
    check(name, case.array, case.values, 1e-5, axis=data.draw(axes(case.values.ndim)))


@given(
    cws.arrays(dtype=cws.dtypes(cws.INTEGERS)),
    st.sampled_from(["sum", "prod"]),
    st.sampled_from([None, "bool", *cws.INTEGERS]),
    st.data(),
)
def test_integers_wrap_in_the_type_asked_for(case, name, dtype, data):
    check(name, case.array, case.values, axis=data.draw(axes(case.values.ndim)), dtype=dtype)


@pytest.mark.parametrize("name", ["nansum", "nanprod", "nanmin", "nanmean", "nanstd", "nanargmax"])
def test_slices_of_only_nan(name):
    values = np.array([[np.nan, 1, 3], [np.nan, np.nan, 5]])
    check(name, cw.asarray(values), values, axis=0)


@pytest.mark.parametrize("name", ["sum", "nanvar", "max", "argmin"])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_the_smallest_budget(name, axis):
    values = noise((6, 400, 300), "float64")
    with cw.config(memory="1MiB"):
        check(name, cw.asarray(values, block_shape=(2, 64, 50)), values, 1e-9, axis=axis)


def test_bad_input():
    a = cw.ones((2, 3))
    with pytest.raises(np.exceptions.AxisError):
        a.sum(axis=2)
    with pytest.raises(ValueError, match="repeated"):
        a.sum(axis=(0, -2))
    with pytest.raises(ValueError, match="no identity"):
        a[:0].max(axis=0)
    assert_same(a[:0].max(axis=1), np.zeros(0))
    assert_same(cw.sum(a[0, 0], axis=-1), np.float64(1))
    with pytest.raises(np.exceptions.AxisError):
        cw.mean(a[0, 0], axis=0)


def test_names_follow_their_axes_and_attributes_go(tmp_path):
    a = cw.ones((2, 3, 4)).save(tmp_path / "a", dims=("t", "y", "x"), attrs={"units": "K"})
    assert a.sum(axis=1).dims == cw.median(a, axis=1).dims == ("t", "x")
    assert a.sum(axis=1, keepdims=True).dims == cw.cumsum(a, axis=0).dims == a.dims
    assert cw.quantile(a, [0.1, 0.9], axis=0).dims[1:] == ("y", "x")
    assert not a.sum(axis=1).attrs


@pytest.mark.parametrize(("shape", "axis"), [((10**9,), 0), ((10**9, 2), 0), ((2, 10**9), 1)])
def test_the_float32_mean_of_a_billion_values(shape, axis):
    means = np.asarray(cw.full(shape, 0.1, dtype="float32").mean(axis=axis))
    np.testing.assert_allclose(means, 0.1, rtol=1e-6)


@pytest.mark.parametrize("count", [2**31 - 1, 2**31 + 1])
def test_the_mean_of_integers_whose_sum_nears_or_passes_int64(count):
    largest = np.iinfo("uint32").max
    assert cw.full(count, largest, dtype="uint32").mean().item() == pytest.approx(largest, 1e-15)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_variance_of_a_large_offset(axis):
    values = 1e8 + noise((700, 600), "float64") / 1000
    np.testing.assert_allclose(cw.asarray(values).var(axis), (values - 1e8).var(axis), rtol=1e-6)


@pytest.mark.parametrize("name", ["var", "nanvar"])
def test_a_stray_first_value_does_not_spoil_a_variance_over_many_blocks(name):
    steps = 2_000_000
    values = np.full((steps, 8), 1e6 + 0.0625, np.float32)
    values[0] = np.linspace(0.1, 0.9, 8)
    gaps = values[1].astype(float) - values[0]
    result = getattr(cw, name)(cw.asarray(values, block_shape=(8, 8)), axis=0)
    np.testing.assert_allclose(result, gaps**2 * (steps - 1) / steps**2, rtol=1e-7)


def test_a_cast_comes_before_the_square_and_the_sum():
    a = cw.asarray(np.full(100_000, 255, np.uint8))
    assert (a.astype("int64") ** 2).sum().item() == 6_502_500_000


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["sum", "mean", "var"])
@pytest.mark.parametrize("axis", [0, 1])
def test_accuracy_is_at_least_numpys(dtype, name, axis):
    values = np.ascontiguousarray(np.moveaxis(noise((40_000, 24), dtype) + 3000, 0, axis))
    exact = getattr(np, name)(np.moveaxis(values, axis, 1).astype(np.longdouble, order="C"), axis=1)
    ours = np.abs(np.asarray(getattr(cw, name)(cw.asarray(values), axis=axis)) - exact).max()
    numpys = np.abs(getattr(np, name)(values, axis=axis) - exact).max()
    assert ours <= max(numpys, np.spacing(exact.astype(dtype)).max())


def test_a_sum_that_cancels():
    values = noise(300_000, "float64") ** 3
    assert cw.asarray(values).sum().item() == pytest.approx(math.fsum(values), rel=1e-14)


@pytest.mark.parametrize("name", ["sum", "std", "nanmean", "argmax"])
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_the_thread_count_changes_no_bit(name, axis):
    a = cw.asarray(noise((60, 70, 200), "float64"), block_shape=(7, 16, 50))
    assert_same_on_any_threads(getattr(cw, name)(a, axis=axis))


def test_results_that_are_asked_for_together_read_once(tmp_path):
    source = CountedElements(noise((300, 400), "float64"), (100, 100))
    a, values = cw.wrap(source), source.values
    results = cw.compute(a.mean(), a.std(), a.max())
    np.testing.assert_allclose([*map(float, results)], [values.mean(), values.std(), values.max()])
    assert (source.reads == 1).all()
    cw.save({"mean": a.mean(axis=0), "peak": a.max(axis=1)}, tmp_path / "out.zarr")
    assert (source.reads == 2).all()


@pytest.mark.parametrize("name", ["max", "median"])
def test_a_slice_of_a_reduction_reads_only_its_part(name):
    source = CountedElements(noise((300, 400)), (100, 100))
    result = getattr(cw, name)(cw.wrap(source), axis=0)[110:190]
    assert_same(result, getattr(np, name)(source.values, axis=0)[110:190])
    assert source.reads.sum() == source.reads[:, 100:200].sum() <= 300 * 100


@pytest.mark.parametrize(
    "values",
    [
        np.tile([2, 0.5], 20_000),
        np.tile(np.float32([2, -0.5]), 20_001),
        np.arange(10_000.0),
        np.tile([5e-324, 2.0**1023, 2.0**51], 100),
        np.full(2000, -2.0),
        np.full(1074, 0.5),
        np.full(1075, -0.5),
        np.array([np.inf, 0]),
    ],
)
def test_parts_of_a_product_do_not_overflow_where_the_whole_does_not(values):
    with np.errstate(all="ignore"):
        expected = values.prod()
    assert_same(cw.asarray(values, block_shape=(101,)).prod(), expected)
    columns = cw.asarray(np.stack([values] * 3, axis=1), block_shape=(101, 3))
    assert_same(columns.prod(axis=0), np.full(3, expected))


@pytest.mark.parametrize("name", ["var", "nanvar", "std"])
def test_a_variance_that_overflows_is_infinite(name):
    values = np.random.default_rng(0).normal(size=5000) * 1e200
    assert float(getattr(cw, name)(cw.asarray(values, block_shape=(300,)))) == np.inf
