"""What the newest zarr-python writes and reads. test_newest_zarr.py runs these."""

import itertools
import json
import lzma

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr import codecs
from zarr.codecs import numcodecs as wrapped
from zarr.registry import get_codec_class

import chunkwise as cw
from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")

INTEGERS = [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = ["f2", "f4", "f8"]
ROUNDINGS = ["nearest-even", "nearest-away", "towards-zero", "towards-positive", "towards-negative"]


@pytest.fixture(autouse=True)
def rectilinear_grids_are_on():
    with zarr.config.set({"array.rectilinear_chunks": True}):
        yield


def sample(dtype, shape=(23, 17)):
    return (np.random.default_rng(0).random(shape) * 100).astype(dtype)


def assert_reads_alike(path, **options):
    written = zarr.create_array(path, **options)
    for key in (..., np.s_[3:, 5::2]):
        np.testing.assert_array_equal(np.asarray(cw.open(path)[key]), written[key], strict=True)


COMPRESSORS = "adler32 blosc bz2 crc32 crc32c fletcher32 gzip jenkins_lookup3 lz4 lzma shuffle zlib"
#: Each codec that zarr-python registers for numbers, as arguments of `create_array`.
CODECS = {
    "blosc": {"compressors": codecs.BloscCodec()},
    "bytes": {"serializer": codecs.BytesCodec(endian="big")},
    "cast_value": {"filters": codecs.CastValue(data_type="int16")},
    "crc32c": {"compressors": codecs.Crc32cCodec()},
    "gzip": {"compressors": codecs.GzipCodec()},
    "scale_offset": {"filters": codecs.ScaleOffset(offset=1.5, scale=0.1)},
    "sharding_indexed": {"shards": (16, 8)},
    "transpose": {"filters": codecs.TransposeCodec(order=(1, 0))},
    "zstd": {"compressors": codecs.ZstdCodec()},
    "numcodecs.astype": {"filters": wrapped.AsType(encode_dtype="f4", decode_dtype="f8")},
    "numcodecs.bitround": {"filters": wrapped.BitRound(keepbits=9)},
    "numcodecs.delta": {"filters": wrapped.Delta(dtype="f8")},
    "numcodecs.fixedscaleoffset": {
        "filters": wrapped.FixedScaleOffset(offset=3, scale=7, dtype="f8", astype="i2")
    },
    "numcodecs.quantize": {"filters": wrapped.Quantize(digits=2, dtype="f8")},
    "numcodecs.pcodec": {"serializer": wrapped.PCodec(level=3)},
} | {
    f"numcodecs.{name}": {"compressors": get_codec_class(f"numcodecs.{name}")()}
    for name in [*COMPRESSORS.split(), "zstd"]
}
#: Another name, those for text and bools, and one that test_zarr_peers.py has.
OTHERS = {"endian", "vlen-utf8", "vlen-bytes", "numcodecs.packbits", "numcodecs.zfpy"}


def test_no_codec_of_zarr_python_is_left_out():
    assert set(zarr.config.get("codecs")) - OTHERS <= set(CODECS)


@pytest.mark.parametrize("name", CODECS)
def test_each_codec_reads_back(name, tmp_path):
    assert_reads_alike(tmp_path, data=sample("f8"), chunks=(8, 4), **CODECS[name])


@pytest.mark.parametrize("dtype", ["?", *INTEGERS, *FLOATS, "c8", "c16"])
@pytest.mark.parametrize("chunks", [(8, 4), [[1, 12, 3, 7], [10, 7]]], ids=["regular", "uneven"])
def test_each_dtype_reads_back_in_each_grid(dtype, chunks, tmp_path):
    assert_reads_alike(tmp_path, data=sample(dtype), chunks=chunks)


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8"])
def test_pcodec_is_read_and_written_in_both_versions(dtype, tmp_path):
    values = sample(dtype)
    options = {"data": values, "chunks": (8, 4)}
    assert_reads_alike(tmp_path / "a", **options, shards=(16, 8), serializer=wrapped.PCodec())
    assert_reads_alike(tmp_path / "b", **options, zarr_format=2, compressors=numcodecs.PCodec())
    for format in ("zarr3", "zarr2"):
        cw.asarray(values).save(tmp_path / format, format=format, codec=[wrapped.PCodec()])
        np.testing.assert_array_equal(zarr.open(tmp_path / format)[...], values, strict=True)


@pytest.mark.parametrize("name", ["delta", "bitround", "fixedscaleoffset"])
def test_pcodec_follows_a_filter(name, tmp_path):
    filters = CODECS[f"numcodecs.{name}"]
    assert_reads_alike(tmp_path, data=sample("f8"), serializer=wrapped.PCodec(), **filters)


def test_a_damaged_chunk_of_pcodec_is_named(tmp_path):
    zarr.create_array(tmp_path, data=sample("f4"), serializer=wrapped.PCodec(), compressors=None)
    chunk = tmp_path / "c/0/0"
    chunk.write_bytes(chunk.read_bytes()[:40])
    with pytest.raises(cw.DataError, match="c/0/0.*pcodec"):
        np.asarray(cw.open(tmp_path))
    chunk.write_bytes(numcodecs.PCodec().encode(sample("u4")))
    assert "holds uint32" in cw.verify(tmp_path).damage[0].message


@pytest.mark.parametrize(
    "options",
    [
        {"preset": 1, "check": lzma.CHECK_SHA256},
        {"preset": 2 | lzma.PRESET_EXTREME},
        {"format": lzma.FORMAT_ALONE},
        {
            "format": lzma.FORMAT_RAW,
            "filters": [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2}],
        },
        {
            "format": lzma.FORMAT_RAW,
            "filters": [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_LZMA2}],
        },
        {"format": lzma.FORMAT_RAW, "filters": [{"id": lzma.FILTER_LZMA1, "lc": 2, "lp": 2}]},
    ],
)
def test_lzma_in_each_container(options, tmp_path):
    values = sample("i4", (300, 200))
    assert_reads_alike(tmp_path, data=values, zarr_format=2, compressors=numcodecs.LZMA(**options))
    assert cw.open(tmp_path).codec
    cw.open(tmp_path, mode="r+")[5] = values[5] = 7
    np.testing.assert_array_equal(zarr.open(tmp_path)[...], values)


