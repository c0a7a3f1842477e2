"""Element-wise functions against NumPy: values, dtypes, broadcasting and errors."""

import functools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import chunkwise as cw
from support import assert_close, assert_same
from support.strategies import DTYPES, FLOATS, INTEGERS, arrays, make_values, special_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# fmt: off
EXACT_UNARY = [
    "abs", "bitwise_invert", "ceil", "conj", "floor", "imag", "isfinite", "isinf", "isnan",
    "logical_not", "negative", "positive", "real", "reciprocal", "rint", "round", "sign",
    "signbit", "sqrt", "square", "trunc",
]
ROUNDED_UNARY = [
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "deg2rad", "exp",
    "exp2", "expm1", "log", "log10", "log1p", "log2", "rad2deg", "sin", "sinh", "tan", "tanh",
]
EXACT_BINARY = [
    "add", "bitwise_and", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "copysign", "divide", "equal", "floor_divide", "fmax", "fmin", "fmod", "greater",
    "greater_equal", "less", "less_equal", "logical_and", "logical_or", "logical_xor", "maximum",
    "minimum", "multiply", "nextafter", "not_equal", "remainder", "subtract",
]
# fmt: on
ROUNDED_BINARY = ["atan2", "hypot", "logaddexp", "pow"]


def check(name, operands, arrays=None):
    arrays = arrays or [cw.wrap(x) if isinstance(x, np.ndarray) else x for x in operands]
    try:
        expected = getattr(np, name)(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))
        with pytest.raises(kind):
            np.asarray(getattr(cw, name)(*arrays))
        return
    result = getattr(cw, name)(*arrays)
    if name in ("maximum", "minimum", "fmax", "fmin"):
        # Which of two zeros NumPy picks depends on the CPU.
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)
    elif name == "logaddexp":
        assert_close(result, expected, atol=np.finfo(result.dtype).eps)
    elif name in ROUNDED_UNARY + ROUNDED_BINARY:
        assert_close(result, expected)
    else:
        assert_same(result, expected)


def samples(dtype, count):
    drawn = [make_values((count,), dtype, style) for style in ("small", "bits")]
    values = np.concatenate([special_values(dtype), *drawn])
    # Signalling NaNs take paths of their own through NumPy's C library.
    return np.where(values != values, np.nan, values) if dtype.kind == "f" else values


@pytest.mark.parametrize("name", EXACT_UNARY + ROUNDED_UNARY)
def test_a_unary_function_equals_numpy_for_every_dtype(name):
    for dtype in (*DTYPES, cw.float16):
        values = samples(dtype, 50)
        if name == "reciprocal" and dtype.kind != "f":
            values = values[values != 0]  # NumPy casts an infinity to an integer.
        if name != "round" or dtype.kind != "b":
            check(name, [values])


