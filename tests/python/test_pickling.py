"""Arrays as bytes, pickles and copies."""

import copy
import io
import pickle
import zipfile

import blosc2
import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import strategies
from support.compare import assert_identical, assert_same
from support.places import ROOT

VALUES = np.arange(6000, dtype="f4").reshape(60, 100) / 8
ATTRS = {"units": "K", "scale_factor": 2, "_FillValue": -1.5, "top": float("inf")}
FROZEN = ROOT / "tests" / "data" / "pickles"


def labelled(codec="pack"):
    array = cw.asarray(VALUES, chunk_shape=(32, 64), block_shape=(16, 32), codec=codec)
    array.dims = ("y", None)
    array.attrs = ATTRS
    return array


def facts(array):
    names = ("chunk_shape", "block_shape", "codec", "fill_value", "dims")
    return [getattr(array, name) for name in names], dict(array.attrs)


def repickled(value):
    return pickle.loads(pickle.dumps(value))


@given(strategies.arrays(), st.sampled_from([None, "zarr2", "b2nd"]))
def test_any_array_comes_back_from_its_bytes(case, format):
    assert_identical(cw.from_bytes(case.array.to_bytes(format)), case.values)


@given(strategies.arrays())
def test_any_array_comes_back_from_its_pickle(case):
    assert_identical(repickled(case.array), case.values)


@pytest.mark.parametrize("dtype", ["f2", "c16", "M8[s]", "S4", "U4", "T"])
def test_other_dtypes_come_back(dtype):
    values = np.arange(50).astype(dtype)
    array = cw.asarray(values)
    for back in (repickled(array), cw.from_bytes(array.to_bytes())):
        np.testing.assert_array_equal(np.asarray(back), values, strict=True)


@pytest.mark.parametrize("format", ["zarr3", "b2nd"])
def test_bytes_keep_layout_and_labels_and_are_not_decoded(format):
    array = labelled("zstd:3,bitshuffle")
    array.attrs = {"units": "K", "scale_factor": 2}
    data = bytearray(array.to_bytes(format, codec=array.codec))
    back = cw.from_bytes(data)
    data.clear()
    assert facts(back) == facts(array)
    back[0] += 1
    assert_same(back[1:], VALUES[1:])
    assert cw.from_bytes(array.to_bytes(format), codec="gzip").codec == "gzip"


def test_other_programs_read_our_bytes_and_we_theirs(tmp_path):
    (tmp_path / "a.zip").write_bytes((labelled() + 1).to_bytes())
    with zarr.storage.ZipStore(tmp_path / "a.zip") as store:
        np.testing.assert_array_equal(zarr.open_array(store, mode="r")[...], VALUES + 1)
    with zarr.storage.ZipStore(tmp_path / "b.zip", mode="w") as store:
        zarr.create_array(store, data=VALUES, chunks=(7, 30))
    assert_same(cw.from_bytes((tmp_path / "b.zip").read_bytes()), VALUES)

    np.testing.assert_array_equal(blosc2.from_cframe(labelled().to_bytes("b2nd"))[...], VALUES)
    other = blosc2.asarray(VALUES, cparams={"codec": blosc2.Codec.ZSTD, "use_dict": True})
    assert_same(cw.from_bytes(memoryview(other.to_cframe())), VALUES)


def test_bytes_that_hold_no_array_are_refused(tmp_path):
    data = labelled().to_bytes()
    flipped = bytearray(data)
    flipped[200] ^= 1
    other = io.BytesIO()
    with zipfile.ZipFile(other, "w") as file:
        file.writestr("notes.txt", "")
    cw.save({"a": VALUES}, tmp_path / "group.zip")
    group = (tmp_path / "group.zip").read_bytes()
    for bad in (b"", b"\x93NUMPY", data[:-30], flipped, other.getvalue(), group):
        with pytest.raises(cw.DataError):
            cw.from_bytes(bad)
    with pytest.raises(TypeError, match="use open"):
        cw.from_bytes("a.zip")
    with pytest.raises(ValueError, match="zarr3, zarr2 or b2nd"):
        labelled().to_bytes("npy")


@pytest.mark.parametrize("duplicate", [repickled, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("codec", ["pack", "zstd:3", "lz4,delta", ["bytes", "crc32c", "gzip"]])
def test_an_array_in_memory_keeps_its_layout_and_labels(duplicate, codec):
    array = labelled(codec)
    other = duplicate(array)
    assert facts(other) == facts(array)
    array[...] = 0
    array.attrs.clear()
    assert_same(other, VALUES)
    assert dict(other.attrs) == ATTRS


def test_a_pickle_is_compressed():
    assert len(pickle.dumps(cw.arange(10**6).compute())) < 10**5


def test_lossy_values_do_not_change_again():
    array = cw.asarray(np.sin(VALUES), codec="zfp:rate=5")
    for other in (repickled(array), copy.copy(array)):
        assert_identical(other, np.asarray(array))
    data = array.to_bytes(codec="zfp:rate=5")
    assert cw.from_bytes(data).codec == "pack"


def test_views_and_expressions_keep_their_values(tmp_path):
    stored = cw.wrap(VALUES).save(tmp_path / "a.zarr")
    assert_same(repickled(stored[::2].T), VALUES[::2].T)
    assert_same(repickled(stored + labelled()), VALUES * 2)


@pytest.mark.parametrize("name", ["a.zarr", "a.b2nd", "a.npy", "a.zip", "b\udcff.zarr"])
def test_a_stored_array_is_pickled_by_its_absolute_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    cw.wrap(VALUES).save(name)
    data = pickle.dumps(cw.open(name))
    monkeypatch.chdir("/")
    cw.ones(3).save(tmp_path / name, overwrite=True)
    assert_same(pickle.loads(data), np.ones(3))


@pytest.mark.parametrize("through_group", [False, True])
def test_the_options_of_open_are_kept(tmp_path, through_group):
    group = cw.create_group(tmp_path / "g.zarr")
    group.create("a", 4, "i2", attrs={"scale_factor": 0.5}, chunk_shape=2)[:2] = 6

    def back(**options):
        opened = cw.open(tmp_path / "g.zarr", **options)
        return repickled(opened)["a"] if through_group else repickled(opened["a"])

    assert back().tolist() == [3, 3, 0, 0]
    assert back(decode=False).tolist() == [6, 6, 0, 0]
    with pytest.raises(cw.DataError, match="absent"):
        back(missing="error").tolist()
    with pytest.raises(ValueError, match="read-only"):
        back(decode=False)[0] = 1
    back(mode="r+", decode=False)[0] = 2
    assert copy.deepcopy(group)["a"].tolist() == [2, 6, 0, 0]


def test_joined_groups_are_pickled_by_their_paths(tmp_path):
    for year in (1, 2):
        cw.wrap(np.array([year])).save(tmp_path / f"{year}.zarr", name="time", dims=["time"])
    joined = cw.open(tmp_path / "*.zarr", concat="time")
    assert repickled(joined)["time"].tolist() == [1, 2]


def test_frozen_pickles_and_files_load(tmp_path, monkeypatch):
    array = pickle.loads((FROZEN / "array.pickle").read_bytes())
    assert facts(array) == facts(labelled())
    assert_same(array, VALUES)

    # This one names the relative path labels.b2nd.
    monkeypatch.chdir(FROZEN)
    stored = pickle.loads((FROZEN / "stored.pickle").read_bytes())
    assert stored.tolist() == [1, -9, 3]
    assert (stored.dims, stored.fill_value) == (("x",), -9)
    assert dict(stored.attrs) == {"units": "K", "a_name_that_is_longer_than_31_bytes": 1}
