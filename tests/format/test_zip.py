"""Zarr in zip files, against Python's zipfile and the other Zarr libraries."""

import zipfile

import numpy as np
import pytest
import tensorstore
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same

VALUES = np.random.default_rng(3).normal(size=(64, 96))
SHARDS = {"chunk_shape": (32, 48), "block_shape": (8, 16)}


def zipped(tmp_path, prefix="", compression=zipfile.ZIP_STORED, **layout):
    folder = tmp_path / "folder"
    cw.asarray(VALUES).save(folder, name="run 1/té", **layout)
    with zipfile.ZipFile(tmp_path / "data.bin", "w", compression) as archive:
        for file in folder.rglob("*"):
            archive.write(file, prefix + str(file.relative_to(folder)))
    return tmp_path / "data.bin"


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("prefix", ["", "wrapped.zarr/"])
def test_workers_read_shards_through_any_path(tmp_path, prefix, compression):
    path = zipped(tmp_path, prefix, compression, **SHARDS)
    with cw.config(threads=8):
        assert list(cw.open(path)) == ["run 1"]
        assert_same(cw.open(path)["run 1/té"], VALUES)
        assert_same(cw.open(path / "run 1/té/zarr.json")[40:50, 7], VALUES[40:50, 7])
        assert_same(cw.open(path / prefix / "run 1")["té"], VALUES)
    with pytest.raises(FileNotFoundError):
        cw.open(path / "run 2")


@pytest.mark.parametrize(("format", "driver"), [(None, "zarr3"), ("zarr2", "zarr")])
def test_peers_read_what_we_write(tmp_path, format, driver):
    path = tmp_path / "new" / "a.zip"
    saved = cw.asarray(VALUES).save(path, name="té", dims=["y", "x"], format=format, **SHARDS)
    assert_same(saved, VALUES)
    assert list(path.parent.iterdir()) == [path]
    with zarr.storage.ZipStore(path, mode="r") as store:
        dataset = xr.open_zarr(store, consolidated=False, chunks=None)
        xr.testing.assert_equal(dataset["té"], xr.DataArray(VALUES, dims=["y", "x"]))
    kvstore = {"driver": "zip", "base": path.as_uri(), "path": "té/"}
    theirs = tensorstore.open({"driver": driver, "kvstore": kvstore}).result()
    np.testing.assert_array_equal(theirs.read().result(), VALUES)


def test_it_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "a.zip"
    old = cw.asarray(VALUES).save(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        old.save(path)
    with pytest.raises(FileExistsError, match="nothing can be added"):
        old.save(path, name="b", overwrite=True)
    with pytest.raises(ValueError, match="(?i)nan|finite"):
        (old * np.nan).save(path, overwrite=True, codec="zfp:rate=8")
    assert_same(cw.open(path), VALUES)
    assert_same((old + 1).save(path, overwrite=True), VALUES + 1)
    assert_same(old, VALUES)
    assert list(tmp_path.iterdir()) == [path]


def test_it_cannot_be_changed(tmp_path):
    path = zipped(tmp_path)
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.open(path, mode="r+")
    with pytest.raises(ValueError, match="cannot be changed"):
        cw.create(tmp_path / "b.zip", (2,), "f4")
    with pytest.raises(FileExistsError, match="inside a zip file"):
        cw.asarray(VALUES).save(path / "b", overwrite=True)


def test_a_zip_of_other_things_is_named_and_kept(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.txt", "mine")
    with pytest.raises(FileExistsError, match="other things"):
        cw.asarray(VALUES).save(tmp_path / "a.zip", overwrite=True)
    with pytest.raises(cw.DataError, match=r"no array or group.*notes\.txt"):
        cw.open(tmp_path / "a.zip")


def test_entries_that_point_outside_are_left_out(tmp_path):
    path = zipped(tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        for name in ("../folder/zarr.json", "/top/zarr.json", "run 1/../up/zarr.json"):
            archive.writestr(name, archive.read("zarr.json"))
    group = cw.open(path)
    assert (list(group), list(group["run 1"])) == (["run 1"], ["té"])
    assert "../folder" not in group


def test_damage_is_an_error(tmp_path):
    path = zipped(tmp_path, format="zarr2", codec="none")
    whole = path.read_bytes()
    path.write_bytes(whole.replace(VALUES[9, 9].tobytes(), bytes(8)))
    with pytest.raises(cw.DataError, match=r"té/0\.0.*CRC"):
        np.asarray(cw.open(path / "run 1/té"))
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(cw.DataError, match=r"data\.bin is damaged"):
        cw.open(path)
