"""`cw.linalg`, against `np.linalg`."""

import pickle

import numpy as np
import pytest

import chunkwise as cw
from support import assert_identical
from support.counting import Counted
from support.ranks import on_ranks

OF_SQUARES = [
    *(f"{name}(a)" for name in ("inv", "det", "slogdet", "eigh", "eigvalsh")),
    *(f"matrix_power(a, {n})" for n in (-2, 0, 1, 5)),
    "eigh(a, 'U')",
    "eigvalsh(a, 'U')",
    "cholesky(positive)",
    "cholesky(positive, upper=True)",
    "solve(a, vector)",
    "solve(a, columns)",
]
OF_ANY = [
    *(f"qr(a, '{mode}')" for mode in ("reduced", "complete", "r")),
    *(f"{name}(a)" for name in ("svd", "svdvals", "pinv", "matrix_rank", "norm", "trace")),
    *(f"matrix_norm(a, ord={order})" for order in ("'fro'", "'nuc'", 1, 2, "inf")),
    *(f"vector_norm(a, axis=-1, ord={order})" for order in (0, 1, 2, 3.5, "inf")),
    *(f"diagonal(a, offset={offset})" for offset in (-9, -1, 0, 2)),
    "svd(a, False)",
    "svd(a, compute_uv=False)",
    "pinv(a, rtol=0.31)",
    "matrix_rank(a, rtol=0.31)",
    "norm(a, 1, (-1, 0), True)",
]


def draw(shape, dtype="f8", seed=0):
    real, imaginary = 9 * np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_near(actual, expected):
    if isinstance(expected, tuple):
        for ours, numpys in zip(actual, expected, strict=True):
            assert_near(ours, numpys)
        return
    assert isinstance(actual, cw.Array)
    tolerance = 2e-5 if actual.dtype.char in "fF" else 1e-10
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(np.asarray(actual), expected, 0, tolerance * scale, strict=True)


def check(call, **operands):
    rng = np.random.default_rng(0)
    arrays = {
        name: cw.asarray(x, block_shape=[int(rng.integers(max(n, 1))) + 1 for n in x.shape])
        for name, x in operands.items()
    }
    expected = eval(call, vars(np.linalg) | operands | {"inf": np.inf})
    assert_near(eval(call, vars(cw.linalg) | arrays | {"inf": np.inf}), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16", "i8"])
@pytest.mark.parametrize("call", OF_SQUARES)
def test_functions_of_square_matrices(call, dtype):
    for shape in [(1, 1), (7, 7), (5, 4, 3, 3), (0, 2, 2), (2, 0, 0)]:
        a, n = draw(shape, dtype), shape[-1]
        positive = a @ a.conj().mT + np.eye(n, dtype=dtype)
        columns = draw((2,) + (1,) * (a.ndim - 2) + (n, 2))
        check(call, a=a, positive=positive, vector=draw((n,), dtype), columns=columns)


@pytest.mark.parametrize("dtype", ["f4", "c16", "i8"])
@pytest.mark.parametrize("call", OF_ANY)
def test_functions_of_any_matrices(call, dtype):
    for shape in [(9, 4), (3, 2, 5), (2, 3, 4, 4), (0, 3, 2), (2, 0, 3), (2, 3, 0)]:
        # NumPy has no rank for an empty matrix, and keeps integers in its pseudo-inverse.
        if not (
            call.startswith("matrix_rank" if dtype != "i8" else ("matrix_rank", "pinv"))
            and 0 in shape
        ):
            check(call, a=draw(shape, dtype))


def test_negative_norms_and_cross_products():
    for order in (-1, -2, "-inf"):
        check(f"matrix_norm(a, ord={order}, keepdims=True)", a=draw((3, 4, 5)))
        check(f"vector_norm(a, axis=(0, 2), ord={order})", a=draw((3, 4, 5)))
    check("cross(a, b)", a=draw((4, 1, 3)), b=draw((5, 3), seed=1))
    check("cross(a, b, axis=0)", a=draw((3, 4), "i2"), b=draw((3, 1), "i4", seed=1))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_eigenvalues_are_always_complex(dtype):
    a = draw((6, 5, 5), dtype)
    assert_near(cw.linalg.eig(a), np.linalg.eig(a))
    assert_near(cw.linalg.eigvals(a), np.linalg.eigvals(a))
    assert_identical(cw.linalg.eigvals(np.eye(2, dtype="f4")), np.ones(2, "c8"))
    assert np.linalg.eigvals(cw.eye(2)).dtype == np.float64


@pytest.mark.parametrize("call", ["qr(a)", "svd(a, False)", "svdvals(a)", "pinv(a)"])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((30_001, 7), "f8"), ((9, 20_000), "f8"), ((2, 4_100, 40), "c16"), ((5, 30_000), "c16")],
)
def test_long_matrices_stream_and_keep_numpys_signs(call, shape, dtype):
    with cw.config(memory="1MiB"):
        check(call, a=draw(shape, dtype))


