"""Interpolation and sparse products, against NumPy and SciPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.interpolate import RegularGridInterpolator

import chunkwise as cw
from support import assert_identical, assert_same
from support import strategies as cws
from support.counting import Counted
from support.ranks import on_ranks
from support.reducing import assert_same_on_any_threads, noise

quick = settings(max_examples=30)
generators = st.integers(0, 99).map(np.random.default_rng)


def drawn(data, min_side=1):
    shape = data.draw(cws.shapes(1, 3, min_side, 12))
    values = noise(shape, data.draw(st.sampled_from(["f4", "f8"])), 0.03)
    return values, cw.asarray(values, **data.draw(cws.partitions(shape)))


def some_axes(data, rank):
    return data.draw(st.lists(st.integers(0, rank - 1), min_size=1, unique=True))


def assert_near(lazy, expected):
    assert lazy.shape == expected.shape
    np.testing.assert_allclose(lazy, expected, 1e-5, 1e-2 if lazy.dtype == "f4" else 1e-9)


@quick
@given(
    generators,
    st.sampled_from([1, 2, 9]),
    st.sampled_from([{}, {"left": -1, "right": np.nan}, {"period": -19}]),
)
def test_interp_has_the_bits_of_numpys(rng, count, options):
    xp = np.sort(rng.choice(18, count, replace=False))
    fp = rng.choice([0.1, 7.0, -3.3, np.inf, np.nan], count)
    x = rng.choice([*np.arange(-3, 21, 0.25), np.nan, np.inf], (20, 9)).astype("f4")
    with np.errstate(invalid="ignore"):
        expected = np.interp(x, xp, fp, **options)
    assert_same(np.interp(cw.asarray(x, block_shape=(7, 4)), xp, fp, **options), expected)


def test_interp_in_a_table_that_exceeds_the_budget():
    xp, fp = np.arange(300_000) // 2 * 2.0, noise(300_000, "f8", 0.1)
    x = np.append(np.arange(-50, 301_000, 37.5), [np.nan, xp[-1]])
    with cw.config(memory="4MiB"):
        lazy = cw.interp(x, xp, fp, left=5)
        assert "search" in lazy.explain()
        assert_same(lazy, np.interp(x, xp, fp, left=5))


@quick
@given(
    st.data(),
    generators,
    st.sampled_from(["linear", "nearest"]),
    st.sampled_from([np.nan, None, -1.0]),
)
def test_grids_and_points_equal_scipys(data, rng, method, fill_value):
    values, array = drawn(data, 2)
    axes = some_axes(data, values.ndim)
    front = range(len(axes))
    coords = [np.cumsum(rng.integers(1, 3, values.shape[a]))[:: rng.choice([1, -1])] for a in axes]
    oracle = RegularGridInterpolator(
        coords, np.moveaxis(values, axes, front).astype(float), method, False, fill_value
    )
    options = {"axis": axes, "method": method, "fill_value": fill_value}

    def positions(known, shape):
        return rng.integers(0, 2 * known.max() + 3, shape) / 2

    new = [positions(known, rng.integers(1, 9)) for known in coords]
    expected = np.moveaxis(oracle(tuple(np.meshgrid(*new, indexing="ij"))), front, axes)
    assert_near(cw.interpolate(array, coords, new, **options), expected)

    points = [positions(known, (3, 5)) for known in coords]
    expected = np.moveaxis(oracle(np.stack(points, -1)), (0, 1), (min(axes), min(axes) + 1))
    assert_near(cw.interpolate_points(array, coords, points, **options), expected)


def test_times_single_numbers_and_nothing():
    times = np.datetime64("2020-01-01", "ns") + np.array([0, 4, 8])
    new = np.append(times[0] + np.array([1, 6]), np.datetime64("NaT"))
    assert_same(cw.interpolate([0, 4, 0], times, new), [1, 2, np.nan])
    assert_same(
        cw.interpolate([1, 2], [0, 1], [np.nan, 5], method="nearest", fill_value=0), [np.nan, 0]
    )
    square = cw.asarray([[0, 1], [2, 3]])
    square.dims = ("y", "x")
    assert cw.interpolate(square, [0, 1], 0.5).dims == ("x",)
    assert_same(cw.interpolate(square, ([0, 1], [0, 1]), (0.5, 0.5)), 1.5)
    assert_same(cw.interpolate(square, [0, 1], [], axis=1), np.zeros((2, 0)))
    assert_same(cw.interpolate([7], [2], [2, 3]), [7, np.nan])
    assert cw.interpolate([0, 2j], [0, 1], [0.5]).tolist() == [1j]


def test_only_the_blocks_that_are_needed_are_read():
    source = Counted(noise((100, 100, 50)), (10, 10, 50))
    grid = np.arange(100)
    cw.interpolate_points(source.array, (grid, grid), ([3.5, 95.5], [95.5, 9.5])).compute()
    assert source.reads == {(0, 90, 0): 1, (90, 0, 0): 1, (90, 10, 0): 1}

    source = Counted(noise((100, 100, 50)), (10, 100, 50))
    matrix = sparse.csr_array(([1.0, 2, 3], ([0, 0, 1], [3, 95, 50])), (2, 100))
    cw.sparse_matmul(matrix, source.array)[0].compute()
    assert source.reads == {(0, 0, 0): 1, (90, 0, 0): 1}


def by_columns(values, coords, levels):
    result = np.full((*values.shape[:-1], levels.shape[-1]), np.nan)
    levels = np.broadcast_to(levels, result.shape)
    for place in np.ndindex(values.shape[:-1]):
        known = np.argsort(coords[place])[: np.isfinite(coords[place]).sum()]
        if known.size:
            result[place] = np.interp(
                levels[place], coords[place][known], values[place][known], np.nan, np.nan
            )
    return result


@quick
@given(st.data(), generators, st.booleans())
def test_levels_equal_interp_in_each_column(data, rng, levels_vary):
    values, array = drawn(data, 0)
    axis = data.draw(st.integers(-values.ndim, values.ndim - 1))
    columns = np.moveaxis(values, axis, -1)
    lanes = columns.shape[:-1]
    coords = np.cumsum(rng.integers(1, 3, columns.shape), -1) * rng.choice([1.0, -1], (*lanes, 1))
    coords[rng.random(coords.shape) < 0.2] = np.nan
    levels = rng.integers(-20, 20, (*lanes, 7) if levels_vary else 7) / 2
    given_levels = np.moveaxis(levels, -1, axis) if levels_vary else levels
    lazy = cw.interpolate_levels(array, np.moveaxis(coords, -1, axis), given_levels, axis)
    expected = np.moveaxis(by_columns(columns, coords, levels), -1, axis)
    assert_near(lazy, expected)
    assert_near(lazy[1::2], expected[1::2])


def test_a_column_that_turns_gives_its_first_crossing():
    assert_same(
        cw.interpolate_levels([0, 10, 20, 30], [2, 4, 0, 6], [3, 1, 6, 0, 7]),
        [5, 17.5, 30, 20, np.nan],
    )
    assert_same(cw.interpolate_levels([0, 10], [0, 1], 0.5), 5.0)


@quick
@given(st.data(), generators, st.sampled_from([0, 0.1, 0.6]), st.sampled_from(["csr", "coo"]))
def test_a_sparse_product_equals_scipys(data, rng, density, form):
    values, array = drawn(data)
    axes = some_axes(data, values.ndim)
    moved = np.moveaxis(values, axes, range(len(axes)))
    rest = moved.shape[len(axes) :]
    lanes = moved.reshape(-1, int(np.prod(rest)))
    matrix = sparse.random_array(
        (11, len(lanes)), density=density, format=form, dtype="f4", rng=rng
    )
    expected = np.moveaxis((matrix @ lanes).reshape(11, *rest), 0, min(axes))
    lazy = cw.sparse_matmul(matrix, array, axes)
    assert lazy.dtype == expected.dtype
    assert_near(lazy, expected)
    assert_near(lazy[1::3], expected[1::3])


@pytest.mark.parametrize(
    "text",
    [
        "interp(a, [-900, 0, 500], [1, 5, 2])",
        "interpolate(a, (arange(60), arange(300)), (arange(9) * 6.1, arange(200) * 1.3))",
        "interpolate_points(a, (arange(300), arange(100)),"
        " (arange(90) * 3.1, arange(90) * 0.9), (1, 2))",
        "interpolate_levels(a, cumsum(abs(a), 0), arange(20) * 2000)",
        "sparse_matmul((arange(400) / 7, arange(400) * 77 % 300, arange(101) * 4, 300), a, 1)",
        "gradient(a, arange(300) ** 2, axis=1)",
        "pad(a, 3, 'mean')",
        "cov(a[0])",
    ],
)
def test_threads_budgets_pickles_and_ranks_change_nothing(text, tmp_path):
    array = cw.wrap(noise((60, 300, 100))).save(tmp_path / "a.zarr", block_shape=(7, 64, 50))
    lazy = cw.expr(text, a=array)
    alone = np.asarray(lazy)
    assert np.isfinite(alone).mean() > 0.9
    assert_same_on_any_threads(lazy)
    assert_identical(pickle.loads(pickle.dumps(lazy)), alone)
    assert_identical(on_ranks(3, lambda comm: lazy.compute(comm=comm))[2], alone)
    with cw.config(memory="4MiB"):
        assert_near(lazy, alone)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("interp(a, [0, 1], [1])", ValueError, "same length"),
        ("interp(a, [], [])", ValueError, "empty"),
        ("interp(a, [0], [1], period=0)", ValueError, "period"),
        ("interpolate(a, [0, 2, 1], [1])", ValueError, "strictly"),
        ("interpolate(a, [0, 1], [1])", ValueError, "do not fit"),
        ("interpolate(a, [0, 1, 2], [1], method='cubic')", ValueError, "unknown method"),
        ("interpolate(a, [0, 1, 2], [1], axis=(0, 1))", ValueError, "2 axes"),
        ("interpolate_levels(a, [0, 1], [1])", ValueError, "broadcast"),
        ("sparse_matmul(([1.0], [3], [0, 1], 3), a)", ValueError, "column 3"),
        ("sparse_matmul(([1.0], [0], [0, 2], 3), a)", ValueError, "indptr"),
        ("sparse_matmul(([1.0], [0], [0, 1], 4), a)", ValueError, "4 columns"),
        ("sparse_matmul(a, a)", TypeError, "SciPy"),
    ],
)
def test_bad_input(text, error, message):
    with pytest.raises(error, match=message):
        eval(f"cw.{text}", {"cw": cw, "a": cw.ones((3, 4))})
