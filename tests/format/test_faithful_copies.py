"""A copy in any format decodes to the values of its source, or is refused."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support.compare import assert_same
from support.netcdf import open_raw

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata", "ignore:.*multiple fill")

NAN = np.nan
DEFAULT = netCDF4.default_fillvals["f4"]
# The stored values, their attributes, and what they mean.
SOURCES = {
    "packed": (
        np.int16([4, -9, 6]),
        {"_FillValue": -9, "scale_factor": np.float32(0.5), "add_offset": np.float32(270)},
        np.float32([272, NAN, 273]),
    ),
    "unsigned": (np.int8([-1, 3, -56]), {"_Unsigned": "true"}, np.uint8([255, 3, 200])),
    "unsigned with a marker": (
        np.int8([-1, 3, -56]),
        {"_Unsigned": "true", "_FillValue": -1},
        np.float32([NAN, 3, 200]),
    ),
    "two markers": (
        np.float32([-9, 1, -999.9]),
        {"_FillValue": -9, "missing_value": -999.9},
        np.float32([NAN, 1, NAN]),
    ),
    "default fill": (np.float32([0, DEFAULT, 2]), {}, np.float32([0, NAN, 2])),
}
# The destination, its options, and the array in it.
COPIES = {
    "zarr3": ("b.zarr", {"name": "t"}, "b.zarr/t"),
    "zarr2": ("b.zarr", {"name": "t", "format": "zarr2"}, "b.zarr/t"),
    "nczarr": ("b.zarr", {"name": "t", "format": "nczarr"}, "b.zarr/t"),
    "netcdf": ("b.nc", {"name": "t"}, "b.nc/t"),
    "zip": ("b.zip", {}, "b.zip"),
    "b2nd": ("b.b2nd", {}, "b.b2nd"),
    "npy": ("b.npy", {}, "b.npy"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_source(stored, attrs):
    others = {name: value for name, value in attrs.items() if name != "_FillValue"}
    with open_raw("a.nc", "w") as file:
        file.createDimension("x", len(stored))
        variable = file.createVariable("t", stored.dtype, ["x"], fill_value=attrs.get("_FillValue"))
        variable[:] = stored
        variable.setncatts(others)


@pytest.mark.filterwarnings("ignore:.*missing_value cannot be safely cast")
@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("source", SOURCES)
def test_a_copy_and_its_copy_decode_as_the_source(source, copy):
    stored, attrs, meant = SOURCES[source]
    destination, options, path = COPIES[copy]
    write_source(stored, attrs)
    cw.convert("a.nc/t", destination, **options)
    assert_same(cw.open(path), meant)
    cw.convert(path, "c.nc", name="t")
    assert_same(cw.open("c.nc/t"), meant)
    if source != "default fill":  # xarray's own engines do not mask it.
        np.testing.assert_array_equal(xr.load_dataset("c.nc").t, meant)


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_joined_files_lacks_what_netcdf_never_wrote(copy):
    stored, attrs, meant = SOURCES["default fill"]
    destination, options, path = COPIES[copy]
    write_source(stored, attrs)
    cw.convert(["a.nc/t"], destination, concat="x", **options)
    assert_same(cw.open(path), meant)


@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
def test_a_copy_of_plain_floats_can_be_changed(format):
    write_source(*SOURCES["default fill"][:2])
    cw.convert("a.nc/t", "b.zarr", format=format, chunk_shape=(2,))
    copy = cw.open("b.zarr", "r+")
    copy[0] = 5
    copy.attrs["units"] = "K"
    copy += 1
    copy.append([7])
    copy.insert(0, [8])
    copy.resize((6,))
    for array in (copy, cw.open("b.zarr")):
        assert_same(array, np.float32([8, 6, NAN, 3, 7, NAN]))


def test_stored_values_that_are_asked_for_reach_a_npy_file():
    stored, attrs, _ = SOURCES["packed"]
    write_source(stored, attrs)
    cw.open("a.nc/t", decode=False).save("b.npy")
    np.testing.assert_array_equal(np.load("b.npy"), stored, strict=True)


@pytest.mark.parametrize("copy", sorted(COPIES.keys() - {"npy"}))
def test_rounding_keeps_values_inside_their_valid_range(copy):
    destination, options, path = COPIES[copy]
    write_source(np.float32([271.2, 280.1]), {"valid_range": np.float32([271.15, 310])})
    cw.convert("a.nc/t", destination, keep_bits=9, **options)
    assert_same(cw.open(path), np.float32([271.2, 280]))


@pytest.mark.parametrize(
    ("path", "codec"), [("b.zarr", "zfp:rate=8"), ("b.b2nd", "zstd,trunc_prec=4")]
)
def test_a_codec_that_would_alter_markers_is_refused(path, codec):
    write_source(np.float32([1, 2, -999.9, 4]), {"_FillValue": -999.9})
    with pytest.raises(ValueError, match="would alter the values that mark missing ones"):
        cw.convert("a.nc/t", path, codec=codec)


@pytest.mark.parametrize("format", ["zarr3", "zarr2", "b2nd"])
@pytest.mark.parametrize("source", SOURCES)
def test_bytes_of_undecoded_values_keep_their_meaning(source, format):
    stored, attrs, meaning = SOURCES[source]
    write_source(stored, attrs)
    data = cw.open("a.nc/t", decode=False).to_bytes(format=format)
    cw.from_bytes(data).save("b.zarr")
    assert_same(cw.open("b.zarr"), meaning)
