""".npy files, against NumPy."""

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.strategies import DTYPES

VALUES = np.random.default_rng(4).uniform(0, 100, (70, 9, 301))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), VALUES.shape], ids=str)
def test_numpy_loads_what_we_save(tmp_path, dtype, shape):
    values = np.resize(VALUES, shape).astype(dtype)
    assert_same(cw.asarray(values).save(tmp_path / "a.npy"), values)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), values, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f8", ">i2", "bool"])
def test_we_read_what_numpy_saves(tmp_path, dtype, order, version):
    values = (VALUES - 50).clip(0).astype(dtype.strip("<>"))
    with open(tmp_path / "any name", "wb") as file:
        np.lib.format.write_array(file, values.astype(dtype, order), version)
    array = cw.open(tmp_path / "any name")
    assert_same(array, values)
    assert_same(array[::-3, 4].max(axis=0), values[::-3, 4].max(axis=0))
    cw.convert(tmp_path / "any name", tmp_path / "b.zarr")
    assert_same(cw.open(tmp_path / "b.zarr"), values)


def test_a_file_is_replaced_whole_and_only_if_asked(tmp_path):
    path = tmp_path / "a"
    old = cw.asarray(VALUES).save(path, format="npy")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        old.save(path, format="npy")
    old.T.save(path, format="npy", overwrite=True, keep_bits=23)
    np.testing.assert_array_equal(np.load(path), VALUES.T.astype("f4"))
    assert_same(old, VALUES)
    path.write_text("notes")
    with pytest.raises(FileExistsError, match="a plain file"):
        old.save(path, format="npy", overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


def test_what_a_file_cannot_hold_is_refused(tmp_path):
    path, array = tmp_path / "a.npy", cw.asarray([1])
    with pytest.raises(ValueError, match="no group"):
        cw.save({"a": array}, path)
    with pytest.raises(ValueError, match="no group"):
        array.save(path, name="a")
    with pytest.raises(ValueError, match="not compressed"):
        array.save(path, codec="zstd")
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.create(path, (1,), "f4")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("dtype", "name"), [("V8", "V8"), ("O", "O"), ("i4,f4", "f0")])
def test_another_dtype_is_named(tmp_path, dtype, name):
    np.save(tmp_path / "a.npy", np.zeros(3, dtype))
    with pytest.raises(cw.DataError, match=f"unsupported dtype .*{name}"):
        cw.open(tmp_path / "a.npy")


def test_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(4))
    whole = path.read_bytes()
    huge = whole.replace(b"(4,), }" + b" " * 18, b"(4611686018427387904,), }")
    for damaged in (whole[:7], whole[:40], whole[:-1], huge, whole.replace(b"(4,)", b"(-4)")):
        path.write_bytes(damaged)
        with pytest.raises(cw.DataError, match=r"a\.npy"):
            cw.open(path)


def test_a_file_that_numpy_rewrites_in_place_is_stale(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    array = cw.open(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", VALUES[0, 0, :3])
    for read in (np.asarray, lambda a: a.sum().item(), lambda a: a[-1, -1, -1].item()):
        with pytest.raises(cw.StaleError, match="open it again"):
            read(array)
