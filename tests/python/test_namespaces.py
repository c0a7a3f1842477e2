"""Operations whose names have a namespace, such as `linalg.matmul`."""

import importlib

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same

VALUES = np.arange(9.0).reshape(3, 3)


@pytest.mark.parametrize("name", ["fft", "linalg"])
def test_a_namespace_is_a_module(name):
    assert importlib.import_module(f"chunkwise.{name}") is getattr(cw, name)


@pytest.mark.parametrize(
    "call",
    [
        "matmul(a, a)",
        "tensordot(a, a, axes=1)",
        "vecdot(a, a)",
        "outer(a[0], a[1])",
        "matrix_transpose(a)",
    ],
)
def test_the_products_are_in_linalg_too(call):
    a = cw.asarray(VALUES)
    expected = eval(call, vars(np.linalg) | {"a": VALUES})
    for module in (cw.linalg, np.linalg):
        result = eval(call, vars(module) | {"a": a})
        assert isinstance(result, cw.Array)
        assert_same(result, expected)
    for prefix in ("linalg", "np.linalg", "cw.linalg"):
        assert_same(cw.expr(f"{prefix}.{call}", a=a), expected)


def test_numpys_outer_of_linalg_takes_only_vectors():
    with pytest.raises(ValueError, match="one-dimensional"):
        np.linalg.outer(cw.asarray(VALUES), VALUES[0])


def test_an_operand_may_have_the_name_of_a_namespace():
    assert_same(
        cw.expr("linalg.T + np.linalg.matrix_transpose(linalg)", linalg=VALUES), 2 * VALUES.T
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("linalg.sin(a)", "unknown attribute or function 'sin'"),
        ("linalg.pi", "unknown attribute or function 'pi'"),
        ("linalg(a)", "unknown function 'linalg'"),
        ("a + linalg", "unknown name 'linalg'"),
    ],
)
def test_a_namespace_has_only_its_own_functions(text, message):
    with pytest.raises(cw.ExpressionError, match=message):
        cw.expr(text, a=VALUES)
