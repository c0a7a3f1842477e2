"""Scalar Python functions that Numba compiles."""

import math
import traceback

import numpy as np
import pytest

import chunkwise as cw
from support import assert_close, assert_same, run_python

X = np.random.default_rng(0).uniform(-2, 2, (41, 1500))


@cw.udf
def fold(x, y, limit=3):
    for _ in range(limit):
        x = x - y if x > 0 else x + 2 * y
    return x


def folded(x, y, limit=3):
    for _ in range(limit):
        x = np.where(x > 0, x - y, x + 2 * y)
    return x


@pytest.mark.parametrize("y", [X[::-1], X[0], X[:, :1], 0.5], ids=["all", "row", "column", "one"])
def test_operands_broadcast(y):
    assert_same(fold(cw.asarray(X, block_shape=(7, 1100)), y), folded(X, y))
    assert_same(fold(y, cw.wrap(X[:, ::-1]), limit=2).T, folded(y, X[:, ::-1], 2).T)


def test_a_udf_is_one_step_of_a_pass():
    x = cw.asarray(X)
    inner = fold(x * 2, x, 1)
    result = fold(fold(inner + 1, inner), x) - inner
    assert result.explain().count("pass ") == 1
    plain = folded(X * 2, X, 1)
    assert_same(result, folded(folded(plain + 1, plain), X) - plain)
    assert_same(fold(x, x).max(axis=0), folded(X, X).max(axis=0))
    both = cw.compute(inner, fold(x, 1.0))
    assert_same(both[0], plain)
    assert_same(both[1], folded(X, 1.0))
    assert_same(fold(1.0, 0.25), np.float64(0.25))
    assert fold(x[:0], 1.0).shape == (0, 1500)


def test_the_result_type_follows_the_arguments():
    sine = cw.udf(lambda x: math.sin(x))
    assert_close(sine(X.astype("float32")), np.sin(X.astype("float32")))
    assert_close(sine(np.arange(9)), np.sin(np.arange(9)))
    assert_same(cw.udf(lambda on, x: on and x > 1)(X < 1.5, X), (X < 1.5) & (X > 1))
    assert_same(cw.udf(lambda: 7)(), np.int64(7))


def test_a_udf_calls_another_and_strings_call_it():
    @cw.udf
    def twice(x):
        return fold(fold(x, 0.5, 1), 0.5, 1)

    cw.register("mine", twice)
    result = cw.expr("mine.twice(x[0]) + 1", x=X)
    cw.unregister("mine")
    assert_same(result, folded(X[0], 0.5, 2) + 1)


def test_an_exception_has_its_traceback_and_leaves_no_output(tmp_path):
    @cw.udf
    def picky(n):
        if n == 777_777:
            raise KeyError("unlucky")
        return n

    with pytest.raises(KeyError, match="unlucky") as caught:
        picky(cw.arange(10**6)).save(tmp_path / "out.zarr")
    assert 'raise KeyError("unlucky")' in "".join(traceback.format_exception(caught.value))
    assert caught.value.__notes__ == ["in picky(777777)"]
    assert not list(tmp_path.iterdir())


def test_a_bad_index_raises_and_a_zero_divisor_does_not():
    table = np.array([0.0, 2.0])
    inverse = cw.udf(lambda n: 1 / table[n])
    assert_same(inverse(np.arange(2)), np.array([np.inf, 0.5]))
    with pytest.raises(IndexError):
        np.asarray(inverse(np.arange(3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fold(X), "missing a required argument: 'y'"),
        (lambda: cw.udf(lambda x: traceback.format_exc())(X), "Numba cannot compile"),
        (lambda: cw.udf(lambda x: (x, x))(X), "must return one"),
        (lambda: cw.udf(lambda x: "text")(X), "must return one"),
        (lambda: cw.udf(lambda x: x if x > 0 else None)(X), "must return one"),
        (lambda: cw.udf(lambda *x: 1), "name each one"),
        (lambda: cw.udf(math.sin), "Python function"),
    ],
)
def test_misuse_is_a_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_without_numba_the_error_names_the_extra():
    code = "import sys; sys.modules['numba'] = None; import chunkwise as cw; cw.udf(lambda x: x)"
    assert "pip install 'chunkwise[numba]'" in run_python(code, status=1).stderr
