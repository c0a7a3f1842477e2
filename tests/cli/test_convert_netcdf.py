"""Real netCDF files become Zarr datasets that xarray cannot tell from them."""

import json

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support import run_cli, shared_data
from support.compare import assert_same

FILES = [
    *sorted(shared_data("netcdf/geocat-datafiles").glob("*.nc")),
    *sorted(shared_data("netcdf/iris-sample-data").glob("*.nc")),
]


# zarr-python warns of consolidated metadata and of strings in v3, whoever wrote them.
@pytest.mark.filterwarnings("error:.*consolidated metadata:RuntimeWarning")
@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_xarray_finds_the_copy_identical(path, format, tmp_path):
    assert not run_cli("convert", path, tmp_path / "x.zarr", "--format", format).stderr
    with xr.open_datatree(path) as original, xr.open_datatree(tmp_path / "x.zarr") as copy:
        assert sorted(copy.groups) == sorted(original.groups)
        for name in original.groups:
            xr.testing.assert_identical(copy[name].to_dataset(), original[name].to_dataset())


def test_info_describes_a_netcdf_file():
    path = shared_data("netcdf/iris-sample-data/vlstr_type.nc")
    members = json.loads(run_cli("info", path, "--json").stdout)["members"]
    with xr.open_dataset(path, decode_cf=False) as dataset:
        shapes = {name: list(variable.shape) for name, variable in dataset.variables.items()}
    assert {name: member["shape"] for name, member in members.items()} == shapes
    assert members["expver"]["dtype"] == "string"


def test_tiny_chunks_do_not_become_a_file_each(tmp_path):
    dataset = xr.Dataset({"t": (("time", "x"), np.ones((500, 2)))})
    dataset.to_netcdf(tmp_path / "x.nc", encoding={"t": {"chunksizes": (1, 2)}})
    run_cli("convert", tmp_path / "x.nc", tmp_path / "x.zarr")
    assert len(list((tmp_path / "x.zarr/t/c").glob("*/*"))) == 1


@pytest.mark.parametrize("stored", ["int16", "int32", "float64"])
@pytest.mark.parametrize(
    ("scale", "offset"), [("f4", "f4"), ("f4", None), ("f4", "f8"), (None, "f4")]
)
def test_the_types_of_the_packing_decide_the_dtype_also_in_a_copy(stored, scale, offset, tmp_path):
    types = {"scale_factor": scale, "add_offset": offset}
    attrs = {name: np.dtype(type).type(0.1) for name, type in types.items() if type}
    xr.Dataset({"t": ("x", np.arange(9, dtype=stored), attrs)}).to_netcdf(
        tmp_path / "x.nc", encoding={"t": {"_FillValue": 3}}
    )
    cw.convert(tmp_path / "x.nc", tmp_path / "copy.nc")
    with xr.open_dataset(tmp_path / "x.nc") as expected:
        assert_same(cw.open(tmp_path / "x.nc/t"), expected.t.values)
        assert_same(cw.open(tmp_path / "copy.nc/t"), expected.t.values)


@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
def test_numbers_that_json_lacks_come_back_where_cf_wants_numbers(format, tmp_path):
    attrs = {"_FillValue": -9, "missing_value": np.nan, "valid_range": [0, np.inf], "note": "NaN"}
    cw.arange(3.0).save(tmp_path / "x.nc", name="t", dims=["x"], attrs=attrs)
    cw.convert(tmp_path / "x.nc", tmp_path / "x.zarr", format=format)
    np.testing.assert_equal(dict(cw.open(tmp_path / "x.zarr/t", decode=False).attrs), attrs)
    cw.convert(tmp_path / "x.zarr", tmp_path / "back.nc")
    np.testing.assert_equal(xr.load_dataset(tmp_path / "back.nc", decode_cf=False).t.attrs, attrs)


@pytest.mark.parametrize("first", ["x.nc", "x.zarr"])
def test_encoded_characters_stay_text_for_xarray(first, tmp_path):
    dataset = xr.Dataset({"name": ("x", np.array(["Zürich", "", "Oslo"], object))})
    write = dataset.to_netcdf if first == "x.nc" else dataset.to_zarr
    write(tmp_path / first, encoding={"name": {"dtype": "S1"}})
    cw.convert(tmp_path / first, tmp_path / "copy.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "copy.nc"), dataset)
