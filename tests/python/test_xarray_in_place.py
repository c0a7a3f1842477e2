"""Changes in place under xarray, against its default engine, and the calls of `apply_ufunc`."""

import pickle

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support.counting import Counted

VALUES = np.random.default_rng(0).normal(280, 10, (9, 6, 4))
PLAIN = xr.DataArray(VALUES, {"lat": np.linspace(-50, 50, 6)}, ("time", "lat", "lon"), "t")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("in-place") / "a.nc"
    PLAIN.to_netcdf(path)
    return path


def assert_runs_as_with_the_default_engine(script, path):
    """The script has the dataset `d` and the result `u`, and makes `x`."""
    ours, theirs = ({"d": xr.open_dataset(path, engine=e)} for e in ("chunkwise", "netcdf4"))
    for names in (ours, theirs):
        names |= {"xr": xr, "np": np, "u": names["d"].copy().t * 2}
        exec(script, names)
    for name in "dux":
        xr.testing.assert_allclose(ours[name].compute(), theirs[name])


@pytest.mark.parametrize(
    "script",
    [
        "x = d.t.isel(time=0); x -= 273",
        "x = d.copy(); x['t'] -= 273",
        "x = d.t; x -= 273",
        "x = d.t[:9][1:]; x[0] = 0",
        "x = d.t; x.loc[:, -50] = 0",
        "x = d.t; x.data[x.data > 280] = 0",
        "x = xr.zeros_like(d.t); x[0][1] = 5; x[2] += 1",
        "x = u.isel(time=2); x -= 273",
        "x = u[1::3, ::-2, 1:3]; x -= x.mean('time'); x *= x.lat",
        "x = u[-2:0:-3, 4].T; x /= x + u[0, 0]",
        "x = u[0]; u -= 273",
        "x = u + 1; u -= 273",
        "x = u.to_dataset(); x -= 273",
        "u[0] = 1; x = u[:2]; x -= 273",
        "x = u.stack(cell=['lon', 'time']); x -= 273",
        "x = xr.apply_ufunc(np.negative, u, dask='parallelized'); u -= 273",
        *(
            f"x = {copy}; x -= 273"
            for copy in [
                "u.isel(time=[0, 1, 2])",
                "u.copy()",
                "u.astype(float)",
                "u.sortby('lat')",
                "u.reindex(lat=u.lat)",
                "u.roll(time=0)",
                "u.shift(time=0)",
                "u.pad(time=0)",
                "u.clip(min=0)",
                "u.fillna(0)",
                "u[:1].sum('time', skipna=False)",
                "xr.concat([u], 'time')",
                "xr.concat([u], 'run')",
                "+u",
            ]
        ),
    ],
)
def test_a_change_in_place_reaches_what_it_does_with_the_default_engine(script, path):
    assert_runs_as_with_the_default_engine(script, path)


def test_changes_to_slices_stay_lazy():
    source, expected = Counted(VALUES, (3, 6, 4)), PLAIN * 2
    lazy = PLAIN.copy(data=source.array) * 2
    for whole in (lazy, expected):
        for step in whole:
            step -= step.lat
    assert not source.reads
    xr.testing.assert_equal(lazy.compute(), expected)
    assert list(source.reads.values()) == [1] * 3


def test_a_long_loop_over_slices_does_not_pile_up_work():
    source = Counted(np.zeros((200, 3)), (200, 3))
    total = xr.DataArray(source.array + 1)
    for row in range(200):
        total[row] += row
    assert "wrapped" not in total.data.explain()
    np.testing.assert_array_equal(total[:, 0], np.arange(200) + 1)


def test_an_operator_changes_neither_a_file_nor_wrapped_memory(tmp_path):
    memory = VALUES.copy()
    cw.asarray(VALUES).save(tmp_path / "a.zarr")
    for array in (cw.open(tmp_path / "a.zarr", "r+"), cw.wrap(memory)):
        t = PLAIN.copy(data=array)
        t -= 273
        xr.testing.assert_equal(t, PLAIN - 273)
        np.testing.assert_array_equal(array, VALUES)


