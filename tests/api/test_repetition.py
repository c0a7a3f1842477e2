"""Repeating, tiling, unstacking and broadcasting equal NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_identical, assert_same
from support.strategies import arrays, make_values, shapes

COUNTS = st.integers(0, 3)


@given(arrays(shapes(max_dims=3, max_side=4)), st.data())
def test_repeat_equals_numpy(case, data):
    values = case.values
    axis = data.draw(st.sampled_from([None, *range(-values.ndim, values.ndim)]))
    extent = values.size if axis is None else values.shape[axis]
    repeats = data.draw(COUNTS | st.lists(COUNTS, min_size=extent, max_size=extent))
    assert_identical(np.repeat(case.array, repeats, axis), np.repeat(values, repeats, axis))


@given(arrays(shapes(max_dims=3, max_side=4)), COUNTS | st.lists(COUNTS, max_size=4))
def test_tile_equals_numpy(case, repetitions):
    assert_identical(np.tile(case.array, repetitions), np.tile(case.values, repetitions))


def test_long_axes_need_no_list_of_positions():
    values = make_values((70_000, 2), "int16")
    counts = np.random.default_rng(0).integers(0, 4, len(values))
    a = cw.asarray(values)
    with cw.config(memory="2MiB"):
        assert_same(a.repeat(3, axis=0), values.repeat(3, axis=0))
        assert_same(a.repeat(counts, axis=0), values.repeat(counts, axis=0))
        assert_same(cw.tile(a[:3], (70_000, 1)), np.tile(values[:3], (70_000, 1)))
        assert cw.repeat(cw.arange(10**9), 1000)[-1001:-999].tolist() == [10**9 - 2, 10**9 - 1]


def test_unstack_gives_views():
    a = cw.asarray(np.zeros((2, 3)))
    for number, column in enumerate(np.unstack(a, axis=-1)):
        column[...] = number
    assert_same(a, [[0.0, 1, 2]] * 2)


def test_broadcasting_equals_numpy():
    values = np.arange(3), np.ones((2, 1), "f4"), np.int8(5)
    ours = np.broadcast_arrays(*map(cw.asarray, values))
    for array, expected in zip(ours, np.broadcast_arrays(*values), strict=True):
        assert_same(array, expected)
    for given_shapes in ([], [3], [(2, 1), (0,), ()]):
        assert cw.broadcast_shapes(*given_shapes) == np.broadcast_shapes(*given_shapes)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("cw.repeat(a, -1)", ValueError, "negative"),
        ("cw.repeat(a, [1, -1], axis=0)", ValueError, "negative"),
        ("cw.repeat(a, [1, 2], axis=1)", ValueError, "3 positions"),
        ("cw.repeat(a, 1.5)", TypeError, "integers"),
        ("cw.repeat(a, 2**62)", ValueError, "too big"),
        ("cw.repeat(a, [2**63 - 1] * 2 + [3], axis=1)", ValueError, "too big"),
        ("cw.tile(a, (-1, 1))", ValueError, "negative"),
        ("cw.tile(a, [1] * 33)", ValueError, "32 axes"),
        ("cw.unstack(a[0, 0])", ValueError, "at least one axis"),
        ("cw.broadcast_shapes((2,), (3,))", ValueError, "broadcast"),
        ("cw.broadcast_shapes((-1,))", ValueError, "negative"),
    ],
)
def test_misuse_names_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"cw": cw, "a": cw.zeros((2, 3))})
