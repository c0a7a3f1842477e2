"""Each function takes NumPy's arguments, and NumPy's own function stays lazy on an array."""

import types

import numpy as np
import pytest
import xarray

import chunkwise as cw
from support import assert_close, assert_same, run_python

VALUES = np.arange(1.0, 25.0).reshape(2, 3, 4)

# Each is evaluated with `xp` as NumPy on plain values, as NumPy on an array, and as chunkwise.
CALLS = """
xp.sin(a)
xp.arctan2(a, 2)
xp.power(2, a)
xp.true_divide(a, 3)
xp.radians(a)
xp.where(a > 5, a, 0)
xp.clip(a, 3, None)
xp.clip(a, max=7)
xp.clip(a, a_min=2, a_max=7)
xp.round(a / 7, decimals=2)
xp.astype(a, "int8")
xp.sum(a, 0, "float32", None, True)
xp.mean(a, axis=(0, -1), keepdims=True)
xp.nanmean(a, axis=0)
xp.std(a, axis=1, ddof=1)
xp.var(a, correction=1)
xp.amax(a, 1)
xp.argmin(a, axis=-1, keepdims=True)
xp.count_nonzero(a > 3, axis=0)
xp.median(a, axis=1)
xp.quantile(a, [0.25, 0.5], axis=2, method="lower")
xp.nanquantile(a, 0.5, keepdims=True)
xp.percentile(a.astype("float32"), 30, axis=1)
xp.nanpercentile(xp.where(a % 5 == 1, np.nan, a), [5, 95], 2, None, False, "higher")
xp.nancumsum(xp.where(a % 5 == 1, np.nan, a), 1)
xp.nancumprod(xp.where(a % 5 == 1, np.nan, a % 3 + 1), out=None)
xp.nancumsum(a > 3)
xp.median(a, 0, None, True, True)
a.max(0, None, True)
xp.dot(a, a.transpose(0, 2, 1))
xp.dot(a, a[0, 0])
xp.dot(a[0, 0, 1], a)
xp.cumsum(a)
xp.cumprod(a, 0)
xp.cumulative_sum(a, axis=1, include_initial=True)
xp.cumulative_prod(a[0, 0], dtype="int32")
xp.histogram(a, 4, (0, 20), weights=a)[0]
xp.histogram(a, [0, 3, 30])[1]
xp.transpose(a, (1, 0, 2))
xp.matrix_transpose(a)
xp.swapaxes(a, 0, 2)
xp.moveaxis(a, 0, -1)
xp.flip(a, axis=1)
xp.squeeze(a[:1])
xp.expand_dims(a, (0, 2))
xp.reshape(a, (4, -1))
xp.ravel(a)
xp.reshape(a, (4, -1), "F")
a.reshape(6, 4, order="F").flatten("F") + a.ravel(order="F")
xp.broadcast_to(a, (2, 2, 3, 4))
xp.concatenate([a, VALUES], axis=2)
xp.stack((a, a), axis=-1)
xp.roll(a, (1, -1), axis=(1, 2))
xp.take(a, [2, 0], axis=1)
xp.diff(a, 2, prepend=0)
xp.pad(a, 1)
xp.pad(a, {0: 1, -1: (2, 3)})
xp.pad(a, (1, 2), constant_values=(-1, -2))
xp.pad(a, [(0, 1), (2, 0), (1, 1)], mode="edge")
xp.matmul(a, a[0].T)
xp.tensordot(a, a, ([0, 1], [0, 1]))
xp.tensordot(a, a.T, 1)
xp.vecdot(a, a, axis=1)
xp.outer(a[0, 0], a[0, 1])
xp.einsum("ijk,ijl->kl", a, a)
xp.zeros_like(a, dtype="int8")
xp.ones_like(a)
xp.full_like(a, 7)
xp.tril(a, 1)
xp.triu(a, k=-1)
xp.meshgrid(a[0, 0], a[0, :, 0], indexing="ij")[1]
a.reshape(6, 4).transpose(1, 0).mT
a.transpose().flatten().clip(2, 9).cumsum()
a.swapaxes(0, 1).take([0], 1).squeeze().prod(0)
a.real + a.imag + a.conj().round()
""".strip().splitlines()

