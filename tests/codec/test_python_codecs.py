"""Codecs that the engine takes from numcodecs and zarr-python. pcodec is in newest_zarr.py."""

import json
import pickle
import sys
from dataclasses import dataclass, replace

import numcodecs
import numpy as np
import pytest
import zarr
from zarr.abc.codec import ArrayArrayCodec, ArrayBytesCodec, BytesBytesCodec
from zarr.registry import register_codec

import chunkwise as cw
from support import assert_same, run_cli

VALUES = np.arange(600, dtype="i4").reshape(20, 30)


class Named:
    is_fixed_size = False

    @classmethod
    def from_dict(cls, _data):
        return cls()

    def to_dict(self):
        return {"name": f"test.{type(self).__name__}"}

    def compute_encoded_size(self, _length, _spec):
        raise NotImplementedError


@dataclass(frozen=True)
class Widened(Named, ArrayArrayCodec):
    def resolve_metadata(self, spec):
        return replace(spec, dtype=zarr.dtype.Float64(), shape=spec.shape[::-1])

    async def _encode_single(self, data, spec):
        return spec.prototype.nd_buffer.from_numpy_array(data.as_numpy_array().T / 2)

    async def _decode_single(self, data, spec):
        return spec.prototype.nd_buffer.from_numpy_array((data.as_numpy_array().T * 2).astype("i4"))


@dataclass(frozen=True)
class Backwards(Named, ArrayBytesCodec):
    async def _encode_single(self, data, spec):
        return spec.prototype.buffer.from_bytes(data.as_numpy_array().tobytes()[::-1])

    async def _decode_single(self, data, spec):
        values = np.frombuffer(data.to_bytes()[::-1], spec.dtype.to_native_dtype())
        return spec.prototype.nd_buffer.from_numpy_array(values.reshape(spec.shape))


@dataclass(frozen=True)
class Inverted(Named, BytesBytesCodec):
    async def _encode_single(self, data, spec):
        return spec.prototype.buffer.from_array_like(~data.as_numpy_array())

    _decode_single = _encode_single


for _kind in (Widened, Backwards, Inverted):
    register_codec(f"test.{_kind.__name__}", _kind)


@pytest.mark.parametrize(
    "codecs",
    [
        [Widened(), zarr.codecs.BytesCodec(), zarr.codecs.ZstdCodec()],
        [zarr.codecs.TransposeCodec(order=(1, 0)), Backwards(), zarr.codecs.ZstdCodec()],
        [zarr.codecs.BytesCodec(), zarr.codecs.ZstdCodec(), Inverted()],
        [Widened(), Backwards(), Inverted()],
    ],
)
def test_a_codec_of_the_registry_is_read_and_written(codecs, tmp_path):
    theirs = zarr.create(
        VALUES.shape, chunks=(8, 7), dtype="i4", codecs=codecs, store=tmp_path / "a"
    )
    theirs[...] = VALUES
    assert_same(cw.open(tmp_path / "a"), VALUES)
    cw.asarray(VALUES).save(tmp_path / "b", codec=codecs, chunk_shape=(8, 7), block_shape=(8, 7))
    np.testing.assert_array_equal(zarr.open(tmp_path / "b")[...], VALUES)
    assert "unsupported codec 'test." in run_cli("info", tmp_path / "a", status=1).stderr


@pytest.mark.parametrize("codec", [numcodecs.Base64(), numcodecs.JenkinsLookup3()])
def test_a_codec_of_numcodecs_in_v2(codec, tmp_path):
    options = {"filters": numcodecs.Delta("i4"), "compressors": codec, "zarr_format": 2}
    zarr.create_array(tmp_path, data=VALUES, chunks=(8, 7), **options)
    assert_same(cw.open(tmp_path), VALUES)


def with_compressor(path, compressor):
    zarr.create_array(path, data=VALUES, zarr_format=2, compressors=None)
    document = json.loads((path / ".zarray").read_text()) | {"compressor": compressor}
    (path / ".zarray").write_text(json.dumps(document))
    return path


class Harmless(numcodecs.Pickle):
    codec_id = "harmless"


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    "compressor",
    [
        {"id": "pickle"},
        {"id": "harmless"},
        {"id": "json2"},
        {"id": "n5_wrapper", "compressor_config": {"id": "pickle"}},
    ],
)
def test_no_codec_runs_code_from_the_file(compressor, tmp_path):
    numcodecs.register_codec(Harmless)
    path = with_compressor(tmp_path / "a", compressor)
    (path / "0.0").write_bytes(pickle.dumps(Touching(tmp_path / "ran")))
    with pytest.raises(cw.DataError, match="never run"):
        np.asarray(cw.open(path))
    assert not (tmp_path / "ran").exists()


def test_a_missing_package_is_named_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pcodec", None)
    with pytest.raises(cw.DataError, match=r"needs pcodec: pip install 'chunkwise\[pcodec\]'"):
        cw.open(with_compressor(tmp_path, {"id": "pcodec"}))
