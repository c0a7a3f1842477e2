"""Reductions by label and over boxes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import strategies as cws
from support.counting import CountedElements
from support.reducing import assert_equal, assert_same_on_any_threads, noise, quietly

NAMES = st.sampled_from(
    [
        "mean",
        "median",
        "sum",
        "min",
        "nanmax",
        "std",
        "nanmean",
        "nanmedian",
        "count_nonzero",
        "all",
    ]
)


def by_label(name, values, labels, axis, **options):
    parts = [np.compress(labels == label, values, axis) for label in np.unique(labels)]
    return np.stack([quietly(getattr(np, name), part, axis, **options) for part in parts], axis)


@given(cws.arrays(cws.shapes(1, 3, min_side=1), styles=cws.TAME), NAMES, st.data())
def test_groups_agree_with_numpy(case, name, data):
    axis = data.draw(st.integers(-case.values.ndim, case.values.ndim - 1))
    labels = data.draw(cws.values((case.values.shape[axis],), styles=cws.TAME))
    result = cw.group_reduce(case.array, labels, name, axis)
    assert_equal(result, by_label(name, case.values, labels, axis), 1e-5)


@pytest.mark.parametrize("name", ["nanmean", "nanmedian"])
@pytest.mark.parametrize("months", [2, 12])
def test_a_climatology_takes_one_pass(name, months):
    source = CountedElements(noise((1500, 9, 30), "float64", holes=0.1), (100, 5, 16))
    labels = np.arange(1500) // 30 % months
    result = cw.group_reduce(cw.wrap(source), labels, name)
    assert_equal(result, by_label(name, source.values, labels, 0), 1e-11)
    assert (source.reads == 1).all()
    assert_same_on_any_threads(result)
    with cw.config(memory="1MiB"):
        assert_equal(result[1:, 3], by_label(name, source.values, labels, 0)[1:, 3], 1e-11)


def test_a_correction_and_positions_by_label():
    values, labels = noise((6, 4), "float64"), np.array([7, -1, 7, -1, 7, 7])
    expected = by_label("var", values, labels, 0, ddof=1)
    assert_equal(cw.group_reduce(values, labels, "var", correction=1), expected, 1e-12)
    peaks = np.take_along_axis(values, np.asarray(cw.group_reduce(values, labels, "argmax")), 0)
    np.testing.assert_array_equal(peaks, by_label("max", values, labels, 0))


@given(
    cws.arrays(cws.shapes(max_dims=3), styles=cws.TAME),
    NAMES,
    st.sampled_from(["trim", "partial"]),
    st.data(),
)
def test_boxes_agree_with_numpy(case, name, boundary, data):
    values, reduce = case.values, getattr(np, name)
    factors = [data.draw(st.integers(1, 4)) for _ in values.shape]
    extents = np.array(values.shape, int)
    shape = extents // factors if boundary == "trim" else -(-extents // factors)
    expected = np.zeros(shape.astype(int), np.asarray(reduce(np.ones(1, values.dtype))).dtype)
    for index in np.ndindex(expected.shape):
        box = [
            slice(i * factor, (i + 1) * factor) for i, factor in zip(index, factors, strict=True)
        ]
        expected[index] = reduce(values[tuple(box)])
    assert_equal(cw.coarsen(case.array, factors, name, boundary=boundary), expected, 1e-5)


@pytest.mark.parametrize("name", ["max", "median"])
def test_a_large_image(name):
    values = noise((900, 1200))
    expected = getattr(np, name)(values.reshape(300, 3, 600, 2), axis=(1, 3))
    with cw.config(memory="2MiB"):
        assert_equal(cw.coarsen(cw.asarray(values), (3, 2), name), expected)


@pytest.mark.parametrize("name", ["max", "mean", "median"])
def test_no_labels_give_no_groups(name):
    assert np.asarray(cw.group_reduce(np.ones((0, 3)), np.arange(0), name)).shape == (0, 3)


def test_bad_input():
    a = cw.ones((2, 3))
    for labels, name, message in [
        ([1], "sum", "2 labels"),
        ([1, np.nan], "sum", "NaN"),
        ([1, 2], "mode", "unknown"),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.group_reduce(a, labels, name)
    for factors, boundary, message in [
        ((2, 2), "exact", "does not divide"),
        ((2,), "trim", "each axis"),
        ((0, 1), "trim", "positive"),
        ((1, 1), "pad", "boundary"),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.coarsen(a, factors, boundary=boundary)
