"""An evaluation sees one version of each stored operand, or raises StaleError."""

import itertools
import os
import pickle
import shutil
import signal
import threading

import blosc2
import netCDF4
import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.changing import interrupted_by
from support.compare import assert_same
from support.programs import run_cli, run_python
from support.ranks import outcomes

OLD = np.arange(1.0, 1001)
NEW = -OLD
LAYOUT = {"chunk_shape": (100,), "block_shape": (50,)}
ZARR = ["zarr3", "zarr2", "nczarr"]


@pytest.fixture(autouse=True)
def one_thread():
    with cw.config(threads=1):
        yield


def save(values, path, format="zarr3"):
    """Return the path of the array, which in NCZarr lies in a group."""
    name = "t" if format == "nczarr" else None
    cw.wrap(values).save(path, name, format=format, **LAYOUT)
    return path / name if name else path


def remove(path, twin):
    shutil.rmtree(path)


def replace(path, twin):
    shutil.rmtree(path)
    shutil.copytree(twin, path)


def shrink(path, twin):
    zarr.open_array(path).resize(500)


def assign(path, twin):
    peer = zarr.open_array(path)
    peer[...] = NEW[: peer.size]


@pytest.mark.parametrize("format", ZARR)
@pytest.mark.parametrize("change", [remove, replace, shrink])
def test_a_change_before_the_evaluation(tmp_path, format, change):
    path, twin = save(OLD, tmp_path / "a", format), save(NEW, tmp_path / "b", format)
    total = cw.concatenate([cw.open(path), cw.ones(3)]).sum()
    assert total.item() == OLD.sum() + 3
    change(path, twin)
    with pytest.raises(cw.StaleError, match=str(path)):
        total.item()
    with pytest.raises(cw.StaleError):
        pickle.dumps(total)


@pytest.mark.parametrize("format", ZARR)
@pytest.mark.parametrize("change", [remove, replace, shrink, assign])
def test_a_change_during_a_save_leaves_no_result(tmp_path, format, change):
    path, twin = save(OLD, tmp_path / "a", format), save(NEW, tmp_path / "b", format)
    lazy = interrupted_by(lambda: change(path, twin), cw.open(path))
    with pytest.raises(cw.StaleError, match=str(path)):
        lazy.save(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("change", [remove, replace, shrink, assign])
def test_a_change_between_two_passes(tmp_path, change):
    path, twin = save(OLD, tmp_path / "a"), save(NEW, tmp_path / "b")
    array = cw.open(path, missing="fill")
    waiting = [change]

    def after_a_pass(progress):
        while waiting:
            waiting.pop()(path, twin)

    with cw.config(progress=after_a_pass), pytest.raises(cw.StaleError):
        np.asarray(array - array.mean())


@pytest.mark.parametrize("change", [remove, replace, shrink])
def test_an_assignment_stores_no_value_of_another_version(tmp_path, change):
    path, twin = save(OLD, tmp_path / "a"), save(NEW, tmp_path / "b")
    target = cw.full(1000, 0.5).save(tmp_path / "target", **LAYOUT)
    with pytest.raises(cw.StaleError):
        target[...] = interrupted_by(lambda: change(path, twin), cw.open(path, missing="fill"))
    stored = zarr.open_array(tmp_path / "target")[...]
    assert ((stored == OLD) | (stored == 0.5)).all()


def test_an_insertion_of_values_that_change_is_not_made(tmp_path):
    path = save(OLD, tmp_path / "a")
    target = cw.arange(4.0).save(tmp_path / "target", **LAYOUT)
    with pytest.raises(cw.StaleError):
        target.insert(1, interrupted_by(lambda: assign(path, None), cw.open(path)))
    assert_same(cw.open(tmp_path / "target"), np.arange(4.0))


def test_an_array_follows_its_path_once_it_has_raised(tmp_path):
    path, twin = save(OLD, tmp_path / "a"), save(NEW, tmp_path / "b")
    array = cw.open(path)
    run_cli("convert", twin, path, "--overwrite")
    with pytest.raises(cw.StaleError, match="replaced"):
        np.asarray(array)
    assert_same(array, NEW)


def test_updates_in_place_go_on_after_those_of_another_process(tmp_path):
    array = cw.open(save(OLD, tmp_path / "a"), "r+")
    run_python(
        "import sys, chunkwise as cw; a = cw.open(sys.argv[1], 'r+'); a += 1", tmp_path / "a"
    )
    array += 1
    assert_same(array, OLD + 2)


@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
@pytest.mark.parametrize("call", [3, 5])
@pytest.mark.parametrize("library", [zarr.open_array, lambda path: cw.open(path, "r+")])
def test_appending_does_not_disturb_a_reader(tmp_path, format, call, library):
    """Two passes read the last chunk, which the append rewrites."""
    values = OLD[:430]
    path = save(values, tmp_path / "a", format)
    array = cw.open(path)
    lazy = interrupted_by(lambda: library(path).append(NEW), array[::-1], call, 50)
    assert_same(lazy + array.max(), values[::-1] + values.max())
    assert cw.open(path).shape == (1430,)


@pytest.mark.parametrize(
    ("mine", "theirs"), [(np.s_[130:470], np.s_[:130]), (np.s_[::2], np.s_[1::2])]
)
def test_only_the_elements_that_are_read_must_stay(tmp_path, mine, theirs):
    peer = zarr.open_array(save(OLD, tmp_path / "a"))
    part = cw.open(tmp_path / "a")[mine]
    assert_same(interrupted_by(lambda: peer.__setitem__(theirs, 0), part, 3, 50), OLD[mine])
    with pytest.raises(cw.StaleError, match="written to"):
        np.asarray(interrupted_by(lambda: peer.__setitem__(130, 0), part, 3, 50))


def test_new_attributes_do_not_disturb_a_reader(tmp_path):
    peer = zarr.open_array(save(OLD, tmp_path / "a"))
    assert_same(interrupted_by(lambda: peer.attrs.put({"a": 1}), cw.open(tmp_path / "a")), OLD)


@pytest.mark.parametrize("change", [remove, replace, assign])
def test_ranks_that_each_read_one_chunk_of_another_version(tmp_path, change):
    path, twin = save(OLD[:200], tmp_path / "a"), save(NEW[:200], tmp_path / "b")
    has_read = threading.Event()

    def work(comm):
        calls = itertools.count()

        def copy(block):
            if next(calls) == 1 and comm.rank == 0:
                has_read.set()
            elif comm.rank == 1 and block[0] == 101:
                assert has_read.wait(60)
                change(path, twin)
            return block

        lazy = cw.map_blocks(copy, cw.open(path), dtype="f8")
        return lazy.save(tmp_path / "out", comm=comm, codec="lz4", **LAYOUT)

    assert [type(outcome) for outcome in outcomes(2, work)] == [cw.StaleError] * 2
    assert not (tmp_path / "out").exists()


LONG = np.arange(1.0, 200_001)


def write_netcdf(path):
    with netCDF4.Dataset(path, "a") as file:
        file["data"][:] = -LONG


def write_blosc2(path):
    blosc2.open(str(path), mode="a")[:] = -LONG


def overwrite_bytes(path):
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(1000))


