"""Blosc2's arrays, in each direction against python-blosc2."""

import hashlib
import json
import struct

import blosc2
import numpy as np
import pytest
from blosc2 import Codec, Filter, SplitMode
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import strategies
from support.compare import assert_identical, assert_same
from support.places import scratch_path, shared_data
from support.programs import run_python

FIELD = np.add.outer(np.sin(np.arange(150) / 9), np.arange(130) % 17).astype("f4")
PARTITION = {"chunk_shape": (64, 96), "block_shape": (16, 32)}
THEIR_PARTITION = {"chunks": (64, 96), "blocks": (16, 32)}
FORMS = {"b2nd": True, "b2nd-directory": False}

# Our spelling, and python-blosc2's parameters beyond LZ4 at level 5 with the shuffle.
LOSSLESS = {
    "lz4": {},
    "lz4hc:3": {"codec": Codec.LZ4HC, "clevel": 3},
    "blosclz,nosplit": {"codec": Codec.BLOSCLZ, "splitmode": SplitMode.NEVER_SPLIT},
    "zlib,split": {"codec": Codec.ZLIB, "splitmode": SplitMode.ALWAYS_SPLIT},
    "zstd,noshuffle": {"codec": Codec.ZSTD, "filters": []},
    "zstd,dict": {"codec": Codec.ZSTD, "use_dict": True},
    "lz4,dict": {"use_dict": True},
    "lz4,bitshuffle": {"filters": [Filter.BITSHUFFLE]},
    "lz4,delta": {"filters": [Filter.DELTA, Filter.SHUFFLE]},
    "lz4,delta,noshuffle": {"filters": [Filter.DELTA]},
    "lz4,bytedelta": {"filters": [Filter.SHUFFLE, Filter.BYTEDELTA]},
    "lz4,ndcell=4": {"filters": [Filter.NDCELL, Filter.SHUFFLE], "filters_meta": [4, 0]},
    "blizz": {"codec": Codec.BLIZZ, "filters": [], "splitmode": SplitMode.NEVER_SPLIT},
    "ndlz=4": {"codec": Codec.NDLZ, "codec_meta": 4, "splitmode": SplitMode.ALWAYS_SPLIT},
    "none": {"clevel": 0},
}
ZFP = {"filters": [], "splitmode": SplitMode.NEVER_SPLIT}
LOSSY = {
    "lz4,trunc_prec=9": {"filters": [Filter.TRUNC_PREC, Filter.SHUFFLE], "filters_meta": [9, 0]},
    "zfp_acc=-2": {"codec": Codec.ZFP_ACC, "codec_meta": 256 - 2, **ZFP},
    "zfp_prec=9": {"codec": Codec.ZFP_PREC, "codec_meta": 9, **ZFP},
    "zfp_rate=40": {"codec": Codec.ZFP_RATE, "codec_meta": 40, **ZFP},
}


def cparams(changes):
    usual = {"codec": Codec.LZ4, "clevel": 5, "filters": [Filter.SHUFFLE], "nthreads": 2}
    chosen = usual | changes
    return {"filters_meta": [0] * len(chosen["filters"])} | chosen


def theirs(path):
    return blosc2.open(str(path), mode="r")


