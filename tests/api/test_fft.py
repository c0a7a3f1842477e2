"""Fourier transforms, against NumPy's in double precision."""

import pickle

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same, run_cli
from support import strategies as cws
from support.ranks import on_ranks

OF_ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
OF_AXES = [f"{kind}fft{axes}" for kind in ("", "i", "r", "ir") for axes in "2n"]
NORMS = st.sampled_from([None, "backward", "ortho", "forward"])
#: The longest lane that is transformed in one piece.
LONGEST = 2**17


def dtypes_for(name):
    takes_complex = not name.startswith(("rfft", "ihfft"))
    return ["float32", "float64"] + ["complex64", "complex128"] * takes_complex


def noise(shape, dtype="f8"):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def check(name, array, values, **options):
    """NumPy's function must stay lazy, or raise what it raises on plain values."""
    function = getattr(np.fft, name)
    try:
        dtype = function(values, **options).dtype
    except ValueError:
        with pytest.raises(ValueError, match="number of FFT data points"):
            function(array, **options)
        return
    expected = function(values.astype(np.result_type(values, float)), **options)
    result = function(array, **options)
    assert isinstance(result, cw.Array)
    assert (result.shape, result.dtype) == (expected.shape, dtype)
    tolerance = 16 * np.finfo(dtype).eps * np.abs(expected).max(initial=1)
    np.testing.assert_allclose(np.asarray(result), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", OF_ONE_AXIS)
@settings(max_examples=60)
@given(cws.shapes(1, 3, 1, 24), NORMS, st.none() | st.integers(1, 40), st.data())
def test_one_axis_equals_numpy(name, shape, norm, n, data):
    values = noise(shape, data.draw(st.sampled_from(dtypes_for(name))))
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    with cw.config(memory=data.draw(st.sampled_from(["1MiB", "1GiB"]))):
        check(name, array, values, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", OF_AXES)
@settings(max_examples=30)
@given(cws.shapes(2, 3, 1, 12), NORMS, st.data())
def test_several_axes_equal_numpy(name, shape, norm, data):
    values = noise(shape, data.draw(st.sampled_from(dtypes_for(name))))
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    check(name, array, values, norm=norm)
    axes = data.draw(st.lists(st.integers(-len(shape), len(shape) - 1), min_size=1, max_size=3))
    lengths = st.tuples(*[st.sampled_from([-1, 1, 4, 7, 15])] * len(axes))
    check(name, array, values, s=data.draw(st.none() | lengths), axes=axes, norm=norm)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [365, 1009, 1024])
@pytest.mark.parametrize("axis", [0, 1])
def test_large_factors_in_many_lanes(name, n, axis):
    for dtype in dtypes_for(name):
        values = noise((600, 531), dtype)
        check(name, cw.asarray(values), values, n=n, axis=axis)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [2 * LONGEST, 3**11, 2 * 100_003, 131_101])
def test_long_lanes_go_in_steps(name, n):
    values = noise((150_000,), dtypes_for(name)[-1])
    with cw.config(memory="16MiB"):
        check(name, cw.asarray(values), values, n=n, norm="ortho")


@pytest.mark.parametrize("name", ["rfft", "irfft"])
@pytest.mark.parametrize("n", [140_000, 131_101])
def test_long_lanes_of_floats_between_other_axes(name, n):
    values = noise((2, 135_000, 3), "f4")
    check(name, cw.asarray(values), values, n=n, axis=1)


@pytest.mark.parametrize("name", OF_ONE_AXIS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16"])
def test_other_dtypes_give_numpys(name, dtype):
    values = (np.arange(12) % 5).astype(dtype)
    function = getattr(np.fft, name)
    result, expected = function(cw.asarray(values)), function(values)
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(np.asarray(result), expected, atol=0.02)


def test_a_nan_spoils_only_its_own_lane():
    values = noise((16, 19))
    values[3, 5] = np.nan
    result = np.asarray(cw.fft.rfft(values, axis=0))
    np.testing.assert_allclose(result, np.fft.rfft(values, axis=0), atol=1e-13)
    assert np.isnan(result).any(0).tolist() == [lane == 5 for lane in range(19)]


def test_empty_axes():
    check("rfft", cw.zeros((0, 6)), np.zeros((0, 6)))
    assert cw.fft.fft(cw.zeros((2, 0)), n=3).tolist() == [[0j] * 3] * 2
    assert_same(cw.fft.fftn(cw.arange(3), axes=()), np.arange(3))


def test_a_slice_transforms_only_its_lanes():
    values = noise((5, 64))
    huge = cw.broadcast_to(cw.asarray(values), (10**12, 5, 64))
    part = cw.fft.rfft(huge)[-1, ::-2, 3:20:4]
    np.testing.assert_allclose(np.asarray(part), np.fft.rfft(values)[::-2, 3:20:4], atol=1e-13)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("fft(a, n=0)", ValueError),
        ("fft(a[:, :0])", ValueError),
        ("irfft(a[:, :1])", ValueError),
        ("fft(a, norm='both')", ValueError),
        ("fft(a, n=2.0)", TypeError),
        ("fft(a, axis=2)", IndexError),
        ("fft(a[0, 0, ...])", IndexError),
        ("rfft(a * 1j)", TypeError),
        ("ihfft(a * 1j)", TypeError),
        ("fft(a.astype('i8').astype('m8[s]'))", TypeError),
        ("fft2(a[0])", IndexError),
        ("fftn(a, s=(2, 2), axes=(0,))", ValueError),
        ("fftn(a, s=(-2,), axes=(0,))", ValueError),
        ("rfftn(a, axes=())", IndexError),
        ("fftshift(a, 2)", IndexError),
        ("fftfreq(-1)", ValueError),
    ],
)
def test_bad_input_raises_what_numpy_does(call, error):
    for module, a in (np.fft, np.ones((3, 4))), (cw.fft, cw.ones((3, 4))):
        with pytest.raises(error):
            eval(call, vars(module) | {"a": a})


