"""A chunk that a save wrote and that is absent is lost; any other reads as the fill value."""

import os
import pickle
import shutil

import numpy as np
import pytest
import tensorstore
import xarray as xr
import zarr

import chunkwise as cw
from chunkwise.mpi import Run, Team
from support.compare import assert_same
from support.places import ROOT
from support.programs import run_cli
from support.ranks import on_ranks

VALUES = np.arange(1, 9)
FILLED = [1, 2, 3, 4, 0, 0, 0, 0]
LOST = r'is absent, though it was saved.*missing="fill"'


@pytest.fixture(params=["zarr3", "zarr2"])
def format(request):
    return request.param


def chunk_file(path, number):
    return path / (f"c/{number}" if (path / "zarr.json").exists() else str(number))


@pytest.fixture
def store(format, tmp_path):
    """A group that has lost the second chunk of in/t."""
    cw.asarray(VALUES).save(tmp_path / "g", "in/t", "time", format=format, chunk_shape=(4,))
    chunk_file(tmp_path / "g/in/t", 1).unlink()
    return tmp_path / "g"


@pytest.fixture
def array(format, tmp_path):
    """Saved whole, in four chunks."""
    return cw.asarray(VALUES).save(tmp_path, dims="x", format=format, chunk_shape=(2,))