def awkward(dtype):
    """Values at the edges of every type, and halfway between neighbours of narrower ones."""
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind != "f":
        info = np.iinfo(dtype)
        values = rng.integers(info.min, info.max, 200, dtype, endpoint=True)
        values >>= rng.integers(0, info.bits, 200).astype(dtype)
        return np.append(values, np.array([info.min, info.max], dtype))
    values = rng.normal(size=200) * 2.0 ** rng.integers(-30, 70, 200)
    halves = [0.5, 1.5, 2.5, -0.5, -2.5, 127.5, 2049, 2051, 2**24 + 1, 65519, 65520, -0.0]
    values = np.append(values, halves).astype(dtype)
    return values[np.isfinite(values)]


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_cast_value_stores_the_same_bytes_and_reads_the_same_values(dtype):
    values, rng = awkward(dtype), np.random.default_rng(2)
    for stored, rounding in itertools.product(INTEGERS + FLOATS, ROUNDINGS):
        wraps = stored in INTEGERS and dtype in INTEGERS and rng.random() < 0.5
        cast = codecs.CastValue(
            data_type=np.dtype(stored).name,
            rounding=rounding,
            out_of_range="wrap" if wraps else "clamp",
        )
        theirs, ours = {}, {}
        if np.dtype(dtype).itemsize == 1 < np.dtype(stored).itemsize:
            continue  # zarr-python drops the byte order of such an array, and then lacks it.
        options = {"chunks": values.shape, "filters": cast, "compressors": None}
        written = zarr.create_array(theirs, data=values, **options)
        cw.asarray(values).save(
            zarr.storage.MemoryStore(ours),
            codec=[cast, codecs.BytesCodec()],
            chunk_shape=values.shape,
            block_shape=values.shape,
        )
        bytes_of = [np.frombuffer(x["c/0"].to_bytes(), stored) for x in (ours, theirs)]
        np.testing.assert_array_equal(*bytes_of, err_msg=f"{stored} {rounding}")
        if dtype in INTEGERS and np.isinf(bytes_of[0]).any():
            with pytest.raises(cw.DataError, match="cast_value makes no"):
                np.asarray(cw.open(written))
        else:
            assert_same(cw.open(written), written[...])


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_scale_offset_in_each_dtype(dtype, tmp_path):
    values = sample(dtype) // 4 + 3 if dtype in INTEGERS else sample(dtype)
    codec = codecs.ScaleOffset(offset=3, scale=5 if dtype in INTEGERS else 0.3)
    assert_reads_alike(tmp_path / "a", data=values, filters=codec, fill_value=3)
    cw.open(tmp_path / "a", mode="r+")[...] = values[::-1]
    theirs = zarr.create_array(tmp_path / "b", data=values[::-1], filters=codec, fill_value=3)
    np.testing.assert_array_equal(zarr.open(tmp_path / "a")[...], theirs[...])


