"""float16, complex numbers, times and strings in Zarr and .npy, against other implementations."""

import json

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.codecs import ZstdCodec

import chunkwise as cw
from support.peers import assert_peers_read
from support.programs import run_cli

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrFutureWarning")

COUNTS = np.arange(35).reshape(5, 7)
WORDS = np.array(["", "a", "Zürich", "東京", "🌍 x"])[COUNTS % 5]
# The values, and a fill value.
CASES = {
    "float16": ((COUNTS / 3).astype("f2"), -0.5),
    "complex64": ((COUNTS * (1 - 0.5j)).astype("c8"), complex(np.inf, -1)),
    "complex128": (COUNTS * (0.1 + 2j), 2j),
    "datetime64[10ms]": (COUNTS.astype("M8[10ms]"), np.datetime64(3, "10ms")),
    "timedelta64[D]": (COUNTS.astype("m8[D]"), np.timedelta64("NaT", "D")),
    "S1": ((COUNTS % 10).astype("S1"), b"?"),
    "S3": (COUNTS.astype("S3"), b"\xff-"),
    "S300": (COUNTS.astype("S300"), b"none"),
    "U6": (WORDS, "é"),
    "string": (WORDS.astype("T"), "né"),
}
each_dtype = pytest.mark.parametrize(("values", "fill"), CASES.values(), ids=CASES)
each_version = pytest.mark.parametrize("version", [2, 3])


def assert_equal(actual, expected):
    actual = np.asarray(actual)
    assert actual.dtype == expected.dtype or actual.dtype.newbyteorder() == expected.dtype
    np.testing.assert_array_equal(actual, expected)


def partly_filled(values, fill):
    expected = values.copy()
    expected[3:] = fill
    return expected


@each_dtype
@each_version
def test_what_zarr_python_writes_is_read_and_updated(values, fill, version, tmp_path):
    peer = zarr.create_array(
        tmp_path,
        shape=(5, 7),
        dtype=values.dtype,
        chunks=(2, 4),
        fill_value=fill,
        zarr_format=version,
    )
    peer[:3] = values[:3]
    array = cw.open(tmp_path, "r+")
    assert_equal(array, partly_filled(values, fill))
    array[3:] = values[3:]
    assert_equal(peer[...], values)


@each_dtype
@each_version
def test_zarr_python_reads_what_is_created(values, fill, version, tmp_path):
    layout = {"chunk_shape": (4, 4), "block_shape": (2, 4), "format": f"zarr{version}"}
    cw.create(tmp_path, (5, 7), values.dtype, fill, **layout)[:3] = values[:3]
    assert_equal(zarr.open_array(tmp_path)[...], partly_filled(values, fill))
    if values.dtype.kind in "fc":
        assert_peers_read(tmp_path, partly_filled(values, fill))


@each_dtype
def test_every_codec_takes_every_size_of_item(values, fill, tmp_path):
    many = np.tile(values, (8, 8))
    codecs = ["none", "zstd", "lz4,bitshuffle", "blosclz", "gzip", "plain-zstd"]
    for number, layout in enumerate(
        [*({"codec": codec} for codec in codecs), {"favor": "balance"}]
    ):
        assert_equal(cw.asarray(many, **layout), many)
        assert_equal(cw.asarray(many).save(tmp_path / str(number), **layout), many)
        assert_equal(zarr.open_array(tmp_path / str(number))[...], many)


@pytest.mark.parametrize("name", [name for name in CASES if name != "string"])
def test_byte_orders_and_axis_orders(name, tmp_path):
    values = CASES[name][0]
    swapped = np.asfortranarray(values.astype(values.dtype.newbyteorder(">")))
    np.save(tmp_path / "theirs.npy", swapped)
    assert_equal(cw.open(tmp_path / "theirs.npy"), values)
    cw.convert(tmp_path / "theirs.npy", tmp_path / "ours.npy")
    assert_equal(np.load(tmp_path / "ours.npy"), values)
    peer = zarr.create_array(tmp_path / "v2", data=swapped, chunks=(2, 4), zarr_format=2, order="F")
    cw.open(tmp_path / "v2", "r+")[1:3] = values[1:3]
    assert_equal(cw.open(tmp_path / "v2"), values)
    assert_equal(peer[...], values)


@pytest.mark.parametrize(
    "compressor",
    [None, *(getattr(numcodecs, name)() for name in ("Blosc", "Zstd", "GZip", "LZ4", "BZ2"))],
    ids=repr,
)
def test_strings_may_be_far_longer_than_their_chunk_suggests(compressor, tmp_path):
    values = np.array([["a", "long" * 400_000], ["b", "c"]], "T")
    peer = zarr.create_array(
        tmp_path, data=values, zarr_format=2, compressors=compressor, order="F"
    )
    array = cw.open(tmp_path, "r+")
    assert_equal(array, values)
    array[0, 0] = values[0, 0] = "new"
    assert_equal(peer[...], values)


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (b"\2\0\0\0\1\0\0\0a\1\0\0\0\xff", "not UTF-8"),
        (b"\2\0\0\0\1\0\0\0a\xff\xff\xff\xff", "cut short"),
        (b"\3\0\0\0", "3 strings, not 2"),
    ],
)
def test_damaged_strings_are_named(chunk, message, tmp_path):
    zarr.create_array(tmp_path, shape=2, dtype=str, zarr_format=2, compressors=None)
    (tmp_path / "0").write_bytes(chunk)
    with pytest.raises(cw.DataError, match=message):
        np.asarray(cw.open(tmp_path))


