"""Generators give NumPy's values, lengths, dtypes and errors."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_close, assert_same
from support import strategies as some

numbers = st.integers(-300, 300) | st.floats(-300, 300) | st.floats(-9, 9, width=32).map(np.float32)
diagonals = st.integers(-10, 10)


@given(some.shapes(), some.dtypes())
def test_constant_arrays(shape, dtype):
    like = np.zeros(shape, dtype)
    assert_same(cw.zeros(shape, dtype), like)
    assert_same(cw.empty(shape, dtype), like)
    assert_same(cw.ones(shape, dtype), np.ones(shape, dtype))
    assert_same(cw.full(shape, 7.5, dtype), np.full(shape, 7.5, dtype))
    assert_same(cw.full_like(cw.wrap(like), 3), np.full_like(like, 3))
    assert_same(cw.ones_like(cw.wrap(like), "int8"), np.ones_like(like, "int8"))


@pytest.mark.parametrize("value", [True, 3, 2**63, -0.0, np.nan, np.float32(0.1), np.int8(-3)])
def test_full_takes_its_dtype_from_the_value(value):
    assert_same(cw.full((2, 3), value), np.full((2, 3), value))


@given(numbers, numbers, numbers, st.sampled_from([None, "float32", "float64", "int16", "int64"]))
@example(1, 1.3, 0.1, None)
@example(-0.0, 3, 1, None)
@example(0.5, 9, 1.5, "int64")
@example(0.1, 900, 0.3, "float32")
@example(100, 400, 20, "int8")
@example(250, 3, -7, "uint8")
@example(0, 2, 1, "bool")
@example(0, 1, np.inf, None)
@example(0, 1, -np.inf, None)
@example(2**62 + 1, 2**62 + 9, 3, None)
@example(-(2**63), 2**63 - 1, 2**61, None)
@example(2**64 - 5, 2**64 - 1, 1, "uint64")
def test_arange(start, stop, step, dtype):
    assume(abs(step) > 0.01)
    assert_same(cw.arange(start, stop, step, dtype), np.arange(start, stop, step, dtype))


@given(st.floats(), st.floats(), st.integers(0, 70), st.booleans(), some.dtypes(some.FLOATS))
@example(0, 1, 50, True, np.dtype("float64"))
@example(0, 2e-323, 11, True, np.dtype("float64"))
@example(-7.5, 9, 12, False, np.dtype("int16"))
def test_linspace(start, stop, num, endpoint, dtype):
    with np.errstate(all="ignore"):
        expected = np.linspace(start, stop, num, endpoint, dtype=dtype)
    assert_same(cw.linspace(start, stop, num, endpoint, dtype=dtype), expected)


@given(st.floats(-20, 20), st.floats(-20, 20), st.integers(0, 40), st.floats(0.1, 20))
def test_logspace(start, stop, num, base):
    assert_close(cw.logspace(start, stop, num, base=base), np.logspace(start, stop, num, base=base))


@pytest.mark.parametrize(("base", "stop"), [(10, 18), (2, 62), (3, 33), (7, 18)])
def test_whole_powers_are_not_rounded_down(base, stop):
    powers = cw.logspace(0, stop, stop + 1, base=base, dtype="int64")
    assert_same(powers, base ** np.arange(stop + 1))


@given(st.integers(0, 9), st.none() | st.integers(0, 9), diagonals, some.dtypes())
def test_eye_and_tri(rows, columns, k, dtype):
    assert_same(cw.eye(rows, columns, k, dtype), np.eye(rows, columns, k, dtype))
    assert_same(cw.tri(rows, columns, k, dtype), np.tri(rows, columns, k, dtype))


@given(some.arrays(some.shapes(min_dims=1)), diagonals)
def test_triangles(case, k):
    assert_same(cw.tril(case.array, k), np.tril(case.values, k))
    assert_same(cw.triu(case.array, k), np.triu(case.values, k))


@given(
    st.lists(some.values(some.shapes(0, 2, max_side=4)), max_size=3), st.sampled_from(["xy", "ij"])
)
def test_meshgrid(lines, indexing):
    grids = cw.meshgrid(*map(cw.wrap, lines), indexing=indexing)
    for grid, expected in zip(grids, np.meshgrid(*lines, indexing=indexing), strict=True):
        assert_same(grid, expected)


@given(some.shapes(2, 2), some.dtypes((*some.FLOATS, *some.INTEGERS)))
def test_fromfunction(shape, dtype):
    for function in (lambda i, j: 3 * i + j * j, lambda i, _: i):
        expected = np.fromfunction(function, shape, dtype=dtype)
        assert_same(cw.fromfunction(function, shape, dtype=dtype), expected)


def test_only_the_part_that_is_asked_for_is_generated():
    assert_same(cw.arange(10**17)[-3:], np.arange(10**17 - 3, 10**17))
    assert_same(cw.eye(10**9)[-3:, -3:], np.eye(3))
    assert cw.linspace(0, 0.3, 10**15)[-1].item() == 0.3


def test_dims_follow_their_axes():
    x, y, field = cw.arange(3), cw.arange(2), cw.ones((2, 3))
    x.dims, y.dims, field.dims = ("x",), ("y",), ("y", "x")
    for array in (*cw.meshgrid(x, y), cw.tril(field), cw.zeros_like(field)):
        assert array.dims == ("y", "x")


@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (ValueError, lambda xp: xp.zeros((2, -1))),
        (ValueError, lambda xp: xp.ones((2**40, 2**40))),
        (OverflowError, lambda xp: xp.full(3, 300, "uint8")),
        (ValueError, lambda xp: xp.arange(0, np.nan)),
        (ValueError, lambda xp: xp.arange(0, np.inf)),
        (ValueError, lambda xp: xp.arange(2**62)),
        (OverflowError, lambda xp: xp.arange(-1, 5, dtype="uint8")),
        (TypeError, lambda xp: xp.arange(3, dtype="bool")),
        (ValueError, lambda xp: xp.linspace(0, 1, -1)),
        (TypeError, lambda xp: xp.linspace(0, 1, 2.5)),
        (ValueError, lambda xp: xp.eye(-1)),
        (TypeError, lambda xp: xp.tril(xp.ones(()))),
        (ValueError, lambda xp: xp.meshgrid(xp.ones(2), indexing="yx")),
    ],
)
def test_misuse_raises_as_in_numpy(error, misuse):
    for xp in (np, cw):
        with pytest.raises(error):
            misuse(xp)


def test_arange_refuses_a_zero_step_and_integers_past_64_bits():
    with pytest.raises(ValueError, match="step is zero"):
        cw.arange(0, 5, 0)
    with pytest.raises(OverflowError, match="64 bits"):
        cw.arange(2**64 - 5, 2**64, dtype="uint64")
