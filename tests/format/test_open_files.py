"""More files as operands than the process has descriptors or mappings."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same, run_python

FILES = 100
FORMS = [("zip", None), ("b2nd", None), ("b2nd", "b2nd-directory"), ("npy", None)]


@pytest.fixture(autouse=True)
def _few_descriptors():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 64, usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)


def opened_copies(path):
    copy = shutil.copytree if path.is_dir() else shutil.copy
    return [cw.open(copy(path, path.with_stem(str(i)))) for i in range(FILES)]


@pytest.mark.parametrize(("suffix", "format"), FORMS)
def test_all_are_read(suffix, format, tmp_path):
    path = tmp_path / f"a.{suffix}"
    cw.arange(10).save(path, format=format)
    assert_same(cw.stack(opened_copies(path)), np.tile(np.arange(10), (FILES, 1)))


@pytest.mark.parametrize("suffix", ["zip", "b2nd"])
@pytest.mark.parametrize("change", ["remove", "replace"])
def test_a_file_that_is_opened_again_must_be_the_same(suffix, change, tmp_path):
    path = tmp_path / f"a.{suffix}"
    first = cw.arange(10).save(path, codec="none")
    other = tmp_path / f"other.{suffix}"
    cw.arange(10, 20).save(other, codec="none")
    later = opened_copies(other)
    os.remove(path) if change == "remove" else os.replace(other, path)
    with pytest.raises(cw.StaleError, match=path.name):
        np.asarray(first)
    assert_same(later[0], np.arange(10, 20))


def test_only_some_npy_files_are_mapped(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(10))
    arrays = [cw.open(path) for _ in range(9000)]
    assert Path("/proc/self/maps").read_text().count(str(path)) < len(arrays)
    assert_same(arrays[0] + arrays[-1], 2 * np.arange(10))
    np.save(path, np.arange(11))
    with pytest.raises(cw.StaleError):
        np.asarray(arrays[-1])


def test_a_npy_file_may_be_larger_than_the_room_for_mappings(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
import chunkwise as cw
print(int(cw.arange(3 * 10**7).reshape(3, 1000, -1).save("a.npy").sum()))
bytearray(2**27)  # Threads for I/O have left room.
"""
    printed = run_python(code, env={"OPENBLAS_NUM_THREADS": "1"}, cwd=tmp_path).stdout
    values = np.arange(3 * 10**7).reshape(3, 1000, -1)
    assert int(printed) == values.sum()
    assert np.array_equal(np.load(tmp_path / "a.npy", mmap_mode="r"), values)
    os.remove(tmp_path / "a.npy")
