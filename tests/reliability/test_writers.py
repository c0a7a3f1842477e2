"""Processes that write to one array or group lose none of each other's changes."""

import fcntl
import signal

import h5py
import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.programs import run_python
from support.writers import run_together


@pytest.mark.parametrize(
    "options", [{"block_shape": (4, 3)}, {"block_shape": (1, 1)}, {"format": "zarr2"}]
)
def test_parts_of_one_chunk(tmp_path, options):
    cw.create(tmp_path / "a", (60, 3), "i4", chunk_shape=(12, 3), **options)
    code = """if True:
        array = cw.open(path, mode="r+")
        for row in range(60):
            array[row, me] = 3 * row + me + 1
    """
    run_together(code, tmp_path / "a")
    assert_same(cw.open(tmp_path / "a"), np.arange(1, 181, dtype="i4").reshape(60, 3))
    assert not list(tmp_path.rglob(".chunkwise-*"))


@pytest.mark.parametrize("form", ["zarr3", "zarr2", "nczarr"])
def test_attributes_and_members(tmp_path, form):
    code = f"""if True:
        cw.arange(3).save(path, name="deep/own%d" % me, format="{form}")
        group = cw.open(path, mode="r+")
        if me == 0:
            group["shared"] = cw.arange(3)
        while "shared" not in group:
            pass
        shared = group["shared"]
        for i in range(8):
            shared.attrs["k%d_%d" % (me, i)] = group.attrs["k%d_%d" % (me, i)] = i
        del shared.attrs["k%d_0" % me], group.attrs["k%d_0" % me]
    """
    run_together(code, tmp_path / "g")
    expected = {f"k{me}_{i}": i for me in range(3) for i in range(1, 8)}
    group = cw.open(tmp_path / "g")
    assert group.attrs == expected and group["shared"].attrs == expected
    peer = zarr.open_consolidated(tmp_path / "g", mode="r")
    assert sorted(peer["deep"]) == ["own0", "own1", "own2"]
    assert peer["shared"].attrs.asdict().items() >= expected.items()


def test_an_attribute_that_was_set_after_opening_stays(tmp_path):
    array = cw.create(tmp_path / "a", 3, "i4", attrs={"first": 1, "gone": 2})
    zarr.open_array(tmp_path / "a", mode="r+").attrs["theirs"] = 3
    array.attrs.update(first=4, last=5)
    del array.attrs["gone"]
    assert list(array.attrs.items()) == [("first", 4), ("theirs", 3), ("last", 5)]


def test_appends_and_insertions_take_turns(tmp_path):
    cw.create(tmp_path / "a", (0,), "i4", chunk_shape=(8,))
    code = """if True:
        array = cw.open(path, mode="r+")
        todo = list(range(me + 1, 31, count))
        while todo:
            try:
                array.append(todo[-1:]) if me else array.insert(0, todo[-1])
                todo.pop()
            except cw.StaleError:
                pass
    """
    run_together(code, tmp_path / "a")
    assert sorted(np.asarray(cw.open(tmp_path / "a"))) == list(range(1, 31))


def test_an_interrupt_ends_the_wait_for_a_chunk(tmp_path):
    cw.arange(4).save(tmp_path / "a")
    code = """if True:
        import signal, sys, chunkwise as cw
        array = cw.open(sys.argv[1], mode="r+")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        array[0] = 7
    """
    with open(tmp_path / "a/c/0") as chunk:
        fcntl.flock(chunk, fcntl.LOCK_EX)
        run_python(code, tmp_path / "a", status=-signal.SIGINT)
    assert_same(cw.open(tmp_path / "a"), np.arange(4))


def test_variables_that_are_added_to_one_netcdf_file(tmp_path):
    cw.arange(3).save(tmp_path / "a.nc", name="first")
    code = """if True:
        todo = list(range(me, 30, count))
        while todo:
            try:
                cw.arange(3).save(path, name="v%d" % todo[-1])
                todo.pop()
            except cw.StaleError:
                pass
    """
    with h5py.File(tmp_path / "a.nc"):  # A reader's lock keeps nobody waiting.
        run_together(code, tmp_path / "a.nc")
    assert set(cw.open(tmp_path / "a.nc")) == {"first", *(f"v{i}" for i in range(30))}
