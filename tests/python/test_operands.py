"""What may stand beside an array, and which operators it has."""

import operator

import numpy as np
import pytest
from hypothesis import given

import chunkwise as cw
from support import assert_identical, assert_same
from support.strategies import DTYPES, arrays

VALUES = np.array([[1, 2, 3], [4, 5, 6]], np.int16)
ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@given(arrays())
def test_values_come_back_bit_for_bit(case):
    assert_identical(case.array, case.values)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes_are_numpys(dtype):
    a = cw.asarray(VALUES, dtype)
    assert a.dtype is getattr(cw, dtype.name)
    assert_same(a, VALUES.astype(dtype))
    assert type(a[0, 0].item()) is type(VALUES.astype(dtype).item(0))


@pytest.mark.parametrize("name", [*ARITHMETIC, "truediv", *COMPARISONS])
def test_operators_and_their_reflections(name):
    apply = getattr(operator, f"__{name}__")
    a = cw.asarray(VALUES)
    for other in (3, np.int16(3), VALUES[0], [3, 2, 1]):
        assert_same(apply(a, other), apply(VALUES, other))
        assert_same(apply(other, a), apply(other, VALUES))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_through_views(name):
    apply = getattr(operator, f"__i{name}__")
    a, expected = cw.asarray(VALUES), VALUES.copy()
    row = a[1]
    assert apply(row, 3) is row
    apply(expected[1], 3)
    assert_same(a, expected)


def test_an_in_place_operator_does_not_narrow_in_silence():
    a = cw.asarray(VALUES)
    with pytest.raises(TypeError):
        a /= 2
    assert_same(a, VALUES)


def test_unary_operators_and_divmod():
    a = cw.asarray(VALUES)
    for apply in (operator.neg, operator.pos, operator.invert, abs):
        assert_same(apply(a - 3), apply(VALUES - 3))
    for ours, numpys in zip(divmod(a, 4) + divmod(7, a), divmod(VALUES, 4) + divmod(7, VALUES)):
        assert_same(ours, numpys)


def test_matrix_product_operators():
    square = np.arange(4.0).reshape(2, 2)
    a = cw.asarray(square)
    assert_same(a @ [1, 2], square @ [1, 2])
    assert_same(VALUES.T @ a, VALUES.T @ square)
    view = a[...]
    view @= square
    assert_same(a, square @ square)
    with pytest.raises(ValueError, match="shape"):
        a @= np.ones(2)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "number",
    [True, 2, 0.1, np.float64(0.1), np.int32(2), np.array(2), np.array(0.1, ">f8")],
    ids=repr,
)
def test_python_numbers_are_weak_and_numpys_are_typed(dtype, number):
    assert_same(cw.asarray(VALUES, dtype) * number, VALUES.astype(dtype) * number)


def test_integers_past_the_dtype():
    a = cw.asarray(VALUES)
    assert_same(a < 2**70, VALUES < 2**70)
    assert_same(a * 1.0 + 2**70, VALUES * 1.0 + 2**70)
    assert_same(cw.asarray(VALUES, "uint64") + 2**63, VALUES.astype("uint64") + 2**63)
    for number in (2**15, 2**70, 10**400):
        with pytest.raises(OverflowError):
            a + number


def test_a_plain_operand_is_copied():
    plain = VALUES.copy()
    total = cw.asarray(VALUES) + plain
    plain[...] = 0
    assert_same(total, 2 * VALUES)


def test_other_types_get_their_turn():
    class Other:
        def __radd__(self, array):
            return "mine"

    a = cw.asarray(VALUES)
    assert a + Other() == "mine"
    assert operator.eq(a, None) is False
    with pytest.raises(TypeError):
        a + "text"


@pytest.mark.parametrize("dtype", ["longdouble", "clongdouble", "V3", "O", "i4,i4"])
def test_unsupported_dtypes_are_named(dtype):
    values = np.zeros(3, dtype)
    for use in (cw.asarray, cw.wrap, cw.sin, lambda x: cw.zeros(3, x.dtype)):
        with pytest.raises(TypeError, match="not supported"):
            use(values)


def test_an_unsupported_dtype_converts_on_request():
    assert_same(cw.asarray(VALUES.astype("longdouble"), "float32"), VALUES.astype("float32"))


def test_masks_are_not_dropped():
    masked = np.ma.masked_equal(VALUES, 2)
    a = cw.asarray(VALUES)
    uses = (cw.asarray, cw.wrap, a.__add__, a.fill, a.__getitem__, lambda x: cw.asarray([x, x]))
    for use in uses:
        with pytest.raises(TypeError, match="mask"):
            use(masked)
    assert_same(cw.asarray(np.ma.array(VALUES)), VALUES)


def test_a_list_must_fit_the_array_it_is_written_to():
    a = cw.asarray([1, 2], "uint8")
    with pytest.raises(OverflowError):
        a[:] = [3, 300]
    assert_same(a, np.array([1, 2], "uint8"))
