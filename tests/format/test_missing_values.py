"""Which stored values mean "missing", as netCDF4-python and xarray see it."""

import h5netcdf
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.netcdf import open_raw

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*onsolidated metadata"),
    pytest.mark.usefixtures("folder"),
]

DEFAULT = netCDF4.default_fillvals["f8"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_unfinished(path, dtype="f4", format="NETCDF4", **attrs):
    """Write two of three steps, and return what netCDF4-python makes of them."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.createDimension("time", None)
        file.createVariable("step", "i4", ["time"])[:] = [0, 1, 2]
        file.createVariable("t", dtype, ["time"])[:2] = [280, 282]
        file["t"].setncatts(attrs)
    with netCDF4.Dataset(path) as file:
        assert file["t"][:].mask[2]
        return file["t"][:].filled(np.nan)


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_that_netcdf_never_wrote_are_missing(format, dtype):
    expected = write_unfinished("a.nc", dtype, format)
    assert_same(cw.open("a.nc/t"), expected)
    assert_same(xr.open_dataset("a.nc", engine="chunkwise").t.data, expected)
    raw = cw.open("a.nc/t", decode=False)
    assert_same(raw, np.array([280, 282, DEFAULT], dtype))
    assert raw.attrs == {}


def test_the_default_fill_is_missing_in_a_file_of_h5netcdf():
    with h5netcdf.File("a.nc", "w") as file:
        file.dimensions = {"x": 2}
        file.create_variable("t", ["x"], data=np.array([1, DEFAULT]))
    with netCDF4.Dataset("a.nc") as file:
        assert_same(cw.open("a.nc/t"), file["t"][:].filled(np.nan))


def test_the_default_fill_is_a_value_beside_another_fill_value_and_outside_netcdf():
    values = np.array([1, DEFAULT])
    with open_raw("a.nc", "w") as file:
        file.createDimension("x", 2)
        file.createVariable("t", "f8", ["x"], fill_value=-9)[:] = values
    with h5py.File("a.h5", "w") as file:
        file["t"] = values
    zarr.create_array("a.zarr", data=values)
    for path in ("a.nc/t", "a.h5/t", "a.zarr"):
        assert_same(cw.open(path), values)


def test_zarr_whose_fill_value_is_the_default_lacks_the_same_values():
    zarr.create_array("a", shape=(2,), dtype="f4", fill_value=DEFAULT)[0] = 1
    assert_same(cw.open("a"), np.float32([1, np.nan]))


def test_a_default_fill_that_nczarr_has_printed_to_six_digits_marks_the_exact_one():
    options = {"zarr_format": 2, "attributes": {"_ARRAY_DIMENSIONS": ["x"]}, "chunks": (2,)}
    zarr.create_array("a", shape=(3,), dtype="f8", fill_value=9.96921e36, **options)[:2] = (
        1,
        DEFAULT,
    )
    assert_same(cw.open("a"), [1, np.nan, np.nan])


def test_a_marker_is_cast_to_the_dtype_of_its_array():
    values = np.float32([1, -999.9, 0])
    attrs = {"missing_value": [-999.9, 1e-60]}
    zarr.create_array("a", data=values, attributes=attrs)
    assert_same(cw.open("a"), np.where(values == np.float32(-999.9), np.nan, values))


def test_a_fraction_marks_no_integer():
    zarr.create_array("a", data=np.int16([-999, -1000]), attributes={"missing_value": -999.9})
    assert_same(cw.open("a"), np.float32([-999, -1000]))
