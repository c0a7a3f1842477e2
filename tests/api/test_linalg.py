"""Products equal NumPy's, in tiles of any size."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import BUILD, assert_identical, run_python
from support import strategies as some


def assert_product(array, function, *operands):
    """Integers must be exact, and floats within the rounding of their terms."""
    expected = np.asarray(function(*operands))
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(np.asarray(array), expected)
        return
    wide = [operand.astype("float64") for operand in operands]
    allowed = 32 * np.finfo(expected.dtype).eps * function(*map(np.abs, wide))
    assert np.all(np.abs(np.asarray(array) - function(*wide)) <= allowed)


def operands(shape):
    exact = some.arrays(tuple(shape), some.dtypes(some.INTEGERS), styles=("bits",))
    return some.arrays(tuple(shape), styles=some.TAME) | exact


def check(name, *cases, **options):
    array = getattr(cw, name)(*(case.array for case in cases), **options)
    function = getattr(np, name)
    assert_product(array, lambda *values: function(*values, **options), *(c.values for c in cases))


def draw_broadcastable(data, shape):
    kept = shape[data.draw(st.integers(0, len(shape))) :]
    return [data.draw(st.sampled_from([side, side, 1])) for side in kept]


@given(some.shapes(0, 2, max_side=4), some.shapes(3, 3), st.data())
def test_matmul(batch, sides, data):
    rows, depth, columns = sides
    left = [*draw_broadcastable(data, batch), rows, depth]
    right = [*draw_broadcastable(data, batch), depth, columns]
    shapes = [data.draw(st.sampled_from([shape, shape, [depth]])) for shape in (left, right)]
    check("matmul", *(data.draw(operands(shape)) for shape in shapes))


@given(st.lists(some.shapes(0, 2, max_side=5), min_size=3, max_size=3), st.data())
def test_tensordot(groups, data):
    rows, depth, columns = groups
    a, b = data.draw(operands(rows + depth)), data.draw(operands(depth + columns))
    check("tensordot", a, b, axes=len(depth))

    order = data.draw(st.permutations(range(b.values.ndim)))
    axes = (list(range(-len(depth), 0)), [order.index(axis) for axis in range(len(depth))])
    product = cw.tensordot(a.array, cw.permute_dims(b.array, order), axes)
    assert_product(
        product, lambda x, y: np.tensordot(x, y.transpose(order), axes), a.values, b.values
    )


@given(some.shapes(0, 2), st.integers(0, 9), st.sampled_from([0, -1]), st.data())
def test_vecdot(batch, depth, axis, data):
    batches = [draw_broadcastable(data, batch) for _ in range(2)]
    shapes = [[depth, *own] if axis == 0 else [*own, depth] for own in batches]
    check("vecdot", *(data.draw(operands(shape)) for shape in shapes), axis=axis)


@given(some.shapes(0, 2).flatmap(operands), some.shapes(0, 2).flatmap(operands))
def test_outer(a, b):
    check("outer", a, b)


@given(st.lists(st.text("ijkL", max_size=3), min_size=1, max_size=4), some.dtypes(), st.data())
def test_einsum(terms, dtype, data):
    extents = dict(zip("ijkL", data.draw(some.shapes(4, 4, 1, 5)), strict=True))
    batch = data.draw(some.shapes(0, 2, 1, 3))
    subscripts, cases = [], []
    for term in terms:
        own = {label: data.draw(st.sampled_from([n, n, n, 1])) for label, n in extents.items()}
        shape = [own[label] for label in term]
        place = data.draw(st.none() | st.integers(0, len(term)))
        if place is not None:
            shape[place:place] = draw_broadcastable(data, batch)
        subscripts.append(term if place is None else f"{term[:place]}...{term[place:]}")
        cases.append(data.draw(some.arrays(tuple(shape), dtype, styles=some.TAME)))
    text = ", ".join(subscripts)
    if data.draw(st.booleans()):
        kept = [label for label in sorted(set("".join(terms))) if data.draw(st.booleans())]
        text += " -> " + "".join(data.draw(st.permutations([*kept, "..."])))
    product = cw.einsum(text, *(case.array for case in cases))
    assert_product(product, lambda *xs: np.einsum(text, *xs), *(case.values for case in cases))


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ((600, 700), (700, 530), "float32"),
        ((300, 40), (40, 700), "float64"),
        ((7, 100_003), (100_003, 5), "float64"),
        ((7, 100_003), (100_003, 5), "int32"),
        ((30_001, 6), (6, 5), "uint64"),
        ((9001, 3, 4), (9001, 4, 2), "float32"),
        ((3, 1, 70, 301), (2, 301, 90), "int8"),
        ((130, 601), (601, 70), "uint16"),
        ((130, 601), (601, 70), "bool"),
        ((900, 700), (700,), "float32"),
    ],
)
def test_products_of_many_tiles_are_right_on_any_number_of_threads(left, right, dtype, memory):
    style = "small" if dtype.startswith("float") else "bits"
    a, b = (some.make_values(shape, dtype, style, seed) for seed, shape in enumerate([left, right]))
    if dtype == "bool":
        a &= np.random.default_rng(0).random(left) < 0.005
    product = cw.asarray(a) @ cw.asarray(b, block_shape=[side // 3 + 1 for side in right])
    with cw.config(memory=memory, threads=1):
        assert_product(product, np.matmul, a, b)
        first = np.asarray(product)
    for threads in (2, 7):
        with cw.config(memory=memory, threads=threads):
            assert_identical(product, first)


def test_nan_and_infinity_spread_as_in_numpy():
    a, b = np.ones((20, 30)), np.zeros((30, 10))
    a[3, 4], a[5, 6], b[6, 1] = np.nan, np.inf, -1
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(np.asarray(cw.wrap(a) @ cw.wrap(b)), a @ b)


def test_operands_may_be_expressions_and_products():
    x = some.make_values((300, 300), "int64")
    a = cw.asarray(x)
    with cw.config(memory="4MiB"):
        product = (a.T @ (a + 1)) @ a[::-1]
        assert_identical(product.compute(block_shape=(7, 300)), (x.T @ (x + 1)) @ x[::-1])


def test_a_slice_of_a_product_computes_only_that_part():
    a = cw.fromfunction(lambda i, k: i + k, (10**9, 300), dtype="int64")
    rows = np.arange(10**9 - 4, 10**9)[:, None] + np.arange(300)
    assert_identical((a @ a.T)[-4:, ::-1][:, 0:4:2], (rows @ rows.T)[:, ::-2])


def test_a_transposed_operand_takes_no_extra_pass():
    a = cw.ones((1500, 1500), "float32").compute()
    assert (a.T @ a.T).explain().count("pass ") == (a @ a).explain().count("pass ")


def test_einsum_does_the_cheap_products_first():
    line = cw.ones(10**6)
    assert cw.einsum("i,j,i,j", line, line, line, line).item() == 1e12


def test_dims_follow_their_axes():
    a, b = cw.ones((2, 3, 4)), cw.ones((4, 5))
    a.dims, b.dims = ("time", "y", "x"), ("x", "mode")
    assert (a @ b).dims == ("time", "y", "mode")
    assert cw.tensordot(b, a, ([0], [2])).dims == ("mode", "time", "y")
    assert cw.einsum("tyx,xm->mt", a, b).dims == ("mode", "time")
    assert cw.vecdot(a, a, axis=1).dims == ("time", "x")
    assert cw.outer(a[0, 0], b[0]).dims == ("x", "mode")
    b.dims = ("level", "mode")
    with pytest.raises(ValueError, match="'x' and 'level'"):
        a @ b


@pytest.mark.parametrize(
    ("error", "name", "shapes", "options"),
    [
        (ValueError, "matmul", [(2, 3), (4, 2)], {}),
        (ValueError, "matmul", [(2, 1), (4, 2)], {}),
        (ValueError, "matmul", [(2, 3, 3), (4, 3, 3)], {}),
        (ValueError, "matmul", [(), (3,)], {}),
        (ValueError, "vecdot", [(3,), (1,)], {}),
        (np.exceptions.AxisError, "vecdot", [(3,), (3,)], {"axis": 1}),
        (ValueError, "tensordot", [(2, 3), (3, 2)], {}),
        (IndexError, "tensordot", [(2, 2), (2, 2)], {"axes": 3}),
        (IndexError, "tensordot", [(2, 2), (2, 2)], {"axes": ([2], [0])}),
        (ValueError, "tensordot", [(2, 2), (2, 2)], {"axes": ([0, 1], [0])}),
        (ValueError, "tensordot", [(2, 2), (2, 2)], {"axes": ([0, 0], [0, 1])}),
    ],
)
def test_misuse_raises_as_in_numpy(error, name, shapes, options):
    for xp in (np, cw):
        with pytest.raises(error):
            getattr(xp, name)(*map(xp.ones, shapes), **options)


@pytest.mark.parametrize(
    "subscripts",
    [
        "ij",
        "ij,jk,k",
        "ij,ik",
        "ii,jk",
        "i,jk",
        "ijl,jk",
        "i1,jk",
        "ij,jk->z",
        "ij,jk->ii",
        "...j,jk->k",
        "..ij,jk",
        "...i...,jk",
        "ij,jk-ik",
        "ij,jk->i->k",
        "ij,jk->i,k",
        "ié,jk",
    ],
)
def test_bad_subscripts_raise_as_in_numpy(subscripts):
    for xp in (np, cw):
        with pytest.raises(ValueError):
            xp.einsum(subscripts, xp.ones((2, 3)), xp.ones((3, 4)))


def test_our_blas_starts_no_threads_and_is_hidden_from_others():
    library = next(BUILD.glob("**/libchunkwise.so"))
    assert not hasattr(ctypes.CDLL(str(library)), "cblas_sgemm")
    code = """
