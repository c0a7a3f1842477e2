"""An evaluation reads only the blocks that it needs, each about once."""

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same
from support.counting import Counted
from support.strategies import make_values

VALUES = make_values((32, 256, 256), "int32")
BLOCK = (8, 64, 64)


def laplacian(a):
    return (
        a[:, 2:, 1:-1] + a[:, :-2, 1:-1] + a[:, 1:-1, 2:] + a[:, 1:-1, :-2] - 4 * a[:, 1:-1, 1:-1]
    )


def reads_of(function, **layout):
    source = Counted(VALUES, BLOCK)
    assert_same(function(cw, source.array).compute(**layout), function(np, VALUES))
    return source.reads


@pytest.mark.parametrize(
    ("function", "blocks"),
    [
        (lambda xp, a: a[9, 70, 200], 1),
        (lambda xp, a: a[:, 5, 7], 4),
        (lambda xp, a: a[::16, ::-128], 2 * 2 * 4),
        (lambda xp, a: a[[0, 31, 1], [0, 255, 1], [0, 255, 1]], 2),
        (lambda xp, a: (a * 2 + 1)[3], 16),
        (lambda xp, a: a.sum(axis=0)[64:70, ::128], 4 * 2),
        (lambda xp, a: (a - a.max(axis=0))[:, :10, :10].sum(axis=(1, 2))[:0], 0),
        (lambda xp, a: xp.concat([a + 1, a * 2])[40:48, :64], 4),
        (lambda xp, a: xp.roll(a, 64, axis=1)[:8, :64], 4),
        (lambda xp, a: a.reshape(4, 8, 256, 256)[1, :, :64, :64], 1),
        (lambda xp, a: xp.pad(a, 1)[:4, :4, :4], 1),
    ],
)
def test_a_selection_reads_only_its_blocks(function, blocks):
    assert sum(reads_of(function).values()) == blocks


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, a: laplacian(a),
        lambda xp, a: laplacian(laplacian(a * 3)),
        lambda xp, a: laplacian(xp.pad(a, 1, "edge")),
        lambda xp, a: laplacian(xp.pad(a, 1)),
        lambda xp, a: xp.roll(a, 1, axis=0) + xp.roll(a, -1, axis=2),
        lambda xp, a: xp.diff(a, axis=0),
        lambda xp, a: a + a.mT,
        lambda xp, a: a - a[0],
        lambda xp, a: a.reshape(-1),
        lambda xp, a: a.sum(axis=0, keepdims=True).max() + a.max(axis=1) + a.min(),
    ],
)
def test_blocks_that_several_cells_need_are_read_once(function):
    assert set(reads_of(function).values()) == {1}


def test_another_partition_reads_each_block_once():
    assert set(reads_of(lambda xp, a: a + 1, block_shape=(5, 50, 90)).values()) == {1}


def test_a_rolling_sum_reads_each_block_once():
    source = Counted(VALUES, BLOCK)
    expected = np.lib.stride_tricks.sliding_window_view(VALUES, 12, axis=0).sum(axis=-1)
    assert_same(cw.sliding_window_view(source.array, 12, axis=0).sum(axis=-1), expected)
    assert set(source.reads.values()) == {1}


def test_results_that_are_asked_for_together_share_their_reads():
    source = Counted(VALUES, BLOCK)
    a = source.array
    results = cw.compute(a * 2, a > 0, a.sum(), a.max(axis=0))
    for result, expected in zip(
        results, (VALUES * 2, VALUES > 0, VALUES.sum(), VALUES.max(axis=0)), strict=True
    ):
        assert_same(result, expected)
    assert set(source.reads.values()) == {1}


def test_iterating_over_an_expression_computes_its_reduction_once():
    source = Counted(VALUES, BLOCK)
    expected = VALUES - VALUES.max()
    lazy = source.array - source.array.max()
    covered = 0
    for window, block in lazy.blocks():
        np.testing.assert_array_equal(block, expected[window.slices])
        covered += block.size
    assert (covered, set(source.reads.values())) == (VALUES.size, {2})
    with pytest.raises(ValueError, match="negative integer powers"):
        next((2**lazy).blocks())


def test_many_stencil_steps_do_not_grow_exponentially():
    def smooth(xp, a):
        for _ in range(60):
            a = xp.roll(a, 1, axis=0) + xp.roll(a, -1, axis=1) - a
            a = xp.pad(a[1:-1, 2:] - a[2:, 1:-1], 1)
        return a

    values = make_values((40, 50), "int64")
    assert_same(smooth(cw, cw.asarray(values)), smooth(np, values))

    def diffuse(a):
        for _ in range(200):
            a = a[1:, 1:] + a[:-1, 1:] - a[1:, :-1]
        return a

    values = make_values((230, 220), "int64")
    assert_same(diffuse(cw.asarray(values)), diffuse(values))


def test_explain_names_passes_bytes_and_memory_and_reads_nothing():
    source = Counted(VALUES, BLOCK)
    a = source.array
    lines = (a - a.mean(axis=0))[:, :64].explain().splitlines()
    assert [line.split(":")[0] for line in lines if line.startswith("pass")] == ["pass 1", "pass 2"]
    assert sum("reads 2 MiB of a wrapped array" in line for line in lines) == 2
    assert sum("of memory" in line for line in lines) == 2
    assert not source.reads


def test_a_loop_with_a_reduction_in_each_step_does_not_repeat_all_earlier_steps():
    def steps(x, count):
        for step in range(count):
            x = x - x.max(axis=step % 2, keepdims=True) // 3 + step
        return x

    values = VALUES[0, :40, :50]
    short, long = Counted(values, values.shape), Counted(values, values.shape)
    assert_same(steps(short.array, 40), steps(values, 40))
    assert_same(steps(long.array, 200), steps(values, 200))
    assert long.reads == short.reads


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_workers_share_a_scan_that_runs_against_the_order_of_the_pass(threads):
    source = Counted(VALUES, (1, 256, 256))
    with cw.config(threads=threads, memory="64MiB"):
        result = cw.cumsum(cw.tile(source.array, (8, 1, 1))[::-1], axis=0)[::-1].max(axis=(1, 2))
        expected = np.cumsum(np.tile(VALUES, (8, 1, 1))[::-1], axis=0)[::-1].max(axis=(1, 2))
        assert_same(result, expected)


def test_permuted_rows_are_read_strip_by_strip():
    values = make_values((1024, 8192), "int32")
    order = np.random.default_rng(0).permutation(1024)
    source = Counted(values, (128, 256))
    with cw.config(threads=1):
        assert_same(source.array[order].compute(), values[order])
    columns = [column for _, column in source.reads]
    assert columns == sorted(columns) and set(source.reads.values()) == {1}