@pytest.mark.parametrize(
    "script",
    [
        "x = d.t; x.values[0] = -1",
        "x = d['t'].variable; x.values[:, 1:3] = np.arange(4)",
        "x = u; u.values[u.values > 560] = np.nan",
        "x = u; u.values[u > 560] = 0",
        "x = u; u.values[1][2] += u[0, 0].values",
        "x = u; u.values[...] = u[::-1]",
        "x = u; u.values.fill(3)",
        "x = u; u.values -= 1",
        "x = xr.zeros_like(u); x[3].values[1 if x.ndim else 0] = 5",
        "x = u; u.isel(\n    time=0\n).values[:] = 5",
        "x = u; v = u.values; v[0] = 1; v[1:].T[0] = 2; v += 1",
        "x = u; v = u[2].values; v[0] = 1; v[1] = 2",
        "x = u.to_dataset(); u[0] = 1; u.values[1] = 2",
        "x = d.copy(); d.t.values[0] = 1; d.t.isel(time=1).values[:] = 2; x = d",
        "x = u; np.copyto(u.values, 3, where=u.values > 560)",
        "x = u; np.sqrt(u.values, out=u.values)",
        "x = u; np.add.at(u.values, 0, 1); u.values.flat[5] = 0",
        "x = u; v = u.values + 0; v[0] = 1; u.values.copy()[0] = 1; u.values[[0, 1]][0] = 1",
        "x = u\nfor i in range(90):\n    u[i % 9, i % 6].values[:] = i",
        "x = u; a, b = u[0].values, u[1].values; a[:] = 7; b[:] = 8; a[0] = 9",
        "x = d.t; a, b = x.values, x.values; a[0] = 7; b[1] = 8; a[2] = 9",
        "x = u; v = u.values; u[0] = 1; v[1] = 2",
        "x = d.t; x[0] = 3; x[1].values[:] = 1",
        "v = u[0].values; v[:] = 1; x = u + 0; v[:] = 9",
        "x = u * 1j; x.values.imag = 0; np.copyto(dst=u.values, src=1)",
        "x = u; v = u.values; u.values = u + 1; v[0] = 5",
        "def clear(t):\n    for i in range(40):\n        t.values[i % 9, 0] = i\nx = u; clear(u)",
    ],
)
def test_a_write_into_values_changes_the_variable(script, path):
    assert_runs_as_with_the_default_engine(script, path)


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_write_into_values_changes_no_file(mode, tmp_path):
    cw.asarray(VALUES).save(tmp_path / "a.zarr")
    t = xr.DataArray(cw.open(tmp_path / "a.zarr", mode))
    t.values[0] = 1
    assert (t[0] == 1).all()
    np.testing.assert_array_equal(cw.open(tmp_path / "a.zarr"), VALUES)


def test_values_that_are_only_read_leave_the_variable_lazy(path):
    t = xr.open_dataarray(path, engine="chunkwise")
    values = t.values
    assert type(values + 1) is type(pickle.loads(pickle.dumps(values))) is np.ndarray
    assert repr(values) == repr(VALUES) and isinstance(t.data, cw.Array)


def along_time(function, t, dtypes):
    cores = {"input_core_dims": [["time"]], "output_core_dims": [[], ["time"]][: len(dtypes)]}
    return xr.apply_ufunc(function, t, dask="parallelized", output_dtypes=dtypes, **cores)


@pytest.mark.parametrize("memory", ["1GiB", "1MiB"], ids=["in memory", "in a file"])
def test_the_outputs_of_apply_ufunc_come_from_one_call(memory):
    rng, lanes = np.random.default_rng(0), []

    def noisy(x):
        lanes.append(len(x))
        drawn = x + rng.random(x.shape)
        return drawn.max(-1), drawn

    with cw.config(memory=memory):
        t = xr.DataArray(cw.zeros((400, 100)), dims=["x", "time"])
        highest, drawn = along_time(noisy, t, [float, float])
        xr.testing.assert_equal(highest.compute(), drawn.max("time").compute())
    assert sum(lanes) == 400


def extremes(x):
    return x.max(-1), np.sort(x)


def test_the_outputs_of_apply_ufunc_can_be_pickled():
    outputs = along_time(extremes, PLAIN.copy(data=cw.asarray(VALUES)), [float, float])
    outputs[0].compute()
    expected = along_time(extremes, PLAIN, [float, float])
    for ours, theirs in zip(pickle.loads(pickle.dumps(outputs)), expected, strict=True):
        xr.testing.assert_equal(ours, theirs)


def test_output_dtypes_rounds_floats_but_truncates_nothing():
    t = PLAIN.copy(data=cw.asarray(VALUES))
    for function, dtype in [(lambda x: x.mean(-1), "int64"), (lambda x: x.argmax(-1) - 9, "uint8")]:
        with pytest.raises(TypeError, match=f"values that {dtype} cannot hold"):
            along_time(function, t, [dtype]).compute()
    for function, dtype in [(lambda x: x.max(-1), "float32"), (lambda x: x.argmax(-1), "uint8")]:
        expected = along_time(function, PLAIN, [dtype]).astype(dtype)
        xr.testing.assert_identical(along_time(function, t, [dtype]).compute(), expected)
