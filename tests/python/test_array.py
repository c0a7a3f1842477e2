"""Array as a Python object."""

import copy

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same

VALUES = np.arange(24.0).reshape(2, 3, 4)


class Unreadable:
    shape = (10**6, 10**6)
    dtype = np.dtype("float32")

    def __getitem__(self, key):
        raise AssertionError("nothing should be computed")


@pytest.fixture
def a():
    return cw.asarray(VALUES, chunk_shape=(2, 2, 4), block_shape=(1, 2, 2), codec="lz4")


def test_attributes(a):
    assert (a.shape, a.ndim, a.size, a.nbytes, a.itemsize) == ((2, 3, 4), 3, 24, 192, 8)
    assert (a.chunk_shape, a.block_shape, a.codec) == ((2, 2, 4), (1, 2, 2), "lz4")
    assert a.nbytes_stored > 0
    assert (a + 1).chunk_shape is (a + 1).codec is (a + 1).nbytes_stored is None
    assert a.chunks == ((2,), (2, 1), (4,))
    assert (a + 1).T[::2].chunks == ((2,), (2, 1), (2,))


def test_describing_computes_nothing():
    lazy = cw.wrap(Unreadable()).mean(axis=0)
    assert repr(lazy) == f"{lazy}" == "<chunkwise.Array shape=(1000000,) dtype=float32>"
    assert (len(lazy), np.shape(lazy), np.ndim(lazy), np.size(lazy)) == (10**6, (10**6,), 1, 10**6)
    assert np.result_type(lazy, 1.0) == np.float32
    assert not np.iscomplexobj(lazy)
    assert "pass" in lazy.explain()


def test_conversions_to_python(a):
    assert (float(a[1, 2, 3]), int(a[0, 0, 2]), f"{a.max():.2f}") == (23.0, 2, "23.00")
    assert (a.item(5), a.item(1, 0, 0), a.tolist()) == (5.0, 12.0, VALUES.tolist())
    assert "abc"[cw.asarray(1)] == "b"
    assert a[0, 0, 1] and not a[0, 0, 0]
    assert 7 in a and 24 not in a
    assert [row.tolist() for row in a] == VALUES.tolist()
    assert np.asarray(a, "int8").dtype == np.int8


@pytest.mark.parametrize(
    "misuse",
    [
        bool,
        float,
        hash,
        lambda x: x.item(),
        lambda x: len(x.sum()),
        lambda x: iter(x.sum()),
        lambda x: range(x.sum()),
        lambda x: x[2],
        lambda x: x[2**70],
        lambda x: x[1.0],
        lambda x: x["a"],
        lambda x: x[[0.5]],
        lambda x: x[1.5:],
        lambda x: x[::0],
        lambda x: x[..., ...],
        lambda x: x.sum(axis=3),
        lambda x: x.sum(axis=1.0),
        lambda x: x.reshape(5, -1),
        lambda x: x + np.ones(5),
        lambda x: x & 1,
    ],
)
def test_misuse_raises_what_numpy_raises(a, misuse):
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as numpys:
        misuse(VALUES)
    # NumPy's subclasses of TypeError are private.
    expected = TypeError if isinstance(numpys.value, TypeError) else numpys.type
    with pytest.raises(IndexError if expected is OverflowError else expected):
        misuse(a)


@pytest.mark.parametrize(
    "key",
    [
        (),
        np.int8(-1),
        np.array(1),
        np.s_[-(2**70) : 2**70, :: -(2**70)],
        np.s_[..., None, np.uint64(1) :],
        [],
        [1, 0, 1],
        range(2),
        (0, (2, 1)),
        [True, False],
        True,
        np.False_,
        VALUES > 17,
    ],
    ids=str,
)
def test_keys_in_every_spelling(a, key):
    assert_same(a[key], VALUES[key])


def test_arrays_and_reductions_as_keys(a):
    assert_same(a[a > 20], VALUES[VALUES > 20])
    assert_same(a[:, : (a[0, 0] > 1).sum()], VALUES[:, :2])


def test_oindex_reads_and_writes(a):
    expected, key = VALUES.copy(), np.ix_([1], [0, 2], [3, 1])
    assert_same(a.oindex[[1], [0, 2], [3, 1]], expected[key])
    a.oindex[[1], [0, 2], [3, 1]] = expected[key] = [[-1, -2], [-3, -4]]
    assert_same(a, expected)


def test_changes_of_shape():
    a = cw.asarray([1, 2, 3])
    a.append([4, 5])
    a.insert(1, 9)
    a.delete(slice(2, 4))
    a.resize(5)
    assert a.tolist() == [1, 9, 4, 5, 0]


@pytest.mark.parametrize(
    "duplicate",
    [
        cw.Array.copy,
        cw.Array.flatten,
        cw.asarray,
        copy.copy,
        copy.deepcopy,
        lambda x: x.astype(float),
    ],
)
def test_copies_are_independent(a, duplicate):
    other = duplicate(a)
    other[...] = -1
    assert_same(a, VALUES)


def test_what_cannot_work_is_refused(a):
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(a, copy=False)
    with pytest.raises(TypeError, match="asarray"):
        cw.Array()
    with pytest.raises(TypeError, match="'chunks'.*chunk_shape"):
        a.compute(chunks=(1, 1, 1))


def test_dims_and_attrs_in_memory(a):
    assert (a.dims, a.attrs) == (None, {})
    a.dims = ("time", None, "x")
    a.attrs["units"] = "K"
    assert (a.T.dims, a.T.attrs) == (("x", None, "time"), {"units": "K"})
    assert (a + 1).attrs == {}


def test_blocks_tile_the_array(a):
    visited = []
    a.for_each_block(lambda window, block: visited.append((window, block)))
    assert [window for window, _ in visited] == [window for window, _ in a.blocks()]
    covered = np.zeros(VALUES.shape, int)
    for window, block in [*visited, *a.blocks()]:
        np.testing.assert_array_equal(block, VALUES[window.slices], strict=True)
        assert window.array_shape == a.shape
        assert not block.flags.writeable
        covered[window.slices] += 1
    assert len(visited) == 8
    assert (covered == 2).all()


def test_blocks_can_be_written(a):
    def change(window, block):
        block += 100 * window.start[0]

    a.update_blocks(change)
    assert_same(a, VALUES + np.array([0, 100])[:, None, None])


def test_an_exception_from_a_visitor_reaches_the_caller(a):
    with pytest.raises(ZeroDivisionError):
        a.update_blocks(lambda window, block: 1 / 0)
    assert_same(a, VALUES)


def test_strides_suit_as_strided_whatever_the_order_of_the_source():
    values = np.arange(24, dtype="i2").reshape(2, 3, 4).T[::-1]
    a = cw.wrap(values)
    assert a.strides == np.asarray(a).strides
    every_other = np.lib.stride_tricks.as_strided(a, (2, 3, 2), (2 * a.strides[0], *a.strides[1:]))
    np.testing.assert_array_equal(every_other, values[::2], strict=True)
