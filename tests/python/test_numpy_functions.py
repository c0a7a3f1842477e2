"""NumPy's and SciPy's functions that the catalogue lacks: lazy by blocks, or with a warning."""

import pickle
import warnings

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.ranks import on_ranks

VALUES = np.random.default_rng(0).normal(size=(30, 20, 10)).astype("f4")
ARRAY = cw.asarray(VALUES, block_shape=(7, 8, 4))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("ufunc", [special.erf, special.sici, np.modf, np.frexp, np.spacing])
@given(cws.arrays(dtype=st.sampled_from(["bool", "int16", "float32", "float64"])))
def test_any_ufunc_gives_its_own_values_lazily(ufunc, case):
    with np.errstate(all="ignore"):
        expected = as_tuple(ufunc(case.values))
    for result, values in zip(as_tuple(ufunc(case.array)), expected, strict=True):
        assert_same(result, values)


@pytest.mark.parametrize("other", [2, 2.5, np.float64(2), [3.0] * 10, VALUES[:, :1] ** 2])
def test_other_operands_broadcast_and_promote_as_in_numpy(other):
    assert_same(special.xlogy(ARRAY, other), special.xlogy(VALUES, other))
    assert_same(special.xlogy(other, ARRAY, dtype="f8"), special.xlogy(other, VALUES, dtype="f8"))


def test_a_ufunc_reads_only_what_is_needed():
    huge = cw.broadcast_to(ARRAY, (10**9, *ARRAY.shape))
    assert_same(special.erf(huge)[-1, 3], special.erf(VALUES[3]))


def test_a_ufunc_writes_to_out():
    for out in np.zeros_like(VALUES), cw.zeros_like(ARRAY):
        assert special.erf(ARRAY, out=out) is out
        np.testing.assert_array_equal(np.asarray(out), special.erf(VALUES))


def test_bad_operands_raise_at_once():
    with pytest.raises(TypeError, match="not supported"):
        np.modf(ARRAY * 1j)
    with pytest.raises(ValueError, match="broadcast"):
        special.xlogy(ARRAY, np.ones(3))


def test_what_the_engine_cannot_hold_is_left_to_numpy():
    small, values = ARRAY[0, 0], VALUES[0, 0]
    assert np.frompyfunc(str, 1, 1)(small).tolist() == np.frompyfunc(str, 1, 1)(values).tolist()
    assert special.xlogy(small, np.ma.masked_less(values, 0)).mask.tolist() == list(values < 0)
    assert np.apply_along_axis(lambda lane: {len(lane)}, 0, small).item() == {10}


def test_xarray_stays_lazy():
    result = special.erf(xr.DataArray(ARRAY))
    assert isinstance(result.data, cw.Array)
    np.testing.assert_array_equal(result.values, special.erf(VALUES))


@pytest.mark.parametrize(
    "function",
    [np.ptp, np.argsort, np.diag, lambda lane: lane[:2] > 0, lambda lane: [1.5, len(lane), 3]],
)
@given(cws.arrays(cws.shapes(1, 3, 1, 9), "int16"), st.data())
def test_apply_along_axis_equals_numpy(function, case, data):
    axis = data.draw(st.integers(-case.values.ndim, case.values.ndim - 1))
    expected = np.apply_along_axis(function, axis, case.values)
    assert_same(np.apply_along_axis(function, axis, case.array), expected)


def test_apply_along_axis_in_many_blocks_within_a_small_budget():
    values = np.random.default_rng(0).normal(size=(700, 30, 40))
    array = cw.asarray(values, block_shape=(1, 30, 40))
    with cw.config(memory="4MiB"):
        result = np.apply_along_axis(np.convolve, 0, array, [1, -1], mode="valid")
        assert_same(result, values[1:] - values[:-1])


def test_apply_along_axis_sees_its_variables_as_they_were():
    weights, results = np.ones(10), []
    for k in range(3):
        results.append(np.apply_along_axis(lambda x, w: (x * w).max() + k, 2, ARRAY, weights))  # noqa: B023
        weights += 1
    for number, result in enumerate(results):
        assert_same(result, (VALUES.astype(float) * (number + 1)).max(2) + number)


def test_apply_along_axis_refuses_what_numpy_does():
    with pytest.raises(np.exceptions.AxisError):
        np.apply_along_axis(np.sum, 3, ARRAY)
    with pytest.raises(ValueError, match="iteration dimensions"):
        np.apply_along_axis(np.sum, 1, ARRAY[:0])
    with pytest.raises(ValueError, match="broadcast"):
        np.apply_along_axis(np.unique, 1, cw.asarray([[1, 1, 2], [1, 2, 3]])).compute()


def test_pickles_and_ranks(tmp_path):
    def analysis(x):
        return np.apply_along_axis(np.ptp, 1, np.modf(special.erf(x) * 3)[0])

    lazy = analysis(ARRAY.save(tmp_path / "a.zarr"))
    assert_same(pickle.loads(pickle.dumps(lazy)), analysis(VALUES))
    for result in on_ranks(2, lambda comm: lazy.compute(comm=comm)):
        assert_same(result, analysis(VALUES))


@pytest.mark.parametrize(
    ("call", "name"),
    [(np.trim_zeros, "trim_zeros"), (np.hypot.reduce, "hypot.reduce")],
)
def test_a_function_that_needs_more_than_the_budget_warns(call, name):
    array = cw.ones(2**19)
    with cw.config(memory="2MiB"):
        with pytest.warns(RuntimeWarning, match=f"of {name} is .* 4.0 MiB .* 2.0 MiB") as caught:
            result = call(array)
        with warnings.catch_warnings(action="error"):
            call(array[: 2**18])
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(result, call(np.ones(2**19)))
