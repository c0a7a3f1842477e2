"""Processes that write to one array or group lose none of each other's changes."""

import fcntl
import signal
import threading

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


@pytest.mark.parametrize("place", ["zarr", "mapped memory"])
def test_disjoint_large_masks(tmp_path, place):
    size = 900_001
    if place == "zarr":
        cw.create(tmp_path / "a", (size,), "i4", chunk_shape=(300_000,))
    else:
        np.zeros(size, "i4").tofile(tmp_path / "a")
    code = f"""if True:
        import numpy as np
        array = cw.open(path, "r+") if {place == "zarr"} else cw.wrap(np.memmap(path, "i4"))
        array[np.arange({size}) % count == me] = me + 1
    """
    run_together(code, tmp_path / "a")
    found = cw.open(tmp_path / "a") if place == "zarr" else np.fromfile(tmp_path / "a", "i4")
    np.testing.assert_array_equal(found, np.arange(size) % 3 + 1)


def test_updates_of_the_same_elements_all_count(tmp_path):
    cw.create(tmp_path / "a", (4, 6), "i4", chunk_shape=(2, 2))
    code = """if True:
        array = cw.open(path, mode="r+")
        for _ in range(10):
            array[0, 0] += 1
            array[:, 1:3] += 1
            array[[1, 3], 5] += 1
    """
    run_together(code, tmp_path / "a")
    expected = np.zeros((4, 6), "i4")
    expected[0, 0] = expected[:, 1:3] = expected[[1, 3], 5] = 30
    assert_same(cw.open(tmp_path / "a"), expected)
    assert not list(tmp_path.rglob(".chunkwise-*"))


def meeting(code, path, values):
    """Return `values`, lazily. Before any is computed, another process changes `array`."""
    todo = [f"import sys, chunkwise as cw; path = sys.argv[1]; array = cw.open(path, 'r+'); {code}"]
    lock = threading.Lock()

    def compute(out, window):
        with lock:
            if todo:
                run_python(todo.pop(), path)
        out[...] = np.array(values)[window.slices]

    return cw.generate(compute, (len(values),), "i8")


@pytest.mark.parametrize("key", [np.s_[4:], np.s_[...]], ids=["one element", "all"])
@pytest.mark.parametrize("options", [{"block_shape": (2,)}, {"format": "zarr2"}])
def test_an_assignment_keeps_what_is_appended_meanwhile(tmp_path, options, key):
    values = np.arange(1, 6)
    array = cw.wrap(values).save(tmp_path, chunk_shape=(4,), **options)
    values[key] = -1
    array[key] = meeting("array.append([6, 7])", tmp_path, [-1])
    np.testing.assert_array_equal(zarr.open_array(tmp_path)[...], [*values, 6, 7])


def test_an_append_keeps_what_is_assigned_meanwhile(tmp_path):
    array = cw.arange(5).save(tmp_path, chunk_shape=(4,))
    array.append(meeting("array[...] = 9", tmp_path, [6, 7]))
    assert array.tolist() == [9, 9, 9, 9, 9, 6, 7]


WRITES = {
    "assign": lambda array, values: array.__setitem__(..., values),
    "append": lambda array, values: array.append(values),
    "update": lambda array, values: array.__iadd__(values),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_does_not_reach_an_array_that_has_taken_the_place_of_its_own(tmp_path, write):
    path = tmp_path / "a"
    array = cw.arange(8).save(path, chunk_shape=(2,))
    overwrite = "cw.create(path, (20,), 'f4', chunk_shape=(5,), overwrite=True)"
    with pytest.raises(cw.StaleError):
        WRITES[write](array, meeting(overwrite, path, [-1] * 8))
    assert [file.name for file in path.rglob("*") if file.is_file()] == ["zarr.json"]
    assert_same(cw.open(path), np.zeros(20, "f4"))


def test_assignments_are_not_lost_to_a_rewrite(tmp_path):
    cw.create(tmp_path / "a", (30, 3), "i4", chunk_shape=(8, 3))
    code = """if True:
        array = cw.open(path, mode="r+")
        row = 0
        while row < (30 if me else 10):
            try:
                if me:
                    array[row, me] = row + 1
                else:
                    array[...] = array + [1, 0, 0]
                row += 1
            except cw.StaleError:
                pass
    """
    run_together(code, tmp_path / "a")
    assert cw.open(tmp_path / "a").tolist() == [[10, row, row] for row in range(1, 31)]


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
