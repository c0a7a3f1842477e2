"""Work that exceeds the memory budget gives the same values, and cleans up after itself."""

import os

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same
from support.counting import Counted
from support.strategies import make_values

VALUES = make_values((61, 257, 263), "int32")  # 16 MiB


@pytest.fixture(autouse=True)
def small_budget(tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    descriptors = len(os.listdir("/proc/self/fd"))
    with cw.config(memory="4MiB", temp_dir=folder):
        yield
    assert not list(folder.iterdir())
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((1, 257, 263), (61, 16, 32)),
        ((61, 16, 32), (1, 257, 263)),
        ((61, 257, 5), (7, 3, 263)),
        ((31, 131, 263), (8, 64, 64)),
        ((61, 257, 263), (8, 64, 64)),
    ],
)
def test_rechunking_reads_each_block_once(before, after, tmp_path):
    source = Counted(VALUES, before)
    saved = source.array.save(tmp_path / "a", chunk_shape=after, block_shape=after, codec="none")
    assert set(source.reads.values()) == {1}
    assert_same(saved, VALUES)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, a, b: a + b,
        lambda xp, a, b: a[3::2, ::-1, 5:] * b[3::2, :, :-5],
        lambda xp, a, b: (a + b).sum(axis=0),
        lambda xp, a, b: a.max(axis=1) + b.sum(),
        lambda xp, a, b: xp.concat([a, b]).T,
        lambda xp, a, b: b.reshape(257, -1),
    ],
)
@pytest.mark.parametrize("blocks", [[(31, 131, 263), (61, 257, 101)], [(1, 257, 263), (61, 9, 50)]])
def test_operands_with_large_or_crossing_blocks(function, blocks):
    a, b = (Counted(VALUES, block) for block in blocks)
    assert_same(function(cw, a.array, b.array).compute(), function(np, VALUES, VALUES))
    assert max((a.reads + b.reads).values()) <= 8


@pytest.mark.parametrize("block", [(1, 257, 263), (8, 64, 64)])
def test_the_time_series_under_a_land_mask(block):
    source = Counted(VALUES, block)
    sea = np.random.default_rng(0).random(VALUES.shape[1:]) < 0.7
    assert_same(source.array[:, sea].compute(block_shape=(61, 500)), VALUES[:, sea])
    assert max(source.reads.values()) <= 2


def test_saving_more_arrays_than_can_hold_a_chunk_each(tmp_path):
    a = cw.asarray(VALUES[:4])
    group = cw.save({str(i): a + i for i in range(5)}, tmp_path / "g", codec="none")
    for i in range(5):
        assert_same(group[str(i)], VALUES[:4] + i)


def test_a_reduction_larger_than_the_budget_waits_in_a_file():
    values = make_values((3, 1100, 1000), "int32")
    a = cw.asarray(values)
    anomaly = a - a.min(axis=0)
    assert "temporary file" in anomaly.explain()
    assert_same(anomaly.compute(), values - values.min(axis=0))


def test_a_large_assignment_that_overlaps_itself(tmp_path):
    a, values = cw.wrap(VALUES).save(tmp_path / "a", codec="none"), VALUES.copy()
    for array in (a, values):
        array[1:, ::-1] = array[:-1]
    assert_same(a, values)


def test_a_missing_temporary_folder_is_named(tmp_path):
    a = cw.zeros((3, 1100, 1000)) + cw.arange(1000)
    with cw.config(temp_dir=tmp_path / "absent"), pytest.raises(OSError, match="absent"):
        (a - a.min(axis=0)).save(tmp_path / "a")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["temporary"]


@pytest.mark.parametrize(
    "pick",
    [
        lambda a, order: a[order(300)],
        lambda a, order: a[:, order(400)] + 1,
        lambda a, order: a[::-1, order(400)[:333], 3:].transpose(1, 0, 2),
        lambda a, order: a[:, np.concatenate([order(400), order(400)[:99]])].sum(axis=0),
        lambda a, order: a[order(300)][:, order(400)],
        lambda a, order: np.broadcast_to(a[:, None, order(400)], (300, 2, 400, 35)),
    ],
)
def test_slices_in_no_order_read_each_block_about_once(pick, tmp_path):
    def order(count):
        return np.random.default_rng(count).permutation(count)

    values = make_values((300, 400, 35), "int32")
    source = Counted(values, (20, 25, 35))
    assert_same(pick(source.array, order).save(tmp_path / "a"), pick(values, order))
    assert max(source.reads.values()) <= 2


def test_points_in_no_order_do_not_get_a_block_each():
    points = cw.arange(1_000_000).compute()[np.random.default_rng(0).permutation(1_000_000)]
    assert points.explain().count("pass ") == 1
