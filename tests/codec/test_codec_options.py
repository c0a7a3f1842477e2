"""The options `codec`, `keep_bits` and `favor`."""

import numcodecs
import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.compare import assert_identical, assert_same
from support.peers import assert_peers_read
from support.places import shared_data

BLOSC = ["lz4", "lz4:9", "zstd", "zstd:1,bitshuffle", "lz4hc:3,noshuffle", "blosclz", "zlib"]


def waves(shape, dtype="float32"):
    """Smooth values with a little noise."""
    phase = sum(index / (7 + axis) for axis, index in enumerate(np.indices(shape)))
    noise = np.random.default_rng(0).normal(0, 0.02, shape)
    return (100 + 20 * np.sin(phase) + noise).astype(dtype)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("codec", [*BLOSC, "gzip:1", "plain-zstd:3", "none"])
def test_peers_read_each_codec_and_its_name_comes_back(tmp_path, codec, dtype):
    values = waves((301, 333), dtype)
    cw.wrap(values).save(tmp_path, codec=codec, block_shape=(299, 333))
    assert_peers_read(tmp_path, values)
    assert cw.open(tmp_path).codec == codec


@pytest.mark.parametrize("shuffle", ["noshuffle", "shuffle", "bitshuffle"])
@pytest.mark.parametrize("cname", ["lz4", "lz4hc", "zstd", "blosclz", "zlib"])
def test_we_read_large_blosc_chunks_from_zarr_python(tmp_path, cname, shuffle):
    values = waves((601, 503))
    blosc = zarr.codecs.BloscCodec(cname=cname, clevel=2, shuffle=shuffle)
    zarr.create_array(tmp_path, data=values, chunks=values.shape, compressors=blosc)
    assert_same(cw.open(tmp_path), values)


def test_a_list_of_codecs_is_stored_as_given(tmp_path):
    values = waves((6, 10))
    codecs = [
        {"name": "transpose", "configuration": {"order": [1, 0]}},
        {"name": "bytes", "configuration": {"endian": "big"}},
        {"name": "gzip", "configuration": {"level": 2}},
    ]
    array = cw.wrap(values).save(tmp_path, codec=codecs, chunk_shape=(4, 4))
    assert_peers_read(tmp_path, values)
    assert zarr.open_array(tmp_path).shards is None
    assert_same(cw.asarray(values, codec=array.codec), values)


@pytest.mark.parametrize("dtype", ["float64", "uint8"])
@pytest.mark.parametrize("given", [{}, {"shuffle": "shuffle"}, {"typesize": 2}], ids=str)
def test_a_blosc_codec_object_suits_the_dtype_as_in_zarr_python(tmp_path, given, dtype):
    values = np.arange(256).astype(dtype)
    codecs = [zarr.codecs.BytesCodec(), zarr.codecs.BloscCodec(**given)]
    theirs = zarr.create_array(tmp_path / "theirs", data=values, compressors=codecs[1])
    shards = [zarr.codecs.ShardingCodec(chunk_shape=(256,), codecs=codecs)]
    for name, codec in [("plain", codecs), ("sharded", shards)]:
        cw.wrap(values).save(tmp_path / name, codec=codec, chunk_shape=(256,))
        assert_peers_read(tmp_path / name, values)
        assert (
            zarr.open_array(tmp_path / name).compressors[0].to_dict()
            == theirs.compressors[0].to_dict()
        )
        # The header of a Blosc frame has the item size in its fourth byte.
        assert (tmp_path / name / "c/0").read_bytes()[3] == theirs.compressors[0].typesize


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"codec": "brotli"}, "brotli.*pack.*lz4.*zstd"),
        ({"codec": "zstd:10"}, "0 to 9"),
        ({"codec": "zstd,delta"}, "memory only"),
        ({"codec": "zfp:rate=99"}, "rate"),
        ({"codec": [{"name": "zstd"}]}, "bytes"),
        ({"keep_bits": 24}, "0 to 23"),
        ({"favor": "smallness"}, "speed"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_and_nothing_is_written(tmp_path, options, words):
    with pytest.raises(ValueError, match=words):
        cw.wrap(waves((5,))).save(tmp_path / "a.zarr", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 0), ("float32", 9), ("float64", 30)])
def test_keep_bits_equals_numcodecs_also_in_later_writes(tmp_path, dtype, bits):
    values = waves((2, 50, 70), dtype) - 100
    expected = numcodecs.BitRound(bits).encode(values.copy()).view(dtype).reshape(values.shape)
    for array in (
        cw.asarray(values[:1], keep_bits=bits),
        cw.wrap(values[:1]).save(tmp_path, keep_bits=bits),
    ):
        array.append(values[:1])
        array.delete(0)
        array.insert(1, values[1:])
        assert_identical(array, expected)
    assert_peers_read(tmp_path, expected)


def test_keep_bits_leaves_the_fill_value_exact(tmp_path):
    array = cw.create(tmp_path, (3,), "float32", fill_value=-9999, keep_bits=2)
    array[0] = 1.3
    assert_peers_read(tmp_path, np.array([1.25, -9999, -9999], "float32"))


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("shape", [(1000,), (33, 50), (9, 10, 11), (7, 8, 8, 11)])
@pytest.mark.parametrize(
    ("codec", "error"), [("zfp:accuracy=0.01", 0.01), ("zfp:rate=16", 1), ("zfp:precision=20", 1)]
)
def test_zarr_python_reads_zfp(tmp_path, shape, codec, error):
    values = waves(shape)
    array = cw.wrap(values).save(tmp_path, codec=codec)
    assert_same(array, zarr.open_array(tmp_path)[...])
    assert 0 < np.abs(np.asarray(array) - values).max() <= error
    assert array.nbytes_stored < values.nbytes
    assert array.codec == codec


def test_zfp_refuses_nan_as_padding(tmp_path):
    array = cw.create(tmp_path, (5,), "f4", fill_value=np.nan, codec="zfp:rate=8", block_shape=(4,))
    with pytest.raises(ValueError, match="fill value"):
        array[4] = 1


@pytest.mark.parametrize("favor", ["speed", "balance", "size"])
def test_a_favored_codec_is_lossless_repeatable_and_read_by_peers(tmp_path, favor):
    values = waves((90, 100))
    saved = cw.wrap(values).save(tmp_path / "a", favor=favor)
    assert_peers_read(tmp_path / "a", values)
    assert cw.wrap(values).save(tmp_path / "b", favor=favor).codec == saved.codec
    chosen = cw.asarray(values, favor=favor)
    assert_same(chosen, values)
    assert cw.asarray(values, codec=chosen.codec).nbytes_stored == chosen.nbytes_stored


def test_favor_looks_at_the_values():
    rng = np.random.default_rng(0)
    repeats = np.tile(rng.random(997), 20)
    assert cw.asarray(repeats, favor="speed").codec.startswith("lz4")
    assert cw.asarray(waves((140, 140)), favor="speed").codec == "pack"


@pytest.mark.parametrize("field", ["wind.zarr/U", "sst.zarr/surface_temperature"])
def test_favor_size_is_near_the_smallest_on_real_fields(field):
    values = np.asarray(cw.open(shared_data("real") / field))[:14]
    chosen = cw.asarray(values, favor="size")
    rivals = ["pack", "gzip:9", *(f"zstd:9,{f}" for f in ("shuffle", "bitshuffle", "delta"))]
    smallest = min(
        cw.asarray(values, codec=codec, block_shape=chosen.block_shape).nbytes_stored
        for codec in rivals
    )
    assert chosen.nbytes_stored <= 1.05 * smallest
