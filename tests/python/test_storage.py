"""Paths, groups, attributes and errors of stored arrays, and the pack codec in zarr-python."""

import errno
import os
import pickle
import traceback
from collections.abc import Mapping

import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given

import chunkwise as cw
from support import assert_identical, assert_same, scratch_path
from support.strategies import arrays, shapes

VALUES = np.arange(12, dtype="float32").reshape(3, 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.zarr"


@pytest.mark.parametrize(
    "name", ["plain", "with space {0} %s", "größe", os.fsdecode(b"\xff")], ids=ascii
)
def test_paths_in_any_form(tmp_path, name):
    cw.asarray(VALUES).save(tmp_path / name, name="a")
    for form in (str, os.fsencode, lambda path: path):
        assert_same(cw.open(form(tmp_path / name))["a"], VALUES)
    assert os.path.samefile(cw.open_group(tmp_path / name).path, tmp_path / name)
    with pytest.raises(FileNotFoundError):
        cw.open(tmp_path / f"{name}2")


def test_a_null_byte_does_not_cut_a_path_short(tmp_path):
    with pytest.raises(ValueError, match="null"):
        cw.zeros(3).save(f"{tmp_path}/a\0b")
    assert os.listdir(tmp_path) == []


def test_a_group_is_a_mapping(path):
    group = cw.create_group(path, attrs={"title": "run"})
    group["b"] = VALUES
    made = group.create("a", 3, "uint64", fill_value=2**64 - 2, dims="x")
    group.create_group("inner")["c"] = cw.ones(2)
    assert isinstance(group, Mapping)
    assert (list(group), len(group), group.attrs) == (["a", "b", "inner"], 3, {"title": "run"})
    assert "inner/c" in group and "d" not in group and 0 not in group
    assert (made.fill_value, made.dims) == (np.uint64(2**64 - 2), ("x",))
    assert group.get("d") is None
    with pytest.raises(KeyError, match="inner"):
        group["d"]
    del group["a"]
    theirs = zarr.open_group(path)
    assert sorted(theirs) == ["b", "inner"]
    np.testing.assert_array_equal(theirs["b"][...], VALUES)


def test_saving_several_arrays_and_whole_groups(path, tmp_path):
    a = cw.asarray(VALUES)
    group = cw.save({"low": a.min(axis=0), "a": a}, path, attrs={"n": 1}, codec="gzip")
    group.save(tmp_path / "saved")
    cw.convert(path, tmp_path / "converted", codec="none")
    for name in ("saved", "converted"):
        theirs = zarr.open_group(tmp_path / name)
        assert dict(theirs.attrs) == {"n": 1}
        np.testing.assert_array_equal(theirs["low"][...], VALUES[0])


def test_attrs_are_written_through(path):
    a = cw.asarray(VALUES).save(path, attrs={"old": 1})
    a.attrs["units"] = "°C"
    a.attrs.update(range=np.array([0, 2**63], "uint64"), nested={"scale": np.float32(0.5)})
    del a.attrs["old"]
    expected = {"units": "°C", "range": [0, 2**63], "nested": {"scale": 0.5}}
    assert dict(zarr.open_array(path).attrs) == cw.open(path).attrs == expected
    for bad in ({1: "key"}, {"value": object()}):
        with pytest.raises(TypeError):
            a.attrs.update(bad)
    with pytest.raises(ValueError, match="r\\+"):
        cw.open(path).attrs["units"] = "K"
    assert cw.open(path).attrs == expected


def test_codecs_as_zarr_objects_or_dicts(path):
    codecs = [{"name": "bytes", "configuration": {"endian": "big"}}, zarr.codecs.GzipCodec(level=2)]
    cw.asarray(VALUES).save(path, codec=codecs)
    assert zarr.open_array(path).compressors[0] == codecs[1]
    np.testing.assert_array_equal(zarr.open_array(path)[...], VALUES)


def test_partition_takes_sizes_as_text():
    chunk, block = cw.partition((999, 999), "float64", block_bytes=("8KiB", 16384))
    assert 8192 <= 8 * np.prod(block) <= 16384
    assert not np.remainder(chunk, block).any()


def test_errors_of_storage(path):
    stored = cw.asarray(VALUES).save(path)
    with pytest.raises(FileExistsError, match="data.zarr") as caught:
        cw.zeros(3).save(path)
    assert caught.value.errno == errno.EEXIST
    lazy = stored + 1
    stored[0, 0] = 5
    with pytest.raises(cw.StaleError):
        np.asarray(lazy)
    (path / "c" / "0" / "0").write_bytes(b"damaged")
    with pytest.raises(cw.DataError, match="data.zarr"):
        np.asarray(cw.open(path))


def test_an_expression_error_points_at_its_column():
    with pytest.raises(cw.ExpressionError) as caught:
        cw.expr("u + wind", u=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError) and isinstance(error, SyntaxError)
    assert error.column == 5
    assert "\nu + wind\n    ^" in "".join(traceback.format_exception_only(error))


@given(arrays(shape=shapes(min_dims=1, min_side=1), places=["disk"], codecs=["pack"]))
def test_zarr_python_reads_pack(case):
    assert_identical(case.array, zarr.open_array(case.path)[...])


@given(arrays(shape=shapes(min_side=1), places=["wrapped"]))
def test_zarr_python_writes_pack(case):
    path, chunks = scratch_path(), (4,) * case.values.ndim
    options = {"serializer": {"name": "chunkwise.pack"}, "compressors": None, "chunks": chunks}
    # zarr-python would skip a chunk of -0.0 as being all fill.
    zarr.create_array(path, data=case.values, config={"write_empty_chunks": True}, **options)
    assert_identical(cw.open(path), case.values)


def test_xarray_reads_pack(path):
    cw.asarray(VALUES).save(path, name="t", dims=("y", "x"), codec="pack")
    variable = xarray.open_zarr(path, chunks=None, consolidated=False)["t"]
    xarray.testing.assert_equal(variable, xarray.DataArray(VALUES, dims=("y", "x")))
