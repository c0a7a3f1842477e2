"""netCDF-4 files that we write, as netCDF, HDF5 and xarray read them."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_identical, assert_same
from support.netcdf import assert_same_group, assert_values, ncdump, open_raw
from support.places import scratch_path, shared_data
from support.programs import run_cli, run_python
from support.strategies import FLOATS, INTEGERS, make_values, shapes

VALUES = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.nc"


def labelled(values, *dims, **attrs):
    return cw.asarray(values).save(scratch_path(), dims=dims or None, attrs=attrs)


@given(
    st.data(),
    shapes(),
    st.sampled_from([*FLOATS, *INTEGERS]),
    st.sampled_from([None, "none", "gzip", "zlib:9,noshuffle", "zstd", "plain-zstd:3"]),
)
def test_peers_read_the_same_bits(data, shape, dtype, codec):
    values, path = make_values(shape, dtype, "bits"), scratch_path().with_suffix(".nc")
    chunk = data.draw(st.none() | st.tuples(*(st.integers(1, 12) for _ in shape)))
    assert_identical(cw.wrap(values).save(path, codec=codec, chunk_shape=chunk), values)
    with open_raw(path) as dataset:
        assert dataset["data"].shape == shape
        assert dataset["data"][...].tobytes() == values.tobytes()
    if "zstd" not in (codec or ""):
        with h5py.File(path) as file:
            assert file["data"][()].tobytes() == values.tobytes()


def test_a_dataset_has_dimensions_coordinates_and_typed_attributes(path):
    attrs = {"units": "°C", "_FillValue": -9, "valid_range": [0, 5], "n": 1, "big": 2**40}
    attrs |= {"words": ["a", "b"], "nested": {"k": None}, "flag": True, "empty": ""}
    arrays = {
        "t": labelled(VALUES, "time", "x", **attrs),
        "x": labelled(np.int16([10, 20, 30]), "x"),
        "height": labelled(2.0),
        "fine/t": labelled(np.ones((2, 4), "uint8"), "time", "x"),
    }
    cw.save(arrays, path, attrs={"title": "trial"})
    assert ncdump(path) == (
        "netcdf x { dimensions: time = 2 ; x = 3 ; variables: short x(x) ; float t(time, x) ; "
        't:units = "°C" ; t:_FillValue = -9.f ; t:valid_range = 0.f, 5.f ; t:n = 1 ; '
        't:big = 1099511627776LL ; string t:words = "a", "b" ; t:nested = "{\\"k\\":null}" ; '
        't:flag = 1b ; t:empty = "" ; double height ; // global attributes: :title = "trial" ; '
        "data: x = 10, 20, 30 ; t = 0, 1, 2, 3, 4, 5 ; height = 2 ; "
        "group: fine { dimensions: x = 4 ; variables: ubyte t(time, x) ; "
        "data: t = 1, 1, 1, 1, 1, 1, 1, 1 ; } // group fine }"
    )
    with open_raw(path) as peer:
        assert_same_group(cw.open(path, decode=False), peer)
        assert peer["t"].filters().items() >= {"zlib": True, "shuffle": True}.items()
    assert xr.load_dataset(path)["t"].sel(x=20).values.tolist() == [1, 4]


@pytest.mark.parametrize(
    "name",
    [
        "geocat-datafiles/nc4uvt.nc",
        "geocat-datafiles/rectilinear_grid_3D.nc",
        "iris-sample-data/atlantic_profiles.nc",
        "iris-sample-data/mesh_C4_synthetic_float.nc",
        "iris-sample-data/vlstr_type.nc",
        "made-netcdf-c/sample_4.10.1.nc",
        "netcdf-c/ref_nctest_classic.nc",
    ],
)
def test_a_converted_file_equals_the_original(path, name):
    def attribute_types(group):
        owners = {"": group} | group.variables
        return {
            (name, key): np.asarray(owner.getncattr(key)).dtype
            for name, owner in owners.items()
            for key in owner.ncattrs()
        }

    source = shared_data("netcdf") / name
    run_cli("convert", source, path)
    with open_raw(source) as original, open_raw(path) as copy:
        assert_same_group(cw.open(source, decode=False), copy)
        assert attribute_types(copy) == attribute_types(original)
    if "nctest" not in name:  # xarray takes no dimension twice.
        xr.testing.assert_identical(xr.load_dataset(path), xr.load_dataset(source))
    assert "data:" in ncdump(path)


def test_a_zarr_dataset_converts(path):
    source = shared_data("real/sst.zarr")
    run_cli("convert", source, path)
    original = xr.open_zarr(source, consolidated=False, chunks=None)
    xr.testing.assert_identical(xr.load_dataset(path), original)


@pytest.mark.parametrize(
    "values",
    [
        np.array([True, False]),
        np.array([1.5, np.nan], "float16"),
        np.array([1 + 2j, 3j], "complex64"),
        np.array([1 + 2j, 3j]),
        np.array(["2020-02", "NaT"], "datetime64[M]"),
        np.array(["1850-01-31T12:00:00.000000001", "NaT"], "datetime64[ns]"),
        np.array([3, -4], "timedelta64[10m]"),
        np.array(["grüße", ""]),
        np.array("alone"),
        np.array(["grüße", ""], "T"),
    ],
    ids=lambda values: str(values.dtype),
)
def test_xarray_reads_types_that_netcdf_lacks(path, values):
    saved = cw.asarray(values).save(path, name="v")
    read = xr.load_dataset(path, engine="netcdf4", auto_complex=True)["v"].values
    np.testing.assert_array_equal(read, values)
    assert read.dtype.kind in (values.dtype.kind, "O", "U")
    assert saved.dims is None
    if values.dtype.kind in "bc":
        assert_values(saved, values)


@pytest.mark.parametrize("encoding", [{}, {"_Encoding": "latin-1"}])
def test_bytes_become_rows_of_characters(path, encoding):
    values = np.array([[b"abc", b"", b"\xff"], [b"d", b"ef", b"g"]])
    arrays = {"v": labelled(values, "y", "x", **encoding), "x": labelled(values[1], "x")}
    saved = cw.save(arrays | {"one": labelled(b"word")}, path, chunk_shape=(1, 2))
    assert saved["v"].dims == ("y", "x", "string3")
    assert_values(saved["v"], values.view("S1").reshape(2, 3, 3))
    dataset = xr.load_dataset(path)
    expected = np.char.decode(values, "latin-1") if encoding else values
    assert dataset["v"].sel(x=b"g").values.tolist() == expected[:, 2].tolist()
    assert dataset["one"].item() == b"word"


@pytest.mark.parametrize("name", ["x.nc4", "x.h5", "x.hdf5"])
def test_other_suffixes_mean_netcdf_too(tmp_path, name):
    cw.wrap(VALUES).save(tmp_path / name, name="a")
    cw.wrap(VALUES + 1).save(tmp_path / name, name="g/b")
    with h5py.File(tmp_path / name) as file:
        assert_values(file["g/b"], VALUES + 1)
        assert_values(file["a"], VALUES)


def test_adding_to_a_plain_hdf5_file_keeps_what_it_has(path):
    with h5py.File(path, "w") as file:
        file["theirs"], file["words"], file["rows"] = VALUES, ["a", "b"], np.zeros(2, "i4,f8")
        file.attrs["note"] = "kept"
    labelled(VALUES + 1, "y", "x").save(path, name="ours")
    with h5py.File(path) as file:
        assert_values(file["ours"], VALUES + 1)
        assert_values(file["theirs"], VALUES)
        assert (file["words"][1], file["rows"].shape, file.attrs["note"]) == (b"b", (2,), "kept")


def test_a_variable_may_be_called_as_a_dimension(path):
    cw.save({"y": labelled(VALUES, "y", "x"), "x": labelled([1, 2], "y")}, path)
    with open_raw(path) as peer:
        assert (peer["y"].dimensions, peer["x"].dimensions) == (("y", "x"), ("y",))
        assert_same_group(cw.open(path, decode=False), peer)


def test_netcdf_can_add_to_our_file(path):
    cw.save({"t": labelled(VALUES, "y", "x"), "log": labelled(np.ones((0, 3)), "step", "x")}, path)
    with open_raw(path, "a") as dataset:
        dataset["t"][0, 0] = 9
        dataset["t"].units = "K"
        dataset["log"][1] = 4
        dataset.createVariable("x", "i4", "x")[:] = [1, 2, 3]
        dataset.createDimension("z", 2)
        dataset.createVariable("u", "f4", ("z", "x"))[:] = VALUES
    with open_raw(path) as peer:
        assert_same_group(cw.open(path, decode=False), peer)
        assert peer["t"][:].tolist() == [[9, 1, 2], [3, 4, 5]]
        assert peer["log"][:, 0].tolist() == [netCDF4.default_fillvals["f8"], 4]


def test_members_are_added_and_replaced_by_name(path):
    with open_raw(path, "w", format="NETCDF4_CLASSIC") as dataset:
        dataset.title = "theirs"
        dataset.createDimension("time", None)
        dataset.createDimension("x", 3)
        dataset.createVariable("t", "f4", ("time", "x"))[:] = VALUES
    (cw.open(path / "t") + 1).save(path, name="u")
    cw.wrap(np.int64([7, 8, 9])).save(path, name="x", dims=["x"])
    cw.wrap(np.ones(4)).save(path, name="more/w", dims=["z"])
    with pytest.raises(FileExistsError, match="overwrite"):
        cw.wrap(VALUES).save(path, name="u")
    with pytest.raises(ValueError, match="both the lengths 3 and 2"):
        cw.wrap(np.ones(2)).save(path, name="bad", dims=["x"])
    (cw.open(path / "u") * 2).save(path, name="u", overwrite=True)
    (cw.open(path / "x") * 2).save(path, name="x", overwrite=True)
    cw.wrap(np.ones(5)).save(path, name="more/w", dims=["z"], overwrite=True)
    labelled([1, 2, 3], "x").save(path, name="gone/k")
    cw.wrap(np.int8(1)).save(path, name="gone", overwrite=True)
    with open_raw(path, "a") as dataset:
        dataset["u"][2] = 0
    assert ncdump(path) == (
        "netcdf x { dimensions: time = UNLIMITED ; // (3 currently) x = 3 ; variables: "
        "float t(time, x) ; float u(time, x) ; int64 x(x) ; byte gone ; "
        '// global attributes: :title = "theirs" ; data: t = 0, 1, 2, 3, 4, 5, _, _, _ ; '
        "u = 2, 4, 6, 8, 10, 12, 0, 0, 0 ; x = 14, 16, 18 ; gone = 1 ; group: more { dimensions: "
        "z = 5 ; variables: double w(z) ; data: w = 1, 1, 1, 1, 1 ; } // group more }"
    )


def test_rounding_spares_the_markers_of_missing_values(path):
    values = np.float32([1.2345, -999.9, 77.77])
    attrs = {"_FillValue": float(values[1]), "missing_value": float(values[2])}
    saved = cw.wrap(values).save(path, attrs=attrs, keep_bits=2)
    assert_same(saved, np.float32([1.25, -999.9, 77.77]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"codec": "lz4"}, "no filter for the codec 'lz4'"),
        ({"codec": "zstd,bitshuffle"}, "no filter"),
        ({"chunk_shape": (1,)}, "chunk_shape"),
        ({"name": "v "}, "ends in a space"),
        ({"name": "../v"}, "not a valid name"),
        ({"name": "e\u0301"}, "combining accent"),
        ({"dims": ["a/b", "c"]}, "holds a '/'"),
        ({"dims": ["x", "x"]}, "both the lengths 2 and 3|twice"),
        ({"attrs": {"-": 1}}, "does not start with"),
        ({"attrs": {"DIMENSION_LIST": 1}}, "reserved"),
        ({"attrs": {"a": ["b\0c"]}}, "holds a NUL"),
    ],
)
def test_what_netcdf_cannot_hold_leaves_the_old_file(path, options, words):
    cw.wrap(VALUES).save(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        cw.wrap(VALUES + 1).save(path, overwrite=True, **options)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_file_is_replaced_only_when_asked_and_may_be_an_input(path):
    old = cw.wrap(VALUES).save(path)
    with pytest.raises(FileExistsError):
        old.save(path)
    assert_same((old + 1).save(path, overwrite=True), VALUES + 1)
    with pytest.raises(ValueError, match="cannot be changed later"):
        cw.create(path.with_name("y.nc"), (2,), "f4")


def test_a_full_disk_is_an_error_that_leaves_nothing(tmp_path):
    code = """if True:
        import resource, numpy as np, chunkwise as cw
        noise = cw.wrap(np.random.default_rng(0).random(40_000))
        noise.save("x.zarr")
        for limit in (1000, 100_000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                noise.save("x.nc")
            except OSError as error:
                print(error)
    """
    done = run_python(code, cwd=tmp_path)
    assert (done.stdout.count("x.nc: File too large"), done.stderr) == (2, "")
    assert [entry.name for entry in tmp_path.iterdir()] == ["x.zarr"]


@pytest.mark.parametrize("dtype", ["U", "T"])
def test_strings_lose_the_encoding_of_the_bytes_that_they_were(path, dtype):
    cw.asarray(np.array(["Zürich"], dtype)).save(path, attrs={"_Encoding": "latin-1"})
    assert xr.load_dataset(path)["data"].values.tolist() == ["Zürich"]


@pytest.mark.parametrize(
    "attrs",
    [
        {"scale_factor": 0.01, "add_offset": 273.15, "valid_range": np.int16([-3, 77])},
        {"scale_factor": np.float32(0.1), "valid_min": np.int16(-3), "valid_max": np.int16(77)},
        {"scale_factor": -0.3, "valid_range": np.int16([-3, 77])},
        {"scale_factor": -0.3, "valid_min": np.int16(-3)},
        {"_Unsigned": "true", "_FillValue": np.int16(-1), "valid_range": np.int16([77, -4])},
    ],
)
def test_netcdf_finds_the_same_values_valid_in_a_decoded_copy(path, attrs):
    with open_raw(path, "w") as dataset:
        dataset.createDimension("x", 5)
        variable = dataset.createVariable("t", "i2", "x", fill_value=attrs.get("_FillValue"))
        variable[:] = [-4, -3, 0, 77, 78]
        variable.setncatts({name: value for name, value in attrs.items() if name != "_FillValue"})
    cw.open(path).save(path.with_name("decoded.nc"))
    with netCDF4.Dataset(path) as packed, netCDF4.Dataset(path.with_name("decoded.nc")) as copy:
        assert 0 < packed["t"][:].count() < 5
        assert copy["t"][:].tolist() == packed["t"][:].tolist()


def test_a_valid_range_that_is_decoded_already_stays(path):
    cw.wrap(np.int16([1])).save(path, attrs={"scale_factor": 0.1, "valid_range": [0.5, 9.5]})
    assert cw.open(path / "data").attrs == {"valid_range": [0.5, 9.5]}


def test_text_that_is_not_ascii_reads_the_same_in_h5netcdf(path):
    cw.save({"t": labelled([1], "x", units="°C")}, path, attrs={"place": "Zürich"})
    dataset = xr.load_dataset(path, engine="h5netcdf")
    assert (dataset["t"].attrs, dataset.attrs) == ({"units": "°C"}, {"place": "Zürich"})


def test_a_file_that_does_not_read_back_never_takes_the_old_ones_place(path):
    def spoil_the_draft(out, window):
        (draft,) = path.parent.glob(".chunkwise-*/*/file")
        # Past the headers lie only the first variable's chunks and their index, most of which has
        # left HDF5's cache by now.
        with open(draft, "r+b") as file:
            file.seek(100_000)
            file.write(bytes(500_000))

    cw.wrap(VALUES).save(path)
    before = path.read_bytes()
    arrays = {"a": cw.arange(60_000), "b": cw.generate(spoil_the_draft, (1,), "int8")}
    with cw.config(threads=1), pytest.raises(cw.DataError, match="does not read back"):
        cw.save(arrays, path, chunk_shape=(1,), codec="none", overwrite=True)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize("options", [{"name": "u"}, {"overwrite": True}])
def test_a_file_that_is_being_written_is_left_to_its_writer(path, options):
    cw.wrap(VALUES).save(path, name="t")
    with h5py.File(path, "a", locking=True) as file:
        with pytest.raises(BlockingIOError, match="x.nc is open for writing"):
            cw.wrap(VALUES).save(path, **options)
        file["t"][0] = 7
    with h5py.File(path, "r", locking=True):
        assert cw.open(path / "t").tolist() == [[7, 7, 7], [3, 4, 5]]
        assert_same(cw.wrap(VALUES).save(path, **options), VALUES)


def test_no_writer_gets_in_while_the_file_is_being_replaced(path):
    def write_to_the_old_file(out, window):
        with pytest.raises(BlockingIOError):
            h5py.File(path, "a", locking=True)
        out[...] = 1

    cw.wrap(VALUES).save(path, name="t")
    assert cw.generate(write_to_the_old_file, (1,), "int8").save(path, name="u").tolist() == [1]


def test_a_file_that_is_being_written_is_read_only_if_locking_is_off(path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    cw.wrap(VALUES).save(path, name="t")
    with h5py.File(path, "a", locking=True):
        with pytest.raises(BlockingIOError, match="x.nc is open for writing"):
            cw.open(path / "t")
        monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
        assert_same(cw.open(path / "t"), VALUES)
