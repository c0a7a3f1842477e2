"""netCDF files that netCDF's own library wrote."""

import hashlib
import json
import os
import shutil
import struct

import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_same
from support.netcdf import assert_same_group, assert_values, open_raw
from support.places import scratch_path, shared_data
from support.programs import run_python
from support.strategies import FLOATS, INTEGERS, make_values, shapes

DATA = shared_data()
ENTRIES = [
    entry
    for entry in json.loads((DATA / "expected.json").read_text())
    if entry["store"].startswith("netcdf/")
]
STORES = sorted({entry["store"] for entry in ENTRIES})
WITH_COMPOUNDS = {entry["store"] for entry in ENTRIES if "structured" in entry["features"]}
CLASSIC = ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA")
FORMATS = (*CLASSIC, "NETCDF4")


def write(path, values, format="NETCDF4", records=False, **options):
    with netCDF4.Dataset(path, "w", format=format) as dataset:
        dims = [f"d{axis}" for axis in range(values.ndim)]
        for axis, dim in enumerate(dims):
            dataset.createDimension(dim, None if records and axis == 0 else values.shape[axis])
        dataset.createVariable("v", values.dtype, dims, **options)[...] = values
    return path


@pytest.mark.parametrize("store", STORES)
def test_each_variable_of_the_corpus_gives_its_hash(store):
    for entry in (entry for entry in ENTRIES if entry["store"] == store):
        path = DATA / store / entry["array"]
        if "structured" in entry["features"]:
            with pytest.raises(cw.DataError, match=f"{path.name}: unsupported dtype: a compound"):
                cw.open(path)
            continue
        values = np.asarray(cw.open(path, decode=False))
        assert list(values.shape) == entry["shape"], path
        if entry["dtype"] != "str":
            assert values.dtype == entry["dtype"], path
            assert hashlib.sha256(values.tobytes()).hexdigest() == entry["sha256"], path


@pytest.mark.parametrize("store", sorted(set(STORES) - WITH_COMPOUNDS))
def test_members_dimensions_and_attributes_are_those_that_netcdf_shows(store):
    with open_raw(DATA / store) as peer:
        assert_same_group(cw.open(DATA / store, decode=False), peer)


@pytest.mark.parametrize(
    "store", [name for name in STORES if any(word in name for word in ("geocat", "iris-", "ubyte"))]
)
def test_a_dataset_decodes_as_in_xarray(store):
    group = cw.open(DATA / store)
    with xr.open_dataset(DATA / store, decode_times=False, decode_timedelta=False) as dataset:
        for name, variable in dataset.variables.items():
            assert_values(group[name], variable.values)


@pytest.mark.parametrize(
    ("stored", "scale", "offset"),
    [("i2", "f4", "f4"), ("i2", "f8", "f8"), ("i2", "f4", None), ("i4", "f4", "f4")],
)
def test_packed_values_decode_in_the_type_of_their_attributes(tmp_path, stored, scale, offset):
    path = write(tmp_path / "x.nc", np.arange(-50, 50, dtype=stored), fill_value=-7)
    with open_raw(path, "a") as dataset:
        dataset["v"].scale_factor = np.array(0.013, scale)
        if offset:
            dataset["v"].add_offset = np.array(273.15, offset)
    assert_same(cw.open(path / "v"), xr.load_dataset(path)["v"].values)


@given(st.data(), st.sampled_from(FORMATS), st.integers(0, 4))
def test_random_files_read_as_netcdf_reads_them(data, format, records):
    wide = format in FORMATS[2:]
    types = [*FLOATS, *(INTEGERS if wide else INTEGERS[:3])]
    path = scratch_path().with_suffix(".nc")
    with open_raw(path, "w", format=format) as dataset:
        dataset.createDimension("time", None)
        for size in range(1, 10):
            dataset.createDimension(f"n{size}", size)
        for number in range(data.draw(st.integers(1, 3))):
            dtype, shape = data.draw(st.sampled_from(types)), data.draw(shapes(0, 3, 1))
            dims, options = [f"n{size}" for size in shape], {}
            if data.draw(st.booleans()):
                dims, shape = ["time", *dims], (data.draw(st.integers(0, records)), *shape)
            if format == "NETCDF4" and shape and data.draw(st.booleans()):
                options = {name: data.draw(st.booleans()) for name in ("shuffle", "fletcher32")}
                options["compression"] = data.draw(st.sampled_from([None, "zlib", "zstd", "bzip2"]))
                options["chunksizes"] = [data.draw(st.integers(1, max(n, 1))) for n in shape]
            variable = dataset.createVariable(f"v{number}", dtype, dims, **options)
            variable.note = make_values(data.draw(st.integers(1, 3)), dtype)
            if 0 not in shape:
                variable[tuple(map(slice, shape))] = make_values(shape, dtype, seed=number)
    with open_raw(path) as peer:
        assert_same_group(cw.open(path, decode=False), peer)


