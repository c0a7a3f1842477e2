"""Groups of large maps are folded by a task for each label."""

import re

import numpy as np
import pytest

import chunkwise as cw
from support import assert_identical
from support.counting import Counted
from support.ranks import on_ranks

STEPS = 150
LABELS = {
    "scattered": np.arange(STEPS) % 47,
    "in runs": np.arange(STEPS) // 3,
    "backwards": np.arange(STEPS)[::-1] // 3,
    "uneven": np.random.default_rng(0).permutation(np.r_[np.arange(50), np.arange(100) % 23]),
}


@pytest.fixture(scope="module")
def values():
    values = np.random.default_rng(0).integers(0, 50, (STEPS, 95, 130)).astype(np.float64)
    values[values == 7] = np.nan
    return values


def by_numpy(values, labels, name, axis=0):
    groups = [values.compress(labels == label, axis) for label in np.unique(labels)]
    with np.errstate(all="ignore"):
        return np.stack([getattr(np, name)(group, axis) for group in groups], axis)


def first_tasks(lazy):
    return int(re.search(r"for (\d+) task", lazy.explain())[1])


@pytest.mark.parametrize("name", ["nansum", "var", "max"])
@pytest.mark.parametrize("kind", LABELS)
def test_each_map_is_read_once_and_the_groups_equal_numpy(kind, name, values):
    labels = LABELS[kind]
    counted = Counted(values, (1, 95, 130))
    lazy = cw.group_reduce(counted.array, labels, name)
    assert first_tasks(lazy) == labels.max() + 1
    np.testing.assert_allclose(np.asarray(lazy), by_numpy(values, labels, name), 1e-12, 1e-12)
    assert set(counted.reads.values()) == {1}


@pytest.mark.parametrize("block", [(1, 95, 130), (1, 70, 130), (5, 95, 130), (8, 32, 32)], ids=str)
@pytest.mark.parametrize("memory", ["4MiB", "1GiB"])
@pytest.mark.parametrize("kind", ["scattered", "in runs"])
def test_any_blocks_and_budget_give_the_same_groups(kind, memory, block, values):
    array = cw.asarray(values, block_shape=block)
    with cw.config(memory=memory):
        found = cw.group_reduce(array, LABELS[kind], "nansum").compute()
    assert_identical(found, by_numpy(values, LABELS[kind], "nansum"))


def test_a_task_takes_as_many_labels_as_a_deep_block_has(values):
    counted = Counted(values, (22, 95, 130))
    with cw.config(memory="1GiB"):
        lazy = cw.group_reduce(counted.array, LABELS["in runs"], "nansum")
        assert first_tasks(lazy) == 8
        assert_identical(lazy.compute(), by_numpy(values, LABELS["in runs"], "nansum"))
    assert set(counted.reads.values()) == {1}


def test_labels_may_lie_along_a_later_axis_and_some_may_be_wanted(values):
    moved = np.moveaxis(values.reshape(STEPS, 5, 19, 130), 0, 1)
    array = cw.asarray(moved, block_shape=(5, 1, 19, 130))
    lazy = cw.group_reduce(array, LABELS["scattered"], "nansum", axis=1)[:, 2:]
    assert first_tasks(lazy) == 45
    assert_identical(lazy, by_numpy(moved, LABELS["scattered"], "nansum", 1)[:, 2:])


def test_positions_count_along_the_whole_axis(values):
    labels, whole = LABELS["scattered"], np.nan_to_num(values)
    lazy = cw.group_reduce(cw.asarray(whole, block_shape=(1, 95, 130)), labels, "argmax")
    expected = [np.flatnonzero(labels == n)[whole[labels == n].argmax(0)] for n in range(47)]
    assert_identical(lazy, np.stack(expected))


def test_other_results_of_the_same_array_are_computed_with_the_groups(values):
    array = cw.asarray(values, block_shape=(1, 95, 130))
    kinds = ("scattered", "in runs", "backwards")
    groups = [cw.group_reduce(array, LABELS[kind], "nansum") for kind in kinds]
    *found, total, doubled = cw.compute(*groups, cw.nansum(array, axis=0), array * 2)
    for kind, one in zip(kinds, found, strict=True):
        assert_identical(one, by_numpy(values, LABELS[kind], "nansum"))
    assert_identical(total, np.nansum(values, 0))
    assert_identical(doubled, values * 2)


def test_few_labels_take_several_tasks_whose_bits_no_threads_or_ranks_change():
    steps, labels = np.random.default_rng(1).random(1100), np.arange(1100) % 8
    pattern = np.random.default_rng(2).integers(1, 9, (1, 256, 256), np.uint8)
    maps = cw.broadcast_to(cw.asarray(pattern), (1100, 256, 256)).compute(block_shape=pattern.shape)
    lazy = cw.group_reduce(maps * steps[:, None, None], labels, "sum")
    with cw.config(memory="1GiB", threads=1):
        assert first_tasks(lazy) == 16
        alone = np.asarray(lazy)
    np.testing.assert_allclose(alone, np.bincount(labels, steps)[:, None, None] * pattern, 1e-12)
    with cw.config(memory="1GiB", threads=64):
        assert_identical(lazy, alone)
        for result in on_ranks(3, lambda comm: lazy.compute(comm=comm)):
            assert_identical(result, alone)


def test_ranks_share_whole_labels(values):
    lazy = cw.group_reduce(cw.asarray(values, block_shape=(1, 95, 130)), LABELS["uneven"], "nansum")
    for result in on_ranks(3, lambda comm: lazy.compute(comm=comm)):
        assert_identical(result, by_numpy(values, LABELS["uneven"], "nansum"))