@pytest.mark.parametrize("name", EXACT_BINARY + ROUNDED_BINARY)
def test_a_binary_function_equals_numpy_for_every_dtype(name):
    for dtype in (*DTYPES, cw.float16):
        values = samples(dtype, 10)
        second = values[values >= 0] if name == "pow" and dtype.kind == "i" else values
        check(name, [np.ascontiguousarray(x) for x in np.meshgrid(values, second)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [*ROUNDED_UNARY, "atan2", "hypot", "pow"])
def test_math_is_within_four_ulp_of_the_true_value_over_the_whole_range(name, dtype):
    rng = np.random.default_rng(1)
    ranges = [rng.uniform(-limit, limit, 5000) for limit in (1, 10, 100, 750, 1e6)]
    x = np.concatenate([*(r.astype(dtype) for r in ranges), samples(dtype, 20_000)])
    operands = [x] if name in ROUNDED_UNARY else [x, rng.permutation(x)]
    exact = getattr(np, name)(*(values.astype(np.longdouble) for values in operands))
    assert_close(getattr(cw, name)(*map(cw.wrap, operands)), exact.astype(dtype))


@pytest.mark.parametrize("first", DTYPES)
def test_mixed_dtypes_promote_as_in_numpy(first):
    for second in (*DTYPES, cw.float16):
        x, y = special_values(first)[:, None], special_values(second)
        for name in ("add", "less"):
            check(name, [x, y])
        for name in EXACT_BINARY + ROUNDED_BINARY:
            try:
                expected = getattr(np, name)(x[:0], y[:1]).dtype
            except TypeError:
                with pytest.raises(TypeError):
                    getattr(cw, name)(cw.wrap(x), cw.wrap(y))
            else:
                assert getattr(cw, name)(cw.wrap(x), cw.wrap(y)).dtype == expected, (name, second)


@pytest.mark.parametrize("source", DTYPES)
def test_casts_in_range_equal_numpy(source):
    for target in DTYPES:
        values = samples(source, 50)
        if source.kind == "f" and target.kind in "iu":
            info = np.iinfo(target)
            values = np.array([0.9, -0.9, 99.5, info.max * 0.75, info.min * 0.75, info.min], source)
        assert_same(cw.wrap(values).astype(target), values.astype(target))


SCALARS = [True, 0, 3, -3, 200, 70_000, 2**63, -(2**63), 2**70, 2.5, -0.0, 1e300]
TYPED_SCALARS = [np.float32(2.5), np.float64(2.5), np.int64(-3), np.uint8(200), np.uint64(2**63)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_are_weak_and_numpy_scalars_are_not(dtype):
    values = special_values(dtype)
    for scalar in SCALARS + TYPED_SCALARS:
        if dtype.kind == "b" and type(scalar) is int and scalar >= 2**63:
            continue
        for name in ("subtract", "divide", "less", "equal"):
            check(name, [values, scalar])
        check("greater_equal", [scalar, values])


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("int32")])
@pytest.mark.parametrize("exponent", [0, 1, 2, -1, 0.5, 2.0])
def test_special_exponents_equal_numpy_exactly(dtype, exponent):
    values = samples(dtype, 50)
    if dtype.kind == "i" and exponent == -1:
        with pytest.raises(ValueError, match="negative integer powers"):
            cw.wrap(values) ** exponent
    else:
        assert_same(cw.wrap(values) ** exponent, values**exponent)


def test_a_negative_exponent_in_an_integer_array_raises_when_it_is_met():
    with pytest.raises(ValueError, match="negative integer powers"):
        np.asarray(2 ** cw.asarray([1, 2, -1]))
    # The unused lanes of the last vector compute 0 - 1.
    assert_same(2 ** (cw.asarray([1, 2, 3]) - 1), np.array([1, 2, 4]))


@given(st.data(), mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=20))
def test_operands_broadcast_whatever_their_partition_codec_and_place(data, shapes):
    x, y = (data.draw(arrays(shape, styles=("small", "ramp"))) for shape in shapes.input_shapes)
    name = data.draw(st.sampled_from(["add", "multiply", "divide", "maximum", "less", "remainder"]))
    check(name, [x.values, y.values], [x.array, y.array])


@given(st.data(), mutually_broadcastable_shapes(num_shapes=3, max_dims=3, max_side=9))
def test_where_and_clip_equal_numpy(data, shapes):
    cases = [data.draw(arrays(shape, styles=("small", "ramp"))) for shape in shapes.input_shapes]
    for name in ("where", "clip"):
        expected = getattr(np, name)(*(case.values for case in cases))
        result = getattr(cw, name)(*(case.array for case in cases))
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def test_clip_passes_nan_and_ignores_limits_beyond_the_dtype():
    values = np.array([np.nan, -5, 5], np.float32)
    assert_same(cw.clip(cw.wrap(values), -1, 1), np.clip(values, -1, 1))
    assert_same(cw.clip(cw.wrap(values), None, np.nan), np.clip(values, None, np.nan))
    small = np.array([0, 100, 255], np.uint8)
    assert_same(cw.clip(cw.wrap(small), -10, 1000), np.clip(small, -10, 1000))


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("int32")])
@pytest.mark.parametrize("decimals", [-1, 0, 2])
def test_round_to_decimals_equals_numpy(dtype, decimals):
    values = make_values((99,), dtype) * 7
    assert_same(cw.round(cw.wrap(values), decimals), np.round(values, decimals))


