"""`group_reduce` with labels of several axes, lazy ones and many; `bincount` and `digitize`."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import chunkwise as cw
from support import assert_identical
from support.counting import CountedElements
from support.ranks import on_ranks
from support.reducing import assert_equal, assert_same_on_any_threads, noise, quietly

KINDS = ["sum", "prod", "min", "max", "mean", "var", "std", "median", "first", "last", "quantile"]
NAMES = [*KINDS, *(f"nan{kind}" for kind in KINDS)]
NAMES += ["argmin", "argmax", "any", "all", "count", "count_nonzero"]
FILL = True  # It fits every dtype.


def of_group(name, values, places, **options):
    known = values[values == values]
    if name == "count":
        return np.int64(known.size)
    if name.endswith(("first", "last")):
        chosen = known if name.startswith("nan") and known.size else values
        return chosen[0 if name.endswith("first") else -1]
    result = quietly(getattr(np, name), values, **options)
    return places[result] if "arg" in name else result


def by_numpy(name, values, labels, axes, groups, **options):
    """`labels` broadcast to the values. Empty groups get FILL."""
    axes = sorted(axes)
    kept = [n for axis, n in enumerate(values.shape) if axis not in axes]
    values, labels = (
        np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*kept, -1)
        for x in np.broadcast_arrays(values, labels)
    )
    sample = np.asarray(of_group(name, np.ones(3, values.dtype), np.arange(3), **options))
    result = np.full((*sample.shape, *kept, len(groups)), FILL, sample.dtype)
    for lane in np.ndindex(*kept):
        for number, label in enumerate(groups):
            if (places := np.flatnonzero(labels[lane] == label)).size:
                found = of_group(name, values[lane][places], places, **options)
                result[..., *lane, number] = found
    return np.moveaxis(result, -1, sample.ndim + axes[0])


def in_random_blocks(rng, values):
    if rng.random() < 0.2:
        return values
    return cw.asarray(values, block_shape=[int(rng.integers(1, n + 1)) for n in values.shape])


@pytest.mark.parametrize("name", NAMES)
def test_any_labels_agree_with_numpy(name):
    rng = np.random.default_rng(NAMES.index(name))
    for _ in range(10):
        shape = rng.integers(1, 9, rng.integers(1, 4))
        values = rng.integers(-3, 9, shape).astype(rng.choice(["f4", "f8", "i2", "i8", "u1"]))
        if values.dtype.kind == "f":
            values[rng.random(shape) < rng.choice([0, 0.1, 0.7])] = np.nan
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        varies = len(axes) < len(shape) and rng.random() < 0.4
        extents = [n if varies or axis in axes else 1 for axis, n in enumerate(shape)]
        labels = (rng.integers(-1, 5, extents) * rng.choice([1, 1, 50])).astype(
            rng.choice(["i2", "i8", "f4"])
        )
        given = labels
        if not varies:
            given = np.moveaxis(labels, axes, range(len(axes))).reshape(shape[axes])
        wanted = [None, 4, np.array([-1, 2, 3, 7, 100])][rng.integers(3)]
        groups = np.unique(labels) if wanted is None else wanted
        options = {"q": [0, 0.3, 1], "method": rng.choice(["linear", "hazen", "lower"])}
        options = options if name.endswith("quantile") else {}
        expected = by_numpy(
            name, values, labels, axes, range(4) if np.ndim(groups) == 0 else groups, **options
        )
        array, given = in_random_blocks(rng, values), in_random_blocks(rng, given)
        result = cw.group_reduce(
            array, given, name, tuple(axes), groups=wanted, fill_value=FILL, **options
        )
        assert_equal(result, expected, 1e-5)


@pytest.mark.parametrize("axes", [(1, 2), (0,), (2,), (0, 2), (0, 1, 2)])
@pytest.mark.parametrize(("groups", "memory"), [(7, "1GiB"), (700, "1MiB"), (9000, "1MiB")])
def test_many_groups_and_lanes_under_any_budget(axes, groups, memory):
    rng = np.random.default_rng(0)
    values = rng.integers(-99, 99, (11, 45, 300)).astype("f8")
    values = values[:, :3] if groups > 1000 and axes == (0,) else values
    labels = rng.integers(0, groups, values.shape)
    shape = [1 if axis in axes else n for axis, n in enumerate(values.shape)]
    shape[axes[0]] = groups
    if math.prod(shape) > 2e6:
        values, labels = values[:, :3, :50], labels[:, :3, :50]
        shape = [n if i in axes else values.shape[i] for i, n in enumerate(shape)]
    places = [0 if axis in axes else i for axis, i in enumerate(np.indices(values.shape))]
    places[axes[0]] = labels
    expected = np.zeros(shape)
    np.add.at(expected, tuple(places), values)
    array = cw.asarray(values, block_shape=(4, 16, 37))
    with cw.config(memory=memory):
        result = cw.group_reduce(array, labels, "sum", axes, groups=groups)
        assert_equal(result, expected.squeeze(axes[1:]))
        assert_equal(result[..., 1::2], expected.squeeze(axes[1:])[..., 1::2])


@pytest.mark.parametrize("name", ["sum", "mean", "nansum", "nanmean"])
@pytest.mark.parametrize("blocks", [(8, 3, 5, 21), (3, 7, 9, 50), (19, 1, 2, 8)])
@pytest.mark.parametrize("axes", [(2, 3), (1, 3), (3,), (0,), (0, 2)])
def test_sums_of_lanes_that_share_their_labels(name, blocks, axes):
    rng = np.random.default_rng(0)
    values = noise((19, 7, 9, 50), holes=0.003)
    values[3, 4, 5, 6] = np.inf
    shape = [n if axis in axes else 1 for axis, n in enumerate(values.shape)]
    labels = np.cumsum(rng.random(shape) < 0.4).reshape(shape) % 5 - 1
    result = cw.group_reduce(cw.asarray(values, block_shape=blocks), labels, name, axes, groups=3)
    assert_equal(
        result, by_numpy(name, values.astype("f8"), labels, axes, range(3)).astype("f4"), 1e-6
    )


@pytest.mark.parametrize("name", ["mean", "nanmedian", "argmax"])
@pytest.mark.parametrize("choices", [[-1, 0, 1, 2], [3, 5, 6], [-9, 2**62], [0.5, -np.inf]])
def test_labels_beyond_the_budget(name, choices):
    values = noise((9, 100, 300), holes=0.1 if name == "nanmedian" else 0)
    labels = np.random.default_rng(0).choice(choices, (100, 300))
    expected = by_numpy(name, values.astype("f8"), labels, (1, 2), sorted(choices))
    array = cw.asarray(values, block_shape=(9, 10, 100))
    with cw.config(memory="2MiB"):
        result = cw.group_reduce(array, cw.asarray(labels, block_shape=(30, 70)), name)
        np.testing.assert_allclose(result, expected, 1e-6)


def test_a_hundred_thousand_lazy_groups_take_one_read():
    values = CountedElements(noise((600, 1000)), (100, 250))
    numbers = np.random.default_rng(0).integers(0, 100_000, (600, 1000))
    labels = CountedElements(numbers, (100, 250))
    result = cw.group_reduce(cw.wrap(values), cw.wrap(labels), "mean", groups=100_000)
    assert not labels.reads.any()
    expected = pd.Series(values.values.ravel()).groupby(numbers.ravel()).mean()
    with cw.config(memory="64MiB"):
        assert_equal(result, expected.reindex(range(100_000)).to_numpy(), 1e-4)
    assert (values.reads == 1).all() and (labels.reads == 1).all()


@pytest.mark.parametrize("name", ["nanmean", "nanstd", "nanlast", "nanargmax", "nanmedian"])
def test_threads_ranks_pickles_and_strings_change_no_bit(name):
    values, other = noise((40, 50, 60), "f8", holes=0.1), noise((60, 50, 40)).T
    a, b = (cw.asarray(x, block_shape=(8, 25, 20)) for x in (values, other))
    edges = [-900, 0, 50, 700]
    lazy = cw.group_reduce(a, cw.digitize(b, edges), name, groups=5)
    alone = np.asarray(lazy)
    expected = by_numpy(name, values, np.digitize(other, edges), (0, 1, 2), range(5))
    assert_equal(alone, expected, 1e-11)
    assert_same_on_any_threads(lazy)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
    text = f"group_reduce(a, digitize(b, {edges}), '{name}', groups=5)"
    assert_identical(cw.expr(text, a=a, b=b), alone)
    with cw.config(memory="1MiB"):
        assert_equal(lazy, expected, 1e-11)


def test_labels_go_by_the_names_of_dimensions_or_take_the_last_axes():
    values, labels = noise((4, 4, 4), "f8"), np.arange(16).reshape(4, 4) % 3
    expected = by_numpy("max", values, labels, (1, 2), range(3))
    assert_equal(cw.group_reduce(values, labels, "max"), expected)
    array, named = cw.asarray(values), cw.asarray(labels)
    array.dims, named.dims = ("y", "x", "time"), ("x", "y")
    result = cw.group_reduce(array, named, "max")
    assert_equal(result, by_numpy("max", values, labels.T[..., None], (0, 1), range(3)))
    assert result.dims[1] == "time"
    text = "group_reduce(a, labels, 'max', ('x', 'time'))"
    assert_equal(cw.expr(text, a=array, labels=labels), expected)


@pytest.mark.parametrize(
    ("name", "nothing"),
    [("sum", 0), ("prod", 1), ("count", 0), ("any", 0), ("all", 1)]
    + [(name, np.nan) for name in ("mean", "std", "min", "nanmax", "first", "median")],
)
def test_empty_groups_and_axes(name, nothing):
    result = cw.group_reduce([2.0, 3.0, 4.0], [0, np.nan, 0.5], name, groups=2)
    np.testing.assert_array_equal(result[1], nothing)
    result = cw.group_reduce(np.ones((2, 0, 3)), np.ones((0, 3), int), name, groups=4)
    np.testing.assert_array_equal(result, np.full((2, 4), nothing))
    assert np.asarray(cw.group_reduce(np.ones((0, 3)), [0, 1, 1], name, 1)).shape == (0, 2)
    assert np.asarray(cw.group_reduce(np.ones((2, 3)), [0, 1], name, groups=0)).shape == (0, 3)


@pytest.mark.parametrize("name", ["min", "max", "first", "last", "argmin", "argmax", "sum"])
@pytest.mark.parametrize(
    "values",
    [
        np.array([2**64 - 1, 2**63, 2**63 - 1, 2**64 - 1, 0, 1], "u8"),
        np.array([-(2**63), 2**63 - 1, 2**63 - 1, -(2**63), 2**53 + 1, -1]),
        np.array([np.inf, -np.inf, np.inf, -np.inf, np.nan, np.inf]),
        np.array([1, 0, 0, 0, 1, 1], bool),
        np.array([1, 5, 3, 2, 9, "NaT"], "m8[s]"),
        np.array([1j, 2, 3 - 1j, 2 + 1j, 5, 0]),
    ],
)
def test_the_ends_of_each_type(name, values):
    labels = np.array([[0, 1, 0], [1, 2, 2]])
    expected = by_numpy(name, values.reshape(2, 3), labels, (0, 1), range(3))
    result = cw.group_reduce(values.reshape(2, 3), labels, name, groups=3)
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def test_sums_and_variances_keep_their_digits():
    values, labels = 1e9 + noise((200_000,), "f8") / 1e6, np.arange(200_000) % 2
    sums = [math.fsum(values[i::2]) for i in (0, 1)]
    assert_equal(cw.group_reduce(values, labels, "sum"), np.array(sums), 3e-16)
    expected = [np.var(values[i::2] - 1e9, ddof=1) for i in (0, 1)]
    np.testing.assert_allclose(cw.group_reduce(values, labels, "var", ddof=1), expected, 1e-12)


@pytest.mark.parametrize(
    ("labels", "name", "options", "error", "message"),
    [
        (np.ones((3, 2)), "sum", {}, ValueError, "2 by 3 labels"),
        ([0, 1], "sum", {"axis": ()}, ValueError, "at least one axis"),
        ([0, 1], "sum", {"groups": -1}, ValueError, "number of groups"),
        ([0, 1], "sum", {"groups": 2.0}, TypeError, "integer"),
        ([0, 1], "sum", {"groups": [1, 0]}, ValueError, "increase"),
        ([0, 1], "sum", {"ddof": 1}, TypeError, "ddof"),
        ([0, 1], "sum", {"q": 0.5}, TypeError, "no q"),
        ([0, 1], "quantile", {}, TypeError, "needs q"),
        ([0, 1], "max", {"groups": 3}, ValueError, "fill_value"),
        ([0, 1], "argmax", {"groups": 3}, ValueError, "fill_value"),
        ([[0, 0, 0], [0, 1, 1]], "first", {"axis": 0}, ValueError, "fill_value"),
    ],
)
def test_bad_input(labels, name, options, error, message):
    with pytest.raises(error, match=message):
        np.asarray(cw.group_reduce(cw.ones((2, 3), dtype=int), labels, name, **options))


def test_a_group_of_nan_has_no_position():
    with pytest.raises(ValueError, match="All-NaN"):
        np.asarray(cw.group_reduce([1, np.nan], [0, 1], "nanargmin", groups=3, fill_value=-1))


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8"])
@pytest.mark.parametrize("size", [0, 1, 5000])
def test_bincount_agrees_with_numpy(dtype, size):
    x = np.random.default_rng(0).integers(0, 200, size).astype(dtype)
    for options in ({}, {"minlength": 300}, {"weights": noise((size,))}, {"weights": x}):
        result = np.bincount(cw.asarray(x, block_shape=(700,)), **options)
        assert isinstance(result, cw.Array)
        assert_equal(result, np.bincount(x, **options), 1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
@pytest.mark.parametrize(
    "bins",
    [
        [],
        [3],
        [2, 2, 2],
        [-4, 0.1, 0.1, 5],
        [9, 3, 3, -np.inf],
        [1, 4, np.nan],
        np.arange(-20, 20),
        np.arange(20, -20, -0.5),
    ],
)
def test_digitize_agrees_with_numpy(dtype, bins):
    x = np.random.default_rng(0).integers(-25, 25, (9, 30)).astype(dtype)
    if dtype != "i1":
        x[0, :4] = np.nan, np.inf, -np.inf, 0.1
    for right in (False, True):
        result = np.digitize(cw.asarray(x, block_shape=(4, 7)), bins, right)
        assert isinstance(result, cw.Array)
        assert_equal(result, np.digitize(x, bins, right))


@pytest.mark.parametrize(
    ("function", "arguments", "error"),
    [
        ("bincount", ([1, -1],), ValueError),
        ("bincount", ([[1]],), ValueError),
        ("bincount", (np.ones(2),), TypeError),
        ("bincount", ([1], [1, 2]), ValueError),
        ("bincount", ([1], np.array([1j])), TypeError),
        ("bincount", ([1], None, -1), ValueError),
        ("digitize", ([1], [1, 3, 2]), ValueError),
        ("digitize", ([1], [[1]]), ValueError),
        ("digitize", ([1j], [1]), TypeError),
    ],
)
def test_bins_refuse_what_numpy_does(function, arguments, error):
    for module in (np, cw):
        with pytest.raises(error):
            getattr(module, function)(*arguments)
