"""Zarr's rectilinear chunk grid. newest_zarr.py has the tests against zarr-python."""

import json
import pickle

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same, run_cli

VALUES = np.random.default_rng(0).random((90, 40))
MONTHS = [(31, 28, 31), 16]


@pytest.fixture
def path(tmp_path):
    cw.asarray(VALUES).save(tmp_path / "a", chunk_shape=MONTHS, dims=("time", "x"))
    return tmp_path / "a"


def with_sizes(path, sizes):
    document = json.loads((path / "zarr.json").read_text())
    document["chunk_grid"]["configuration"]["chunk_shapes"] = sizes
    (path / "zarr.json").write_text(json.dumps(document))
    return path


def test_it_is_read_copied_pickled_and_verified(path, tmp_path):
    assert_same(pickle.loads(pickle.dumps(cw.open(path)[40:] + 1)), VALUES[40:] + 1)
    run_cli("convert", path, tmp_path / "b.nc")
    assert_same(cw.open(tmp_path / "b.nc/data"), VALUES)
    assert cw.verify(path)
    assert cw.open(path).nbytes_stored == sum(x.stat().st_size for x in path.glob("c/*/*"))


def test_a_selection_reads_only_its_chunks_and_a_lost_one_is_named(path):
    (path / "c/1/0").unlink()
    assert_same(cw.open(path)[:31], VALUES[:31])
    with pytest.raises(cw.DataError, match="c/1/0 is absent"):
        np.asarray(cw.open(path))
    assert not cw.verify(path)
    assert not np.asarray(cw.open(path, missing="fill")[31:59, :16]).any()


def test_attributes_change_and_values_do_not(path):
    array = cw.open(path, mode="r+")
    array.attrs["units"] = "K"
    assert (array.attrs, cw.open(path).attrs) == ({"units": "K"}, {"units": "K"})
    for change in (lambda: array.__setitem__(0, 1), lambda: array.append(VALUES)):
        with pytest.raises(ValueError, match="rectilinear"):
            change()
    assert_same(array, VALUES)


def test_it_may_be_its_own_input_and_then_old_handles_are_stale(path):
    old = cw.open(path)
    (old[::-1] * 2).save(path, chunk_shape=[(1, 89), 40], overwrite=True)
    assert_same(cw.open(path), VALUES[::-1] * 2)
    with pytest.raises(cw.StaleError):
        np.asarray(old)


def test_sizes_that_a_regular_grid_has_give_that(tmp_path):
    saved = cw.asarray(VALUES).save(tmp_path / "a", chunk_shape=[(40, 40, 10), 8], format="zarr2")
    assert saved.chunk_shape == (40, 8)


def test_strings(tmp_path):
    words = np.array([f"word {number}" * number for number in range(50)], "T")
    saved = cw.asarray(words).save(tmp_path / "a", chunk_shape=[(3, 40, 9)])
    assert saved.tolist() == words.tolist() and saved[2:5].tolist() == words[2:5].tolist()


def test_more_chunks_wait_than_the_budget_holds(tmp_path):
    values = cw.arange(900 * 30_000, dtype="f4").reshape(900, 30_000)
    with cw.config(memory="32MiB"):
        saved = values.save(tmp_path / "a", chunk_shape=[(400, 500), (900, 1100) * 15])
        assert cw.all(saved == values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chunk_shape": [(31, 28), 16]}, "cover 59 of the 90"),
        ({"chunk_shape": [(45, 40), 16]}, "cover 85 of the 90"),
        ({"chunk_shape": [(0, 90), 16]}, "positive"),
        ({"chunk_shape": [(), 16]}, "cover 0"),
        ({"chunk_shape": [(31, 59)]}, "do not suit"),
        ({"chunk_shape": [(31, 59), 16], "block_shape": (59, 4)}, "do not divide"),
        ({"chunk_shape": MONTHS, "format": "zarr2"}, "need Zarr v3"),
        ({"chunk_shape": MONTHS, "format": "netcdf"}, "need Zarr v3"),
    ],
)
def test_bad_sizes_are_refused(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        cw.asarray(VALUES).save(tmp_path / "a", **options)
    assert not list(tmp_path.iterdir())


def test_only_a_save_takes_sizes(tmp_path):
    with pytest.raises(ValueError, match="only save and convert"):
        cw.create(tmp_path / "a", (90, 40), "f4", chunk_shape=MONTHS)


@pytest.mark.parametrize(
    "sizes",
    [
        [[31], 16],
        [[[31, 0]], 16],
        [-1, 16],
        [["a"], 16],
        [16],
        5,
        [[2**63], 1],
        [[2**62, 1], 2**62],
    ],
)
def test_a_malformed_grid_is_a_data_error(sizes, path):
    with pytest.raises(cw.DataError, match="zarr.json"):
        cw.open(with_sizes(path, sizes))


def test_a_long_run_of_chunks_takes_no_room(path):
    assert_same(cw.open(with_sizes(path, [[31, 28, [31, 2**60]], [[16, 2**62]]])), VALUES)