def test_integer_edge_cases():
    assert int(cw.asarray(np.int64(-135)) % 360) == 225
    assert int((cw.asarray(np.uint64(2**63)) + 1) >> 1) == 2**62
    assert int(cw.asarray(np.int64(-(2**63))) // -1) == -(2**63)
    for dtype in INTEGERS:
        x = cw.wrap(special_values(dtype))
        assert not np.asarray(x % 0).any()
        assert not np.asarray(x // 0).any()


def test_products_are_not_fused_with_sums():
    x, y, z = (make_values((999,), "float32", seed=seed) for seed in range(3))
    assert_same(cw.wrap(x) * cw.wrap(y) + cw.wrap(z), x * y + z)


def test_the_sum_of_100_operands():
    values = [make_values((40, 50), "float32", seed=seed) for seed in range(100)]
    operands = [cw.asarray(x, block_shape=(7 + i % 5, 16 + i % 3)) for i, x in enumerate(values)]
    assert_same(sum(operands), sum(values))


def test_a_chain_of_10000_additions():
    values = make_values((300,), "float32")
    a = cw.asarray(values)
    for step, expected_step in ((0.1, 0.1), (a, values)):
        chain = functools.reduce(operator.add, [step] * 10_000, a)
        assert_same(chain, functools.reduce(operator.add, [expected_step] * 10_000, values))


def test_values_that_wait_between_the_stages_of_a_long_formula():
    def weave(x):
        strands = [x + i for i in range(40)]
        for turn in range(12):
            strands = [s * 0.5 + strands[(i + turn + 1) % 40] for i, s in enumerate(strands)]
        return sum(strands)

    values = make_values((70, 300), "float64")
    assert_same(weave(cw.asarray(values)), weave(values))
    assert_same(weave(cw.asarray(values)).max(axis=0), weave(values).max(axis=0))


def test_a_very_deep_graph_is_freed_without_recursion():
    chain = functools.reduce(operator.add, [1] * 200_000, cw.zeros(3))
    assert chain.shape == (3,)
    del chain


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32, (2,) * 10 + (1,) * 21 + (3,)])
def test_any_rank_and_empty_axes(shape):
    values = make_values(shape, "int16")
    a = cw.asarray(values)
    assert_same((a * 2 + a).compute(), values * 2 + values)
    assert_same(a.sum(), values.sum())


def test_more_than_two_to_the_31_elements():
    count = 2**31 + 1000
    a = cw.zeros(count, dtype="uint8").compute()
    a[-3] = 7
    assert_same((a + 1)[-4:], np.array([1, 8, 1, 1], np.uint8))
    assert int(cw.max(a + 1)) == 8
    assert int(cw.argmax(a)) == count - 3


def test_mismatched_shapes_are_named():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4,\)"):
        cw.zeros((2, 3)) + cw.zeros(4)
    with pytest.raises(ValueError, match="too big"):
        cw.zeros((2**40, 1)) + cw.zeros(2**40)


def test_dims_follow_their_axes_and_arithmetic_drops_attrs(tmp_path):
    t = cw.zeros((2, 3, 3)).save(tmp_path / "t", dims=("time", "y", "x"), attrs={"units": "K"})
    assert (t - t.mean(axis=0)).dims == ("time", "y", "x")
    assert (t + np.ones(3)).dims == ("time", "y", "x")
    assert t[0].T.dims == ("x", "y")
    assert t[:, [0, 2], 0].dims == ("time", "y")
    assert dict(t[0].T.attrs) == {"units": "K"}
    assert dict((t * 2).attrs) == {}
    with pytest.raises(ValueError, match="'y' and 'x'"):
        t[0] + t[0].T


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_remainders_are_exact_beside_multiples_of_any_size(name, dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    shape = (info.nmant + 4, 2000)
    exponents = random.integers(info.minexp - info.nmant, info.maxexp, shape)
    divisors = np.ldexp(random.uniform(-1, 1, shape), exponents).astype(dtype)
    # The quotients grow row by row, so that whole vectors lie on each side of what a float holds.
    quotients = np.round(random.uniform(-1, 1, shape) * 2.0 ** np.arange(shape[0])[:, None])
    multiples = (quotients * divisors).astype(dtype)
    multiples[~np.isfinite(multiples)] = 1
    for dividends in (multiples, np.nextafter(multiples, 0), np.nextafter(multiples, np.inf)):
        assert_same(
            getattr(cw, name)(cw.wrap(dividends), cw.wrap(divisors)),
            getattr(np, name)(dividends, divisors),
        )