GENERATORS = """
xp.zeros(3)
xp.ones((2, 0), "int8")
xp.full([2], np.float32(1.5))
xp.full((), True)
xp.arange(5)
xp.arange(stop=3)
xp.arange(1, 2, 0.25, dtype="float32")
xp.linspace(0, 1, 7, endpoint=False)
xp.logspace(0, 3, 4, base=2)
xp.logspace(np.float32(0), np.float32(3), 4)
xp.eye(2, 3, k=1, dtype=bool)
xp.tri(3, k=-1)
xp.fromfunction(lambda i, j, step: i * step + j, (2, 3), dtype=int, step=10)
""".strip().splitlines()


def evaluate(call, xp, a=None):
    return eval(call, {"xp": xp, "a": a, "np": np, "VALUES": VALUES})


@pytest.mark.parametrize("call", CALLS)
def test_a_call_means_what_it_means_in_numpy(call):
    expected = evaluate(call, np, VALUES)
    for xp in (cw, np):
        assert_close(evaluate(call, xp, cw.asarray(VALUES)), expected)


@pytest.mark.parametrize("call", GENERATORS)
def test_a_generator_means_what_it_means_in_numpy(call):
    assert_close(evaluate(call, cw), evaluate(call, np))


@pytest.mark.parametrize(
    "call",
    [
        "np.flipud(a) + 2 * np.fliplr(a)",
        "np.hstack([a, VALUES])",
        "np.hstack([a[0, 0], a[0, 0, 0]])",
        "np.vstack([a[0], a[0, 0]])",
        "np.nan_to_num(np.log(abs(a - 9) / (a - 2)).astype('float32'))",
        "np.nan_to_num(np.log(abs(a - 9) / (a - 2)), nan=1, posinf=2, neginf=3)",
        "np.nan_to_num(a > 3)",
        "np.ptp(a, axis=(0, 2), keepdims=True)",
        "np.clip(a, 2, 7, out=a * 0)",
        "np.divide(1, a - 3, out=np.ones_like(a, 'float32'), where=a != 3)",
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_call_that_only_numpy_has_stays_lazy(call):
    result = evaluate(call, np, cw.asarray(VALUES))
    assert isinstance(result, cw.Array)
    assert_close(result, evaluate(call, np, VALUES))


def test_functions_that_numpy_lacks_or_keeps_elsewhere():
    a = cw.asarray(VALUES)
    windows = np.lib.stride_tricks.sliding_window_view
    assert_same(windows(a, 2, axis=2), windows(VALUES, 2, axis=2))
    assert_same(cw.coarsen(a, (1, 2, 2), "max", boundary="trim"), VALUES[:, 1:2, 1::2])
    grouped = np.stack([VALUES[:, 1], VALUES[:, 0] + VALUES[:, 2]], axis=1)
    assert_same(cw.group_reduce(a, [7, 3, 7], "sum", axis=1), grouped)
    assert_same(cw.expr("text * k + b", text=a, k=2, b=[1, 2, 3, 4]), VALUES * 2 + [1, 2, 3, 4])
    for ours, numpys in zip(cw.compute(a.min(), a + 1), (VALUES.min(), VALUES + 1)):
        assert_same(ours, numpys)


def test_ufunc_methods_and_outputs():
    a = cw.asarray(VALUES)
    assert_same(np.add.reduce(a), VALUES.sum(axis=0))
    assert_same(np.maximum.reduce(a, axis=None), VALUES.max())
    assert_same(np.add.accumulate(a, axis=1), VALUES.cumsum(axis=1))
    plain = np.ones(VALUES.shape)
    plain += a
    np.testing.assert_array_equal(plain, VALUES + 1, strict=True)
    assert np.negative(a, out=a) is a
    assert_same(a, -VALUES)
    with pytest.raises(TypeError, match="cast"):
        np.sqrt(a, out=np.zeros(VALUES.shape, int))


def test_what_chunkwise_lacks_runs_in_numpy():
    a = cw.asarray(VALUES)
    assert np.allclose(a, VALUES)
    np.testing.assert_array_equal(a, VALUES)
    np.testing.assert_array_equal(np.unwrap(-a, axis=1), np.unwrap(-VALUES, axis=1), strict=True)
    np.testing.assert_array_equal(np.heaviside(a - 3, 0.5), np.heaviside(VALUES - 3, 0.5))
    assert np.std(a, mean=0) == np.std(VALUES, mean=0)


def test_a_write_by_numpy_is_never_lost_in_silence():
    a = cw.asarray(VALUES)
    for write in (lambda: np.copyto(a, 0), lambda: np.put(a, 0, 0), lambda: np.add.at(a, 0, 1)):
        with pytest.raises((TypeError, ValueError)):
            write()


def test_xarray_keeps_its_labels():
    labelled = xarray.DataArray(VALUES, dims=("t", "y", "x"))
    xarray.testing.assert_equal(cw.asarray(VALUES) + labelled, 2 * labelled)


def test_numpy_asks_other_libraries_too():
    class Other:
        def __array_ufunc__(self, *args):
            return "mine"

        __array_function__ = __array_ufunc__

    a = cw.asarray(VALUES)
    assert np.add(a, Other()) == np.concatenate([a, Other()]) == "mine"


DRAWS = {
    "random": {},
    "uniform": {"low": 2, "high": 5},
    "integers": {"low": 3, "high": 6, "endpoint": True},
    "standard_normal": {},
    "normal": {"loc": 5, "scale": 2},
    "lognormal": {"mean": 1, "sigma": 0.2},
    "exponential": {"scale": 3},
    "gamma": {"shape": 2, "scale": 5},
    "beta": {"a": 2, "b": 5},
    "binomial": {"n": 10, "p": 0.2},
    "poisson": {"lam": 4},
}


@pytest.mark.parametrize("name", DRAWS)
def test_random_parameters_mean_what_they_mean_in_numpy(name):
    ours, numpys = (
        np.asarray(getattr(xp.random.default_rng(1), name)(size=40_000, **DRAWS[name]))
        for xp in (cw, np)
    )
    assert ours.dtype == numpys.dtype
    expected = pytest.approx((numpys.mean(), numpys.std()), abs=0.05 * numpys.std())
    assert (ours.mean(), ours.std()) == expected


def test_seeds():
    def draw(seed):
        return cw.random.default_rng(seed).integers(2**60, size=2).tolist()

    seeds = (0, 2**64 - 1, 2**64, [1, 2], [2, 1])
    assert [draw(seed) for seed in seeds] == [draw(seed) for seed in seeds]
    assert len({tuple(draw(seed)) for seed in (*seeds, None, None)}) == 7
    assert cw.random.default_rng(0).bernoulli(1.0, size=3).all()
    with pytest.raises(ValueError):
        draw(-1)


@pytest.mark.parametrize(
    "call",
    [
        'np.histogram(a, bins="auto")[0]',
        "np.einsum(a, [0, 1, 2], [1])",
        "np.linspace(a[0], a[1], 4)",
        "np.full_like(a, a[0])",
        "np.pad(a, 1, lambda lane, *_: lane.sort())",
    ],
)
def test_numpy_answers_what_only_it_can(call):
    answer, expected = (eval(call, {"np": np, "a": a}) for a in (cw.asarray(VALUES), VALUES))
    np.testing.assert_array_equal(answer, expected, strict=True)


def test_a_seed_may_be_what_numpy_takes():
    seeds = [[1, 2], np.array([1, 2]), np.random.SeedSequence([1, 2]), [1, 3]]
    assert len({float(cw.random.default_rng(seed).random()) for seed in seeds}) == 2


def test_nothing_public_shows_a_private_module():
    public = {name: getattr(cw, name) for name in dir(cw) if name[0] != "_"}
    modules = {name for name, thing in public.items() if isinstance(thing, types.ModuleType)}
    assert modules <= {"fft", "linalg", "mpi", "ndimage", "random"}
    assert {t.__module__ for t in public.values() if isinstance(t, type)} == {"chunkwise"}


def test_importing_needs_only_numpy():
    code = """
import sys, numpy
before = set(sys.modules)
import chunkwise
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert run_python(code).stdout.split() == ["chunkwise"]