def assert_both_read(path, values):
    np.testing.assert_array_equal(theirs(path)[...], values, strict=True)
    np.testing.assert_array_equal(np.asarray(cw.open(path, decode=False)), values, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a b é.b2nd"


def test_the_corpus_gives_its_hashes_or_names_what_is_unsupported():
    entries = json.loads(shared_data("expected.json").read_text())
    entries = [entry for entry in entries if entry["store"].startswith("blosc2/")]
    assert any(entry["required"] for entry in entries)
    for entry in entries:
        file = shared_data(entry["store"])
        if entry["required"]:
            values = np.asarray(cw.open(file, decode=False))
            assert (list(values.shape), values.dtype) == (entry["shape"], entry["dtype"])
            assert hashlib.sha256(values.tobytes()).hexdigest() == entry["sha256"]
        else:
            with pytest.raises(cw.DataError, match="dtype|super-chunk"):
                cw.open(file)


@pytest.mark.parametrize("codec", LOSSLESS | LOSSY)
def test_a_codec_means_what_it_does_to_python_blosc2(tmp_path, codec):
    parameters = cparams((LOSSLESS | LOSSY)[codec])
    other = tmp_path / "other.b2nd"
    expected = blosc2.asarray(FIELD, urlpath=str(other), cparams=parameters, **THEIR_PARTITION)[...]
    assert np.array_equal(expected, FIELD) == (codec in LOSSLESS)
    assert_same(cw.open(other), expected)
    assert cw.open(other).codec == codec

    saved = cw.wrap(FIELD).save(tmp_path / "ours.b2nd", codec=codec, **PARTITION)
    assert saved.codec == codec
    assert_both_read(tmp_path / "ours.b2nd", expected)
    assert saved.nbytes_stored == pytest.approx(theirs(other).schunk.cbytes, rel=0.02)


@st.composite
def uneven_partitions(draw, shape):
    chunks = [draw(st.integers(1, extent + 3)) for extent in shape]
    return {"chunks": chunks, "blocks": [draw(st.integers(1, extent)) for extent in chunks]}


@given(strategies.values(strategies.shapes(1, 3, 1, 40)), st.data())
def test_their_arrays_are_read_whatever_the_partition(values, data):
    path = scratch_path().with_suffix(".b2nd")
    blosc2.asarray(
        values,
        urlpath=str(path),
        contiguous=data.draw(st.booleans()),
        cparams=cparams(LOSSLESS[data.draw(st.sampled_from(["lz4", "lz4,delta", "none"]))]),
        **data.draw(uneven_partitions(values.shape)),
    )
    assert_identical(cw.open(path), values)
    assert_identical(cw.open(path)[1::2], values[1::2])


@given(strategies.values(strategies.shapes(0, 3, 0, 40)), st.data())
def test_ours_are_read_whatever_the_partition(values, data):
    path = scratch_path().with_suffix(".b2nd")
    blocks = [data.draw(st.integers(1, 30)) for _ in values.shape]
    cw.wrap(values).save(
        path,
        format=data.draw(st.sampled_from(list(FORMS))),
        codec=data.draw(st.sampled_from(["lz4", "zstd:1,bytedelta", "lz4,delta", "lz4,dict"])),
        block_shape=blocks,
        chunk_shape=[extent * data.draw(st.integers(1, 3)) for extent in blocks],
    )
    assert_both_read(path, values)


def test_blocks_that_do_not_divide_a_long_chunk_are_read(path):
    values = np.arange(5000)
    blosc2.asarray(values, urlpath=str(path), chunks=(1200,), blocks=(70,))
    assert cw.open(path).block_shape == (300,)
    assert_same(cw.open(path), values)


@pytest.mark.parametrize("dtype", ["f2", "c8", "c16", "M8[s]", "m8[ns]", "S5", "U3", "U70"])
def test_other_dtypes_go_both_ways(tmp_path, dtype):
    values = np.arange(600).reshape(20, 30).astype(dtype)
    blosc2.asarray(values, urlpath=str(tmp_path / "a.b2nd"), chunks=(9, 30), blocks=(4, 20))
    cw.open(tmp_path / "a.b2nd").save(tmp_path / "b.b2nd", block_shape=(8, 16))
    assert_both_read(tmp_path / "b.b2nd", values)


def test_big_endian_values_are_swapped(path):
    blosc2.asarray(FIELD.astype(">f4"), urlpath=str(path))
    assert_same(cw.open(path), FIELD)


@pytest.mark.parametrize(
    ("make", "value"),
    [
        (blosc2.zeros, 0),
        (blosc2.uninit, 0),
        (blosc2.nans, np.nan),
        (lambda shape, **options: blosc2.full(shape, 2.5, **options), 2.5),
    ],
)
@pytest.mark.parametrize("contiguous", [True, False])
def test_chunks_without_blocks_are_read(path, make, value, contiguous):
    other = make(
        FIELD.shape, dtype="f4", urlpath=str(path), contiguous=contiguous, **THEIR_PARTITION
    )
    other[64:128] = FIELD[64:128]
    expected = np.full_like(FIELD, value)
    expected[64:128] = FIELD[64:128]
    assert_same(cw.open(path), expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_their_scalars_and_empty_arrays_are_read(path, shape):
    blosc2.asarray(np.full(shape, 7), urlpath=str(path))
    assert_same(cw.open(path), np.full(shape, 7))


def test_zeros_take_no_room_and_noise_no_more_than_its_size(tmp_path):
    values = np.random.default_rng(0).integers(0, 2**32, (128, 96), "u4")
    values[64:] = 0
    assert cw.wrap(values).save(tmp_path / "a.b2nd", **PARTITION).nbytes_stored == 64 * 96 * 4 + 32
    assert_both_read(tmp_path / "a.b2nd", values)
    values[16:40] = 0
    cw.wrap(values).save(tmp_path / "b.b2nd", **PARTITION)
    assert_both_read(tmp_path / "b.b2nd", values)


@pytest.mark.parametrize("format", FORMS)
def test_python_blosc2_can_change_what_we_wrote(tmp_path, path, format):
    source = cw.create(tmp_path / "a.zarr", FIELD.shape, "f4", fill_value=-9, **PARTITION)
    source[...] = FIELD
    source.save(path, format=format, attrs={"a": 1}, **PARTITION)
    assert path.is_file() == FORMS[format]
    other = blosc2.open(str(path), mode="a")
    other[10:100, 5] = 3
    other.resize((200, 130))
    other.vlmeta["b"] = 2
    expected = np.pad(FIELD, [(0, 50), (0, 0)])
    expected[10:100, 5] = 3
    assert_both_read(path, expected)
    assert dict(cw.open(path).attrs) == {"a": 1, "b": 2}


def test_labels_survive_and_python_blosc2_sees_the_attributes(tmp_path, path):
    seen = {"units": "°C", "_FillValue": -9.5, "deep": {"a": [1, None, True, 2**63]}}
    seen |= {f"n{i}": i / 7 for i in range(40)}
    hidden = {"a_name_that_is_longer_than_31_bytes": 1, "huge": 10**30, "": ["__tuple__"]}
    source = cw.create(tmp_path / "a.zarr", (2, 3), "f4", fill_value=-9.5, dims=("y", None))
    saved = source.save(path, attrs=seen | hidden)
    assert (dict(saved.attrs), saved.dims, saved.fill_value) == (seen | hidden, ("y", None), -9.5)
    other = theirs(path)
    assert {name: other.vlmeta[name] for name in seen} == seen
    assert np.isnan(np.asarray(cw.open(path))).all()


def test_their_attributes_are_read_as_far_as_json_goes(path):
    other = blosc2.asarray(FIELD, urlpath=str(path))
    other.vlmeta["pair"] = (1, {2: b"text"})
    other.vlmeta["binary"] = b"\xff"
    other.vlmeta["object"] = blosc2.zeros(3)
    other.vlmeta["scale_factor"] = 0.5
    other.vlmeta["table"] = np.int16([[1, -2, 3], [4, 5, 6]])
    other.vlmeta["others"] = [np.array(0.5), 1 - 2j, {7}]
    other.vlmeta["dates"] = np.array(["2020-01-01"], "M8[D]")
    assert dict(cw.open(path, decode=False).attrs) == {
        "pair": [1, {"2": "text"}],
        "binary": [255],
        "object": "<not read by chunkwise: a Blosc2 object>",
        "table": [[1, -2, 3], [4, 5, 6]],
        "others": [0.5, [1, -2], [7]],
        "dates": "<not read by chunkwise: a metalayer that JSON cannot express>",
        "scale_factor": 0.5,
    }


def test_rounding_and_favor_apply(tmp_path):
    options = {"keep_bits": 3, "favor": "balance", "attrs": {"missing_value": FIELD[3, 3]}}
    expected = np.asarray(cw.wrap(FIELD).save(tmp_path / "a.zarr", **options))
    assert expected[3, 3] == FIELD[3, 3] and expected[3, 4] != FIELD[3, 4]
    cw.wrap(FIELD).save(tmp_path / "a.b2nd", **options)
    assert_both_read(tmp_path / "a.b2nd", expected)


def iron_array(values, metalayer):
    """Return a C-Blosc2 frame with ironArray's metalayers, in 4x6 chunks of 2x3 blocks."""
    caterva = struct.pack(">4BBqBq", 0x95, 0, 2, 0x92, 0xD3, 8, 0xD3, 6) + b"".join(
        struct.pack(">BBiBi", 0x92, 0xD2, rows, 0xD2, columns) for rows, columns in [(4, 6), (2, 3)]
    )
    # python-blosc2 packs a metalayer's value, so text of the same packed size keeps the place.
    places = {"caterva": "c" * (len(caterva) - 2), "iarray": "@" * (len(metalayer) - 1)}
    sizes = {"typesize": values.itemsize, "blocksize": 6 * values.itemsize}
    frame = blosc2.SChunk(24 * values.itemsize, meta=places, cparams=sizes)
    for chunk in values.reshape(2, 2, 2, 2, 3).swapaxes(2, 3):
        frame.append_data(chunk.tobytes())
    frame.vlmeta["units"] = "m"
    data = frame.to_cframe()
    for place, content in zip(places.values(), (caterva, metalayer)):
        data = data.replace(blosc2.msgpack_utils.msgpack_packb(place), content, 1)
    return data


IRON_TYPES = dict(zip([0, 1, 10, 11, 12, 13, 16, 17, 18, 19, 24], "dfqihbQIHB?"))


@pytest.mark.parametrize("code", IRON_TYPES)
@pytest.mark.parametrize(("name", "start"), [("a.iarray", [0x93]), ("a.iarr", [])])
def test_iron_arrays_are_read(tmp_path, code, name, start):
    values = (np.arange(48).reshape(8, 6) % 11).astype(IRON_TYPES[code])
    (tmp_path / name).write_bytes(iron_array(values, bytes([*start, 0, code, 0])))
    array = cw.open(tmp_path / name)
    assert_same(array, values)
    assert dict(array.attrs) == {"units": "m"}


def test_an_iron_array_of_an_unknown_dtype_is_refused():
    with pytest.raises(cw.DataError, match="ironArray's 2"):
        cw.from_bytes(iron_array(np.zeros((8, 6), "f2"), bytes([0x93, 0, 2, 0])))


@pytest.mark.parametrize("format", FORMS)
def test_an_overwrite_is_whole_or_nothing(tmp_path, path, format):
    old = cw.wrap(FIELD).save(path, format=format, **PARTITION)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        old.save(path)
    with pytest.raises(FileExistsError, match="cannot replace"):
        old.save(path, format=next(iter(FORMS.keys() - {format})), overwrite=True)
    with pytest.raises(ValueError, match="NaN"):
        cw.where(old > 16.9, np.nan, old).save(path, codec="zfp_prec=9", overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert_both_read(path, FIELD)

    (old * 2).save(path, overwrite=True)
    assert path.is_file() == FORMS[format]
    assert_both_read(path, FIELD * 2)
    if FORMS[format]:
        assert_same(old, FIELD)
    else:
        with pytest.raises(cw.StaleError, match="open it again"):
            np.asarray(old)


def test_a_change_in_place_is_noticed(path):
    array = cw.wrap(FIELD).save(path, **PARTITION)
    blosc2.open(str(path), mode="a")[:5] = 1
    with pytest.raises(cw.StaleError):
        np.asarray(array)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"codec": "pack"}, "not one of lz4, zstd"),
        ({"codec": "lz4:10"}, "from 0 to 9"),
        ({"codec": "lz4,fast"}, "not one of noshuffle"),
        ({"codec": "lz4,trunc_prec"}, "needs an integer"),
        ({"codec": "lz4,trunc_prec=40"}, "cannot compress"),
        ({"codec": "lz4,shuffle,trunc_prec=4"}, "must come before"),
        ({"codec": "lz4,shuffle,delta"}, "must come before"),
        ({"codec": "lz4,int_trunc=4"}, "does not take float32"),
        ({"codec": "zlib,dict"}, "dictionaries"),
        ({"codec": "zfp_acc=1", "block_shape": (2, 8)}, "4 or longer"),
        ({"name": "a"}, "no group"),
    ],
)
def test_bad_options_write_nothing(tmp_path, path, options, message):
    with pytest.raises(ValueError, match=message):
        cw.wrap(FIELD).save(path, **options)
    assert not list(tmp_path.iterdir())