@pytest.mark.parametrize("rows", [4097, 4100, 8192])
def test_q_is_orthonormal_whatever_the_rank(rows):
    a = np.tile(draw((rows, 3)) * [1, 0, 1e-12], 4)
    with cw.config(memory="1MiB"):
        q, r = cw.linalg.qr(a)
    # Under different budgets, the factors must still belong together.
    with cw.config(memory="4MiB"):
        q = np.asarray(q)
    np.testing.assert_allclose(q.T @ q, np.eye(12), atol=1e-13)
    np.testing.assert_allclose(q @ np.asarray(r), a, atol=1e-11)


def test_singular_values_take_one_read():
    source = Counted(draw((100_000, 8)), (1000, 8))
    with cw.config(memory="4MiB"):
        cw.linalg.svdvals(source.array).compute()
    assert set(source.reads.values()) == {1}


@pytest.mark.parametrize(
    ("shape", "dtype"), [((20_000, 12), "f4"), ((700, 400), "f8"), ((300, 500), "c16")]
)
def test_truncated_svd_gives_the_leading_part(shape, dtype):
    side = min(shape)
    a = (draw((shape[0], side), dtype) * 0.9 ** np.arange(side)) @ draw((side, shape[1]), dtype, 1)
    a = a.astype(dtype)
    with cw.config(memory="2MiB"):
        u, s, vh = cw.compute(*cw.linalg.svd_truncated(a, 3, tolerance=1e-11))
    expected = np.linalg.svd(a, False)
    assert_near(s, expected.S[:3])
    assert_near((u * s) @ vh, (expected.U[:, :3] * expected.S[:3]) @ expected.Vh[:3])


@pytest.mark.parametrize(
    ("text", "shape"),
    [("linalg.inv(a)", (9000, 4, 4)), ("linalg.svd(a, False)[0]", (70_000, 10))],
)
def test_threads_ranks_and_pickles_change_no_bit(text, shape):
    lazy = eval(text, {"linalg": cw.linalg, "a": cw.asarray(draw(shape))})
    with cw.config(threads=1):
        alone = np.asarray(lazy)
    with cw.config(threads=7):
        assert_identical(lazy, alone)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
    assert_identical(lazy[5000::777, 1], alone[5000::777, 1])


def test_strings_have_the_functions():
    a = draw((4, 3, 3))
    assert_near(cw.expr("linalg.det(a) + 1", a=a), np.linalg.det(a) + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("inv(ones((3, 3)))", "Singular"),
        ("solve(ones((3, 3)), ones(3))", "Singular"),
        ("cholesky(-ones((3, 3)))", "positive definite"),
        ("svdvals(ones((3, 3)) * float('nan'))", "did not converge"),
        ("eigvals(ones((3, 3)) * float('inf'))", "infs or NaNs"),
        ("det(ones((2, 3)))", "square"),
        ("qr(ones(3))", "two-dimensional"),
    ],
)
def test_unfit_matrices_raise_linalgerror(call, message):
    with pytest.raises(np.linalg.LinAlgError, match=message):
        np.asarray(eval(call, vars(cw.linalg) | {"ones": cw.ones}))


def test_a_singular_matrix_raises_on_every_rank():
    def run(comm):
        with pytest.raises(np.linalg.LinAlgError):
            cw.linalg.inv(cw.ones((3, 3))).compute(comm=comm)

    on_ranks(2, run)
    assert_identical(cw.linalg.slogdet(cw.ones((3, 3))).logabsdet, np.array(-np.inf))


def test_a_matrix_that_exceeds_the_budget_is_named():
    lazy = cw.linalg.inv(cw.eye(300))
    with cw.config(memory="1MiB"):
        with pytest.raises(
            cw.BudgetError, match=r"linalg.inv: .* \(300, 300\) must fit the memory"
        ):
            lazy.compute()
        with pytest.raises(cw.BudgetError, match="full_matrices=False"):
            cw.linalg.svd(cw.ones((10_000, 3)))
        np.testing.assert_array_equal(np.linalg.inv(cw.eye(300)), np.eye(300))


def test_numpys_pinv_keeps_its_own_cutoff():
    a = np.diag([1, 1e-9]).astype("f4")
    assert_near(np.linalg.pinv(cw.asarray(a)), np.linalg.pinv(a))
    assert_near(cw.linalg.pinv(a), np.linalg.pinv(a, rtol=None))
