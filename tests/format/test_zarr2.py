"""Zarr v2 and numcodecs, against zarr-python, TensorStore and xarray."""

import json

import numcodecs as nc
import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.peers import assert_peers_read
from support.strategies import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore:Numcodecs codecs", "ignore:Consolidated metadata")

VALUES = np.random.default_rng(2).uniform(0, 100, (5, 7, 3))
GAPS = np.array([0, 1, -9, 5, 0], "int16")


def their_array(path, values, **options):
    options = {"chunks": (2, 4, 3)[: values.ndim], "fill_value": 0} | options
    array = zarr.create(values.shape, dtype=values.dtype, store=path, zarr_format=2, **options)
    array[...] = values
    return array


def in_xarray(path):
    return xr.open_zarr(path, consolidated=False, chunks=None)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7, 3)], ids=str)
def test_peers_read_each_dtype(tmp_path, dtype, shape):
    values = np.resize(VALUES, shape).astype(dtype)
    cw.asarray(values).save(tmp_path / "a", format="zarr2", chunk_shape=(2, 4, 2)[: len(shape)])
    assert zarr.open_array(tmp_path / "a").metadata.zarr_format == 2
    assert_peers_read(tmp_path / "a", values)


@pytest.mark.parametrize(
    "codec",
    [
        *("zstd:3,bitshuffle", "gzip", "plain-zstd", "none"),
        [
            {"name": "transpose", "configuration": {"order": [2, 1, 0]}},
            {"name": "bytes", "configuration": {"endian": "big"}},
            {"name": "numcodecs.bz2", "configuration": {"level": 2}},
        ],
    ],
    ids=str,
)
def test_peers_read_each_codec(tmp_path, codec):
    cw.asarray(VALUES).save(tmp_path / "a", format="zarr2", codec=codec)
    assert_peers_read(tmp_path / "a", VALUES)


def test_a_codec_that_v2_cannot_express_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Zarr v2 cannot store the codec 'chunkwise\.pack'"):
        cw.asarray(VALUES).save(tmp_path / "a", format="zarr2", codec="pack")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (">f8", {"order": "F", "compressor": nc.Blosc(shuffle=-1)}),
        ("u1", {"dimension_separator": "/", "compressor": nc.LZ4()}),
        ("u1", {"filters": [nc.Fletcher32()], "compressor": None, "chunks": (1, 3, 3)}),
        (">i4", {"filters": [nc.Shuffle(4), nc.Zlib()], "compressor": nc.Fletcher32()}),
        ("f4", {"filters": [nc.CRC32(), nc.Adler32("end")], "compressor": nc.BZ2()}),
        ("i8", {"filters": [nc.Zstd(checksum=True)], "compressor": nc.Adler32(), "fill_value": 7}),
    ],
)
def test_their_array_is_updated_and_resized(tmp_path, dtype, options):
    expected = their_array(tmp_path, VALUES.astype(dtype), **options)[...].astype(dtype.strip(">"))
    array = cw.open(tmp_path / ".zarray", mode="r+")
    assert_same(array, expected)
    array[1:4, ::2] = expected[1:4, ::2] = 3
    array.resize((3, 7, 3))
    array.resize((5, 7, 3))
    expected[3:] = array.fill_value
    array.insert(0, expected[:1])
    theirs = zarr.open_array(tmp_path)[...]
    np.testing.assert_array_equal(theirs, np.concatenate([expected[:1], expected]))


@pytest.mark.parametrize(
    ("dtype", "filters"),
    [
        (">i4", [nc.Delta(">i4", ">i2")]),
        ("f4", [nc.Delta("f4")]),
        ("f8", [nc.Delta("f8", "f4")]),
        ("f8", [nc.FixedScaleOffset(0.3, 7, "f8", "f4")]),
        ("f4", [nc.FixedScaleOffset(0, 10, "f4", "u2"), nc.Delta("u2"), nc.Shuffle(2)]),
        ("i4", [nc.FixedScaleOffset(1, 0.3, "i4", "i1")]),
        ("f8", [nc.Quantize(1, "f8", "f4"), nc.BitRound(5)]),
        ("u1", [nc.AsType("i8", "u1")]),
        ("bool", [nc.PackBits()]),
    ],
)
def test_filters_on_values_are_read_and_not_written(tmp_path, dtype, filters):
    values = VALUES > 50 if dtype == "bool" else VALUES.astype(dtype)
    theirs = their_array(tmp_path, values, filters=filters, chunks=(3, 5, 3))
    array = cw.open(tmp_path, mode="r+")
    with pytest.raises(ValueError, match="read but not written"):
        array.resize((1, 1, 1))
    assert_same(array, theirs[...].astype(dtype.strip(">")))


@pytest.mark.parametrize("codec", [nc.LZ4(), nc.BZ2(), nc.Zlib(), nc.Fletcher32(), nc.CRC32()])
def test_a_cut_chunk_is_named(tmp_path, codec):
    their_array(tmp_path, VALUES, compressor=codec)
    chunk = tmp_path / "1.0.0"
    whole = chunk.read_bytes()
    for size in (0, 3, len(whole) // 2):
        chunk.write_bytes(whole[:size])
        with pytest.raises(cw.DataError, match=r"1\.0\.0"):
            np.asarray(cw.open(tmp_path))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"zarr_format": 3}, "zarr_format"),
        ({"order": "K"}, "order"),
        ({"chunks": [2]}, "do not suit"),
        ({"dtype": [["a", "<f4"]]}, "unsupported dtype"),
        ({"fill_value": [1, 2]}, "fill value"),
        ({"filters": {"id": "delta"}}, "must be a list"),
        ({"compressor": {"id": "brotli"}}, "brotli"),
        ({"dimension_separator": "../"}, "separator"),
    ],
)
def test_bad_metadata_is_named(tmp_path, fields, words):
    their_array(tmp_path, VALUES)
    file = tmp_path / ".zarray"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))
    with pytest.raises(cw.DataError, match=rf"\.zarray: .*{words}"):
        cw.open(tmp_path)


