"""Pickles that name the private modules of release 0.1 still load.

The frozen file maps a name to each pickle. The Python package of that release (commit 56e2a17)
wrote them, on top of a later engine, so they test names and Python's state. test_pickling.py
and test_pickled_expressions.py have frozen pickles that test the engine's bytes.
"""

import pickle
from operator import attrgetter

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
import chunkwise.mpi
from support import ROOT, assert_same

FROZEN = pickle.loads((ROOT / "tests" / "data" / "pickles" / "release-0.1.pickle").read_bytes())
X = np.arange(6.0).reshape(2, 3)


def load(name):
    return pickle.loads(FROZEN[name])


@pytest.mark.parametrize(
    ("name", "expected"),
    [("array", X), ("expression", X + 1), ("wrapped", X), ("blocks", -X), ("chunked", X)],
)
def test_arrays(name, expected):
    array = load(name)
    assert isinstance(array, cw.Array)
    assert_same(array, expected)


@pytest.mark.parametrize(
    ("name", "expected"), [("data_array", X), ("coordinate", X), ("opened", X), ("applied", -X)]
)
def test_objects_of_xarray(name, expected):
    labelled = load(name)
    assert labelled.dims == ("y", "x")
    np.testing.assert_array_equal(labelled.values, expected, strict=True)


def test_a_group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The pickle names a relative path.
    cw.save({"x": X}, "group.zarr")
    assert_same(load("group")["x"], X)


def test_every_public_function_and_method():
    named = load("named")
    assert {"udf", "save", "Array.blocks", "mpi.Distribution.indices"} <= named.keys()
    assert [name for name, found in named.items() if found is not attrgetter(name)(cw)] == []


def test_errors():
    data, stale, expression = load("errors")
    assert (type(data), type(stale)) == (cw.DataError, cw.StaleError)
    assert (type(expression), expression.column) == (cw.ExpressionError, 3)


def test_what_functions_return():
    assert_same(load("oindex")[[1], [0, 2]], X[1:, ::2])
    assert_same(load("unique").counts, X)
    assert load("finfo") == cw.finfo("float32")
    assert load("info").default_device() == "cpu"
    assert load("partition") == cw.Partition((4,), (2,))


def test_the_plugins_of_other_libraries():
    assert load("codec").to_dict() == {"name": "chunkwise.pack"}
    assert load("backend") is type(xr.backends.list_engines()["chunkwise"])