PACKING = [
    codecs.ScaleOffset(offset=50, scale=100),
    codecs.CastValue(
        data_type="int16", scalar_map={"encode": [("NaN", -32768)], "decode": [(-32768, "NaN")]}
    ),
]


@pytest.mark.parametrize("compressors", [None, codecs.ZstdCodec()])
def test_packing_before_a_shard_keeps_nan_and_absent_blocks(compressors, tmp_path):
    shard = codecs.ShardingCodec(chunk_shape=(4, 4), codecs=[codecs.BytesCodec(endian="big")])
    values = sample("f4")
    values[:9] = np.nan
    options = {"filters": PACKING, "serializer": shard, "compressors": compressors}
    assert_reads_alike(tmp_path, data=values, chunks=(16, 8), fill_value=np.nan, **options)


def test_a_value_that_cannot_be_packed_is_refused_and_nothing_is_saved(tmp_path):
    with pytest.raises(ValueError, match="no int16 of 95000"):
        cw.asarray([1.0, 1000.0]).save(tmp_path / "a", codec=[*PACKING, codecs.BytesCodec()])
    overflowing = [codecs.ScaleOffset(scale=3), codecs.BytesCodec()]
    with pytest.raises(ValueError, match="no int8 of 100"):
        cw.asarray(np.int8([1, 100])).save(tmp_path / "a", codec=overflowing)
    assert not (tmp_path / "a").exists()


def random_sizes(rng, length, unit):
    cuts = np.unique(rng.integers(1, length, rng.integers(0, 7)) // unit)
    ends = [*cuts[cuts > 0].tolist(), -(-length // unit) + int(rng.integers(0, 2))]
    return [int(size) * unit for size in np.diff([0, *ends])]


@pytest.mark.parametrize("seed", range(24))
def test_rectilinear_grids_in_both_directions(seed, tmp_path):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(2, 40, rng.integers(1, 4)).tolist())
    block = tuple(rng.integers(2, 4, len(shape)).tolist()) if seed % 2 else None
    sizes = [random_sizes(rng, n, unit) for n, unit in zip(shape, block or [1] * 3)]
    values = rng.random(shape)
    values[: shape[0] // 2] = 0  # zarr-python leaves such chunks out.
    layout = {"chunks": block, "shards": sizes} if block else {"chunks": sizes}
    for store in (tmp_path / "theirs", {}):
        # It lets the last chunk reach beyond the edge only by shrinking the array.
        memory = zarr.create_array(store, shape=tuple(map(sum, sizes)), dtype="f8", **layout)
        memory.resize(shape)
        memory[...] = values
    key = tuple(slice(rng.integers(n), None, rng.integers(1, 4)) for n in shape)
    for array in (cw.open(tmp_path / "theirs"), cw.open(memory)):
        assert_same(array, values)
        assert_same(array[key], values[key])
    for target in (tmp_path / "ours", zarr.storage.MemoryStore()):
        cw.asarray(values).save(target, chunk_shape=sizes, block_shape=block)
        ours = zarr.open_array(target)
        np.testing.assert_array_equal(ours[...], values)
        assert ours.write_chunk_sizes == memory.write_chunk_sizes


def test_an_array_that_zarr_python_appends_to_unevenly(tmp_path):
    values = sample("f4")
    theirs = zarr.create_array(tmp_path, data=values[:20], chunks=[[15, 5], [17]])
    before = cw.open(tmp_path)
    theirs.append(values[20:])
    assert_same(before, values[:20])
    assert_same(cw.open(tmp_path), values)


def test_xarray_opens_what_was_saved_by_months(tmp_path):
    time = xr.date_range("2001-01-01", "2001-03-31")
    dataset = xr.Dataset({"t": (("time", "x"), sample("f4", (90, 5)))}, {"time": time})
    cw.save(dataset, tmp_path / "a", chunk_shape=[(31, 28, 31), 5])
    grid = json.loads((tmp_path / "a/t/zarr.json").read_text())["chunk_grid"]
    assert grid["configuration"]["chunk_shapes"] == [[31, 28, 31], 5]
    opened = xr.open_dataset(tmp_path / "a", engine="chunkwise")
    xr.testing.assert_identical(opened.compute(), dataset)
    opened.to_zarr(tmp_path / "b")
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "b").compute(), dataset)
