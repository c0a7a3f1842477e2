"""Of a large Blosc chunk, only the pieces that hold a selection are read."""

import numcodecs
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_same
from support.keys import keys

SHAPE, CHUNKS = (3, 41, 150, 131), (2, 37, 150, 131)
VALUES = np.random.default_rng(0).integers(0, 500, SHAPE).astype("f4")
COMPRESSORS = [
    numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE),
    numcodecs.Blosc("zstd", 1, numcodecs.Blosc.BITSHUFFLE, blocksize=100_000),
    numcodecs.Blosc("blosclz", 5, numcodecs.Blosc.SHUFFLE, blocksize=4096),
    numcodecs.Blosc("zlib", 1, numcodecs.Blosc.NOSHUFFLE),
    numcodecs.Blosc("lz4", 0),
]


def write(path, compressor=COMPRESSORS[0]):
    zarr.create_array(path, data=VALUES, chunks=CHUNKS, compressors=compressor, zarr_format=2)
    return path


@pytest.fixture(scope="module", params=[*COMPRESSORS, "shards"], ids=str)
def array(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("pieces") / "a"
    if request.param != "shards":
        return cw.open(write(path, request.param))
    layout = {"chunks": CHUNKS, "shards": (4, *CHUNKS[1:])}
    zarr.create_array(path, data=VALUES, compressors=zarr.codecs.BloscCodec(clevel=1), **layout)
    return cw.open(path)


def bytes_read():
    with open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])


@settings(max_examples=25)
@given(keys(SHAPE), st.integers(0, SHAPE[1] - 1))
def test_any_selection_equals_what_zarr_python_wrote(array, key, level):
    assert_same(array[key], VALUES[key])
    assert_same(array[:, level] - array[:, 36, ::-1], VALUES[:, level] - VALUES[:, 36, ::-1])


def test_one_level_reads_a_small_part_of_its_chunk(tmp_path):
    array = cw.open(write(tmp_path / "a"))
    before = bytes_read()
    level = np.asarray(array[1, 20])
    assert bytes_read() - before < (tmp_path / "a/0.0.0.0").stat().st_size / 2
    np.testing.assert_array_equal(level, VALUES[1, 20])


@pytest.mark.parametrize("damage", [lambda x: x[:-9], lambda x: x[:16] + b"\xff" * 4 + x[20:]])
def test_a_damaged_table_of_pieces_is_an_error(damage, tmp_path):
    chunk = write(tmp_path / "a") / "0.0.0.0"
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.raises(cw.DataError, match=r"0\.0\.0\.0.*damaged"):
        np.asarray(cw.open(tmp_path / "a")[1, 20])