def guarded_chunks(path):
    """Return the chunks of an array of one axis whose loss is noticed."""
    array, found = cw.open(path), []
    for number in range(-(-array.size // array.chunk_shape[0])):
        file = chunk_file(path, number)
        content = file.read_bytes() if file.exists() else None
        file.unlink(missing_ok=True)
        try:
            cw.open(path)[number * array.chunk_shape[0]].item()
        except cw.DataError:
            found.append(number)
        if content is not None:
            assert bool(cw.verify(path)) == (number not in found)
            file.write_bytes(content)
    return found


def openings(store, **options):
    array = cw.open(store / "in/t", **options)
    return [
        array,
        cw.open_group(store, **options)["in"]["t"],
        cw.open([store], concat="time", **options)["in/t"],
        pickle.loads(pickle.dumps(array)),
        pickle.loads(pickle.dumps(array * 1)),
        xr.open_dataset(store, engine="chunkwise", group="in", **options).t.data,
    ]


def test_a_lost_chunk_is_an_error_however_the_array_is_opened(store):
    for array in openings(store):
        assert_same(array[:4], VALUES[:4])
        with pytest.raises(cw.DataError, match=rf"t/(c/)?1 {LOST}"):
            int(array.sum())
    for array in openings(store, missing="fill"):
        assert_same(array, FILLED)


def test_without_the_record_it_is_an_error_only_on_request(store):
    (store / "in/t/chunkwise.json").unlink()
    for array in openings(store):
        assert_same(array, FILLED)
    for array in openings(store, missing="error"):
        with pytest.raises(cw.DataError, match=r"t/(c/)?1 is absent"):
            int(array.sum())


def test_converting_and_verifying(store, tmp_path):
    with pytest.raises(cw.DataError, match=LOST):
        cw.convert(store, tmp_path / "copy")
    (damage,) = cw.verify(store).damage
    assert "lacks 1 of its 2 chunks" in damage.message and 'missing="fill"' in damage.message
    assert cw.verify(store, missing="fill")
    cw.convert(store, tmp_path / "copy", missing="fill")
    assert guarded_chunks(tmp_path / "copy/in/t") == [0, 1]


def test_the_command_fails_and_writes_nothing(store, tmp_path):
    for words in (["eval", "sum(t)", f"t={store}/in/t"], ["convert", store, tmp_path / "copy"]):
        assert "--missing fill" in run_cli(*words, status=1).stderr
        assert not (tmp_path / "copy").exists()
        run_cli(*words, "--missing", "eror", status=2)
        run_cli(*words, "--missing", "fill")


def test_a_chunk_that_a_zip_file_lacks(store, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", store)
    with pytest.raises(cw.DataError, match=LOST):
        np.asarray(cw.open(archive)["in/t"])


def test_nczarr(tmp_path):
    cw.asarray(VALUES).save(tmp_path, "t", format="nczarr", chunk_shape=(4,))
    cw.asarray(VALUES).save(tmp_path, "u")
    cw.open(tmp_path / "t", "r+").attrs["units"] = "K"
    assert guarded_chunks(tmp_path / "t") == [0, 1]


@pytest.mark.parametrize("format", ["zarr3", "zarr2", "nczarr"])
def test_a_scalar(tmp_path, format):
    cw.asarray(2.5).save(tmp_path, "s", format=format).attrs["units"] = "K"
    (tmp_path / "s" / ("c" if format == "zarr3" else "0")).unlink()
    assert not cw.verify(tmp_path)
    with pytest.raises(cw.DataError, match=LOST):
        cw.open(tmp_path / "s").item()


def test_the_record_follows_our_own_changes(array, tmp_path):
    for number in range(6):
        array.attrs["edits"] = number
    array[2:6] = 0
    assert guarded_chunks(tmp_path) == [0, 1, 2, 3]
    array.append([0, 0, 0])
    assert guarded_chunks(tmp_path) == [0, 1, 2, 3, 4, 5]
    array.resize(3)
    array.resize(8)
    array.append([1, 1])
    assert guarded_chunks(tmp_path) == [0, 1]
    array[:8] += 1
    assert guarded_chunks(tmp_path) == [0, 1]
    array.insert(0, [5, 5])
    assert guarded_chunks(tmp_path) == [0, 1, 2, 3, 4, 5]
    array.delete(slice(2, 8))
    assert guarded_chunks(tmp_path) == [0, 1, 2]
    cw.create(tmp_path, 6, "i8", chunk_shape=(2,), overwrite=True).insert(0, [5, 5])
    assert guarded_chunks(tmp_path) == []


def test_growth_along_two_axes(tmp_path):
    array = cw.ones((2, 2)).save(tmp_path, chunk_shape=(2, 2))
    array.append(np.ones((2, 2)), axis=1)
    array.resize((4, 4))
    array.append(np.ones((4, 2)), axis=1)
    assert (array.sum().item(), bool(cw.verify(tmp_path))) == (16, True)
    (tmp_path / "c/0/1").unlink()
    assert cw.verify(tmp_path).damage[0].message.count("c/") == 1


def test_only_a_write_to_all_of_a_lost_chunk_mends_it(tmp_path):
    array = cw.asarray(VALUES).save(tmp_path, chunk_shape=(4,), block_shape=(2,))
    (tmp_path / "c/1").unlink()
    for part in (np.s_[4], np.s_[4:6]):
        with pytest.raises(cw.DataError, match=LOST):
            array[part] = 9
    array[4:] = 9
    assert_same(array, [1, 2, 3, 4, 9, 9, 9, 9])


@pytest.mark.filterwarnings("error")
def test_other_programs_see_nothing_of_the_record(format, tmp_path):
    variable = cw.asarray(VALUES)
    variable.dims, variable.attrs = ("x",), {"units": "K"}
    cw.save({"t": variable}, tmp_path, format=format, chunk_shape=(2,))
    group = zarr.open_group(tmp_path, use_consolidated=False)
    assert [name for name, _ in group.members(max_depth=None)] == ["t"]
    assert group["t"].nchunks_initialized == 4
    assert open_tensorstore(tmp_path / "t", format).read().result().tolist() == VALUES.tolist()
    assert xr.open_zarr(tmp_path, chunks=None).t.attrs == {"units": "K"}


def open_tensorstore(path, format):
    driver = "zarr3" if format == "zarr3" else "zarr"
    return tensorstore.open({"driver": driver, "kvstore": f"file://{path}"}).result()


@pytest.mark.parametrize("library", ["zarr", "tensorstore"])
def test_chunks_that_another_program_drops_by_shrinking_are_not_lost(
    array, format, tmp_path, library
):
    for extent in (4, 8):
        if library == "zarr":
            zarr.open_array(tmp_path).resize(extent)
        else:
            open_tensorstore(tmp_path, format).resize(exclusive_max=[extent]).result()
    assert_same(array, FILLED)
    # These bring back the very metadata that the save wrote.
    array.resize(10)
    array.resize(8)
    assert_same(array, FILLED)
    assert cw.verify(tmp_path)


def test_an_array_that_another_program_makes_anew_has_lost_nothing(array, format, tmp_path):
    version = int(format[-1])
    zarr.create_array(
        tmp_path, data=np.array(FILLED), chunks=2, zarr_format=version, overwrite=True
    )
    assert_same(cw.open(tmp_path), FILLED)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_what_xarray_appends_may_lack_chunks(format, tmp_path):
    variable = cw.ones(4)
    variable.dims = ("x",)
    cw.save({"t": variable}, tmp_path, format=format, chunk_shape=(2,))
    xr.Dataset({"t": ("x", [0.0, 0, np.nan, np.nan])}).to_zarr(tmp_path, append_dim="x")
    assert_same(cw.open(tmp_path / "t"), xr.open_zarr(tmp_path, chunks=None).t.values)
    assert cw.verify(tmp_path)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_coordinates_that_xarray_writes_again_and_drops_are_not_lost(format, tmp_path):
    dataset = xr.Dataset({"t": ("level", [1.0])}, {"level": [0], "crs": 0})
    cw.save(dataset, tmp_path / "g", format=format)
    # Without chunkwise in the process, this is what xarray does by default.
    dataset.rename(t="u").to_zarr(tmp_path / "g", mode="a", write_empty_chunks=False)
    assert cw.verify(tmp_path / "g")
    assert xr.load_dataset(tmp_path / "g", engine="chunkwise").t.equals(dataset.t)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("value", [0, np.nan])
def test_xarray_keeps_the_chunks_that_it_sets_to_the_fill_value(format, value, tmp_path):
    dataset = xr.Dataset({"t": ("x", np.ones(4))})
    cw.save(dataset, tmp_path / "g", format=format, chunk_shape=(2,))
    (dataset * value).to_zarr(tmp_path / "g", mode="r+")
    assert_same(cw.open(tmp_path / "g/t"), np.ones(4) * value)


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}', '{"version": 1, "shape": [8, 8]}'])
def test_a_record_that_cannot_be_understood_counts_as_none(array, tmp_path, text):
    (tmp_path / "chunkwise.json").write_text(text)
    assert guarded_chunks(tmp_path) == []
    cw.open(tmp_path, "r+").append([9])


def test_a_record_of_the_first_version():
    with pytest.raises(cw.DataError, match=LOST):
        np.asarray(cw.open(ROOT / "tests/data/save_record/version-1"))


def test_what_ranks_save_together(format, tmp_path):
    options = {"format": format, "chunk_shape": (2,)}
    on_ranks(2, lambda comm: cw.zeros(8).save(tmp_path / "a", comm=comm, **options))
    assert guarded_chunks(tmp_path / "a") == [0, 1, 2, 3]


def test_what_a_team_writes(tmp_path):
    with Team() as team, Run(team, tmp_path / "run") as run:
        part = team.distribute(8, "block")
        team.write(tmp_path / "alone", VALUES, part)
        run.define("u", part, chunk_shape=(8,))
        run.define("gathered", part)
        for step in range(2):
            run.timestep(step, {"u": VALUES, "gathered": VALUES})
        run.checkpoint(1, {"u": VALUES})
    chunks = {"alone": "c/0", "run/checkpoints/1/u": "c/0", "run/series/u": "c/1/0"}
    chunks["run/series/gathered"] = "c/0/0"
    for name, chunk in chunks.items():
        os.remove(tmp_path / name / chunk)
        with pytest.raises(cw.DataError, match=LOST):
            np.asarray(cw.open(tmp_path / name))