def test_numpys_rarer_arguments():
    values = noise((4, 6))
    out = np.zeros((4, 4), complex)
    assert np.fft.rfft(cw.asarray(values), out=out) is out
    np.testing.assert_allclose(out, np.fft.rfft(values), atol=1e-14)
    with pytest.warns(DeprecationWarning, match="None"):
        assert np.fft.fftn(cw.asarray(values), (None, 3), (0, 1)).shape == (4, 3)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [1, 2, 7, 10])
def test_frequencies_equal_numpys(name, n):
    ours, expected = getattr(cw.fft, name), getattr(np.fft, name)(n, 0.3)
    assert_same(ours(n, d=0.3), expected)
    assert_same(ours(n, d=0.3, dtype="f4"), expected.astype("f4"))
    assert_same(cw.expr(f"fft.{name}({n})"), getattr(np.fft, name)(n))
    with pytest.raises(TypeError, match="int64"):
        ours(n, dtype=int)
    with pytest.raises(ValueError, match="spacing"):
        ours(n, 0)


@pytest.mark.parametrize("shift", [np.fft.fftshift, np.fft.ifftshift])
@pytest.mark.parametrize("axes", [None, 0, -1, (2, 0), (0, 0), ()])
def test_shifts_equal_numpys(shift, axes):
    values = noise((5, 4, 3))
    expected = values if axes == () else shift(values, axes)
    assert_same(shift(cw.asarray(values), axes), expected)


def test_strings_take_names_of_dimensions(tmp_path):
    values = noise((6, 5, 4))
    a = cw.wrap(values).save(tmp_path / "a.zarr", dims=("time", "y", "x"))
    assert cw.expr("fft.rfft(a, axis='time')", a=a).tolist() == cw.fft.rfft(a, axis=0).tolist()
    assert cw.expr("np.fft.fft2(a)", a=a).tolist() == cw.fft.fftn(a, axes=(1, 2)).tolist()


def test_the_command_keeps_the_coordinates_of_the_other_axes_only(tmp_path):
    values = noise((8, 3))
    coords = {"time": np.arange(8.0), "x": [1.0, 2.0, 4.0]}
    xr.Dataset({"t": (("time", "x"), values)}, coords).to_netcdf(tmp_path / "a.nc")
    run_cli("eval", "abs(fft.fft(t[:, ::-1], axis='time'))", "t=a.nc/t", "-o", "b.nc", cwd=tmp_path)
    with xr.open_dataset(tmp_path / "b.nc") as saved:
        assert {name: list(saved[name]) for name in saved.coords} == {"x": [4, 2, 1]}
        (result,) = saved.data_vars.values()
        np.testing.assert_allclose(result, abs(np.fft.fft(values[:, ::-1], axis=0)))


def test_xarray_stays_lazy():
    values = noise((8, 3))
    result = xr.apply_ufunc(
        np.fft.rfft,
        xr.DataArray(cw.asarray(values), dims=("time", "x")),
        input_core_dims=[["time"]],
        output_core_dims=[["frequency"]],
        dask="allowed",
    )
    assert isinstance(result.data, cw.Array)
    np.testing.assert_allclose(result.values, np.fft.rfft(values.T), atol=1e-14)


def test_threads_budgets_pickles_and_ranks_change_no_bit(tmp_path):
    values = noise((101, 70, 45), "f4")
    stored = cw.wrap(values).save(tmp_path / "a.zarr", block_shape=(3, 33, 45))
    lazy = cw.fft.irfft(cw.fft.rfftn(stored, axes=(2, 0), norm="ortho"), axis=1)
    expected = np.asarray(cw.fft.irfft(cw.fft.rfftn(values, axes=(2, 0), norm="ortho"), axis=1))
    for threads, memory in (1, "1GiB"), (3, "1GiB"), (2, "1MiB"):
        with cw.config(threads=threads, memory=memory):
            assert_same(lazy, expected)
    assert_same(pickle.loads(pickle.dumps(lazy)), expected)
    for result in on_ranks(3, lambda comm: lazy.compute(comm=comm)):
        assert_same(result, expected)
