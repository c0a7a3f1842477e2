"""Expression strings mean what the same text means to Python with NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.strategies import make_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

VALUES = {
    "a": make_values((4, 6), "float32"),
    "b": make_values((6,), "float64", seed=1),
    "i": make_values((4, 6), "int16", seed=2),
    "u": make_values((6,), "uint64", seed=3),
    "k": 3,
    "température": 0.25,
}
OPERANDS = {name: cw.asarray(x) if isinstance(x, np.ndarray) else x for name, x in VALUES.items()}
NUMPY = vars(np) | {"np": np, "sliding_window_view": np.lib.stride_tricks.sliding_window_view}


def python_result(text):
    return eval(text, NUMPY | VALUES)


@pytest.mark.parametrize(
    "text",
    """
    sqrt(a**2 + b**2)
    -a**2 + 2**-1 * a - -b
    2**3**2 + i
    a * (1 / 3) + 2 * pi - np.e
    a * sqrt(2)
    i // 3 % 5 + (-7 // 2) + (-7 % 3) + 7.5 % -2
    i << 2 | i >> 1 & ~i ^ 0xF + 0b11 + 0o7
    (a > 0) & (b <= 1.5e0) | ~(i != 1_0)
    (u + 2**63) >> 1 & 2**64 - 1
    a + 10**30 + .5 + 5. + 1E-3
    where(a > 0, a, nan) * k + température
    clip(a, -1, 1) + np.abs(a) + absolute(a) + a.clip(min=0)
    a.astype(int32) + astype(i, 'float64') + float32(0.1)
    round(a, 1) + a.round()
    sum(i) + i.sum(axis=0) + max(i, 1, keepdims=True) + i.min(axis=(0, -1))
    i - mean(i, axis=0)
    a[1:, ::2] + a[:-1, 1::2] + a[0, None, :3] + a[..., -1][1:, newaxis]
    a[[0, 2]][:, [True, False, True, False, False, True]] + a[(1, 2)] + a[k,][:3]
    a[a > 0]
    a.T.reshape(2, -1) + reshape(a.mT, (2, 12)) / a.shape[0] * a.size
    concatenate([a, roll(a, 1, axis=1)], axis=1)[:, :5] + diff(flip(a, 0))
    sort(a, axis=0) + take_along_axis(a, a.argsort(stable=True), 1) + sort(i, None)[3]
    searchsorted([-1, 0, 2.5], a, side="right") + isin(i, unique(i)[::2], invert=True)
    tile(b, (2, 1)).repeat([1, 3], axis=0) + flatnonzero(i)[1]
    i.sum(axis=0, where=a > 0) + max(i, where=a > 0, initial=-20)
    stack((b, b), -1).transpose(1, 0) + take(a, [0, -1], axis=0)
    pad(i, ((1, 0), (2, 3)), mode="edge") + pad(i, [(0, 1), (5, 0)], constant_values=7)
    sliding_window_view(i, 3, axis=1).max(-1)
    i @ i.T + einsum('ij,kj->ik', i, i)
    cumsum(i, axis=1) + median(i, axis=0) + arange(6) + linspace(0, 1, 6)
    dot(i, i.T) + nancumsum(i, 1)[:, :4] + percentile(i, 50) + ptp(i) + amax(ravel(i))
    argwhere(i > 0)
    hstack([fliplr(i), flipud(i)]) + vstack((i, i)).reshape(4, 12) + nan_to_num(a / 1).size
    1 + 2.5
    """.strip().splitlines(),
)
def test_a_string_equals_python_with_numpy(text):
    assert_same(cw.expr(text, **OPERANDS), python_result(text.strip()))


arithmetic = st.recursive(
    st.sampled_from(["i", "i", "2", "7", "k"]),
    lambda parts: st.one_of(
        st.tuples(parts, st.sampled_from(["+", "-", "*", "//", "%", "&", "|", "^"]), parts).map(
            " ".join
        ),
        st.tuples(st.sampled_from("-+~"), parts).map("".join),
        parts.map("({})".format),
    ),
    max_leaves=8,
)


@given(arithmetic)
def test_precedence_is_pythons(text):
    try:
        expected = python_result(text)
    except (ZeroDivisionError, OverflowError):
        with pytest.raises((ValueError, OverflowError)):
            cw.expr(text, **OPERANDS)
    else:
        assert_same(cw.expr(text, **OPERANDS), expected)


def test_pasted_blanks_and_line_ends_do_not_matter():
    assert_same(cw.expr("\ufeff a\u00a0+\r\n\tb \n", **OPERANDS), python_result("a + b"))


def test_an_operand_may_have_the_name_of_a_function():
    values = VALUES["i"]
    assert_same(cw.expr("max(x) - max + pi", x=values, max=values, pi=3), values.max() - values + 3)


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("sqrt(a**2 + w**2)", 13, "unknown name 'w'; the operands are a, b"),
        ("sqr(a)", 1, "unknown function 'sqr'"),
        ("a.meen()", 3, "unknown attribute or function 'meen'"),
        ("a + ", 4, "the expression ends"),
        ("", 1, "the expression ends"),
        ("(a + b", 7, r"expected ',' or '\)'"),
        ("a b", 3, "expected an operator, not 'b'"),
        ("a + * b", 5, r"not '\*'"),
        ("2a", 1, "'2a' is not a number"),
        ("température \u2212 1", 13, "must be plain ASCII"),
        ("a $ b", 3, r"unexpected character '\$'"),
        ("a.astype('int8)", 10, "never closed"),
        ("0 < a < 1", 7, "do not chain"),
        ("a > 0 and b > 0", 7, "use &"),
        ("a[]", 3, "expected an index"),
        ("sum(axis=0, a)", 13, "keyword argument"),
        ("a(1)", 1, "not a function"),
        ("__import__('os')", 1, "unknown function"),
    ],
)
def test_an_error_points_at_its_column(text, column, message):
    with pytest.raises(ValueError, match=message) as raised:
        cw.expr(text, **OPERANDS)
    shown, caret = str(raised.value).split("\n")[-2:]
    assert (shown, caret.index("^") + 1) == (text, column)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("a + a.T", ValueError, r"\(4, 6\) and \(6, 4\)"),
        ("sum(a, axis=2)", np.exceptions.AxisError, "axis 2"),
        ("sum(a, axes=0)", TypeError, "'axes'"),
        ("sum(a, 0, axis=0)", TypeError, "repeated"),
        ("sin(a, b)", TypeError, "sin takes 1 argument"),
        ("hypot(a)", TypeError, "needs the argument"),
        ("a[0.5:]", TypeError, "expected an integer"),
        ("a + sin", TypeError, "not a function"),
        ("a ^ 2", TypeError, "not supported for float32"),
        ("a * (1 / 0)", ValueError, "division by zero"),
    ],
)
def test_misuse_names_its_cause(text, error, message):
    with pytest.raises(error, match=message):
        cw.expr(text, **OPERANDS)


def test_long_expressions_work_and_those_past_the_limits_are_refused():
    assert_same(cw.expr("i" + " + 1" * 10_000, **OPERANDS), VALUES["i"] + 10_000)
    for text in ("(" * 100_000 + "i", "-" * 100_000 + "i", "i" + "**i" * 100_000):
        with pytest.raises(ValueError, match="levels of nesting") as raised:
            cw.expr(text, **OPERANDS)
        assert len(str(raised.value)) < 400
    with pytest.raises(ValueError, match="longer than"):
        cw.expr("i" + " + 1" * 300_000, **OPERANDS)
