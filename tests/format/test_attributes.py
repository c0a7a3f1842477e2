"""What attributes keep on their way between formats, as xarray, netCDF and zarr-python see it."""

import json
import pickle
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.netcdf import open_raw
from support.peers import assert_peers_read

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*onsolidated metadata"),
    pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning"),
]

COUNTS = np.int16([3, -7, 1200, 5])
TYPED = {
    "scale_factor": np.float32(0.1),
    "add_offset": np.float32(273.15),
    "flag": np.uint8(3),
    "steps": np.int16([1, 2]),
    "run": np.int64(4),
}
UNPACKED = COUNTS * TYPED["scale_factor"] + TYPED["add_offset"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dtypes_of(attrs):
    return {name: np.asarray(value).dtype for name, value in attrs.items()}


def packed():
    array = cw.asarray(COUNTS)
    array.dims, array.attrs = ["x"], TYPED
    return array


def with_attrs_of(array):
    other = cw.asarray(COUNTS)
    other.attrs = array.attrs
    return other


def updated(array):
    array.attrs["run"] = TYPED["run"]
    return array


WAYS = {
    "as it is": lambda a: a,
    "view": lambda a: a[:],
    "computed": lambda a: a.compute(),
    "index array": lambda a: a[[0, 1, 2, 3]],
    "concat": lambda a: cw.concat([a[:1], a[1:]]),
    "pickled": lambda a: pickle.loads(pickle.dumps(a.compute())),
    "pickled expression": lambda a: pickle.loads(pickle.dumps(a.astype("int32").astype("int16"))),
    "assigned": with_attrs_of,
    "updated": updated,
    "nczarr": lambda a: a.save("g", name="t", format="nczarr"),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_attributes_reach_netcdf_in_their_numpy_dtypes(way):
    way(packed()).save("x.nc", name="t")
    with netCDF4.Dataset("x.nc") as file:
        assert dtypes_of(file["t"].__dict__) == dtypes_of(TYPED)
    assert_same(cw.open("x.nc/t"), UNPACKED)


def test_a_new_value_does_not_take_the_dtype_of_the_old():
    array = packed()
    array.attrs["scale_factor"] = 0.5
    array.save("x.nc", name="t")
    with netCDF4.Dataset("x.nc") as file:
        assert dtypes_of(file["t"].__dict__) == dtypes_of(TYPED | {"scale_factor": 0.5})


def test_attributes_that_are_set_in_nczarr_keep_their_dtypes():
    group = cw.create_group("g", {"run": np.int8(1)}, format="nczarr")
    array = group.create("t", 4, "int16", dims=["x"], attrs={"flag": TYPED["flag"]})
    array[:] = COUNTS
    array.attrs.update({name: value for name, value in TYPED.items() if name != "flag"})
    cw.convert("g", "x.nc")
    with netCDF4.Dataset("x.nc") as file:
        assert file.run.dtype == np.int8
        assert dtypes_of(file["t"].__dict__) == dtypes_of(TYPED)


@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
def test_plain_zarr_gets_the_attributes_and_a_note_only_for_a_packing_in_float32(format):
    other = packed()
    other.attrs.update(scale_factor=0.5, add_offset=1.0)
    cw.save({"t": packed(), "other": other}, "g", {"run": np.int8(1)}, format=format)
    group = zarr.open_group("g")
    assert dict(group.attrs) == {"run": 1}
    assert set(group["other"].attrs) - {"_ARRAY_DIMENSIONS"} == set(TYPED)
    assert set(group["t"].attrs) - {"_ARRAY_DIMENSIONS"} == {*TYPED, "_nc_chunkwise"}
    xr.open_zarr("g", decode_cf=False, chunks=None).to_netcdf("x.nc")


@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
def test_a_packing_stays_in_float32_until_it_is_changed(format):
    array = packed().save("a", format=format)
    array.attrs["units"] = "K"
    assert_same(cw.open("a"), UNPACKED)
    zarr.open_array("a").attrs.update(scale_factor=0.1)
    assert_same(cw.open("a"), COUNTS * 0.1 + float(TYPED["add_offset"]))


NOT_FINITE = {
    "threshold": np.nan,
    "range": [-np.inf, 1.5, np.inf],
    "word": "NaN",
    "words": ["Infinity", "x"],
    "deep": {"a": [np.nan, "NaN"]},
}


def assert_same_attrs(attrs, expected):
    assert json.dumps(dict(attrs), sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize("format", ["zarr2", "zarr3", "nczarr"])
def test_nan_and_infinite_attributes_stay_numbers_and_text_stays_text(format):
    group = cw.create_group("g", NOT_FINITE, format=format)
    group.create("v", 2, "int16", dims=["x"], attrs=NOT_FINITE)[:] = [1, 2]
    cw.convert("g", "copy.zip")
    for path in ("g", "g/v", "copy.zip", "copy.zip/v"):
        assert_same_attrs(cw.open(path).attrs, NOT_FINITE)
    for node in (group, group["v"]):
        node.attrs.update(threshold="NaN", word=np.nan)
        assert_same_attrs(node.attrs, NOT_FINITE | {"threshold": "NaN", "word": np.nan})

    for file in [*Path("g").rglob(".z*"), *Path("g").rglob("zarr.json")]:
        json.loads(file.read_text(), parse_constant=pytest.fail)
    assert_peers_read(Path("g/v").resolve(), np.int16([1, 2]))
    dataset = xr.open_zarr("g", consolidated=False)
    assert set(dataset.attrs) == set(dataset.v.attrs) - {"_nc_chunkwise"} == set(NOT_FINITE)


def test_a_note_does_not_undo_what_another_program_has_changed():
    cw.create("a", 2, "int16", attrs=NOT_FINITE)
    stored = zarr.open_array("a")
    stored.attrs.update(threshold=3, range="Infinity")
    del stored.attrs["deep"]
    expected = {name: NOT_FINITE[name] for name in ("word", "words")}
    assert_same_attrs(cw.open("a").attrs, expected | {"threshold": 3, "range": "Infinity"})


def test_without_a_note_only_the_attributes_of_cf_are_read_as_numbers():
    zarr.create_array("a", shape=(2,), dtype="f4", attributes={"a": "NaN", "valid_min": "NaN"})
    assert_same_attrs(cw.open("a").attrs, {"a": "NaN", "valid_min": np.nan})


def test_notes_read_as_they_were_first_written():
    array = cw.open(Path(__file__).parents[1] / "data/attribute_notes")
    assert_same(array, np.float32([3, 3]) * np.float32(0.1))
    raw = cw.open(Path(__file__).parents[1] / "data/attribute_notes", decode=False)
    expected = {"scale_factor": float(np.float32(0.1)), "missing_value": np.nan}
    assert_same_attrs(raw.attrs, expected | {"range": [0, np.inf]})


@pytest.mark.parametrize("format", ["zarr2", "zarr3"])
@pytest.mark.parametrize("fill", [None, np.nan, -9])
def test_xarray_writes_a_copy_whose_missing_value_is_nan(format, fill):
    with open_raw("a.nc", "w") as file:
        file.createDimension("x", 2)
        file.createVariable("t", "f4", "x", fill_value=fill)[:] = [1, np.nan]
        file["t"].missing_value = np.float32("nan")
    cw.convert("a.nc", "copy", format=format)
    assert np.isnan(cw.open("copy/t", decode=False).attrs["missing_value"])
    xr.open_zarr("copy", chunks=None).to_netcdf("b.nc")
    np.testing.assert_array_equal(xr.load_dataset("b.nc").t, [1, np.nan])


@pytest.mark.parametrize("engine", ["netcdf4", "chunkwise"])
def test_a_dataset_packed_in_float32_is_saved_as_xarray_saves_it(engine):
    xr.Dataset({"t": ("x", COUNTS, TYPED)}, attrs={"version": np.float32(1.5)}).to_netcdf("x.nc")
    with xr.open_dataset("x.nc", engine=engine) as dataset:
        dataset.t.encoding["_FillValue"] = np.int16(-99)
        cw.save(dataset, "copy.nc")
    copy = xr.load_dataset("copy.nc")
    np.testing.assert_array_equal(copy.t.values, UNPACKED, strict=True)
    assert dtypes_of(copy.t.attrs) == {"flag": np.uint8, "steps": np.int16, "run": np.int64}
    assert copy.version.dtype == np.float32


def test_joined_files_keep_the_dtypes_of_their_attributes():
    for name, part in [("a.nc", COUNTS[:2]), ("b.nc", COUNTS[2:])]:
        xr.Dataset({"t": ("x", part, TYPED)}).to_netcdf(name)
    cw.open(["a.nc", "b.nc"], concat="x", decode=False).save("x.nc")
    np.testing.assert_array_equal(xr.load_dataset("x.nc").t.values, UNPACKED, strict=True)


@pytest.mark.parametrize("path", ["x.zarr", "x.nc"])
def test_dates_and_durations_become_text_that_reads_back(path):
    start = np.datetime64("2020-02-29T01:02:03.000000004")
    days = np.array(["1999-12-31", "NaT"], "M8[D]")
    step = np.timedelta64(2**62 + 1, "ns")
    attrs = {"start": start, "days": days, "step": step}
    cw.save(xr.Dataset({"t": ("x", COUNTS, attrs)}, attrs={"start": np.array(start)}), path)
    saved = xr.load_dataset(path)
    assert saved.start == saved.t.start == "2020-02-29T01:02:03.000000004"
    assert saved.t.days == ["1999-12-31", "NaT"]
    assert saved.t.step == f"{2**62 + 1} nanoseconds"
    assert pd.Timestamp(saved.start) == start


def test_a_structured_attribute_becomes_lists():
    cw.wrap(COUNTS).save("a", attrs={"pairs": np.array([(1, 0.5)], "i4,f4")})
    assert zarr.open_array("a").attrs["pairs"] == [[1, 0.5]]


# The values, of which the second is the marker, and how the attribute shows.
MARKED = {
    "char": (np.array([b"ab", b"?", b"a?b", b""]), "?"),
    "empty": (np.array([b"ab", b"", b"c", b"d"]), ""),
    "no UTF-8": (np.array([b"ab", b"\xff", b"\xc3", b"\xc3\xbf"]), [255]),
    "word": (np.array([b"n", b"none", b"bm9uZQ==", b""]), "none"),
    "NUL inside": (np.array([b"a", b"a\0b", b"ab", b""]), [97, 0, 98]),
    "complex": (np.array([1, 1 + 2j, 2, 0]), [1.0, 2.0]),
}
SOURCES = [(name, source) for name in MARKED for source in ("zarr2", "zarr3", "save")]
SOURCES += [(name, "netcdf") for name in ("char", "empty", "no UTF-8")]


def write_marked(name, source):
    values = MARKED[name][0]
    dataset = xr.Dataset({"v": ("x", values, {"_FillValue": values[1]})})
    if source == "netcdf":
        dataset.to_netcdf("source")
    elif source == "save":
        cw.save(dataset, "source", format="zarr2")
    else:
        dataset.to_zarr("source", zarr_format=int(source[-1]))


def assert_second_is_missing(path, engine, name):
    variable = xr.load_dataset(path, engine=engine).v
    assert variable.isnull().values.tolist() == [False, True, False, False]
    assert variable.values[[0, 2, 3]].tolist() == MARKED[name][0][[0, 2, 3]].tolist()


@pytest.mark.parametrize(("name", "source"), SOURCES)
def test_the_marker_of_bytes_or_complex_numbers_is_the_same_in_each_format(name, source):
    write_marked(name, source)
    assert cw.open("source/v").attrs == {"_FillValue": MARKED[name][1]}
    assert_second_is_missing("source", "chunkwise", name)


@pytest.mark.parametrize(
    ("name", "source", "format"),
    [(name, source, "zarr2") for name, source in SOURCES if source != "netcdf"]
    + [
        (name, source, "netcdf")
        for name, source in SOURCES
        if name in ("char", "empty", "no UTF-8")
    ]
    + [(name, source, "zarr3") for name, source in SOURCES if name == "complex"],
)
def test_xarray_finds_the_same_bytes_or_complex_numbers_missing_in_a_copy(name, source, format):
    write_marked(name, source)
    cw.convert("source", "copy", format=format)
    assert_second_is_missing("copy", "netcdf4" if format == "netcdf" else "zarr", name)


@pytest.mark.parametrize(("format", "engine"), [("zarr3", "zarr"), ("netcdf", "netcdf4")])
def test_a_marker_that_the_format_cannot_hold_becomes_missing_value(format, engine):
    write_marked("word", "zarr2")
    cw.convert("source", "copy", format=format)
    copy = xr.load_dataset("copy", engine=engine, mask_and_scale=False).v
    assert copy.attrs == {"missing_value": "none"}
    assert copy.values.tolist() == MARKED["word"][0].tolist()


def test_nczarr_gets_no_marker_of_another_type_than_its_array():
    write_marked("no UTF-8", "zarr2")
    cw.convert("source", "copy", format="nczarr")
    stored = zarr.open_array("copy/v")
    assert (stored.fill_value, stored.attrs["missing_value"]) == (None, [255])
    assert "_FillValue" not in stored.attrs


@pytest.mark.parametrize("source", ["zarr2", "zarr3"])
@pytest.mark.parametrize("fill", [{}, {"_FillValue": "none"}], ids=str)
def test_an_own_missing_value_of_bytes_stays(source, fill):
    attrs = {"missing_value": "n"} | {name: text.encode() for name, text in fill.items()}
    dataset = xr.Dataset({"v": ("x", MARKED["word"][0], attrs)})
    dataset.to_zarr("source", zarr_format=int(source[-1]))
    array = cw.open("source/v", mode="r+")
    array.attrs["units"] = "1"
    array.attrs = dict(array.attrs)
    assert cw.open("source/v").attrs == {"missing_value": "n", "units": "1", **fill}


def test_a_real_marker_suits_values_that_were_cast_to_complex():
    real = cw.wrap(np.array([1.0, -9.0])).save("real", dims=["x"], attrs={"_FillValue": -9})
    real.astype("complex64").save("g", name="v")
    assert xr.load_dataset("g", engine="zarr").v.isnull().values.tolist() == [False, True]


# Neighbours that float64 cannot tell apart.
TIMES = np.datetime64("2024-05-06T07:08:09", "ns") + np.array([1, 2, "NaT", 3], "m8[ns]")
NANOSECONDS = {"units": "nanoseconds since 1970-01-01", "dtype": "int64"}


def write_times(path, times, fill=-1, **encoding):
    dataset = xr.Dataset({"seen": ("x", times)})
    dataset.to_netcdf(path, encoding={"seen": NANOSECONDS | {"_FillValue": fill} | encoding})


@pytest.mark.parametrize("copy", ["copy.nc", "copy.zarr"])
def test_masked_nanoseconds_decode_without_rounding(copy):
    write_times("x.nc", TIMES)
    assert_same(cw.open("x.nc/seen"), TIMES.view("int64"))
    cw.open("x.nc").save(copy)
    np.testing.assert_array_equal(xr.load_dataset(copy).seen.values, TIMES, strict=True)


def test_a_marker_that_no_count_can_equal_rounds_no_nanoseconds():
    counts = TIMES[:2].view("int64")
    cw.wrap(counts).save("a", attrs={"units": NANOSECONDS["units"], "missing_value": 1e20})
    assert_same(cw.open("a"), counts)


@pytest.mark.parametrize(
    ("dtype", "units"),
    [("int32", "microseconds"), ("int64", "milliseconds since 1970-01-01"), ("int64", "ns")],
)
def test_other_masked_counts_decode_to_floats(dtype, units):
    for name in ("a.nc", "b.nc"):
        with open_raw(name, "w") as file:
            file.createDimension("x", 2)
            file.createVariable("t", dtype, "x", fill_value=-1)[:] = [5, -1]
            file["t"].units = units
    assert_same(cw.open("a.nc/t"), [5, np.nan])
    assert_same(cw.open(["a.nc/t", "b.nc/t"], concat="x"), [5, np.nan] * 2)


@pytest.mark.parametrize("units", [NANOSECONDS["units"], "seconds since 2024-01-01"])
def test_masked_nanoseconds_join_without_rounding(units):
    later = np.array(["NaT", "2024-06-01T00:00:01"], "M8[ns]")
    write_times("a.nc", TIMES)
    write_times("b.nc", later, -2, units=units)
    expected = np.concatenate([TIMES, later])
    assert_same(cw.open(["a.nc", "b.nc"], concat="x")["seen"], expected.view("int64"))
    cw.convert(["a.nc", "b.nc"], "all.nc", concat="x")
    np.testing.assert_array_equal(xr.load_dataset("all.nc").seen.values, expected, strict=True)


def test_files_a_nanosecond_apart_do_not_overlap():
    for name, times in [("a.nc", TIMES[1:2]), ("b.nc", TIMES[:1])]:
        encoding = {"time": NANOSECONDS | {"_FillValue": -1}}
        xr.Dataset(coords={"time": times}).to_netcdf(name, encoding=encoding)
    assert_same(cw.open(["a.nc", "b.nc"], concat="time")["time"], TIMES[:2].view("int64"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"decode_times": False},
        {"decode_timedelta": False},
        {"decode_times": False, "mask_and_scale": {"seen": False}},
    ],
    ids=str,
)
def test_the_engine_for_xarray_decodes_masked_nanoseconds_as_xarray_does(options):
    counts = np.array([2**60 + 1, -1])
    variables = {
        "seen": ("x", counts, {"units": NANOSECONDS["units"], "_FillValue": -1}),
        "wait": ("x", counts, {"units": "nanoseconds", "_FillValue": -1}),
        "rest": ("x", counts, {"units": "seconds", "_FillValue": -1}),
    }
    xr.Dataset(variables).to_netcdf("x.nc")
    ours, theirs = (xr.load_dataset("x.nc", engine=e, **options) for e in ("chunkwise", "netcdf4"))
    for name in variables:
        np.testing.assert_array_equal(ours[name].values, theirs[name].values, strict=True)