def test_strings_are_never_stored_as_they_lie_in_memory(tmp_path):
    strings = cw.asarray(CASES["string"][0])
    for path, options in [
        ("a", {"codec": "pack"}),
        ("a", {"codec": [{"name": "bytes"}]}),
        ("a.npy", {}),
    ]:
        with pytest.raises(ValueError, match="strings"):
            strings.save(tmp_path / path, **options)
    assert not list(tmp_path.iterdir())
    zarr.create_array(tmp_path, shape=2, dtype=str)
    document = json.loads((tmp_path / "zarr.json").read_text())
    (tmp_path / "zarr.json").write_text(json.dumps(document | {"codecs": ["bytes"]}))
    with pytest.raises(cw.DataError, match="vlen-utf8"):
        cw.open(tmp_path)


@pytest.mark.parametrize(
    ("name", "filter"),
    [
        ("datetime64[10ms]", numcodecs.Delta("<i8", "<i2")),
        ("float16", numcodecs.AsType("<f4", "<f2")),
        ("U6", numcodecs.Shuffle(24)),
    ],
)
def test_filters_of_numcodecs(name, filter, tmp_path):
    values = CASES[name][0]
    zarr.create_array(tmp_path, data=values, zarr_format=2, filters=[filter])
    assert_equal(cw.open(tmp_path), values)


def test_a_filter_between_units_of_time_is_refused(tmp_path):
    filters = [numcodecs.AsType("<M8[s]", "<M8[ms]")]
    zarr.create_array(tmp_path, shape=3, dtype="M8[ms]", zarr_format=2, filters=filters)
    with pytest.raises(cw.DataError, match=r"from datetime64\[s\] to datetime64\[ms\]"):
        cw.open(tmp_path)


@each_dtype
@each_version
def test_zarr_python_sees_changes_of_shape(values, fill, version, tmp_path):
    layout = {"chunk_shape": (4, 4), "format": f"zarr{version}"}
    array = cw.create(tmp_path / "a", (0, 7), values.dtype, fill, **layout)
    array.append(values)
    array.delete(1)
    array.resize((2, 7))
    array.resize((5, 7))
    array.insert(1, values[1:2])
    assert_equal(zarr.open_array(tmp_path / "a")[:5], partly_filled(values, fill))


@each_version
def test_xarray_reads_coordinates_of_every_kind(version, tmp_path):
    arrays = {name: cw.asarray(values) for name, (values, _) in CASES.items()}
    for array in arrays.values():
        array.dims = ("y", "x")
    cw.save(arrays, tmp_path / "all", format=f"zarr{version}", keep_bits=2)
    dataset = xr.open_zarr(tmp_path / "all", consolidated=False, chunks=None)
    for name, (values, _) in CASES.items():
        assert dataset[name].values.astype(values.dtype).tolist() == values.tolist()


@pytest.mark.parametrize("name", ["complex64", "timedelta64[D]", "S3", "string"])
def test_cf_decoding_and_lossy_options_leave_them_alone(name, tmp_path):
    values = CASES[name][0]
    cw.asarray(values).save(tmp_path / "a", attrs={"scale_factor": 2, "missing_value": 1})
    assert_equal(cw.open(tmp_path / "a"), values)
    for lossy in ({"keep_bits": 3}, {"codec": "zfp:rate=8"}):
        with pytest.raises(ValueError, match="floats"):
            cw.asarray(values).save(tmp_path / "b", **lossy)


def test_info_names_each_dtype_and_fill_value(tmp_path):
    group = cw.create_group(tmp_path)
    for name, (values, fill) in CASES.items():
        group.create(name, 3, values.dtype, fill)
    members = json.loads(run_cli("info", tmp_path, "--json").stdout)["members"]
    assert {name: member["dtype"] for name, member in members.items()} == {n: n for n in CASES}
    fills = {"float16": -0.5, "complex128": "0+2j", "timedelta64[D]": "NaT", "string": "né"}
    assert {name: members[name]["fill_value"] for name in fills} == fills
    assert "U6: U6 (3)" in run_cli("info", tmp_path).stdout


@pytest.mark.parametrize("format", ["zarr2", "zarr3", "netcdf"])
def test_missing_strings_stay_missing_for_xarray(format, tmp_path):
    dataset = xr.Dataset({"name": ("x", np.array(["a", np.nan, ""], object))})
    dataset.to_zarr(tmp_path / "x", zarr_format=2, encoding={"name": {"_FillValue": "NA"}})
    cw.convert(tmp_path / "x", tmp_path / "copy", format=format)
    engine = "netcdf4" if format == "netcdf" else "zarr"
    with xr.open_dataset(tmp_path / "copy", engine=engine) as copy:
        xr.testing.assert_identical(copy, dataset)


def test_the_text_of_a_block_has_a_limit(tmp_path):
    long = "x" * 2**20
    many = cw.broadcast_to(cw.asarray(np.array([long], "T")), (256,))
    with pytest.raises(ValueError, match=f"limit of {2**28}; use smaller blocks"):
        many.save(tmp_path / "ours", block_shape=(256,))
    assert not list(tmp_path.iterdir())

    zarr.create_array(tmp_path, shape=256, chunks=256, dtype=str, compressors=ZstdCodec())
    (tmp_path / "c").mkdir()
    zstd = numcodecs.Zstd()
    frame = zstd.encode(len(long).to_bytes(4, "little") + long.encode())
    (tmp_path / "c/0").write_bytes(zstd.encode((256).to_bytes(4, "little")) + 256 * frame)
    with pytest.raises(cw.DataError, match=f"limit of {2**28} bytes"):
        cw.open(tmp_path)[0].item()
