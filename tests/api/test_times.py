"""Datetimes and timedeltas against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.special_types import TIMES, assert_equal, make_special

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNITS = ["Y", "3M", "M", "W", "D", "2D", "6h", "m", "s", "10ms", "us"]

# fmt: off
BINARY = [
    "add", "divide", "equal", "floor_divide", "fmax", "fmin", "greater", "less_equal", "maximum",
    "minimum", "multiply", "not_equal", "remainder", "subtract",
]
# fmt: on


def check(name, *operands, **options):
    arrays = [cw.asarray(x) if isinstance(x, np.ndarray) else x for x in operands]
    try:
        expected = getattr(np, name)(*operands, **options)
    except TypeError:
        with pytest.raises(TypeError):
            getattr(cw, name)(*arrays, **options)
    else:
        assert_equal(getattr(cw, name)(*arrays, **options), expected)


@given(st.sampled_from("Mm"), st.sampled_from(UNITS), st.sampled_from(UNITS), st.integers(0, 99))
def test_units_convert_as_in_numpy(kind, first, second, seed):
    values, target = make_special((50,), f"{kind}8[{first}]", seed), f"{kind}8[{second}]"
    assert_equal(cw.wrap(values).astype(target), values.astype(target))
    assert_equal(cw.full(1, values[0], target), values[:1].astype(target))


@pytest.mark.parametrize("unit", [*UNITS, "ns", "ps"])
def test_datetimes_convert_to_and_from_iso_8601(unit):
    values = make_special((200,), f"M8[{unit}]")
    texts = values.astype("U40")
    assert_equal(cw.wrap(values).astype("U40"), texts)
    assert_equal(cw.wrap(texts).astype(values.dtype), values)


@pytest.mark.parametrize("text", ["2021-02-29", "2021-13", "1/2/2021", "2021-01-01T24", "20x"])
def test_a_bad_date_is_named(text):
    with pytest.raises(ValueError, match=text):
        cw.full(1, text, "M8[s]")


@pytest.mark.parametrize(("first", "second"), [("M8[D]", "m8[s]"), ("m8[ns]", "M8[M]")])
def test_datetimes_and_timedeltas_convert_by_their_counts(first, second):
    values = make_special((50,), first)
    assert_equal(cw.wrap(values).astype(second), values.astype(second))
    assert_equal(cw.full(1, values[1], second), values[1:2].astype(second))
    with pytest.raises(TypeError, match="cannot have the dtype float64"):
        cw.cumsum(values, dtype=float)


def test_a_time_that_does_not_fit_its_new_unit_raises():
    for unit in "DY":
        with pytest.raises((ValueError, OverflowError), match="out of bounds"):
            np.asarray(cw.asarray(["2000", "3000"], f"M8[{unit}]").astype("M8[ns]"))


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_two_times_equals_numpy(name):
    for first, second in itertools.product(("M8[D]", "M8[10ms]", "m8[s]", "m8[3h]"), repeat=2):
        y = make_special((30,), second, seed=1)
        y[0] = 0
        check(name, make_special((30, 1), first), y)
    check(name, make_special((30,), "M8[M]"), make_special((30,), "m8[D]", seed=1))
    check(name, make_special((30,), "M8[D]"), make_special((30,), "m8[M]", seed=1))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "floor_divide", "less"])
def test_a_time_with_a_number_equals_numpy(name):
    for dtype, number in itertools.product(("M8[D]", "m8[s]"), (0, -7, 2.5, np.nan, 1j)):
        check(name, make_special((30,), dtype), number)
        check(name, number, make_special((30,), dtype))


@pytest.mark.parametrize("dtype", TIMES, ids=str)
def test_functions_and_reductions_of_one_time_equal_numpy(dtype):
    values = make_special((40, 7), dtype)
    for name in ("abs", "negative", "isnat", "isnan", "isfinite", "isinf", "diff"):
        check(name, values)
    for name in ("min", "max", "nanmin", "nanmax", "argmin", "argmax", "sum", "mean", "cumsum"):
        check(name, values, axis=1)
    assert_equal(cw.wrap(values).astype("int64").astype(dtype), values)


def test_ranges_of_times_equal_numpy():
    day, hours = np.datetime64("2020-02-27"), np.timedelta64(6, "h")
    for arguments, dtype in [
        ((day, day + 4), None),
        ((day, day + 4, hours), None),
        ((day, 5), None),
        ((hours, -hours, -2), None),
        (("2020-01", "2021-03"), "M8[M]"),
        (("2020-01", "2020-03"), "M8[D]"),
    ]:
        assert_equal(cw.arange(*arguments, dtype=dtype), np.arange(*arguments, dtype=dtype))


def test_times_select_and_group():
    times = np.arange("2020-01-01", "2020-04-01", dtype="M8[D]")
    values, months = np.arange(len(times)), times.astype("M8[M]")
    text = "x[t - timedelta64(36, 'h') >= datetime64('2020-03-01')]"
    assert_equal(cw.expr(text, x=values, t=times), values[62:])
    expected = [values[months == month].sum() for month in np.unique(months)]
    assert_equal(cw.group_reduce(values, cw.asarray(times).astype("M8[M]"), "sum"), expected)
