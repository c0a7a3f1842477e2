"""A change that fails or is killed leaves the old array or the new one, and nothing for long."""

import shutil
import sys
from pathlib import Path

import pytest

import chunkwise as cw
from support.changes import OLD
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
