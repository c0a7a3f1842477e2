"""A change that fails or is killed leaves the old array or the new one, and nothing for long."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.changes import LAYOUT, OLD
from support.compare import assert_same
from support.programs import run, run_python

HERE = Path(__file__).parent
FINDS_SUPPORT = f"import sys; sys.path.insert(0, {str(HERE.parent)!r})\n"


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", HERE / "faults.c", "-o", library])
    return library


@pytest.mark.parametrize(
    ("fault", "form"),
    [
        ("error", "zarr3"),
        ("error without locks", "zarr3"),
        ("full", "zarr3"),
        ("kill", "zarr3"),
        pytest.param("kill without locks", "zarr3", marks=pytest.mark.large),
        ("kill", "zarr2"),
        ("kill", "zip"),
        ("full", "zip"),
        ("full", "npy"),
        ("error", "nc"),
        ("full", "nc"),
        ("kill", "nc"),
        ("error", "b2nd"),
        ("kill", "b2nd"),
    ],
)
def test_a_fault_at_each_call_in_turn(tmp_path, faults, fault, form):
    code = FINDS_SUPPORT + "import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    run_python(code, HERE / "each_call.py", tmp_path, fault, form, env={"LD_PRELOAD": str(faults)})


def hidden(folder):
    return list(folder.rglob(".chunkwise-*"))


def test_a_save_that_is_under_way_is_no_leftover(tmp_path):
    path = tmp_path / "a"
    cw.wrap(-OLD).save(path)
    code = "import sys, chunkwise as cw; cw.open(sys.argv[1]).save(sys.argv[1], overwrite=True)"
    waiting = []
    with cw.config(progress=lambda now: waiting or waiting.append(run_python(code, path))):
        cw.wrap(OLD).save(path, overwrite=True)
    assert waiting and not hidden(tmp_path)
    assert_same(cw.open(path), OLD)


def test_a_save_whose_hidden_folder_is_removed_fails(tmp_path):
    path = tmp_path / "a"
    cw.wrap(-OLD).save(path)

    def tidy(now):
        for folder in tmp_path.glob(".chunkwise-*"):
            shutil.rmtree(folder)

    with cw.config(progress=tidy), pytest.raises(cw.StaleError, match="was removed while"):
        cw.wrap(OLD).save(path, overwrite=True)
    assert_same(cw.open(path), -OLD)


def test_a_killed_save_of_a_member_is_cleaned_up_though_its_group_is_new(tmp_path):
    code = """if True:
        import os, sys, chunkwise as cw
        cw.config(progress=lambda now: os.kill(os.getpid(), 9))
        cw.arange(9).save(sys.argv[1], name="x")
    """
    run([sys.executable, "-c", code, tmp_path / "g"], status=-9)
    assert hidden(tmp_path)
    cw.arange(9).save(tmp_path / "g", name="y")
    cw.arange(9).save(tmp_path / "g", name="x")
    assert not hidden(tmp_path)


KILLED_SAVE = """if True:
    import os, sys, chunkwise as cw
    cw.config(progress=lambda now: os.kill(os.getpid(), 9))
    cw.arange(9).save(sys.argv[1])