@pytest.mark.parametrize("shape", [(3, 70_001), (40_001, 3), (3, 5, 301, 233), (900, 1300)])
def test_large_record_variables_are_read_in_blocks(tmp_path, shape):
    values = make_values(shape, "float32", "ramp")
    path = write(tmp_path / "x.nc", values, CLASSIC[1], records=True)
    with open_raw(path, "a") as dataset:
        dataset.createVariable("t", "i2", "d0")[:] = times = make_values(shape[0], "int16", "ramp")
    array = cw.open(path / "v")
    assert 2**14 < np.prod(array.block_shape) * 4 <= 2**19
    assert_same(array, values)
    assert_same(array[1:, -2:], values[1:, -2:])
    assert_same(cw.open(path / "t"), times)


def test_a_variable_shorter_than_its_unlimited_dimension_is_padded(tmp_path):
    with open_raw(tmp_path / "x.nc", "w") as dataset:
        dataset.createDimension("time", None)
        dataset.createVariable("time", "f8", "time")[:2] = 1
        dataset.createVariable("short", "i2", "time", fill_value=-1, chunksizes=[4])[:3] = 5
        dataset.createVariable("unfilled", "f4", "time", fill_value=False, chunksizes=[4])[:3] = 5
        dataset.createVariable("words", str, "time")[0] = "first"
        dataset.createGroup("below").createVariable("long", "i4", "time")[:11] = 7
    with open_raw(tmp_path / "x.nc") as peer:
        assert peer["short"].shape == (11,)
        assert_same_group(cw.open(tmp_path / "x.nc", decode=False), peer)
    with pytest.raises(cw.DataError, match=r"short: block \(.,\): its chunk is absent"):
        np.asarray(cw.open(tmp_path / "x.nc/short", missing="error"))


def test_variables_named_as_dimensions(tmp_path):
    with open_raw(tmp_path / "x.nc", "w") as dataset:
        dataset.createDimension("station", 2)
        dataset.createDimension("length", 3)
        dataset.createVariable("station", "S1", ("station", "length"))[:] = [[*"abc"], [*"xyz"]]
        dataset.createVariable("length", "i4", "station")[:] = [4, 5]
    with open_raw(tmp_path / "x.nc") as peer:
        assert_same_group(cw.open(tmp_path / "x.nc", decode=False), peer)


