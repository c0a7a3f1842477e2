"""More files as operands than the process has descriptors."""

import os
import resource
import shutil

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same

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
