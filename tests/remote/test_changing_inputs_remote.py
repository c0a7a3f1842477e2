"""Operands on a server that another program changes."""

import os
import pickle
import shutil

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.programs import run_cli, run_python
from support.proxy import s3_error

OLD = np.arange(1.0, 1001)
LAYOUT = {"chunk_shape": (100,), "block_shape": (50,)}


def after_the_first_pass(action):
    waiting = [action]

    def progress(_):
        while waiting:
            waiting.pop()()

    return cw.config(progress=progress)


@pytest.fixture(params=["zarr3", "zarr2"])
def format(request):
    return request.param


@pytest.fixture
def overwrite(s3, tmp_path, format):
    """Another process puts an array with the very same metadata in the place of the old one."""
    cw.wrap(OLD).save(s3.url, format=format, **LAYOUT)
    cw.wrap(-OLD).save(tmp_path / "new", format=format, **LAYOUT)
    return lambda: run_cli("convert", tmp_path / "new", s3.url, "--format", format, "--overwrite")


def test_an_overwrite_before_the_evaluation(s3, overwrite):
    array = cw.open(s3.url)
    first = array[0] + 1
    overwrite()
    with pytest.raises(cw.StaleError, match="replaced"):
        pickle.dumps(first)
    with pytest.raises(cw.StaleError):
        first.item()
    assert_same(array, -OLD)


def test_an_overwrite_between_two_passes(s3, overwrite, tmp_path):
    array = cw.open(s3.url)
    with after_the_first_pass(overwrite), pytest.raises(cw.StaleError, match="replaced"):
        (array - array.mean()).save(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("assigns", [False, True])
def test_an_overwrite_while_chunks_are_fetched(s3, overwrite, tmp_path, assigns):
    array = cw.open(s3.url)
    target = cw.full(1000, 0.5).save(tmp_path / "out", **LAYOUT)
    waiting = [overwrite]

    def rule(request):
        if request.method == "GET" and request.path.endswith("/7") and waiting:
            waiting.pop()()

    s3.proxy.rule = rule
    with pytest.raises(cw.StaleError):
        if assigns:
            target[...] = array
        else:
            array.save(tmp_path / "out", overwrite=True)
    stored = zarr.open_array(tmp_path / "out")[...]
    assert ((stored == 0.5) | (assigns & (stored == OLD))).all()


def test_appending_disturbs_no_reader_and_extends_the_record(s3, format):
    cw.wrap(OLD[:130]).save(s3.url, format=format, **LAYOUT)
    array = cw.open(s3.url)
    code = "import sys, chunkwise as cw; cw.open(sys.argv[1], 'r+').append(cw.ones(200))"
    with after_the_first_pass(lambda: run_python(code, s3.url)):
        assert_same(array - array.max(), OLD[:130] - 130)
    absent = s3_error(404, "NoSuchKey")
    s3.proxy.rule = lambda request: absent if request.path.endswith("/3") else None
    with pytest.raises(cw.DataError, match="3 is absent, though it was saved"):
        np.asarray(cw.open(s3.url))


@pytest.mark.parametrize("change", ["remove", "shrink", "assign"])
def test_a_change_behind_a_web_server(web, format, change):
    path = web.folder / "a"
    peer = zarr.create_array(path, data=OLD[:300], chunks=(100,), zarr_format=int(format[-1]))
    for file in path.rglob("*"):
        os.utime(file, (1, 1))  # The ETags of nginx count in seconds.
    actions = {
        "remove": lambda: shutil.rmtree(path),
        "shrink": lambda: peer.resize(100),
        "assign": lambda: peer.__setitem__(..., -OLD[:300]),
    }
    array = cw.open(f"{web.url}/a")
    with after_the_first_pass(actions[change]), pytest.raises(cw.StaleError):
        np.asarray(array - array.mean())