def test_what_the_format_cannot_hold_is_refused(path):
    with pytest.raises(ValueError, match="16 axes"):
        cw.zeros((1,) * 17).save(path)
    with pytest.raises(ValueError, match="no group"):
        cw.save({"a": FIELD}, path)
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.create(path, 3, "f4")
    cw.ones((1,) * 16).save(path)
    assert_both_read(path, np.ones((1,) * 16))
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.open(path, mode="r+")


def test_a_saved_expression_is_not_taken_for_values(tmp_path, path):
    operand = blosc2.asarray(FIELD, urlpath=str(tmp_path / "operand.b2nd"))
    (operand + 1).save(urlpath=str(path))
    with pytest.raises(cw.DataError, match="lazy expression"):
        cw.open(path)


@pytest.mark.parametrize(("place", "kind"), [(22, "codec"), (16, "filter")])
def test_a_plugin_is_named_and_not_looked_for(path, place, kind):
    cw.wrap(FIELD).save(path, format="b2nd-directory", codec="ndlz=4", **PARTITION)
    chunk = bytearray((path / "00000001.chunk").read_bytes())
    chunk[2] &= ~2  # Not a plain copy
    chunk[place] = 37
    (path / "00000001.chunk").write_bytes(chunk)
    with pytest.raises(cw.DataError, match=rf"chunk \(0, 1\).*plugin for Blosc2's {kind} 37"):
        np.asarray(cw.open(path))


