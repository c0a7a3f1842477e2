"""Each kind of change to a stored array, and what may be there after one was cut short."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import chunkwise as cw

OLD = np.arange(1, 29, dtype="i4").reshape(7, 4)
ROWS_PER_CHUNK = 4
LAYOUT = {"chunk_shape": (ROWS_PER_CHUNK, 4), "block_shape": (2, 4)}


def _writable(path):
    return cw.open(path, mode="r+")


def _array_in(path):
    """netCDF has arrays only in groups."""
    return f"{path}/data" if str(path).endswith(".nc") else path


class Change(NamedTuple):
    run: Callable
    new: np.ndarray
    makes_array: bool = False


def _assigned():
    values = OLD.copy()
    values[1:6, 1:] = -1
    return values


def _reverse(path):
    array = _writable(path)
    array[...] = array[::-1]


#: Each takes the path of the array, beside which "source" holds `OLD`.
CHANGES = {
    "save": Change(lambda path: cw.wrap(-OLD).save(path, **LAYOUT), -OLD, makes_array=True),
    "convert": Change(
        lambda path: cw.convert(f"{path.rpartition('/')[0]}/source", path), OLD, makes_array=True
    ),
    "overwrite": Change(lambda path: cw.open(_array_in(path)).T.save(path, overwrite=True), OLD.T),
    "assign": Change(lambda path: _writable(path).__setitem__(np.s_[1:6, 1:], -1), _assigned()),
    "reverse": Change(_reverse, OLD[::-1]),
    "append": Change(lambda path: _writable(path).append(-OLD[:3]), np.vstack([OLD, -OLD[:3]])),
    "shrink": Change(lambda path: _writable(path).resize((3, 4)), OLD[:3]),
    "insert": Change(lambda path: _writable(path).insert(1, 0), np.insert(OLD, 1, 0, axis=0)),
    "delete": Change(lambda path: _writable(path).delete(1), np.delete(OLD, 1, axis=0)),
}


def outcome(path, name):
    """Return "none", "old", "new" or, for an assignment, "some chunks". Anything else fails."""
    try:
        array = cw.open(_array_in(path), missing="error")
    except FileNotFoundError:
        return "none"
    except cw.DataError as error:
        assert "has not finished" in str(error)
        return "none"
    values, new = np.asarray(array), CHANGES[name].new
    if np.array_equal(values, new):
        return "new"
    if np.array_equal(values, OLD):
        return "old"
    assert name == "assign", values
    for start in range(0, len(OLD), ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        assert any(np.array_equal(values[rows], whole[rows]) for whole in (OLD, new)), values
    return "some chunks"


def assert_nothing_comes_back(path):
    """What a cut-off append or resize has left beyond the edge must not show on growing."""
    array = _writable(path)
    rows = len(array)
    array.resize((12, 4))
    assert not np.asarray(array[rows:]).any()
