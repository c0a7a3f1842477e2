"""Stacks of reductions over groups, and sums over windows, are fused and keep their values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.counting import Counted

VALUES = np.random.default_rng(0).integers(-50, 50, (48, 6, 10)).astype("float32")
VALUES[::5, 1, 2] = np.nan
BLOCK = (16, 3, 10)
MONTHS = [np.arange(month, 48, 12) for month in range(12)]
UNEVEN = [slice(0, 1), slice(1, 20), slice(20, 21), slice(30, 48)]

REDUCTIONS = {
    "nanmean": lambda xp, a, axis: xp.nanmean(a, axis=axis),
    "mean": lambda xp, a, axis: xp.mean(a, axis=axis),
    "nanstd": lambda xp, a, axis: xp.nanstd(a, axis=axis),
    "max": lambda xp, a, axis: xp.max(a, axis=axis),
    "argmin": lambda xp, a, axis: xp.argmin(a, axis=axis),
    "count": lambda xp, a, axis: xp.sum(~xp.isnan(a), axis=axis),
    "masked": lambda xp, a, axis: xp.sum(xp.where(xp.isnan(a), xp.zeros_like(a), a), axis=axis),
    "range": lambda xp, a, axis: (xp.nanmax(a * 2, axis=axis) - xp.nanmin(a, axis=axis)) / len(a),
}


def check(function, values=VALUES, block=BLOCK):
    """Compare with NumPy, and return how often each block was read."""
    source = Counted(values, block)
    result = np.asarray(function(cw, source.array))
    np.testing.assert_allclose(result, function(np, values), rtol=1e-6, atol=1e-6, strict=True)
    return source.reads


@pytest.mark.parametrize("groups", [MONTHS, UNEVEN], ids=["months", "uneven"])
@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_stack_of_groups_reads_each_block_once(name, groups):
    reads = check(lambda xp, a: xp.stack([REDUCTIONS[name](xp, a[g], 0) for g in groups]))
    if name != "argmin" or groups is MONTHS:  # In a group of one, it has another form.
        assert list(reads.values()) == [1] * 6


@given(st.data())
def test_any_stack_of_selections_equals_numpy(data):
    """The selections may overlap, repeat, and come in any order."""
    axis = data.draw(st.integers(0, 2))
    positions = st.lists(st.integers(0, VALUES.shape[axis] - 1), min_size=1, max_size=3)
    groups = data.draw(st.lists(positions, min_size=2, max_size=3))
    reduce = REDUCTIONS[data.draw(st.sampled_from(["mean", "masked", "argmin"]))]
    place = data.draw(st.integers(0, 2))
    check(lambda xp, a: xp.stack([reduce(xp, xp.take(a, g, axis), axis) for g in groups], place))


@pytest.mark.parametrize(
    "parts",
    [
        lambda a: [a[:4].max(0), a[4:].min(0)],
        lambda a: [(a[:4] + 1).sum(0), (a[4:] + 2).sum(0)],
        lambda a: [a[:4].sum(0) + 1, a[4:].sum(0) + 2],
        lambda a: [a[:4, :3].sum(0), a[4:, 3:].sum(0)],
        lambda a: [a[:4].sum(0), (-a)[4:].sum(0)],
        lambda a: [(a[:4] * a[0]).sum(0), (a[4:] * a[1]).sum(0)],
        lambda a: [(a[:4] * a[8:12]).sum(0), (a[4:8] * a[:4]).sum(0)],
        lambda a: [(a[:1] * a[9:10]).sum(0), (a[1:3] * a[9:10]).sum(0)],
        lambda a: [a[:4].var(0, ddof=1), a[4:].var(0)],
        lambda a: [a[:, 2:4].mean((0, 1)), a[:, 4:5].mean((0, 1))],
        lambda a: [(a[:9] - a[:9].mean(0)).max(0), (a[9:] - a[9:].mean(0)).max(0)],
    ],
)
def test_groups_that_differ_in_more_than_their_positions_equal_numpy(parts):
    check(lambda xp, a: xp.stack(parts(a)))


def test_a_few_groups_of_many_read_only_their_own_blocks():
    def means(xp, a):
        return xp.stack([a[first : first + 4].mean(axis=0) for first in range(0, 48, 4)])[4:8:2]

    assert check(means) == {(16, 0, 0): 1, (16, 3, 0): 1}


def test_more_groups_than_the_budget_holds_are_taken_in_parts():
    values = np.random.default_rng(0).integers(0, 99, (200, 64, 64)).astype("int32")
    source = Counted(values, (1, 64, 64))
    sums = cw.group_reduce(source.array, np.arange(200) % 100, "sum")
    with cw.config(memory="16MiB"):
        assert "reduction #4" in sums.explain()
        assert_same(sums, values.reshape(2, 100, 64, 64).sum(axis=0))
    assert set(source.reads.values()) == {1}


def windows(xp, a, shape, axis):
    return (cw if xp is cw else np.lib.stride_tricks).sliding_window_view(a, shape, axis)


@pytest.mark.parametrize("name", ["sum", "mean", "nanmean", "min", "nanmax", "any"])
@pytest.mark.parametrize(("shape", "axis"), [((5,), (0,)), ((3, 2), (0, 2))])
def test_reductions_over_short_windows_take_one_pass(name, shape, axis):
    def rolled(xp, a):
        return getattr(xp, name)(windows(xp, a, shape, axis), axis=tuple(range(-len(axis), 0)))

    check(rolled)
    assert "pass 2" not in rolled(cw, cw.asarray(VALUES)).explain()


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "float64"])
@pytest.mark.parametrize(
    "function",
    [
        lambda w: w.sum(-1),
        lambda w: w.sum(-1, dtype=w.dtype),
        lambda w: (w * np.arange(4, dtype=w.dtype)).max(-1),
        lambda w: w[::3, ::-1].sum(-1),
        lambda w: w[..., 1:].sum(-1),
        lambda w: w.max((0, -1)),
    ],
)
def test_windows_keep_numpys_types(function, dtype):
    values = np.arange(120).reshape(30, 4).astype(dtype)
    check(lambda xp, a: function(windows(xp, a, 4, 0)), values, (8, 4))