@pytest.mark.parametrize("format", FORMATS[::3])
def test_text_that_is_not_utf8_is_taken_for_latin1(tmp_path, format):
    path = write(tmp_path / "é #1?.nc", np.ones(2), format)
    with open_raw(path, "a") as dataset:
        dataset["v"].setncatts({"units": b"\xb0C", "good": "°C", "empty": ""})
    assert dict(cw.open(path / "v").attrs) == {"units": "°C", "good": "°C", "empty": ""}


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_never_reads_as_zeros(tmp_path, format):
    whole = write(tmp_path / "x.nc", np.arange(1.0, 25).reshape(4, 6), format, True).read_bytes()
    for size in range(8, len(whole), len(whole) // 60):
        (tmp_path / "cut.nc").write_bytes(whole[:size])
        with pytest.raises(cw.DataError, match=r"cut\.nc.*(truncated|overflow)"):
            np.asarray(cw.open(tmp_path / "cut.nc/v"))


@pytest.mark.parametrize("format", CLASSIC)
def test_a_damaged_classic_header_is_an_error_and_no_crash(tmp_path, format):
    whole = write(tmp_path / "x.nc", np.ones((2, 3), "i2"), format, True).read_bytes()
    refused = 0
    for at in range(3, len(whole) - 12):
        for byte in (0x7F, 0xFF):
            (tmp_path / "bad.nc").write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            try:
                for array in cw.open(tmp_path / "bad.nc").values():
                    np.asarray(array[(-1,) * array.ndim])
            except cw.DataError:
                refused += 1
    assert refused > len(whole)


def test_damage_anywhere_in_a_netcdf4_file_is_refused_or_harmless(tmp_path):
    def contents(path):
        return [(a.dims, dict(a.attrs), a.tolist()) for a in cw.open(path).values()]

    values = np.arange(1.0, 25).reshape(4, 6)
    path = write(tmp_path / "x.nc", values, records=True, compression="zlib", chunksizes=(1, 6))
    with open_raw(path, "a") as dataset:
        dataset.createVariable("empty", str, "d1")[0] = ""
    whole, expected = path.read_bytes(), contents(path)
    heap, index = whole.index(b"GCOL"), whole.index(b"TREE")
    refused = 0
    # Neither the heap nor the index has a checksum.
    for at in [*range(heap, heap + 200), *range(index, index + 220), *range(8, len(whole), 41)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        try:
            assert contents(path) == expected, at
        except cw.DataError:
            refused += 1
    assert refused > 250


def test_a_classic_name_may_hold_a_slash(tmp_path):
    with scipy.io.netcdf_file(tmp_path / "x.nc", "w") as file:
        file.createDimension("x", 2)
        file.createVariable("m/s", "i", ["x"])[:] = [3, 4]
    assert {name: a.tolist() for name, a in cw.open(tmp_path / "x.nc").items()} == {"m/s": [3, 4]}


def test_a_streamed_file_counts_its_records_by_its_size(tmp_path):
    values = np.arange(12.0).reshape(4, 3)
    path = write(tmp_path / "x.nc", values, CLASSIC[0], records=True)
    path.write_bytes(b"CDF\x01" + struct.pack(">i", -1) + path.read_bytes()[8:])
    assert_same(cw.open(path / "v"), values)


@pytest.mark.parametrize("format", FORMATS[::3])
def test_a_rewritten_file_is_seen_anew_and_old_arrays_are_stale(tmp_path, format):
    path = write(tmp_path / "x.nc", np.arange(4.0), format)
    os.utime(path, (0, 0))
    old = cw.open(path / "v")
    assert_same(old, np.arange(4.0))
    write(path, np.arange(4.0) + 1, format)  # HDF5 would refuse this if we held a lock.
    assert_same(cw.open(path / "v"), np.arange(4.0) + 1)
    with pytest.raises(cw.StaleError, match="open it again"):
        np.asarray(old)


def test_files_are_read_only(tmp_path):
    path = write(tmp_path / "x.nc", np.arange(4.0))
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.open(path, mode="r+")
    with pytest.raises(ValueError, match=r"read-only|cannot be changed"):
        cw.open(path)["v"][0] = 1
    with pytest.raises(FileNotFoundError):
        cw.open(path / "d0")
    assert "v/w" not in cw.open(path)


def test_more_files_than_descriptors_are_open_at_once(tmp_path):
    for kind, format in enumerate(FORMATS[::3]):
        model = write(tmp_path / "model", np.arange(4.0), format, records=True)
        for number in range(100):
            shutil.copy(model, tmp_path / f"{kind}-{number}.nc")
    code = """if True:
        import glob, resource, chunkwise as cw
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        arrays = [cw.open(path)["v"] for path in glob.glob("*.nc")]
        print(float(cw.concat(arrays).sum()))
    """
    assert run_python(code, cwd=tmp_path).stdout == "1200.0\n"


@pytest.mark.parametrize("order", ["h5py, netCDF4, chunkwise", "chunkwise, netCDF4, h5py"])
def test_it_is_silent_beside_other_copies_of_hdf5(tmp_path, order):
    whole = write(tmp_path / "x.nc", np.arange(4.0), compression="zlib").read_bytes()
    (tmp_path / "cut.nc").write_bytes(whole[:-9])
    at = whole.index(b"OHDR") + 30
    (tmp_path / "bad.nc").write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
    code = f"""if True:
        import contextlib, {order}
        with netCDF4.Dataset("x.nc") as peer:
            kept = chunkwise.open("x.nc/v")
            kept.save("y.nc", name="v", codec="zstd")
            print(peer["v"][3], h5py.File("x.nc")["v"][3], netCDF4.Dataset("y.nc")["v"][3])
        for name in ("cut.nc", "bad.nc"):
            with contextlib.suppress(chunkwise.DataError):
                chunkwise.open(name)
    """
    done = run_python(code, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("3.0 3.0 3.0\n", "")


def test_a_coordinate_variable_of_two_axes_lengthens_an_unlimited_dimension(tmp_path):
    with open_raw(tmp_path / "x.nc", "w") as dataset:
        dataset.createDimension("level", 2)
        dataset.createDimension("time", None)
        dataset.createVariable("t", "f4", "time")[:2] = 2
        dataset.createVariable("level", "f4", ("level", "time"))[:, :5] = 1
    with open_raw(tmp_path / "x.nc") as peer:
        assert peer["t"].shape == (5,)
        assert_same_group(cw.open(tmp_path / "x.nc", decode=False), peer)