"""


@pytest.mark.parametrize(("killed", "following"), [("a.zarr", "b.npy"), ("a.nc", "b.zarr")])
def test_a_killed_save_is_cleaned_up_by_any_other_in_its_folder(tmp_path, killed, following):
    run([sys.executable, "-c", KILLED_SAVE, tmp_path / killed], status=-9)
    assert hidden(tmp_path)
    cw.arange(9).save(tmp_path / following)
    assert [path.name for path in tmp_path.iterdir()] == [following]


def test_a_save_of_another_machine_with_this_name_is_no_leftover(tmp_path):
    run([sys.executable, "-c", KILLED_SAVE, tmp_path / "a"], status=-9)
    (work,) = tmp_path.glob(".chunkwise-*/*")
    theirs = work.rename(work.with_name(".chunkwise-another-boot.0"))
    cw.arange(9).save(tmp_path / "b")
    assert theirs.exists()
    os.utime(theirs, (0, 0))  # As if this machine had left it before it restarted.
    cw.arange(9).save(tmp_path / "c")
    assert not hidden(tmp_path)


def files_in(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failed_append_gives_its_space_back(tmp_path, axis, failure):
    array = cw.wrap(OLD).save(tmp_path, **LAYOUT)
    before = files_in(tmp_path)

    def fail_late(out, window):
        if window.start[axis] > 30:
            raise failure
        out[...] = 1

    shape = (7, 40) if axis else (40, 4)
    with cw.config(threads=1), pytest.raises(failure):
        array.append(cw.generate(fail_late, shape, "i4", block_shape=(4, 4)), axis=axis)
    assert files_in(tmp_path) == before
    assert_same(cw.open(tmp_path), OLD)


def test_the_next_append_removes_what_a_killed_one_wrote(tmp_path):
    array = cw.wrap(OLD).save(tmp_path, **LAYOUT)
    code = """if True:
        import os, sys, chunkwise as cw
        def die_late(out, window):
            out[...] = 1
            if window.start[0] > 30:
                os.kill(os.getpid(), 9)
        cw.config(threads=1)
        cw.open(sys.argv[1], "r+").append(cw.generate(die_late, (40, 4), "i4", block_shape=(4, 4)))
    """
    run([sys.executable, "-c", code, tmp_path], status=-9)
    assert (tmp_path / "c/5/0").exists()
    array[0, 0] = 1
    array.append(0)
    names = sorted(str(path.relative_to(tmp_path)) for path in files_in(tmp_path))
    assert names == ["c/0/0", "c/1/0", "chunkwise.json", "zarr.json"]


def _add_one(values):
    values += 1


def _shift(values):
    values[1:] = values[:-1]


def _reverse_through_a_wrapped_peer(array, path):
    array[...] = cw.wrap(zarr.open_array(path, mode="r"))[::-1]


#: What to do to the array at a path, and the same for NumPy.
READING_THEIR_TARGET = {
    "sort": (lambda a, path: a.sort(axis=0), lambda x: x.sort(axis=0)),
    "operator": (lambda a, path: _add_one(a), _add_one),
    "operator on a view": (lambda a, path: _add_one(a.T[::-1].reshape(-1)), _add_one),
    "shift": (lambda a, path: _shift(a), _shift),
    "blocks": (lambda a, path: a.update_blocks(lambda _, values: _add_one(values)), _add_one),
    "wrapped": (_reverse_through_a_wrapped_peer, lambda x: np.copyto(x, x[::-1])),
}


@pytest.mark.parametrize("name", READING_THEIR_TARGET)
def test_an_interrupted_change_that_reads_its_target_leaves_the_old_array(tmp_path, name):
    change, change_numpy = READING_THEIR_TARGET[name]
    values = np.random.default_rng(0).permutation(80).reshape(20, 4)
    path = tmp_path / "a"
    array = cw.wrap(values).save(path, chunk_shape=(1, 4), codec="none")

    def interrupt_once_a_chunk_is_written(now):
        if any(file.stat().st_ino not in inodes for file in tmp_path.rglob("c/*/0")):
            raise KeyboardInterrupt

    inodes = {file.stat().st_ino for file in path.rglob("c/*/0")}
    with cw.config(progress=interrupt_once_a_chunk_is_written), pytest.raises(KeyboardInterrupt):
        change(array, path)
    assert_same(cw.open(path), values)
    change(array, path)
    change_numpy(values)
    assert_same(cw.open(path), values)
    assert not hidden(tmp_path)


@pytest.mark.parametrize(
    "find",
    [
        lambda group: cw.open(group / "a"),
        lambda group: next(iter(cw.open(group).values())),
    ],
    ids=["by its path", "by listing its group"],
)
def test_an_overwrite_that_died_between_its_two_renames_is_undone(tmp_path, find):
    cw.save({"a": cw.wrap(OLD)}, tmp_path)
    swap = tmp_path / ".chunkwise-swap.a"
    cw.wrap(-OLD).save(tmp_path / "b")
    swap.mkdir()
    (tmp_path / "b").rename(swap / "new")
    (tmp_path / "a").rename(swap / "old")
    assert_same(find(tmp_path), OLD)
    assert not hidden(tmp_path)


def test_without_locks_a_change_that_another_meets_raises(tmp_path, faults):
    code = """if True:
        import ctypes, subprocess, sys, pytest, chunkwise as cw
        ctypes.CDLL(None).faults_drop_extras()
        array = cw.arange(4).save(sys.argv[1], chunk_shape=(2,))
        def meeting(change):
            start = "import ctypes, sys, chunkwise as cw; ctypes.CDLL(None).faults_drop_extras()"
            code = f"{start}; array = cw.open(sys.argv[1], 'r+'); {change}"
            todo = [[sys.executable, "-c", code, sys.argv[1]]]
            return cw.config(progress=lambda now: todo and subprocess.run(todo.pop(), check=True))
        with meeting("array[0] = 7"), pytest.raises(cw.StaleError):
            array += 1
        with meeting("array.append([8])"), pytest.raises(cw.StaleError):
            array.append([9])
    """
    run_python(code, tmp_path / "a", env={"LD_PRELOAD": str(faults)})
    assert_same(cw.open(tmp_path / "a"), np.array([7, 1, 2, 3, 8]))


LIMITS = {
    "a read-only folder": ("os.geteuid() == 0 and os.seteuid(65534)", "EACCES"),
    "a limit on the size of files": (
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))",
        "EFBIG",
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_where_nothing_can_be_written_nothing_changes(limit):
    setup, code_name = LIMITS[limit]
    code = f"""if True:
        import errno, os, resource, tempfile
        from pathlib import Path
        import numpy as np, pytest, chunkwise as cw
        from support.changes import CHANGES, LAYOUT, OLD, outcome
        with tempfile.TemporaryDirectory() as folder:
            for name in ("a", "source"):
                cw.wrap(OLD).save(f"{{folder}}/{{name}}", **LAYOUT)
            files = lambda: set(filter(os.path.isfile, Path(folder).rglob("*")))
            before = files()
            for place, _, _ in os.walk(folder):
                os.chmod(place, 0o555 if "{code_name}" == "EACCES" else 0o755)
            user = os.geteuid()
            {setup}
            for name, change in CHANGES.items():
                path = f"{{folder}}/{{'b' if change.makes_array else 'a'}}"
                with pytest.raises(OSError, match=folder) as caught:
                    change.run(path)
                assert caught.value.errno == errno.{code_name}, caught.value
                assert outcome(path, name) == ("none" if change.makes_array else "old")
                assert files() == before and not list(Path(folder).rglob(".chunkwise-*"))
            os.seteuid(user)
    """
    run_python(FINDS_SUPPORT + code)


def test_with_few_file_descriptors_a_change_works_or_fails_cleanly(tmp_path):
    code = """if True:
        import errno, os, resource, shutil
        import numpy as np, chunkwise as cw
        from support.changes import CHANGES, LAYOUT, OLD, outcome
        folder = sys.argv[1]
        cw.config(threads=2)
        cw.wrap(OLD).save(f"{folder}/source", **LAYOUT)
        many = cw.arange(400).save(f"{folder}/many", chunk_shape=(4,), block_shape=(2,))
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        used = len(os.listdir("/proc/self/fd")) - 1
        for spare in (12, 5, 3, 2, 1, 0):
            for name, change in CHANGES.items():
                path = f"{folder}/{name}{spare}"
                if not change.makes_array:
                    shutil.copytree(f"{folder}/source", path)
                resource.setrlimit(resource.RLIMIT_NOFILE, (used + spare, usual[1]))
                try:
                    change.run(path)
                    assert spare > 0 and outcome(path, name) == "new"
                    if spare == 12:
                        assert (many + many[::-1]).min().item() == 399
                except OSError as error:
                    assert error.errno == errno.EMFILE and spare < 12, error
                resource.setrlimit(resource.RLIMIT_NOFILE, usual)
                assert outcome(path, name) != "none" or change.makes_array
        assert len(os.listdir("/proc/self/fd")) - 1 == used
    """
    run_python(FINDS_SUPPORT + code, tmp_path)
