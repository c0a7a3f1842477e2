"""Strings of any length live as long as they are needed, and no longer."""

import pickle

import numpy as np
import xarray as xr

import chunkwise as cw
from support import run_python

NAMES = np.array([f"station {i * 7 % 50}" for i in range(50)], "T")


def assert_same_text(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def test_operands_keep_the_text_that_they_were_made_of():
    a = cw.asarray(NAMES, block_shape=(8,))
    chosen = cw.where(a == np.array("station 7", "T"), np.array("a\0", "T"), NAMES[::-1])
    expected = np.where(NAMES == "station 7", np.array("a\0", "T"), NAMES[::-1])
    assert_same_text(chosen, expected)
    assert_same_text(pickle.loads(pickle.dumps(chosen)), expected)


def test_a_copy_of_numpys_strings_keeps_what_is_assigned_to_it():
    a = cw.reshape(NAMES, (5, 10))
    a[0, 0] = "new"
    assert a[0, :2].tolist() == ["new", NAMES[1]]


def test_the_evaluation_keeps_what_callbacks_return():
    shouted = cw.map_blocks(np.strings.upper, cw.wrap(NAMES), block_shape=(8,))
    assert_same_text(cw.sort(shouted), np.sort(np.strings.upper(NAMES)))
    assert xr.DataArray(shouted).compute().values.tolist() == np.strings.upper(NAMES).tolist()


def test_few_distinct_strings_among_many():
    with cw.config(memory="1MiB"):
        values, counts = cw.unique_counts(cw.tile(cw.asarray(NAMES[:3]), 5000))
    assert_same_text(values, np.sort(NAMES[:3]))
    assert counts.tolist() == [5000] * 3


def test_a_process_that_always_holds_some_strings_does_not_grow(tmp_path):
    code = """
import resource, numpy as np, chunkwise as cw
held = cw.asarray(np.array(["held"] * 100, "T"))
for step in range(40):
    texts = np.array([f"{step} {i} " + "x" * 10_000 for i in range(100)], "T")
    held[:] = texts
    assert np.array_equal(held.save("a.zarr", overwrite=True), texts)
    if step in (9, 39):
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""
    early, late = map(int, run_python(code, cwd=tmp_path).stdout.split())
    assert late - early < 15  # MiB, of the 30 that were new