import os, numpy
before = len(os.listdir("/proc/self/task"))
import chunkwise as cw
with cw.config(threads=1):
    assert (cw.ones((600, 600)) @ cw.ones((600, 600))).max().item() == 600
assert len(os.listdir("/proc/self/task")) == before
"""
    run_python(code, env={"OPENBLAS_NUM_THREADS": "2"})


def test_a_product_stays_near_its_memory_budget(tmp_path):
    code = """
import re, sys
import chunkwise as cw

def peak_mib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

cw.config(memory="16MiB", threads=2)
assert (cw.eye(300) @ cw.eye(300)).sum().item() == 300
before = peak_mib()
a = cw.random.default_rng(0).random((600, 60_000), "float32").save(sys.argv[1])
assert abs((a @ a.T).mean().item() / 15_000 - 1) < 0.01
assert peak_mib() - before < 48, peak_mib() - before
"""
    run_python(code, tmp_path / "a.zarr")


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(
    "function",
    [
        lambda a: a @ a.T,
        lambda a: a[:, :280].T @ a[:, :280],
        lambda a: (a @ a.T)[100:, 100:],
        lambda a: (a @ a.T)[:-100, 100:],
        lambda a: a @ a[::-1].T,
        lambda a: a[:300] @ a[:300],
    ],
)
def test_products_with_their_own_transpose_and_ones_like_them(function, dtype):
    values = np.random.default_rng(0).integers(-9, 9, (421, 300)).astype(dtype)
    with cw.config(memory="4MiB"):
        product = np.asarray(function(cw.asarray(values, block_shape=(50, 70))))
    np.testing.assert_array_equal(product, function(values), strict=True)
