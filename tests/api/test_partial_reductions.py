"""Reductions with `where` and `initial` stay lazy and equal NumPy's."""

import numpy as np
import pytest

import chunkwise as cw
from support import assert_close, assert_same
from support.special_types import assert_near
from support.strategies import make_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TOTALS = ["sum", "prod", "nansum", "nanprod"]
EXTREMES = ["min", "max", "nanmin", "nanmax"]
OTHERS = ["mean", "var", "std", "nanmean", "nanvar", "nanstd", "any", "all"]

MASK = np.random.default_rng(0).random((6, 5)) < 0.6
MASK[:, 0], MASK[0, 1:3] = False, (True, False)


@pytest.mark.parametrize("name", TOTALS + EXTREMES + OTHERS)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_where_and_initial_equal_numpy(name, dtype):
    values = make_values(MASK.shape, dtype)
    if dtype == "float32":
        values[0, 1:3] = np.nan  # One counts and one does not.
    reduce, initial = getattr(np, name), {} if name in OTHERS else {"initial": 3}
    for options in ({"axis": 0, "where": MASK}, {"where": MASK[0], "keepdims": True}, {"axis": 0}):
        expected = reduce(values, **options, **initial)
        assert_close(reduce(cw.asarray(values), **options, **initial), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["complex64", "m8[s]", "bool"])
@pytest.mark.parametrize("name", ["sum", "mean"])
def test_other_types_take_a_mask(name, dtype):
    values, reduce = make_values(MASK.shape, "int8").astype(dtype), getattr(np, name)
    assert_near(reduce(cw.asarray(values), 1, where=MASK), reduce(values, 1, where=MASK))


def test_initial_is_the_extreme_of_nothing():
    assert_same(cw.zeros((0, 2), "int8").max(axis=0, initial=-5), np.int8([-5, -5]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("a.max(where=a > 0)", ValueError, "initial"),
        ("a.sum(where=a)", TypeError, "bools"),
        ("a[0].sum(where=a > 0)", ValueError, "broadcast"),
        ("a.max(initial=300)", OverflowError, "300"),
        ("cw.expr('median(a, where=a > 0)', a=a)", TypeError, "median .* argument 'where'"),
        ("cw.expr('mean(a, initial=1)', a=a)", TypeError, "mean .* argument 'initial'"),
    ],
)
def test_misuse_names_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"cw": cw, "a": cw.zeros((2, 3), "int8")})
