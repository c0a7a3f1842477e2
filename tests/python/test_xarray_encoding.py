"""What is written from xarray's objects decodes to the same values, or is refused."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import chunkwise as cw

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*onsolidated metadata",
    "ignore:.*multiple fill values",
    "ignore:.*without any _FillValue",
)

NAN = np.nan
WRITERS = {
    "save.nc": cw.save,
    "save.zarr": cw.save,
    "xarray.nc": xr.Dataset.to_netcdf,
    "xarray.zarr": xr.Dataset.to_zarr,
}
TENTHS = {"dtype": "int8", "scale_factor": 0.1, "_FillValue": -100}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ours(path, **options):
    return xr.open_dataset(path, engine="chunkwise", **options)


def lazy(values, **encoding):
    return xr.Dataset({"v": xr.Variable("x", cw.asarray(values), encoding=encoding)})


def raw_file(path, values, fill=None, **attrs):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", len(values))
        variable = file.createVariable("v", values.dtype, "x", fill_value=fill)
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:] = values
    return path


def read(path):
    return xr.load_dataset(path).v.values


def refused():
    return pytest.raises(ValueError, match="its encoding cannot store")


def joined(paths, **options):
    return xr.open_mfdataset(paths, engine="chunkwise", combine="nested", concat_dim="x", **options)


@pytest.mark.parametrize(
    "join",
    [lambda p: joined(p, chunked_array_type="chunkwise"), joined, lambda p: joined(p).load()],
    ids=["chunkwise", "dask", "loaded"],
)
@pytest.mark.parametrize("path", WRITERS)
def test_files_that_are_packed_differently_are_not_wrapped_into_the_first_ones_range(path, join):
    counts = np.int16([-32000, 0, 32000])
    paths = [
        raw_file(f"{k}.nc", counts, -32767, scale_factor=1e-3, add_offset=k) for k in (250.0, 300.0)
    ]
    with refused():
        WRITERS[path](join(paths), path)
    WRITERS[path](join(paths).drop_encoding(), "unpacked" + path)
    assert_allclose(read("unpacked" + path), np.concatenate([read(p) for p in paths]))


@pytest.mark.parametrize("path", WRITERS)
def test_a_value_of_one_file_is_not_lost_to_the_marker_of_another(path):
    paths = [raw_file(f"{fill}.nc", np.float32([0, 1, 9]), fill) for fill in (0, 9)]
    with refused():
        WRITERS[path](joined(paths, chunked_array_type="chunkwise"), path)


@pytest.mark.parametrize(
    ("fitting", "misfits", "encoding"),
    [
        ([-12.84, 12.74, NAN], [-12.86, 12.76, -10.04, np.inf], TENTHS),
        ([0.0, 255.4], [NAN, -0.6, 255.5], {"dtype": "uint8"}),
        ([-(2.0**63), 2.0**62], [2.0**63], {"dtype": "int64"}),
        ([-128, 127], [-129, 128], {"dtype": "int8"}),
        ([0, 2**63 - 1], [-1], {"dtype": "uint64"}),
        ([3e38, np.inf, NAN], [4e38], {"dtype": "float32"}),
        (
            [0.0, 254.0, NAN],
            [-2.0, 254.9, 256.0],
            {"dtype": "int8", "_Unsigned": "true", "_FillValue": -1},
        ),
    ],
    ids=str,
)
@pytest.mark.parametrize("path", ["save.zarr", "xarray.nc"])
def test_a_packing_takes_exactly_the_values_that_it_can_hold(path, fitting, misfits, encoding):
    WRITERS[path](lazy(fitting, **encoding), path)
    assert_allclose(read(path), fitting, rtol=5e-3)
    for number, misfit in enumerate(misfits):
        with refused():
            WRITERS[path](lazy([fitting[0], misfit], **encoding), f"{number}{path}")


def test_the_encoding_argument_is_checked_in_place_of_the_variables():
    with refused():
        lazy([1.0, 20.0]).to_netcdf("a.nc", encoding={"v": TENTHS})
    lazy([1.0, 20.0], **TENTHS).to_netcdf("a.nc", encoding={"v": {"dtype": "int16"}})
    assert_array_equal(read("a.nc"), [1, 20])


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_a_marker_that_the_caller_names_may_be_among_the_values(dtype):
    lazy([1.0, NAN]).fillna(-99).to_netcdf(
        "a.nc", encoding={"v": {"dtype": dtype, "_FillValue": -99}}
    )
    assert_array_equal(read("a.nc"), [1, NAN])


@pytest.mark.parametrize(
    "options", [{"append_dim": "x"}, {"region": {"x": slice(0, 2)}}, {"mode": "a"}], ids=str
)
def test_a_zarr_array_is_unchanged_by_values_that_its_packing_cannot_hold(options):
    lazy([1.0, 2.0], **TENTHS).to_zarr("a.zarr")
    for misfit in (13.0, -10.0):
        with pytest.raises(ValueError, match="variable 'v' has a value"):
            lazy([3.0, misfit]).to_zarr("a.zarr", **options)
        assert_allclose(read("a.zarr"), [1, 2])
    lazy([3.0, NAN]).to_zarr("a.zarr", **options)
    assert_allclose(read("a.zarr")[-2:], [3, NAN])


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf", "scipy"])
def test_a_variable_that_is_replaced_in_a_netcdf_file_keeps_its_packing(engine):
    lazy([1.0, 2.0], **TENTHS).to_netcdf("a.nc", engine=engine)
    with refused():
        lazy([3.0, 13.0]).to_netcdf("a.nc", mode="a", engine=engine)
    assert_allclose(read("a.nc"), [1, 2])
    lazy([3.5, NAN]).to_netcdf("a.nc", mode="a", engine=engine)
    assert_allclose(read("a.nc"), [3.5, NAN])


@pytest.mark.parametrize(
    ("stored", "fill", "attrs"),
    [
        (np.int8([0, 127, -128, -1]), None, {"_Unsigned": "true"}),
        (np.int8([0, 127, -128, -1]), -1, {"_Unsigned": "true"}),
        (np.int16([0, -32768, -1]), None, {"_Unsigned": "true", "scale_factor": 0.5}),
        (np.uint8([0, 127, 128, 254]), None, {"_Unsigned": "false"}),
        (np.float32([1, -99, -999]), -999, {"missing_value": np.float32(-99)}),
        (np.float32([1, -99, NAN]), NAN, {"missing_value": np.float32(-99)}),
        (np.int16([1, -9]), None, {"missing_value": "none"}),
        (np.int16([1, -8, -9]), None, {"missing_value": np.int16([-8, -9]), "scale_factor": 0.5}),
    ],
    ids=str,
)
@pytest.mark.parametrize("path", WRITERS)
def test_a_copy_decodes_as_its_source(path, stored, fill, attrs):
    WRITERS[path](ours(raw_file("a.nc", stored, fill, **attrs)), path)
    assert_array_equal(read(path), read("a.nc"))
    assert_array_equal(cw.open(f"{path}/v"), read("a.nc"))
    assert cw.open(f"{path}/v", decode=False).dtype == stored.dtype


@pytest.mark.parametrize("path", WRITERS)
def test_the_engine_masks_what_open_does_and_a_copy_keeps_that(path):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("x", 3)
        for name in ("unwritten", "coordinate", "time"):
            file.createVariable(name, "f4", "x")[:2] = [1, 2]
        file.createVariable("scalar", "f8")
        file["time"].units = "days since 2001-01-01"
        file["unwritten"].coordinates = "coordinate"
        rounded = file.createVariable("rounded", "f4", "x")
        rounded[:] = [1, 2, -999.9]
        rounded.setncatts({"missing_value": -999.9})
    WRITERS[path](ours("a.nc"), path)
    for dataset in (ours("a.nc"), ours(path), xr.load_dataset(path)):
        for name in ("unwritten", "coordinate", "rounded"):
            assert_array_equal(dataset[name], [1, 2, NAN])
            assert_array_equal(cw.open(f"{path}/{name}"), cw.open(f"a.nc/{name}"))
        assert_array_equal(dataset["time"], np.array(["2001-01-02", "2001-01-03", "NaT"], "M8[D]"))
        assert np.isnan(dataset["scalar"])
    assert ours("a.nc", mask_and_scale=False, decode_times=False)["coordinate"][2] > 9e36


@pytest.mark.parametrize("engine", ["chunkwise", "netcdf4"])
def test_a_character_axis_keeps_its_name_and_length(engine):
    words = np.array([b"Oslo", "Tromsø".encode()], "S12").view("S1").reshape(2, 12)
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("station", 2)
        file.createDimension("NameLen", 12)
        file.createVariable("raw", "S1", ("station", "NameLen"))[:] = words
        file.createVariable("first", "S1", ("NameLen",))[:] = words[0]
        text = file.createVariable("text", "S1", ("station", "NameLen"))
        text[:], text._Encoding = words, "utf-8"
    cw.save(xr.open_dataset("a.nc", engine=engine), "b.nc")
    copy, source = (xr.load_dataset(path, decode_cf=False) for path in ("b.nc", "a.nc"))
    xr.testing.assert_identical(copy, source)


def steps(start, count, freq, calendar="standard"):
    time = xr.date_range(start, periods=count, freq=freq, calendar=calendar)
    lead = (np.arange(count) * 250).astype("m8[ms]")
    return xr.Dataset({"v": ("time", cw.ones(count)), "lead": ("time", lead)}, {"time": time})


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
@pytest.mark.parametrize("freq", ["7h", "250ms"])
def test_finer_times_can_be_appended_to_those_that_save_encodes(freq, calendar):
    whole = steps("2001-01-01", 4, freq, calendar)
    cw.save(whole.isel(time=[0]), "a.zarr")
    whole.isel(time=slice(1, None)).compute().to_zarr("a.zarr", append_dim="time")
    xr.testing.assert_equal(xr.load_dataset("a.zarr"), whole)


def test_times_in_netcdf_count_seconds_unless_they_are_given_units_or_need_finer_ones():
    days = steps("2001-01-01", 2, "D")
    days["edges"] = ("time", "two"), np.stack([days.time, days.time + np.timedelta64(6, "h")], 1)
    days.time.attrs["bounds"] = "edges"
    cw.save(days, "a.nc")
    assert not days.time.encoding
    days.time.encoding["units"] = "days since 2001-01-01"
    cw.save(days, "b.nc")
    with netCDF4.Dataset("a.nc") as a, netCDF4.Dataset("b.nc") as b:
        assert (a["time"].units, a["lead"].units) == ("seconds since 2001-01-01", "milliseconds")
        assert a["edges"][:].tolist() == [[0, 21600], [86400, 108000]]
        assert b["time"].dtype == "float64" and b["edges"][:].tolist() == [[0, 0.25], [1, 1.25]]


def test_times_that_the_stored_units_cannot_count_are_not_appended():
    first = steps("2001-01-01", 2, "D").drop_vars("lead")
    first.to_zarr("a.zarr", encoding={"time": {"units": "days since 2001-01-01", "dtype": "int8"}})
    with pytest.raises(ValueError, match="lie between the whole 'days since"):
        steps("2001-01-03", 2, "6h").drop_vars("lead").to_zarr("a.zarr", append_dim="time")
    with refused():
        steps("2002-01-01", 2, "D").drop_vars("lead").to_zarr("a.zarr", append_dim="time")
    assert zarr.open_array("a.zarr/v").shape == zarr.open_array("a.zarr/time").shape == (2,)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("last", ["2001-01-01T00:00:01", "2250-01-01T00:00:01"])
def test_save_keeps_times_of_any_resolution_exactly(last, unit):
    time = np.array(["2001-01-01", "NaT", last], f"M8[{unit}]")
    cw.save(xr.Dataset({"time": ("x", time), "span": ("x", time - time[0])}), "a.zarr")
    saved = xr.load_dataset("a.zarr")
    assert_array_equal(saved["time"], time)
    assert_array_equal(saved["span"], time - time[0])


def test_times_are_not_saved_as_nat_in_units_finer_than_their_dtype():
    time = xr.Variable("x", np.array(["2001-01-02"], "M8[s]"))
    time.encoding["units"] = "microseconds since 2001-01-01"
    with pytest.raises(ValueError, match="as NaT"):
        cw.save(xr.Dataset({"time": time}), "a.zarr")