def replace_folder(path):
    shutil.rmtree(path)
    cw.wrap(-LONG).save(path, format="b2nd-directory", codec="none", chunk_shape=(20_000,))


@pytest.mark.parametrize("in_place", [False, True], ids=["saved", "assigned"])
@pytest.mark.parametrize(
    ("name", "format", "change"),
    [
        ("a.npy", None, lambda path: np.save(path, -LONG)),
        ("a.npy", None, lambda path: os.truncate(path, 200)),
        ("a.nc", None, write_netcdf),
        ("a.nc", None, lambda path: os.truncate(path, 200)),
        ("a.nc", None, os.remove),
        ("a.b2nd", None, write_blosc2),
        ("a.b2nd", None, overwrite_bytes),
        ("a.b2nd", None, lambda path: os.truncate(path, 200)),
        ("a.b2nd", "b2nd-directory", write_blosc2),
        ("a.b2nd", "b2nd-directory", replace_folder),
        ("a.b2nd", "b2nd-directory", shutil.rmtree),
        ("a.zip", "zarr2", overwrite_bytes),
        ("a.zip", None, lambda path: os.truncate(path, 200)),
    ],
)
def test_a_file_that_changes_during_a_pass(tmp_path, name, format, change, in_place):
    path = tmp_path / name
    layout = {} if name == "a.npy" else {"codec": "none", "chunk_shape": (20_000,)}
    cw.wrap(LONG).save(path, format=format, **layout)
    for file in [path, *path.glob("*")]:
        os.utime(file, (1, 1))  # The clock of the file system may move in steps.
    array = cw.open(path / "data" if name == "a.nc" else path)
    lazy = interrupted_by(lambda: change(path), array)
    target = cw.full(LONG.size, 0.5).save(tmp_path / "out", chunk_shape=(10_000,))
    with pytest.raises(cw.StaleError, match=name):
        if in_place:
            target[...] = lazy
        else:
            lazy.save(tmp_path / "out", overwrite=True)
    stored = zarr.open_array(tmp_path / "out")[...]
    assert ((stored == 0.5) | (in_place & (stored == LONG))).all()


@pytest.mark.parametrize("name", ["a.npy", "a.b2nd", "a.zip"])
def test_a_file_that_is_replaced_during_a_pass_is_read_to_its_end(tmp_path, name):
    array = cw.wrap(LONG).save(tmp_path / name, block_shape=None if name == "a.npy" else 20_000)
    cw.wrap(-LONG).save(tmp_path / f"new-{name}")
    assert_same(
        interrupted_by(lambda: (tmp_path / f"new-{name}").rename(tmp_path / name), array), LONG
    )


@pytest.mark.parametrize("handler", ["", "faulthandler.enable()"])
def test_only_our_own_mappings_survive_a_bus_error(tmp_path, handler):
    code = f"""
import faulthandler, os, resource, sys, numpy as np, chunkwise as cw
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
np.save("a.npy", np.ones(10**6))
ours, theirs = cw.open("a.npy"), np.load("a.npy", mmap_mode="r")
{handler}
try:
    cw.map_blocks(lambda block: os.truncate("a.npy", 200) or block, ours, dtype="f8").sum().item()
except cw.StaleError:
    print("stale", flush=True)
theirs.sum()
"""
    assert run_python(code, cwd=tmp_path, status=-signal.SIGBUS).stdout == "stale\n"