def test_a_lost_or_short_chunk_is_named_and_spares_the_others(path):
    cw.wrap(FIELD).save(path, format="b2nd-directory", **PARTITION)
    (path / "00000002.chunk").unlink()
    (path / "00000004.chunk").write_bytes((path / "00000004.chunk").read_bytes()[:-1])
    array = cw.open(path)
    assert_same(array[:64], FIELD[:64])
    with pytest.raises(cw.DataError, match="00000002.chunk is absent"):
        np.asarray(array[64:128])
    with pytest.raises(cw.DataError, match=r"chunk \(2, 0\).*cut short"):
        np.asarray(array[128:])


@pytest.mark.parametrize("codec", ["lz4", "zstd,delta,dict", "ndlz=4,ndcell=4", "zfp_acc=-1"])
def test_damage_never_does_more_than_raise(codec):
    source = cw.asarray(FIELD[:40, :40], chunk_shape=(32, 48), block_shape=(16, 16))
    source.attrs["a"] = [1, {"b": "c"}]
    data = source.to_bytes("b2nd", codec=codec)
    for size in [*range(0, len(data), 97), len(data) - 1]:
        with pytest.raises(cw.DataError):
            cw.from_bytes(data[:size])
    random = np.random.default_rng(0)
    refused = 0
    for place in [*range(260), *range(-130, 0), *random.integers(0, len(data), 60)]:
        damaged = bytearray(data)
        damaged[place] ^= int(random.integers(1, 256))
        try:
            cw.from_bytes(damaged)
        except cw.DataError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    "setting", ["DELTA=1", "BLOCKSIZE=512", "TYPESIZE=2", "CLEVEL=0", "SHUFFLE=BITSHUFFLE"]
)
def test_a_variable_of_c_blosc2_is_obeyed_or_named(path, monkeypatch, setting):
    name, value = f"BLOSC_{setting}".split("=")
    with monkeypatch.context() as patch:
        patch.setenv(name, value)
        if name not in ("BLOSC_CLEVEL", "BLOSC_SHUFFLE"):
            with pytest.raises(ValueError, match=f"unset {name}"):
                cw.wrap(FIELD).save(path, **PARTITION)
            return
        cw.wrap(FIELD).save(path, **PARTITION)
    assert_both_read(path, FIELD)


def test_python_blosc2_may_be_imported_after_us(path):
    program = f"""
import chunkwise as cw
cw.arange(9999).save({str(path)!r}, codec="zstd")
import blosc2
assert cw.from_bytes(blosc2.open({str(path)!r}, mode="r").copy().to_cframe())[9998] == 9998
"""
    run_python(program)
