"""Arithmetic on float16 and complex numbers against NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_close, assert_same, run_cli
from support.special_types import (
    COMPLEX,
    HALF,
    assert_equal,
    assert_near,
    complex_of,
    make_special,
    special_complex,
)
from support.strategies import DTYPES, layouts, make_values, shapes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
both_complex = pytest.mark.parametrize("dtype", COMPLEX, ids=str)
all_three = pytest.mark.parametrize("dtype", [HALF, *COMPLEX], ids=str)

EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(HALF)


def test_float16_rounds_after_each_operation():
    x, y = EVERY_HALF, np.random.default_rng(0).permutation(EVERY_HALF)
    for formula in (lambda a, b: (a + b) * a - b / a, lambda a, b: np.sqrt(a * 0.1) + 3 * b):
        assert_same(formula(cw.asarray(x), cw.wrap(y)), formula(x, y))


def test_float64_rounds_to_float16_once():
    sizes = EVERY_HALF[:0x7C01].astype(float)
    ties = np.append((sizes[:-1] + sizes[1:]) / 2, [65520, 1e-300, 1e300])
    values = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    assert_same(cw.wrap(values).astype(HALF), values.astype(HALF))
    for value in values[::997].tolist():
        assert_same(cw.full((), value, HALF), np.float16(value))


@all_three
def test_casts_and_weak_scalars_equal_numpy(dtype):
    values = abs(make_special((37,), dtype)) * (1 + 1j if dtype.kind == "c" else 1)
    for other in (*DTYPES, HALF, *COMPLEX):
        numbers = make_special((37,), other)
        assert_equal(cw.wrap(numbers) + values, numbers + values)
        if dtype.kind == "f" or other.kind in "bc":
            assert_equal(cw.wrap(values).astype(other), values.astype(other))
        assert (cw.wrap(numbers) * 2j).dtype == (numbers * 2j).dtype
    for scalar in (True, 3, 0.1, 0.1 - 2j, np.float32(2), np.complex64(2j), np.int16(7)):
        assert_equal(scalar - cw.wrap(values), scalar - values)


def test_the_imaginary_part_is_never_dropped_in_silence():
    values = make_special((5,), "complex64")
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_equal(cw.wrap(values).astype("float64"), values.real.astype("float64"))
    a = cw.zeros(5).compute()
    for lose in (
        lambda: a.fill(1j),
        lambda: a.fill(values),
        lambda: a.__iadd__(values),
        lambda: cw.full(3, np.complex64(1j), "int8"),
        lambda: cw.pad(a, 1, constant_values=np.complex64(1j)),
        lambda: cw.sum(values, dtype="float32"),
        lambda: cw.cumsum(values, dtype="float32"),
    ):
        with pytest.raises(TypeError, match="complex|imaginary"):
            lose()


# fmt: off
EXACT_UNARY = [
    "conj", "imag", "isfinite", "isinf", "isnan", "logical_not", "negative", "positive", "real",
    "reciprocal", "rint", "round",
]
ROUNDED_UNARY = [
    "abs", "acos", "acosh", "angle", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "exp2",
    "expm1", "log", "log10", "log1p", "log2", "sign", "sin", "sinh", "sqrt", "tan", "tanh",
]
EXACT_BINARY = [
    "add", "divide", "equal", "fmax", "fmin", "greater", "greater_equal", "less", "less_equal",
    "logical_and", "maximum", "minimum", "not_equal", "subtract",
]
# fmt: on


@both_complex
@pytest.mark.parametrize("name", EXACT_UNARY + ROUNDED_UNARY)
def test_a_complex_function_equals_numpy(name, dtype):
    near_overflow = complex_of(np.log(np.finfo(dtype).max) + np.float32(0.25), np.float32(0.8))
    values = np.concatenate([special_complex(dtype), make_special((999,), dtype), [near_overflow]])
    result, expected = getattr(cw, name)(cw.wrap(values)), getattr(np, name)(values)
    if name == "sign":  # NumPy's is wrong where only the magnitude overflows.
        overflows = np.isfinite(values) & np.isinf(abs(values))
        expected[overflows] = np.sign(values[overflows] / 2)
    if name == "expm1":  # NumPy's has NaN where the array API standard has limits.
        special = ~np.isfinite(values) | ~np.isfinite(expected)
        expected[special] = np.exp(values[special]) - 1
    if name in EXACT_UNARY:
        assert_equal(result, expected)
    else:
        assert_near(result, expected, ulps=8 if name == "expm1" else 4)


@both_complex
@pytest.mark.parametrize("name", EXACT_BINARY)
def test_a_function_of_two_complex_numbers_equals_numpy(name, dtype):
    values = np.concatenate([special_complex(dtype), make_special((50,), dtype)])
    x, y = values[:, None], values
    assert_equal(getattr(cw, name)(cw.wrap(x), cw.wrap(y)), getattr(np, name)(x, y))


@both_complex
def test_complex_products_and_powers_equal_numpy(dtype):
    x, y = (make_special((300,), dtype, seed) for seed in (1, 2))
    x[:3] = y[1:4] = 0
    a = cw.asarray(x)
    assert_near(a * y, x * y)
    assert_near(a**y, x**y)
    for exponent in (0, 1, 2, 0.5, -1, 3, 6, -5, 2.5, 1j):
        assert_near(a[3:] ** exponent, x[3:] ** exponent, ulps=8)
    assert_equal(cw.round(a, 1), np.round(x, 1))
    assert_equal(cw.clip(a, -1, 2 + 1j), np.clip(x, -1, 2 + 1j))
    assert_equal(a.real + a.imag, x.real + x.imag)
    assert complex(a[5]) == x[5]


def test_complex_numbers_in_strings_equal_python():
    x = make_values((50,), "float32")
    for text in ("x * 1j", "(1 + 2.5J) * (2 - 1e1j) + x", "x - -1j", "x + 1j**2", "complex(x)"):
        names = {"x": x, "complex": np.complex128}
        assert_equal(cw.expr(text, x=x), eval(text, names))
    assert_near(cw.expr("angle(exp(1j * x))", x=x), np.angle(np.exp(1j * x)), ulps=16)
    with pytest.raises(cw.ExpressionError, match="not a number"):
        cw.expr("0x1j")


@pytest.mark.parametrize("word", ["2j", "-1.5e-1j", "1e+2-3j", "(-1+2e+1j)"])
def test_the_command_takes_and_prints_complex_numbers(word):
    assert complex(run_cli("eval", "z * 2", f"z={word}").stdout) == complex(word) * 2


def test_complex_values_wait_between_the_stages_of_a_long_formula():
    def spiral(z):
        for _ in range(60):
            z = np.sqrt(z[::-1] + 1j) + np.conj(z) / 2
        return z

    values = make_special((300,), "complex128")
    assert_near(spiral(cw.asarray(values)), spiral(values))


TOTALS = ["sum", "prod", "mean", "var", "std"]
EXTREMES = ["min", "max", "argmin", "argmax"]


@given(st.data(), st.sampled_from([HALF, *COMPLEX]), shapes(1, 3, 1, 6), st.integers(0, 99))
def test_reductions_equal_numpy(data, dtype, shape, seed):
    # Whole parts give ties and exact sums.
    values = np.round(make_special(shape, dtype, seed) / 8)
    name = data.draw(st.sampled_from([*TOTALS, *EXTREMES, "any", "all", "count_nonzero"]))
    axis = data.draw(st.sampled_from([None, *range(len(shape))]))
    if data.draw(st.booleans()):
        values.flat[seed % values.size] = complex(1, np.nan) if dtype.kind == "c" else np.nan
    if name in TOTALS + EXTREMES and min(shape) > 1 and data.draw(st.booleans()):
        name = "nan" + name
    result = getattr(cw, name)(cw.asarray(values, **data.draw(layouts(shape))), axis=axis)
    expected = getattr(np, name)(values, axis=axis)
    assert (result.shape, result.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    precise = getattr(np, name)(values.astype(np.result_type(dtype, np.float64)), axis=axis)
    tolerance = 4 * np.finfo(dtype).eps
    np.testing.assert_allclose(np.asarray(result), precise, rtol=tolerance, atol=tolerance)


@all_three
def test_long_and_grouped_reductions_equal_numpy(dtype):
    values = np.round(make_special((300, 70), dtype))
    a, labels = cw.asarray(values, block_shape=(64, 48)), np.arange(300) % 3
    wide = values.astype(np.result_type(dtype, np.float64))
    for axis in (None, 0, 1):
        assert_equal(a.sum(axis), wide.sum(axis).astype(dtype))
    for name in ("max", "mean", "nanmin"):
        expected = [getattr(np, name)(wide[labels == label], axis=0) for label in range(3)]
        assert_near(cw.group_reduce(a, labels, name), np.array(expected, dtype))


@all_three
def test_running_results_equal_numpy(dtype):
    values = make_special((90, 40), dtype)
    a = cw.asarray(values, block_shape=(16, 24))
    for axis in (None, 0, 1):
        assert_equal(a.cumsum(axis), values.cumsum(axis))
    assert_near(a[:4].cumprod(0), values[:4].cumprod(0))


@all_three
def test_products_of_matrices_equal_numpy(dtype):
    for rows, depth in itertools.product((1, 70), (3, 3000)):
        x, y = (np.round(make_special(s, dtype, 3) / 8) for s in ((rows, depth), (depth, 5)))
        a = cw.asarray(x)
        assert_equal(a @ y, x @ y)
        assert_equal(cw.vecdot(a, a[0]), np.vecdot(x, x[0]))


@all_three
def test_generators_equal_numpy(dtype):
    for name, arguments in [
        ("ones", (3,)),
        ("eye", (3,)),
        ("full", (3, 0.1)),
        ("arange", (0.1, 50, 0.3)),
        ("linspace", (0, 1, 7)),
    ]:
        expected = getattr(np, name)(*arguments, dtype=dtype)
        assert_equal(getattr(cw, name)(*arguments, dtype=dtype), expected)


def test_order_statistics_of_float16_equal_numpy():
    values = make_values((101, 4), HALF)
    a = cw.asarray(values)
    assert_same(cw.median(a, axis=0), np.median(values, axis=0))
    assert_close(cw.quantile(a, 0.25, axis=0), np.quantile(values, 0.25, axis=0))
    edges = np.array([-3.5, 0.25, 9], HALF)
    assert_same(cw.histogram(a, edges)[0], np.histogram(values, edges)[0])
    small = values.astype("int8")
    assert_same(cw.histogram(small, edges)[0], np.histogram(small, edges)[0])


def test_a_udf_takes_complex_numbers_and_names_what_it_cannot_take():
    turned = cw.udf(lambda z, by: z * by if z.real > 0 else z)
    values = make_special((2000,), "complex128")
    assert_equal(turned(values, 1j), np.where(values.real > 0, values * 1j, values))
    with pytest.raises(TypeError, match="float16"):
        turned(values, np.float16(2))


@pytest.mark.parametrize("part", ["real", "imag"])
def test_a_write_to_a_part_is_refused_and_not_lost(part):
    z = cw.asarray(np.array([1 + 2j, 3 + 4j]))
    with pytest.raises(ValueError, match="real or imaginary part"):
        getattr(z, part)[0] = 7
    assert np.asarray(z).tolist() == [1 + 2j, 3 + 4j]
