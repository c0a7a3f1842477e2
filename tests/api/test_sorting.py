"""Sorting, searching and sets equal NumPy's, in memory and past the budget."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.exceptions import AxisError

import chunkwise as cw
from support import assert_identical, assert_same
from support.counting import Counted
from support.special_types import SPECIAL_DTYPES, assert_equal, make_special, special_complex
from support.strategies import DTYPES, arrays, make_values, shapes

TINY_BUDGET = "1MiB"


def descending_order(values, axis):
    """NumPy's stable order backwards, with equal elements still in their first order."""
    order = np.argsort(np.flip(values, axis), axis, stable=True)
    return np.flip(values.shape[axis] - 1 - order, axis)


def awkward(shape, dtype):
    """Values with many ties, and with zeros of both signs, NaN and NaT where the type has them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return np.random.default_rng(0).choice(special_complex(dtype), shape)
    return (
        make_values(shape, dtype, "special") if dtype.kind in "biuf" else make_special(shape, dtype)
    )


@given(arrays(shapes(min_dims=1, max_dims=3, max_side=24)), st.booleans(), st.data())
def test_sorting_is_numpys_stable_sort(case, descending, data):
    axis = data.draw(st.integers(-case.values.ndim, case.values.ndim - 1))
    values = case.values
    order = descending_order(values, axis) if descending else values.argsort(axis, stable=True)
    assert_same(cw.argsort(case.array, axis=axis, descending=descending), order)
    expected = np.take_along_axis(values, order, axis)
    assert_identical(cw.sort(case.array, axis=axis, descending=descending), expected)


@pytest.mark.parametrize("dtype", DTYPES + SPECIAL_DTYPES, ids=str)
@pytest.mark.parametrize("memory", ["64MiB", TINY_BUDGET])
def test_every_type_sorts_in_lanes_and_by_merging(dtype, memory):
    values = awkward((2, 9000), dtype)
    a = cw.wrap(values)
    with cw.config(memory=memory):
        assert ("merge" in cw.sort(a).explain()) == (memory == TINY_BUDGET)
        assert_equal(cw.sort(a), np.sort(values, stable=True))
        assert_same(cw.argsort(a), np.argsort(values, stable=True))
        assert_same(cw.argsort(a, descending=True), descending_order(values, 1))


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8", "f8"])
def test_lanes_of_any_length_with_close_values_and_a_far_one(dtype):
    rng = np.random.default_rng(0)
    for length in [*range(15, 140, 3), 1000]:
        values = rng.integers(1, 50, (2, length), dtype.replace("f", "i")).view(dtype)
        values[0, 7] = 1e300 if dtype == "f8" else np.iinfo(dtype).max
        assert_same(cw.argsort(values), np.argsort(values, stable=True))
        assert_same(cw.sort(values), np.sort(values))


@pytest.mark.parametrize("style", ["bits", "special", "ramp", "runs"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((2049,), 0), ((8192,), 0), ((70_001,), 0), ((9000, 3), 0), ((2, 3000, 2), 1)],
)
def test_long_lanes_keep_every_bit(shape, axis, style):
    values = make_values(shape, "float32", style)
    a, order = cw.asarray(values), values.argsort(axis, stable=True)
    with cw.config(memory=TINY_BUDGET):
        assert_same(cw.argsort(a, axis=axis), order)
        assert_identical(cw.sort(a, axis=axis), np.take_along_axis(values, order, axis))


@pytest.mark.parametrize("blocks", [(1, 128, 256), (64, 16, 32)])
@pytest.mark.parametrize("axis", [0, 2, None])
def test_a_sort_past_the_budget_reads_each_block_about_once(blocks, axis, tmp_path):
    values = make_values((64, 128, 256), "int32", "bits")
    source = Counted(values, blocks)
    with cw.config(memory="4MiB", temp_dir=tmp_path):
        assert_same(cw.sort(source.array, axis=axis), np.sort(values, axis))
    assert source.reads.total() < 1.5 * len(source.reads)
    assert not list(tmp_path.iterdir())


def test_a_slice_of_a_sort_reads_only_its_lanes():
    values = make_values((20, 30), "float64")
    source = Counted(values, (10, 10))
    result = np.sort(source.array, axis=0)[3:5, 12]
    assert not source.reads
    assert_same(result, np.sort(values, axis=0)[3:5, 12])
    assert set(source.reads) == {(0, 10), (10, 10)}


def test_the_method_sorts_in_place(tmp_path):
    values = make_values((20, 30), "int16")
    stored = cw.wrap(values).save(tmp_path / "a", chunk_shape=(7, 7), block_shape=(7, 7))
    assert stored.sort(axis=0) is None
    assert_same(cw.open(tmp_path / "a"), np.sort(values, axis=0))


@pytest.mark.parametrize("dtype", DTYPES + SPECIAL_DTYPES, ids=str)
def test_every_type_is_searched(dtype):
    values = awkward((7, 30), dtype)
    table = values.ravel()[:11]
    a = cw.wrap(values)
    for side in ("left", "right"):
        # NumPy's own search misplaces long strings of any length; it is right for fixed ones.
        plain = [x.astype("U40") if dtype.kind == "T" else x for x in (np.sort(table), values)]
        assert_same(cw.searchsorted(np.sort(table), a, side), np.searchsorted(*plain, side))
    assert_same(cw.isin(a, table), (values[..., None] == table).any(axis=-1))


def test_a_table_past_the_budget_is_searched_in_parts():
    table, values = make_values((30_000,), "float64"), make_values((50, 60), "float64", seed=1)
    values[::2] = table[:1500].reshape(25, 60)
    order = table.argsort()
    with cw.config(memory=TINY_BUDGET):
        found = np.searchsorted(cw.wrap(table), values, side="right", sorter=order)
        assert_same(found, np.searchsorted(table, values, side="right", sorter=order))
        assert_same(np.isin(cw.wrap(values), table, invert=True), ~np.isin(values, table))


@pytest.mark.parametrize(
    "call",
    [
        "xp.searchsorted(a(np.uint8([1, 200])), 300)",
        "xp.searchsorted(a(np.float32([0.1])), 0.1, side='right')",
        "xp.searchsorted(a(np.int8([])), [[1, 2]])",
        "xp.isin(a(np.int64([-1, 2**62 + 1, 5])), np.uint64([2**64 - 1, 2**62, 5]))",
        "xp.isin(a(np.uint64([2**64 - 1, 2**62, 5])), np.int64([-1, 2**62 + 1, 5]))",
        "xp.isin(3, a([[1, 3]]))",
        "xp.isin(a([1.5, 2]), [])",
        "xp.isin(a(['ab', 'c']), ['abc', 'c'])",
        "xp.argsort(a(2.5))",
        "xp.argwhere(a(2.5))",
        "xp.argwhere(a([[0, 2], [np.nan, -0.0]]))",
        "xp.flatnonzero(a([['', 'a'], ['b', '']]))",
        "xp.take_along_axis(a([[1, 2], [3, 4]]), np.uint8([3, 0]), axis=None)",
        "xp.unique(a([np.nan, 1, np.nan, 1]))",
    ],
)
def test_edge_cases_equal_numpy(call):
    assert_same(
        eval(call, {"xp": cw, "np": np, "a": cw.asarray}),
        eval(call, {"xp": np, "np": np, "a": np.array}),
    )


@given(arrays(shapes(min_dims=1, min_side=1)), st.data())
def test_take_along_axis_broadcasts_and_counts_from_the_end(case, data):
    shape = case.values.shape
    axis = data.draw(st.integers(0, len(shape) - 1))
    index_shape = [data.draw(st.sampled_from([side, 1] if side > 1 else [3, 1])) for side in shape]
    index_shape[axis] = data.draw(st.integers(0, 12))
    indices = np.random.default_rng(0).integers(-shape[axis], shape[axis], index_shape, "int16")
    expected = np.take_along_axis(case.values, indices, axis)
    assert_identical(np.take_along_axis(case.array, indices, axis), expected)


def test_taking_from_lanes_past_the_budget():
    values = make_values((20_000, 2), "float64")
    indices = np.random.default_rng(0).integers(-20_000, 20_000, (12_000, 2))
    a = cw.asarray(values, block_shape=(500, 2))
    with cw.config(memory=TINY_BUDGET):
        assert_same(cw.take_along_axis(a, indices, axis=0), np.take_along_axis(values, indices, 0))
        assert_same(cw.take(a, indices, axis=0), values[indices])
        assert_same(cw.take(a, indices), values.take(indices))
        with pytest.raises(IndexError, match="out of bounds"):
            cw.take(a, indices + 9000, axis=0)


@given(arrays(shapes(min_dims=1), styles=("runs", "special")))
def test_nonzero_equals_numpy(case):
    for ours, numpys in zip(np.nonzero(case.array), case.values.nonzero(), strict=True):
        assert_same(ours, numpys)


def test_nonzero_of_a_large_array():
    values = make_values((70, 80, 90), "int8")
    for ours, numpys in zip(np.where(cw.asarray(values)), values.nonzero(), strict=True):
        assert_same(ours, numpys)


def assert_unique(values, equal_nan, **wanted):
    ours = np.unique(cw.wrap(values), equal_nan=equal_nan, return_counts=True, **wanted)
    numpys = np.unique(values, equal_nan=equal_nan, return_counts=True, **wanted)
    assert_equal(ours[0], numpys[0])
    for part, expected in zip(ours[1:], numpys[1:], strict=True):
        assert_same(part, expected)


@pytest.mark.parametrize("dtype", ["?", "i2", "u8", "f2", "f4", "c16", "M8[D]", "S3", "U5", "T"])
@pytest.mark.parametrize("shape", [(), (0, 2), (9, 40)])
def test_unique_equals_numpy(shape, dtype):
    values = np.asarray(awkward((1,), dtype).reshape(()) if shape == () else awkward(shape, dtype))
    for equal_nan in (False, True):
        assert_unique(values, equal_nan, return_index=True, return_inverse=True)


@pytest.mark.parametrize("equal_nan", [False, True])
@pytest.mark.parametrize("style", ["runs", "special", "small"])
def test_unique_past_the_budget(style, equal_nan):
    values = make_values((300, 1001), "float32", style)
    with cw.config(memory="4MiB"):
        assert_unique(values, equal_nan)
        assert_unique(values, equal_nan, return_index=True, return_inverse=True)


def test_few_distinct_values_take_one_read():
    values = make_values((600, 1000), "int16")
    source = Counted(values, (50, 1000))
    found = cw.unique_counts(source.array)
    for ours, numpys in zip(found, np.unique(values, return_counts=True), strict=True):
        assert_same(ours, numpys)
    assert set(source.reads.values()) == {1}


def test_the_standards_unique_functions_name_their_results():
    values = np.array([[2, np.nan], [np.nan, 2]])
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        ours, numpys = getattr(np, name)(cw.asarray(values)), getattr(np, name)(values)
        assert ours._fields == numpys._fields
        for part, expected in zip(ours, numpys):
            assert_same(part, expected)
    assert_same(cw.unique_values(values), [2, np.nan, np.nan])


def test_dimension_names_follow():
    a = cw.asarray(np.zeros((2, 3)))
    a.dims, a.attrs = ("y", "x"), {"units": "K"}
    for result in (cw.sort(a), cw.take_along_axis(a, cw.argsort(a)), cw.repeat(a, 2, axis=0)):
        assert (result.dims, dict(result.attrs)) == (("y", "x"), {"units": "K"})
    for result in (cw.argsort(a), cw.isin(a, 1), cw.searchsorted([1], a)):
        assert (result.dims, dict(result.attrs)) == (("y", "x"), {})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("cw.sort(a, axis=2)", AxisError, "axis 2"),
        ("cw.sort(a[0, 0])", AxisError, "axis -1"),
        ("cw.sort(a, kind='bubble')", ValueError, "bubble"),
        ("cw.nonzero(a[0, 0])", ValueError, "at least one axis"),
        ("cw.searchsorted(a, 1)", ValueError, "one axis"),
        ("cw.searchsorted(a[0], 1, side='middle')", ValueError, "middle"),
        ("cw.searchsorted(a[0], 1, sorter=[0])", ValueError, "sorter"),
        ("cw.searchsorted(a[0], 1, sorter=a[0])", TypeError, "integers"),
        ("cw.take_along_axis(a, a)", IndexError, "integers"),
        ("cw.take_along_axis(a, [0])", ValueError, "as many axes"),
        ("cw.take_along_axis(a, [[0]] * 3)", IndexError, "shape mismatch"),
        ("cw.take_along_axis(a[:, :0], [[0]])", IndexError, "empty"),
        ("cw.take_along_axis(a, [[3]]).tolist()", IndexError, "index 3 is out of bounds"),
        ("cw.take_along_axis(a, [[-4]]).tolist()", IndexError, "index -4 is out of bounds"),
    ],
)
def test_misuse_names_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"cw": cw, "a": cw.zeros((2, 3))})


@pytest.mark.parametrize("entries", [1, 2, 15, 16, 17, 63, 64, 255, 256, 1000, 32767, 32768])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "float32", "uint64", "float64", "M8[s]"])
def test_many_values_are_searched_as_numpy_does_at_each_depth(dtype, entries):
    values = awkward((40_001,), dtype)
    table = np.sort(np.random.default_rng(entries).choice(values, entries))
    array = cw.asarray(values, block_shape=values.shape)
    for side in ("left", "right"):
        assert_same(cw.searchsorted(table, array, side), np.searchsorted(table, values, side))
    assert_same(cw.isin(array, table), np.isin(values, table))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16"])
def test_many_narrow_integers_are_counted_as_numpy_does(dtype):
    values = np.random.default_rng(0).integers(-3000, 3000, 600_003).astype(dtype)
    found = cw.unique(cw.asarray(values), return_counts=True)
    for ours, expected in zip(found, np.unique(values, return_counts=True), strict=True):
        assert_same(ours, expected)