def test_an_old_nested_store_that_does_not_say_so(tmp_path):
    their_array(tmp_path, VALUES, dimension_separator="/")
    metadata = json.loads((tmp_path / ".zarray").read_text())
    del metadata["dimension_separator"]
    (tmp_path / ".zarray").write_text(json.dumps(metadata))
    assert_same(cw.open(tmp_path), VALUES)


def test_the_fill_value_means_missing_only_with_named_axes(tmp_path):
    theirs = their_array(tmp_path, GAPS)
    assert_same(cw.open(tmp_path), GAPS)
    theirs.attrs["_ARRAY_DIMENSIONS"] = ["x"]
    np.testing.assert_array_equal(cw.open(tmp_path), [np.nan, 1, -9, 5, np.nan])
    theirs.attrs["_FillValue"] = -9
    np.testing.assert_array_equal(cw.open(tmp_path), [np.nan, 1, np.nan, 5, np.nan])


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize("fill_value", [0, 5, -9])
@pytest.mark.parametrize("attrs", [{}, {"_FillValue": -9}], ids=str)
def test_conversion_neither_makes_nor_loses_missing_values(tmp_path, dtype, fill_value, attrs):
    cw.create_group(tmp_path / "0").create("a", (5,), dtype, fill_value, ["x"], attrs)[:] = GAPS
    expected = np.where(attrs.get("_FillValue") == GAPS, np.nan, GAPS)
    for step, format in enumerate(["zarr2", "zarr2", "zarr3"], 1):
        cw.convert(tmp_path / str(step - 1), tmp_path / str(step), format=format)
        xr.testing.assert_equal(in_xarray(tmp_path / str(step)), xr.Dataset({"a": ("x", expected)}))
        np.testing.assert_array_equal(cw.open(tmp_path / str(step))["a"], expected)
        assert_peers_read(tmp_path / str(step) / "a", GAPS.astype(dtype))


def test_unwritten_parts_and_later_metadata_keep_their_meaning(tmp_path):
    group = cw.create_group(tmp_path / "g", format="zarr2")
    group.create("zero", (2,), "f4", dims=["x"], attrs={"_FillValue": -9})[0] = -9
    group.create("missing", (2,), "i2", fill_value=7, dims=["x"])[0] = 0
    group.create("named_later", (2,), "i2").dims = ["x"]
    dataset = in_xarray(tmp_path / "g")
    for name, values in {
        "zero": [np.nan, 0],
        "missing": [0, np.nan],
        "named_later": [0, 0],
    }.items():
        np.testing.assert_array_equal(dataset[name], values)
        np.testing.assert_array_equal(cw.open(tmp_path / "g")[name], values)

    with pytest.raises(ValueError, match='make its fill value 7 mean "missing"'):
        group.create("seven", (2,), "i2", fill_value=7).dims = ["x"]
    missing = cw.open(tmp_path / "g/missing", mode="r+", decode=False)
    with pytest.raises(ValueError, match="is its fill value, 7"):
        missing.attrs["_FillValue"] = 1
    missing.dims = None
    np.testing.assert_array_equal(cw.open(tmp_path / "g/missing"), [0, np.nan])


def test_consolidated_metadata_follows_each_change(tmp_path):
    path = tmp_path / "g"
    dataset = xr.Dataset({"a": ("x", [1.0, np.nan]), "gone": ("y", [1])}, {"x": [0, 1]})
    dataset.to_zarr(path, zarr_format=2, consolidated=True)
    group = cw.open(path, mode="r+")
    group.attrs["title"] = "t"
    group["a"].attrs["units"] = "K"
    for name in "ax":
        group[name].append([2])
    del group["gone"]
    cw.asarray([0, 4, 0]).save(path, name="sub/b", dims=["x"])
    with pytest.raises(ValueError, match="another format"):
        cw.asarray([0]).save(path, name="c", format="zarr3")

    expected = xr.Dataset({"a": ("x", [1, np.nan, 2], {"units": "K"})}, {"x": [0, 1, 2]})
    xr.testing.assert_identical(
        xr.open_zarr(path, consolidated=True, chunks=None), expected.assign_attrs(title="t")
    )
    assert list(zarr.open_consolidated(path)["sub/b"][...]) == [0, 4, 0]
    files = {str(f.relative_to(path)) for f in path.rglob(".z[ag]*")}
    assert set(json.loads((path / ".zmetadata").read_text())["metadata"]) == files


def test_the_attribute_for_dims_must_agree_with_them(tmp_path):
    array, attrs = cw.asarray(GAPS), {"_ARRAY_DIMENSIONS": ["x"]}
    saved = array.save(tmp_path / "a", dims=["x"], attrs=attrs, format="zarr2")
    assert (list(saved.dims), dict(saved.attrs)) == (["x"], {})
    with pytest.raises(ValueError, match="must equal dims"):
        array.save(tmp_path / "b", attrs=attrs, format="zarr2")
