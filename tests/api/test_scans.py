"""Running sums and products."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support import strategies as cws
from support.counting import CountedElements
from support.reducing import noise, quietly


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@given(cws.arrays(), st.booleans(), st.data())
def test_scans_equal_numpy(name, case, include_initial, data):
    rank = max(case.values.ndim, 1)
    dtypes = cws.FLOATS if case.values.dtype.kind == "f" else cws.DTYPES
    options = {
        "axis": data.draw(st.integers(-rank, rank - 1)),
        "dtype": data.draw(st.none() | cws.dtypes(dtypes)),
        "include_initial": include_initial,
    }
    expected = quietly(getattr(np, name), case.values, **options)
    assert_same(getattr(cw, name)(case.array, **options), expected)


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
@pytest.mark.parametrize("block", [(1, 130, 170), (16, 33, 50), None])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_additions_keep_their_order_across_blocks(memory, block, axis):
    values = noise((50, 130, 170))
    a = cw.asarray(values, block_shape=block, codec="lz4") if block else cw.wrap(values)
    with cw.config(memory=memory):
        assert_same(cw.cumsum(a, axis), np.cumsum(values, axis))
        assert_same(cw.cumsum(a, axis)[::-7], np.cumsum(values, axis)[::-7])


def test_a_slice_reads_only_what_comes_before_it():
    source = CountedElements(noise((300, 400)), (100, 100))
    result = cw.cumsum(cw.wrap(source), axis=0)[150, :100]
    assert_same(result, np.cumsum(source.values, axis=0)[150, :100])
    assert source.reads.sum() == source.reads[:200, :100].sum()


USES = {
    "as it is": lambda x: x,
    "backwards": lambda x: x[::-1, ::-1],
    "transposed": lambda x: x.transpose(2, 0, 1),
    "reduced": lambda x: x.max(axis=1),
    "less its end": lambda x: x - x[-1],
    "scanned again": lambda x: x.cumsum(axis=2).cumsum(axis=0),
    "gathered": lambda x: x[[40, 3, 17, 3]],
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_its_blocks_may_be_wanted_in_any_order(use, memory, axis):
    values = cws.make_values((70, 130, 170), "int64")
    a = cw.asarray(values, block_shape=(2, 30, 40), codec="none")
    with cw.config(memory=memory, threads=5):
        assert_same(USES[use](a.cumsum(axis)).compute(), USES[use](values.cumsum(axis)))


@pytest.mark.parametrize("memory", ["2MiB", "1GiB"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_scan_reads_its_input_once(memory, axis):
    source = CountedElements(noise((1500, 2000)), (100, 100))
    with cw.config(memory=memory):
        result = cw.cumsum(cw.wrap(source), axis).compute()
    assert (source.reads == 1).all()
    assert_same(result, np.cumsum(source.values, axis))


def test_bad_input():
    with pytest.raises(ValueError, match="needs an axis"):
        cw.cumulative_sum(cw.ones((2, 2)))
    with pytest.raises(np.exceptions.AxisError):
        cw.cumulative_prod(cw.ones((2, 2)), axis=2)
