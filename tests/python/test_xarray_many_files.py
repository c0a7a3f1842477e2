"""`open_mfdataset` gives what xarray's own way with each file gives."""

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from chunkwise._xarray import backend

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

FILES = 6


def month(number):
    rng = np.random.default_rng(number)
    time = xr.date_range(f"2001-{number + 1:02}-01", periods=2 + number % 3)
    bounds = np.stack([time, time + np.timedelta64(1, "D")], axis=1)
    dataset = xr.Dataset(
        {
            "t": (("time", "y", "x"), rng.random((len(time), 3, 4)), {"history": f"run {number}"}),
            "series": (("x", "time"), rng.integers(0, 9, (4, len(time)))),
            "time_bnds": (("time", "nv"), bounds),
            "mask": (("y", "x"), np.eye(3, 4)),
            "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
        },
        {"time": time, "x": np.arange(4.0), "height": 2.0, "day": ("time", time.day)},
        {"title": f"month {number}"},
    )
    dataset.time.attrs["bounds"] = "time_bnds"
    dataset.time.encoding["units"] = f"hours since 2001-{number + 1:02}-01"
    return dataset


def same_units(dataset, _number):
    dataset.time.encoding |= {"units": "days since 1850-01-01", "dtype": "f8"}


def no_leap_years(dataset, _number):
    dataset.time.encoding["calendar"] = "noleap"


def own_packing(dataset, number):
    dataset.t[0, 0] = np.nan
    packing = {"scale_factor": 1e-4 * (number + 1), "add_offset": number / 9}
    dataset.t.encoding = packing | {"dtype": "i2", "_FillValue": -999 - number}


def in_fifth(change):
    return lambda dataset, number: change(dataset) if number == 4 else None


ALIKE = {
    "own units": lambda *_: None,
    "same units": same_units,
    "calendar": no_leap_years,
    "packing": own_packing,
    "another mask": in_fifth(lambda x: x.mask.values.fill(7)),
}
UNLIKE = {
    "shifted": in_fifth(lambda x: x.update({"x": x.x + 1})),
    "another height": in_fifth(lambda x: x.coords.update({"height": 10.0})),
    "another crs": in_fifth(lambda x: x.update({"crs": x.crs + 1})),
    "another variable": in_fifth(lambda x: x.update({"u": x.t})),
    "another type": in_fifth(lambda x: x.update({"t": x.t.astype("f4")})),
    "other units": in_fifth(lambda x: x.series.attrs.update(units="days since 2001-01-01")),
    "a flag of another kind": lambda x, n: x.t.attrs.update(flag=[1, 2] if n == 4 else 1),
    "transposed": in_fifth(lambda x: x.update({"t": x.t.T})),
    "strings": lambda x, _: x.update({"name": ("time", x.day.astype(str).values)}),
    "overlap": in_fifth(lambda x: x.update({"time": x.time - np.timedelta64(30, "D")})),
}
OPTIONS = [
    {},
    {"data_vars": "minimal", "coords": "minimal", "compat": "override"},
    {"combine": "nested", "concat_dim": "time", "data_vars": "different", "compat": "equals"},
    {"decode_coords": "all", "drop_variables": "series", "chunks": {}},
    {"decode_times": False},
    {"chunks": {"time": 1}, "combine_attrs": "drop_conflicts"},
]


def write_files(folder, change):
    paths = []
    for number in (3, 0, 5, 1, 4, 2):
        change(dataset := month(number), number)
        paths.append(folder / f"{len(paths)}.nc")
        dataset.to_netcdf(paths[-1])
    return paths


def outcome(paths, **options):
    try:
        return xr.open_mfdataset(paths, engine="chunkwise", **options)
    except (TypeError, ValueError) as error:
        return type(error)


def form(variable):
    is_lazy = isinstance(variable._data, cw.Array)
    return variable.dtype, is_lazy and variable.chunks, repr(variable.encoding)


@pytest.mark.parametrize("change", ALIKE | UNLIKE)
def test_the_result_is_that_of_combining_each_files_dataset(change, tmp_path):
    paths = write_files(tmp_path, (ALIKE | UNLIKE)[change])
    for options in OPTIONS:
        ours = outcome(paths, **options)
        expected = outcome(paths, **options, preprocess=lambda dataset: dataset)
        if isinstance(expected, type):
            assert ours is expected
            continue
        assert list(ours.variables) == list(expected.variables)
        assert ours.encoding == expected.encoding
        for name, variable in expected.variables.items():
            assert form(ours.variables[name]) == form(variable), name
        xr.testing.assert_identical(ours.compute(), expected.compute())


@pytest.mark.parametrize("change", ALIKE)
def test_files_that_are_alike_equal_the_default_and_need_no_dataset_each(
    change, tmp_path, monkeypatch
):
    paths, made = write_files(tmp_path, ALIKE[change]), []
    make = backend._dataset
    monkeypatch.setattr(backend, "_dataset", lambda *x, **y: made.append(1) or make(*x, **y))
    ours = xr.open_mfdataset(f"{tmp_path}/*.nc", engine="chunkwise")
    xr.testing.assert_identical(ours.compute(), xr.open_mfdataset(paths).compute())
    assert len(made) < FILES


def test_a_file_that_does_not_open_is_named_or_skipped(tmp_path):
    paths = write_files(tmp_path, same_units)
    paths[2].write_text("a failed download")
    with pytest.raises(cw.DataError, match="2.nc"):
        xr.open_mfdataset(paths, engine="chunkwise")
    skipping = xr.open_mfdataset(paths, engine="chunkwise", errors="ignore")
    xr.testing.assert_identical(
        skipping.compute(), xr.open_mfdataset(paths[:2] + paths[3:]).compute()
    )
