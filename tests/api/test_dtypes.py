"""Arrays of every dtype hold, move and convert their values as NumPy's do."""

import datetime
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import chunkwise as cw
from support.special_types import (
    COMPLEX,
    HALF,
    SPECIAL_DTYPES,
    TEXTS,
    TIMES,
    assert_equal,
    make_special,
)
from support.strategies import DTYPES, layouts, shapes

every_dtype = pytest.mark.parametrize("dtype", SPECIAL_DTYPES, ids=str)


@given(st.data(), st.sampled_from(SPECIAL_DTYPES), shapes(max_dims=3), st.integers(0, 99))
def test_slices_and_writes_equal_numpy_in_any_layout(data, dtype, shape, seed):
    values = make_special(shape, dtype, seed)
    a = cw.asarray(values, **data.draw(layouts(shape)))
    key = data.draw(basic_indices(shape))
    assert_equal(a[key], np.asarray(values[key], dtype))
    assert_equal(a.T.compute(), values.T)
    a[key] = values[key] = make_special(np.shape(values[key]), dtype, seed + 1)
    assert_equal(a, values)


@every_dtype
def test_rearranging_equals_numpy(dtype):
    values = make_special((70, 90), dtype)
    mask = np.random.default_rng(0).random(values.shape) < 0.5
    for a in (cw.asarray(values, block_shape=(32, 50)), cw.wrap(values)):
        for rearrange in (
            lambda x: x.T.reshape(21, -1),
            lambda x: x[[5, 1, 5], ::-2],
            lambda x: x[mask],
            lambda x: np.concatenate([x, x[:3]]),
            lambda x: np.stack([x[0], x[1]], axis=1),
            lambda x: np.roll(x, 7, axis=1),
            lambda x: np.pad(x, 2, mode="edge"),
            lambda x: np.broadcast_to(x[:, :1], (70, 4000)),
            lambda x: np.where(mask, x, x[0]),
            np.tril,
            np.zeros_like,
        ):
            assert_equal(rearrange(a), rearrange(values))
        for result, expected in zip(
            cw.compute(a, a[::-1], a == a), (values, values[::-1], values == values)
        ):
            assert_equal(result, expected)


@every_dtype
def test_large_selections_and_spills_equal_numpy(dtype):
    rng = np.random.default_rng(0)
    table = make_special((50,), dtype)
    codes = rng.integers(0, 50, 70_000)
    values, mask = table[codes], rng.random(70_000) < 0.5
    a = cw.asarray(table)[cw.asarray(codes)].compute()
    assert_equal(a[cw.asarray(mask)], values[mask])
    with cw.config(memory="4MiB"):
        assert_equal(a.reshape(200, -1).T.reshape(-1), values.reshape(200, -1).T.reshape(-1))
    a[cw.asarray(mask)] = values[mask] = table[1]
    assert_equal(a, values)


@every_dtype
def test_arrays_grow_and_their_elements_reach_python(dtype):
    values = make_special((40,), dtype)
    zero = np.zeros(1, dtype)
    a = cw.asarray(values, favor="balance")
    a.append(values[:3])
    a.resize(44)
    assert_equal(a, np.concatenate([values, values[:3], zero]))
    assert a.fill_value == zero[0]
    assert a.tolist()[:40] == [a.item(i) for i in range(40)] == values.tolist()
    assert_equal(cw.zeros(1, dtype), zero)
    assert_equal(cw.full(5000, values[1], dtype), np.full(5000, values[1], dtype))


@every_dtype
def test_block_functions_see_the_values(dtype):
    values = make_special((12,), dtype)
    a = cw.asarray(values, block_shape=(12,))
    assert_equal(cw.map_blocks(np.flip, a), values[::-1])
    assert_equal(cw.generate(lambda out, _: np.copyto(out, values), 12, dtype), values)
    a.update_blocks(lambda _, block: np.copyto(block, block[::-1].copy()))
    assert_equal(a, values[::-1])


@pytest.mark.parametrize("dtype", [">f2", ">c8", ">c16", ">M8[s]", ">U3"])
def test_the_other_byte_order_is_converted(dtype):
    values = make_special((9,), np.dtype(dtype).newbyteorder())
    assert_equal(cw.asarray(values.astype(dtype)), values)
    assert_equal(cw.wrap(values.astype(dtype)), values)


def test_promotion_equals_numpy():
    for first, second in itertools.product((*DTYPES, *SPECIAL_DTYPES), repeat=2):
        texts = {dtype.kind in "SUT" for dtype in (first, second)}
        parts = [cw.zeros(1, first), cw.zeros(1, second)]
        try:
            # NumPy would write numbers out as strings.
            expected = np.promote_types(first, second) if len(texts) == 1 else None
        except TypeError:
            expected = None
        if expected is None:
            with pytest.raises(TypeError, match="no common"):
                cw.concat(parts)
        else:
            assert cw.concat(parts).dtype == expected, (first, second)


COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


@pytest.mark.parametrize("first", TEXTS, ids=str)
def test_strings_convert_and_compare_as_in_numpy(first):
    x = make_special((60,), first)
    for second in TEXTS:
        y = make_special((60,), second, seed=1)
        if (first.kind == "S") == (second.kind == "S"):
            assert_equal(cw.wrap(x).astype(second), x.astype(second))
            for name in COMPARISONS:
                expected = getattr(np, name)(x[:, None], y)
                assert_equal(getattr(cw, name)(cw.asarray(x)[:, None], y), expected)
        elif first.kind == "S":
            assert_equal(cw.wrap(x).astype(second).astype(first), x.astype(second).astype(first))
    word = b"a" if first.kind == "S" else "a"
    assert_equal(cw.asarray(x) == word, x == word)
    assert_equal(cw.expr("sum(x != 'a')", x=x), np.sum(x != word))
    assert_equal(cw.count_nonzero(cw.asarray(x)), np.int64(np.count_nonzero(x)))


def test_strings_come_in_as_users_hold_them():
    names = ["Oslo", "東京", ""]
    assert_equal(cw.asarray(names), np.array(names))
    assert_equal(cw.asarray(names, str), np.array(names))
    a = cw.asarray(np.array(names, object))
    a[2] = "a name that is longer than the others\0"
    assert_equal(a, np.array([*names[:2], "a name that is longer than the others\0"], "T"))
    assert "東京" in a
    with pytest.raises(ValueError, match="only ASCII"):
        np.asarray(cw.asarray(names).astype("S9"))
    with pytest.raises(ValueError, match="UTF-8"):
        np.asarray(cw.asarray([b"\xff"]).astype("T"))
    with pytest.raises(TypeError, match="needs a length"):
        a.astype(str)
    for values in (np.array([b"Oslo", b""]), np.array(["2020-01-31T12", "NaT"], "M8[h]")):
        assert_equal(cw.asarray(values).astype(str), values.astype(str))


@pytest.mark.parametrize("code", ["f2", "<c8", "u1", "M8[D]", "timedelta64[h]"])
def test_an_expression_takes_numpys_codes_of_dtypes(code):
    assert_equal(cw.expr(f"arange(3).astype('{code}')"), np.arange(3).astype(code))


def test_python_times_are_operands():
    values = np.arange("2020-01-30", "2020-02-03", dtype="M8[D]")
    a = cw.asarray(values)
    assert_equal(a >= datetime.date(2020, 2, 1), values >= np.datetime64("2020-02-01"))
    assert_equal(a + datetime.timedelta(hours=1), values + np.timedelta64(3_600_000_000, "us"))
    a[0] = values[0] = "1999-12-31"
    assert_equal(a, values)


REFUSED = {
    "sin": cw.sin,
    "product": lambda a: a * a,
    "prod": cw.prod,
    "cumprod": cw.cumprod,
    "var": cw.var,
    "matmul": lambda a: a @ a,
    "round": lambda a: cw.round(a, 2),
}
REFUSED_FOR_COMPLEX_TOO = {
    "floor": cw.floor,
    "invert": lambda a: ~a,
    "hypot": lambda a: cw.hypot(a, a),
    "median": cw.median,
    "quantile": lambda a: cw.quantile(a, 0.5),
    "q": lambda a: cw.quantile(np.ones(3), a),
    "histogram": cw.histogram,
    "bins": lambda a: cw.histogram(np.ones(4), a),
    "weights": lambda a: cw.histogram(np.ones(4), weights=a),
    "take": lambda a: cw.take(np.ones(3), a),
    "parameter": lambda a: cw.random.default_rng(0).normal(a),
    "draw": lambda a: cw.random.default_rng(0).integers(5, dtype=a.dtype),
}


@pytest.mark.parametrize("dtype", [*COMPLEX, *TIMES[:1], *TIMES[-1:], *TEXTS[1:]], ids=str)
def test_what_a_dtype_lacks_raises_at_once(dtype):
    a = cw.asarray(make_special((4,), dtype))
    for use in (REFUSED_FOR_COMPLEX_TOO | ({} if dtype.kind == "c" else REFUSED)).values():
        with pytest.raises(TypeError, match=r"complex|time|[SU]\d|string"):
            use(a)
    with pytest.raises(IndexError, match="integer"):
        cw.zeros(3)[a]


def test_random_draws_refuse_float16():
    with pytest.raises(TypeError, match="float16"):
        cw.random.default_rng(0).random(3, dtype=HALF)
